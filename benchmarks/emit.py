"""What emitting costs beside `compile`, and how fast emitted code runs. Times are CPU time."""

import ast
import difflib
import sys
import textwrap
import timeit
from collections.abc import Callable
from pathlib import Path
from time import process_time
from types import ModuleType
from typing import Any

import tomllib._parser
from measuring import ROOT, print_table

import anabranch

TEXT = Path(ast.__file__).read_text(encoding="utf-8")
TOML = (ROOT / "Cargo.lock").read_text(encoding="utf-8")
WORKLOADS: dict[ModuleType, Callable[[dict[str, Any]], object]] = {
    ast: lambda module: module["unparse"](ast.parse(TEXT)),
    difflib: lambda module: module["SequenceMatcher"](None, TEXT[:4000], TEXT[50:4050]).ratio(),
    textwrap: lambda module: module["fill"](TEXT),
    tomllib._parser: lambda module: module["loads"](TOML),
}


def best(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=process_time, repeat=7, number=1))


def row(module: ModuleType, workload: Callable[[dict[str, Any]], object]) -> list[str]:
    path = module.__file__ or ""
    source = Path(path).read_bytes()
    ir = anabranch.load(path, python_version=sys.version_info[:2])
    cells = [
        module.__name__,
        f"{best(ir.to_function) / best(lambda: compile(source, path, 'exec')):.1f}x",
    ]
    native = best(lambda: workload(vars(module)))
    for form in (ir, ir.transform("cleanup,ssa")):
        namespace = {"__name__": module.__name__, "__package__": module.__package__}
        form.to_function(namespace)()
        assert workload(namespace) == workload(vars(module))
        cells.append(f"{best(lambda namespace=namespace: workload(namespace)) / native:.2f}x")
    return cells


if __name__ == "__main__":
    header = ["Module", "to_function / compile", "Run / native", "After `cleanup,ssa`"]
    print_table(header, [row(*item) for item in WORKLOADS.items()])
