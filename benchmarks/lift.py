"""Lifting bytecode, beside Numba's front end and the `bytecode` package. All times are CPU time.

Each tool gets the same standard library, already compiled, and runs on one thread.
"""

import marshal
import py_compile
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from time import process_time
from types import CellType, CodeType, FunctionType

from bytecode import Bytecode, ControlFlowGraph
from measuring import ANABRANCH, library_files, measure, print_table
from numba.core.compiler import run_frontend

import anabranch

PYC_HEADER = 16
CO_OPTIMIZED = 1


def mandelbrot(width, height, limit):
    counts = []
    for row in range(height):
        for column in range(width):
            real = 3.5 * column / width - 2.5
            imaginary = 2.0 * row / height - 1.0
            x = y = 0.0
            count = 0
            while count < limit:
                x, y = x * x - y * y + real, 2 * x * y + imaginary
                if x * x + y * y > 4.0:
                    break
                count += 1
            if count == limit:
                counts.append(0)
            elif count > limit // 2:
                counts.append(2)
            else:
                counts.append(1)
    return counts


def compile_library(folder: Path) -> list[Path]:
    paths = (
        py_compile.compile(str(source), str(folder / f"{index}.pyc"), quiet=2)
        for index, source in enumerate(library_files())
    )
    return [Path(path) for path in paths if path]


def code_objects(files: list[Path]) -> Iterator[CodeType]:
    pending = [marshal.loads(file.read_bytes()[PYC_HEADER:]) for file in files]
    while pending:
        yield (code := pending.pop())
        pending.extend(each for each in code.co_consts if isinstance(each, CodeType))


def seconds(work: Callable[[], object], rounds: int = 1) -> float:
    def once() -> float:
        start = process_time()
        work()
        return process_time() - start

    return min(once() for _ in range(rounds))


def run_peer(items: list, read: Callable[..., object]) -> tuple[int, float]:
    """How many of the items a peer refuses, and the time it takes for all of them."""
    refused, start = 0, process_time()
    for item in items:
        try:
            read(item)
        except Exception:
            refused += 1
    return refused, process_time() - start


def whole_library(files: list[Path]) -> None:
    codes = list(code_objects(files))
    # Numba reads only functions, so module and class bodies are left out of its work.
    functions = [
        FunctionType(code, {"__name__": "library"}, closure=tuple(map(CellType, code.co_freevars)))
        for code in codes
        if code.co_flags & CO_OPTIMIZED
    ]

    def load_all() -> None:
        for file in files:
            anabranch.load(file)

    ours = seconds(load_all, rounds=5)
    command = [ANABRANCH, "verify", "--bytecode", "--threads", "1", files[0].parent]
    verified = min(measure(command).cpu for _ in range(5))
    graphs = run_peer(codes, lambda it: ControlFlowGraph.from_bytecode(Bytecode.from_code(it)))
    rows = [
        ("`anabranch.load` of each `.pyc` file", len(codes), 0, ours),
        ("`anabranch verify --bytecode`", len(codes), 0, verified),
        ("`bytecode`'s `ControlFlowGraph`", len(codes), *graphs),
        ("Numba's `run_frontend`", len(functions), *run_peer(functions, run_frontend)),
    ]
    print_table(
        [
            f"Python 3.{sys.version_info.minor}'s library",
            "Code objects",
            "Refused",
            "Time",
            "Ratio",
        ],
        [(*row, f"{time:.2f} s", f"{time / ours:.1f}") for *row, time in rows],
    )


def one_function() -> None:
    def per_call(work: Callable[[], object], calls: int) -> float:
        return seconds(lambda: [work() for _ in range(calls)], rounds=5) / calls

    ours = per_call(lambda: anabranch.lift(mandelbrot).transform("ssa"), 1000)
    rows = [
        ("`lift`", per_call(lambda: anabranch.lift(mandelbrot), 1000)),
        ("`lift` and `ssa`", ours),
        ("Numba's `run_frontend`", per_call(lambda: run_frontend(mandelbrot), 20)),
    ]
    print_table(
        ["A 20-line function, from Python", "Time", "Ratio"],
        [(name, f"{time * 1e6:.0f} µs", f"{time / ours:.1f}") for name, time in rows],
    )


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        whole_library(compile_library(Path(folder)))
    one_function()


if __name__ == "__main__":
    main()
