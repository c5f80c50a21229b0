"""Proves the checker's test cases by running them: the marked reads fail, and no others do.

The crate's own tests hold the checker to the same marks.
"""

import asyncio
import contextlib
import ctypes
import inspect
import itertools
import re
import sys
from pathlib import Path

import pytest

import anabranch
import stress_shapes

CASES = Path(__file__).parent.parent / "crates" / "anabranch-check" / "tests" / "cases"
MARK = re.compile(r"# unbound: (\w+)$")


class Box:
    def __init__(self, flag, items):
        self.flag, self.items, self.next = flag, items, None

    def toggle(self):
        self.flag = not self.flag

    def itself(self):
        return self


def values_for(parameter):
    """In `kinds`, a parameter's name says what it is given."""
    lists = [[], [0], [1], [0, 0], [1, 0], [0, 2, 1]]
    return {
        "a": [False, True],
        "b": [False, True],
        "n": range(-1, 7),
        "i": range(3),
        "x": [None, False, True, 0, 1, -1, float("nan"), "", "x", [], int],
        "text": ["", "x", "1", "w", "low"],
        "items": lists,
        "stream": [iter(items) for items in lists],
        "f": [int, str, sys.exit],
        "box": [Box(False, []), Box(True, [1])],
    }[parameter]


def calls(load):
    """Each call of a file, on a fresh module with fresh arguments."""
    module = load()
    for index in range(len(module.get("CALLS", ()))):
        fresh = load()
        yield fresh["case"], fresh["CALLS"][index]
    for name in [name for name in module if name.startswith("case_")]:
        parameters = inspect.signature(module[name]).parameters
        for choice in itertools.product(*(range(len(values_for(p))) for p in parameters)):
            yield load()[name], [values_for(p)[i] for p, i in zip(parameters, choice, strict=True)]


def run_to_the_end(result):
    async def exhaust():
        async for _ in result:
            pass

    if inspect.isgenerator(result):
        list(result)
    elif inspect.iscoroutine(result):
        asyncio.run(result)
    elif inspect.isasyncgen(result):
        asyncio.run(exhaust())


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited", "ignore::SyntaxWarning")
@pytest.mark.parametrize(
    "path", sorted([*CASES.glob("programs/*.py"), *CASES.glob("kinds/*.py")]), ids=lambda p: p.stem
)
def test_exactly_the_marked_reads_fail(path):
    source = path.read_text("utf-8")
    code = compile(source, path, "exec")
    failed, call_count = set(), 0

    def load():
        exec(code, namespace := {"__name__": "case"})
        return namespace

    def trace(frame, event, argument):
        if event == "exception" and isinstance(argument[1], NameError) and not argument[2].tb_next:
            failed.add((frame.f_lineno, re.search(r"'(\w+)'", str(argument[1]))[1]))
        return trace if frame.f_code.co_filename == str(path) else None

    for function, arguments in calls(load):
        call_count += 1
        outer = sys.gettrace()
        sys.settrace(trace)
        with contextlib.suppress(Exception, SystemExit):
            run_to_the_end(function(*arguments))
        sys.settrace(outer)
    numbered = enumerate(source.splitlines(), 1)
    assert call_count
    assert failed == {(number, mark[1]) for number, line in numbered if (mark := MARK.search(line))}


@pytest.mark.parametrize("shape", stress_shapes.SHAPES.values())
def test_hundreds_of_conditions_give_no_false_alarm(shape):
    module = anabranch.parse("".join(f"{line}\n" for line in shape(400)))
    assert anabranch.check(module, select=["unbound", "possibly-unbound"]) == []


def guarded_by_flags(count):
    """`v` is bound wherever it is read, whatever the flags are."""
    lines = ["def f(x, g):", "if x: v = g(0)"]
    for i in range(count):
        lines += [f"if g({i}): flag{i} = True", f"else: flag{i} = False"]
    lines += [f"wanted = x and ({' or '.join(f'flag{i}' for i in range(count))})"]
    return anabranch.parse("\n    ".join([*lines, "if wanted: g(v)"]))


def test_millions_of_paths_are_ruled_out_together():
    assert anabranch.check(guarded_by_flags(24)) == []


def test_loops_over_known_items_do_not_use_up_the_budget():
    # The module ends with two such loops, which every path to its functions goes through.
    findings = anabranch.check(anabranch.load(ctypes.__file__))
    steps = [step.message for finding in findings for step in finding.witness]
    assert steps
    assert not any("gave up" in step for step in steps)


def test_a_witness_says_when_the_search_gave_up():
    (finding,) = anabranch.check(guarded_by_flags(1000))
    assert finding.witness[-1].message == "the search gave up, so this path may be impossible"


def test_a_witness_tells_what_led_into_the_clause_that_deletes_the_name():
    source = "def f(g):\n e = None\n try: g()\n except ValueError as e: print(e)\n return e\n"
    (finding,) = anabranch.check(anabranch.parse(source), select=["possibly-unbound"])
    assert [note.message for note in finding.witness] == [
        "`g()` raises",
        "this clause catches the exception",
        "deleted when this `except` clause ends",
    ]
