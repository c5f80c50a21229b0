"""The checker against CPython, on random programs. `CHECKER_SEEDS` sets how many."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import checker_callees
import checker_modules
from checker_programs import ALL_INPUTS, RESIZINGS, generate, generate_values, runs

SEEDS = range(int(os.environ.get("CHECKER_SEEDS", 150)))
COMMAND = (
    [os.environ["ANABRANCH"]] if "ANABRANCH" in os.environ else [sys.executable, "-m", "anabranch"]
)
UNBOUND = ("unbound", "possibly-unbound")
LOOP_NOTES = {
    "the loop runs zero times": "zero",
    "the loop starts its first round": "first",
    "the loop runs again": "again",
    "the loop ends": "ends",
}


def findings_in(folder):
    arguments = ["check", "--exit-zero", "--level=hint", "--output-format=json", "."]
    return json.loads(subprocess.check_output([*COMMAND, *arguments], cwd=folder))


def checked(folder, generate=generate, **options):
    """Each program with its findings."""
    programs = {f"seed_{seed}.py": (generate(seed, **options), []) for seed in SEEDS}
    for name, (source, _) in programs.items():
        (folder / name).write_text(source)
    for finding in findings_in(folder):
        programs[os.path.basename(finding["path"])][1].append(finding)
    return list(programs.values())


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    programs = checked(tmp_path_factory.mktemp("programs"))
    return [
        (source, findings, {e for run in runs(source) for e in run})
        for source, findings in programs
    ]


def lines(findings, *rules):
    return {finding["line"] for finding in findings if finding["rule"] in rules}


def test_every_error_that_happens_is_reported(programs):
    errors = 0
    for source, findings, events in programs:
        failed = {event[1] for event in events if event[0] == "unbound"}
        assert failed <= lines(findings, *UNBOUND), source
        errors += len(failed)
    assert errors > len(SEEDS)


def test_every_failure_of_a_global_is_reported(tmp_path):
    errors = 0
    for source, findings in checked(tmp_path, checker_modules.generate):
        failed = checker_modules.failures(source)
        assert failed <= lines(findings, *UNBOUND, "undefined-name"), source
        errors += len(failed)
    assert errors > len(SEEDS) / 2


def test_every_use_of_none_and_every_change_in_a_loop_is_reported(tmp_path):
    outcomes = Counter()
    for source, findings in checked(tmp_path, generate_values):
        text, all_runs = source.splitlines(), list(runs(source, inputs=ALL_INPUTS))
        for run in all_runs:
            for index, (kind, line, *_) in enumerate(run):
                if kind == "none" and "use(q" in text[line - 1]:
                    assert line in lines(findings, "none-dereference"), source
                elif kind == "resized":
                    before = [event[1] for event in run[:index] if event[0] == "line"]
                    changes = {number for number in before if text[number - 1].strip() in RESIZINGS}
                    assert changes & lines(findings, "changed-while-iterating"), source
                outcomes[kind] += 1
        # The search does not count the items that a dict loses one by one.
        is_exact = not any("popitem" in line or "drop" in line for line in text[3:])
        for finding in findings if is_exact else ():
            if finding["rule"] == "none-dereference" and finding["level"] != "hint":
                events = expected_events(finding, "none")
                if any(always_fails(event, all_runs) for event in events or ()):
                    continue
                assert not events or any(follows(run, events) for run in all_runs), source
                outcomes["replayed"] += bool(events)
    assert min(outcomes["none"], outcomes["resized"], outcomes["replayed"]) > len(SEEDS) / 10


def always_fails(event, all_runs):
    """Whether a step leads only to a loop whose dict has changed, a bug that is mended first."""
    ends = {any(it[0] == "resized" for it in run) for run in all_runs if event in run}
    return ends == {True}


def test_a_read_called_unbound_never_succeeds(programs):
    claims = 0
    for source, findings, _ in programs[::3]:
        sure = lines(findings, "unbound")
        claims += len(sure)
        for run in runs(source) if sure else ():
            for event, following in zip(run, [*run[1:], None], strict=True):
                if event[0] == "line" and event[1] in sure:
                    assert following == ("unbound", event[1]), source
    assert claims > len(SEEDS) / 20


def test_a_line_called_unreachable_never_runs(programs):
    claims = 0
    for source, findings, events in programs:
        for line in lines(findings, "unreachable"):
            assert ("line", line) not in events, source
            claims += 1
    assert claims > len(SEEDS) / 20


def test_the_value_of_a_dead_store_changes_nothing(programs):
    claims = 0
    for source, findings, _ in programs[::3]:
        for finding in findings:
            is_assignment = " = " in source.splitlines()[finding["line"] - 1]
            if finding["rule"] in ("dead-store", "unused-variable") and is_assignment:
                spoiled = runs(source, (finding["line"], finding["name"]))
                assert list(spoiled) == list(runs(source)), source
                claims += 1
    assert claims > len(SEEDS) / 20


def expected_events(finding, failure="unbound"):
    """What a run that follows a witness does, or `None` if the inputs cannot bring it about."""
    # A closure is also checked on its own, for callers that this program may not have.
    is_called = any("nested code runs" in note["message"] for note in finding["witness"])
    if finding["function"] != "f" and not is_called:
        return None
    # An error fails wherever it is reached, even by a step for which there is no input here.
    if any(note.get("unproven") for note in finding["witness"]):
        return None
    events = []
    for note in finding["witness"]:
        line, message = note["line"], note["message"]
        if message in LOOP_NOTES:
            events.append(("loop", line, LOOP_NOTES[message]))
        elif message.endswith((" is true", " is false")):
            events.append(("test", line, note["column"] - 1, message.endswith("true")))
        elif message.startswith(("`use(", "`ask(", "`shuffle(")):
            events.append(("raises", line))
        elif message.endswith(" raises") and message[1:-8] not in ("u", "v", "w"):
            return None
        elif message.startswith(("deleted when", "this clause catches")) and not events:
            # What led into the clause is not told, and may be an operator that raises.
            return None
        elif message in ("deleted here", "an exception is raised here"):
            events.append(("line", line))
    return [*events, (failure, finding["line"])]


def follows(run, expected):
    remaining = iter(run)
    return all(event in remaining for event in expected)


def test_witnesses_replay(tmp_path):
    outcomes = Counter()
    for source, findings in checked(tmp_path, exact=True):
        doubts = [finding for finding in findings if finding["rule"] == "possibly-unbound"]
        assert all(finding["witness"] for finding in doubts), source
        doubts += [it for it in findings if it["rule"] == "unbound" and it["witness"]]
        doubts = [finding for finding in doubts if finding["level"] != "hint"]
        pending = [events for events in map(expected_events, doubts) if events]
        outcomes["out of reach"] += len(doubts) - len(pending)
        outcomes["replayed"] += len(pending)
        # Few witnesses need the deeper runs, which are made only if some are left.
        all_runs = (run for it in (7, 12) for run in runs(source, inputs=ALL_INPUTS, depth=it))
        for run in all_runs if pending else ():
            if not (pending := [events for events in pending if not follows(run, events)]):
                break
        assert not pending, source
    assert outcomes["replayed"] > max(len(SEEDS) / 3, 4 * outcomes["out of reach"])


def test_what_is_known_of_callees_rules_out_no_path_that_runs(tmp_path):
    programs = [checker_callees.generate(seed) for seed in SEEDS]
    reported = {name: set() for files in programs for name in files}
    for files in programs:
        for name, source in files.items():
            (tmp_path / f"{name}.py").write_text(source)
    for finding in findings_in(tmp_path):
        reported[Path(finding["path"]).stem] |= lines([finding], *UNBOUND)
    outcomes = Counter()
    for files in programs:
        failed, found = checker_callees.failures(files), reported[list(files)[-1]]
        assert failed <= found, "\n".join(files.values())
        outcomes.update(failed=len(failed), refuted=checker_callees.CALLERS - len(found))
    assert min(outcomes["failed"], outcomes["refuted"]) > len(SEEDS)
