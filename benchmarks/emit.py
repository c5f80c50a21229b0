"""What emitting costs beside `compile`, and how fast emitted code runs. Times are CPU time."""

import ast
import compileall
import difflib
import sys
import tempfile
import textwrap
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import tomllib._parser
from measuring import ANABRANCH, ROOT, best, library_copy, measure, print_table

import anabranch

TEXT = Path(ast.__file__).read_text(encoding="utf-8")
TOML = (ROOT / "Cargo.lock").read_text(encoding="utf-8")
WORKLOADS: dict[ModuleType, Callable[[dict[str, Any]], object]] = {
    ast: lambda module: module["unparse"](ast.parse(TEXT)),
    difflib: lambda module: module["SequenceMatcher"](None, TEXT[:4000], TEXT[50:4050]).ratio(),
    textwrap: lambda module: module["fill"](TEXT),
    tomllib._parser: lambda module: module["loads"](TOML),
}


def row(module: ModuleType, workload: Callable[[dict[str, Any]], object]) -> list[str]:
    path = module.__file__ or ""
    source = Path(path).read_bytes()
    ir = anabranch.load(path, python_version=sys.version_info[:2])
    cells = [
        module.__name__,
        f"{best(ir.to_function) / best(lambda: compile(source, path, 'exec')):.1f}x",
    ]
    namespaces = [vars(module)]
    for form in (ir, ir.transform("cleanup,ssa,constants")):
        namespaces.append({"__name__": module.__name__, "__package__": module.__package__})
        form.to_function(namespaces[-1])()
        assert workload(namespaces[-1]) == workload(vars(module))
    rounds = [[best(lambda it=it: workload(it), 1) for it in namespaces] for _ in range(15)]
    native, *emitted = map(min, zip(*rounds, strict=True))
    return [*cells, *(f"{it / native:.2f}x" for it in emitted)]


def decompiling() -> None:
    with library_copy() as folder, tempfile.TemporaryDirectory() as output:
        compileall.compile_dir(folder, quiet=2)
        sources = [path.read_bytes() for path in folder.glob("*.py")]
        theirs = best(lambda: [compile(it, "", "exec") for it in sources], 3)
        command = [ANABRANCH, "decompile", folder, "-o", output, "--force", "--threads=1"]
        ours = min(measure(command, statuses=(0, 2)).cpu for _ in range(3))
    rows = [["`compile()`", f"{theirs:.2f} s", "1.00"]]
    rows.append(["`decompile`", f"{ours:.2f} s", f"{ours / theirs:.2f}"])
    print_table(["The library", "CPU", "Ratio"], rows)


if __name__ == "__main__":
    header = ["Module", "to_function / compile", "Run / native", "After `cleanup,ssa,constants`"]
    print_table(header, [row(*item) for item in WORKLOADS.items()])
    warnings.simplefilter("ignore")
    decompiling()
