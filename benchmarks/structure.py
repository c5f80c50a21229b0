"""`structure` beside numba-scfg, and how it and `decompile` grow with a function's size."""

import ast
import copy
import signal
import sys
import warnings
from collections.abc import Callable, Iterable
from time import process_time
from typing import Any, NoReturn

from measuring import ROOT, best, library_files, print_table
from numba_scfg.core.datastructures.ast_transforms import AST2SCFG

import anabranch

sys.path.insert(0, str(ROOT / "tests" / "helpers"))
import pass_shapes
import shapes
import stress_shapes

SIZES = (1_000, 10_000)
# numba-scfg takes minutes on the whole library, and does not end on every function.
EVERY_NTH_FILE = 8
PATIENCE = 5


def give_up(*_: object) -> NoReturn:
    raise TimeoutError


def peer_time(definition: ast.FunctionDef, patience: int = PATIENCE) -> float | None:
    """The time to restructure, without that to make the graph. None if it is refused."""
    signal.alarm(patience)
    try:
        graph = AST2SCFG([copy.deepcopy(definition)])
        start = process_time()
        graph.restructure()
        return process_time() - start
    except Exception:
        return None
    finally:
        signal.alarm(0)


def beside_the_peer() -> None:
    signal.signal(signal.SIGALRM, give_up)
    accepted, theirs, count = [], 0.0, 0
    for path in library_files()[::EVERY_NTH_FILE]:
        functions = {it.span.line: it for it in reversed(anabranch.load(path).walk()[1:])}
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef) and node.lineno in functions:
                count += 1
                if (seconds := peer_time(node)) is not None:
                    accepted.append(functions[node.lineno])
                    theirs += seconds
    chain = "def f(x):\n" + "".join(f"    if x > {n}:\n        x += {n}\n" for n in range(200))
    [definition] = (it for it in ast.parse(chain).body if isinstance(it, ast.FunctionDef))
    jobs = {
        f"The {len(accepted)} of {count} functions that it accepts": (accepted, theirs),
        "200 `if`s": ([anabranch.parse(chain).find("f")], peer_time(definition, 0) or 0),
    }
    rows = []
    for name, (functions_, peer) in jobs.items():
        ours = best(lambda all_=functions_: [it.structure("flags") for it in all_])
        rows.append([name, f"{ours * 1000:.1f} ms", f"{peer * 1000:.0f} ms", f"{peer / ours:.0f}x"])
    print_table(["Input", "Anabranch", "numba-scfg", "Ratio"], rows)


def growth(work: Callable[[Any], object], inputs: Iterable[Any]) -> str:
    small, large = (best(lambda it=it: work(it), rounds=3) for it in inputs)
    return f"{large * 1000:.0f} ms, {large / small:.1f}x"


def row(name: str, shape: Callable[[int], Iterable[str]]) -> list[str]:
    texts = ["".join(f"{line}\n" for line in shape(size)) for size in SIZES]
    modules = [anabranch.parse(it, python_version=sys.version_info[:2]) for it in texts]
    cells = [
        growth(lambda it, exits=exits: [each.structure(exits) for each in it.walk()], modules)
        for exits in ("keep", "flags")
    ]
    try:
        modules = [anabranch.lift(compile(it, name, "exec")) for it in texts]
    except (MemoryError, RecursionError, SyntaxError):
        name += "` from `source"
    return [f"`{name}`", *cells, growth(anabranch.Function.to_source, modules)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    beside_the_peer()
    every = shapes.SHAPES | stress_shapes.SHAPES | pass_shapes.SHAPES
    print_table(["Shape", "`keep`", "`flags`", "Decompiling"], [row(*it) for it in every.items()])
