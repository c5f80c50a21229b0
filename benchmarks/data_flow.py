"""The named analyses: beside CPython's compiler on real code, and as generated code grows."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from time import process_time

from measuring import ROOT, library_files, print_table

import anabranch

sys.path.insert(0, str(ROOT / "tests" / "helpers"))
import shapes

ANALYSES = ("live", "reaching", "maybe-defined", "must-defined", "maybe-undefined", "borrowed")
SIZES = (1_000, 10_000)


def cpu_time(work: Callable[[], object], rounds: int = 3) -> float:
    times = []
    for _ in range(rounds):
        start = process_time()
        work()
        times.append(process_time() - start)
    return min(times)


def analyze_all(functions: list[anabranch.Function], analysis: str) -> None:
    for function in functions:
        function.analyze(analysis)


def real_code() -> None:
    sources, functions = [], []
    for path in library_files():
        try:
            functions += anabranch.load(path).walk()
        except anabranch.InputError:
            continue  # Some releases ship samples of Python 2.
        sources.append(path.read_bytes())
    warnings.simplefilter("ignore")
    compiling = cpu_time(lambda: [compile(source, "", "exec") for source in sources], rounds=1)
    times = {name: cpu_time(partial(analyze_all, functions, name)) for name in ANALYSES}
    print_table(
        [f"{len(functions):,} functions, every instruction", "CPU", "Of `compile()`"],
        ([f"`{name}`", f"{time:.2f} s", f"{time / compiling:.2f}"] for name, time in times.items()),
    )


def generated_code() -> None:
    shown = ("live", "reaching", "must-defined")
    rows = []
    for shape in shapes.SHAPES:
        small, large = (anabranch.parse(shapes.generate(shape, size)).walk() for size in SIZES)
        row = [shape]
        for name in shown:
            before, after = (cpu_time(partial(analyze_all, each, name)) for each in (small, large))
            row.append(f"{after * 1000:.0f} ms ({after / before:.0f}x)")
        rows.append(row)
    title = f"N = {SIZES[1]:,} (growth from {SIZES[0]:,})"
    print_table([title, *(f"`{name}`" for name in shown)], rows)


if __name__ == "__main__":
    real_code()
    generated_code()
