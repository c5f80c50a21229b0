"""`structure` beside numba-scfg, and how it and `decompile` grow with a function's size."""

import ast
import contextlib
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


def peer_times(text: str) -> tuple[float, float]:
    """The time to restructure a function's graph, and that from its text."""
    start = process_time()
    graph = AST2SCFG(text)
    made = process_time()
    graph.restructure()
    return process_time() - made, process_time() - start


def accepted_functions() -> tuple[list[str], list[tuple[float, float]]]:
    signal.signal(signal.SIGALRM, give_up)
    texts, times = [], []
    for path in library_files()[::EVERY_NTH_FILE]:
        nodes = ast.walk(ast.parse(path.read_bytes()))
        for text in (ast.unparse(it) for it in nodes if isinstance(it, ast.FunctionDef)):
            signal.alarm(PATIENCE)
            with contextlib.suppress(Exception):
                anabranch.parse(text)
                times.append(peer_times(text))
                texts.append(text)
            signal.alarm(0)
    return texts, times


def compare(name: str, texts: list[str], times: list[tuple[float, float]]) -> list[str]:
    def read() -> list[anabranch.Function]:
        return [anabranch.parse(it).children[-1] for it in texts]

    functions = read()
    ours = [
        best(lambda: [it.structure("flags") for it in functions]),
        best(lambda: [it.structure("flags") for it in read()]),
    ]
    pairs = zip(ours, map(sum, zip(*times, strict=True)), strict=True)
    return [name, *(f"{a * 1000:.1f} ms to {b * 1000:,.0f} ms, {b / a:,.0f}x" for a, b in pairs)]


def beside_the_peer() -> None:
    texts, times = accepted_functions()
    chain = "def f(x):\n" + "".join(f"    if x > {n}:\n        x += {n}\n" for n in range(200))
    rows = [
        compare(f"{len(texts):,} library functions", texts, times),
        compare("200 `if`s", [chain], [peer_times(chain)]),
    ]
    print_table(["Input", "From a graph", "From text"], rows)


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
        return [
            f"`{name}`",
            *cells,
            growth(anabranch.Function.to_source, modules) + ", from source",
        ]
    return [f"`{name}`", *cells, growth(anabranch.Function.to_source, modules)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    beside_the_peer()
    every = shapes.SHAPES | stress_shapes.SHAPES | pass_shapes.SHAPES
    print_table(["Shape", "`keep`", "`flags`", "Decompiling"], [row(*it) for it in every.items()])
