"""Fills fuzz/corpus with small valid inputs: each definition of the bytecode tests' sample."""

import json
import shutil
import subprocess
from pathlib import Path

import anabranch

FUZZ = Path(__file__).resolve().parent
SAMPLE = FUZZ.parent / "crates/anabranch-bytecode/tests/fixtures/sample.py"

COMPILE = """
import pathlib, py_compile, sys
for source in pathlib.Path(sys.argv[1]).glob("*.py"):
    py_compile.compile(source, f"{sys.argv[2]}/{source.stem}-{sys.argv[3]}.pyc", "f", quiet=2)
"""


def notebook(source: str) -> str:
    cells = [{"cell_type": "code", "source": it} for it in ("%time a = 1\n!ls", source)]
    return json.dumps({"nbformat": 4, "metadata": {}, "cells": cells})


def baseline(index: int) -> str:
    entry = {"path": "a.py", "function": "f", "rule": "undefined-name", "name": "a"}
    return '{"version":1}\n' + f"{json.dumps({**entry, 'fingerprint': f'{index:016x}'})}\n"


def session(source: str) -> str:
    document, place = {"uri": "ROOT/a.py", "version": 1}, {"line": 1, "character": 8}
    span = {"start": place, "end": place}
    about = {"textDocument": document, "position": place, "range": span}
    messages: list[dict[str, object]] = [
        {
            "method": "textDocument/didOpen",
            "params": {"textDocument": {**document, "text": source}},
        },
        {
            "method": "textDocument/didChange",
            "params": {**about, "contentChanges": [{"range": span, "text": "b"}]},
        },
    ]
    for request in ("diagnostic", "hover", "definition", "documentHighlight", "codeAction"):
        messages.append({"id": request, "method": f"textDocument/{request}", "params": about})
    return "\n".join(map(json.dumps, messages))


def main() -> None:
    sources, pycs, texts = (FUZZ / "corpus" / name for name in ("source", "pyc", "ir_text"))
    for folder in (sources, pycs, texts):
        folder.mkdir(parents=True, exist_ok=True)
    for index, definition in enumerate(SAMPLE.read_text(encoding="utf-8").split("\n\n\n")):
        (sources / f"{index}.py").write_text(definition, encoding="utf-8")
        others = {
            "notebook": notebook(definition),
            "baseline": baseline(index),
            "server": session(definition),
        }
        for target, text in others.items():
            (FUZZ / "corpus" / target).mkdir(exist_ok=True)
            (FUZZ / "corpus" / target / str(index)).write_text(text, encoding="utf-8")
        module = anabranch.parse(definition)
        for form, function in (("slots", module), ("ssa", module.transform("cleanup,ssa"))):
            (texts / f"{index}-{form}.ir").write_text(str(function), encoding="utf-8")
    for version in (f"3.{minor}" for minor in range(8, 16)):
        python = subprocess.check_output([FUZZ.parent / "scripts/python-for", version], text=True)
        command = [python.strip(), "-W", "ignore", "-c", COMPILE, sources, pycs, version]
        subprocess.run(command, check=True)
    shutil.copytree(pycs, FUZZ / "corpus" / "decompile", dirs_exist_ok=True)


if __name__ == "__main__":
    main()
