"""Whole programs, with the level and the steps of each finding.

| Mark | The line has |
|---|---|
| `# LEVEL: RULE` | A finding. CPython fails there, unless it is a hint or dead code |
| `# step: TEXT` | A step of a witness that ends with this text. With `?` it is unproven |
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import anabranch

CASES = Path(__file__).parent.parent / "crates" / "anabranch-check" / "tests" / "cases" / "files"
FAILURES = "NameError|UnboundLocalError|AttributeError|TypeError|RuntimeError"


def read_programs():
    for path in sorted(CASES.glob("*.txt")):
        _, *parts = re.split(r"^=== (.*)\n", path.read_text("utf-8"), flags=re.M)
        for title, source in zip(parts[::2], parts[1::2], strict=True):
            yield pytest.param(source, id=f"{path.stem}: {title}")


PROGRAMS = list(read_programs())


def marks(source, kinds):
    return [
        (number, *comment.split(": ", 1))
        for number, line in enumerate(source.splitlines(), 1)
        for comment in line.split("  # ")[1:]
        if comment.partition(":")[0] in kinds
    ]


@pytest.mark.parametrize("source", PROGRAMS)
def test_the_findings_and_their_steps_are_the_marks(source, tmp_path):
    (path := tmp_path / "case.py").write_text(source)
    findings = anabranch.check_paths(path, isolated=True, level="hint", python_version="3.12")
    found = [(it.span.line, it.level, it.rule) for it in findings]
    assert found == marks(source, ("error", "warning", "hint"))
    told = {
        (note.span.line, note.message + "?" * note.unproven)
        for finding in findings
        for note in finding.witness
    }
    steps = {(line, text) for line, _, text in marks(source, ("step",))}
    as_marked = {
        next((it for it in steps if it[0] == line and text.endswith(it[1])), (line, text))
        for line, text in told
    }
    assert as_marked == steps


@pytest.mark.parametrize("source", PROGRAMS)
def test_cpython_fails_at_the_finding_that_is_shown(source, tmp_path):
    (path := tmp_path / "case.py").write_text(source)
    ran = subprocess.run([sys.executable, "-I", path], capture_output=True, text=True)
    dead_code = ("dead-store", "unused-variable", "unreachable")
    shown = [it[0] for it in marks(source, ("error", "warning")) if it[2] not in dead_code]
    # A change of size is noticed by the loop.
    shown += [it[0] for it in marks(source, ("step",)) if it[2] == "the loop goes on"]
    if shown:
        assert re.match(FAILURES, ran.stderr.splitlines()[-1])
        assert int(re.findall(r'case\.py", line (\d+)', ran.stderr)[-1]) in shown
    else:
        assert ran.stderr == ""
