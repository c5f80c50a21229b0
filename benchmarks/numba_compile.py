"""Numba's compile time and memory, with and without the adapter."""

import json
import resource
import subprocess
import sys
from collections.abc import Callable
from time import process_time
from typing import Any

import numba
import numpy as np
from measuring import print_table

import anabranch.numba

ROUNDS = 9
ARGUMENTS = (-1, 77, 5000)

# How many copies of which statement make the function's body.
GENERATED = {
    "1,000 if/else": (1000, "if x > {0}:\n        y += {0}\n    else:\n        y -= 1"),
    "500 sequential ifs": (500, "if x > {0}:\n        y += {0}"),
}


def dot(a, b):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def mandelbrot(real, imaginary, limit):
    c, z = complex(real, imaginary), 0j
    for step in range(limit):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag >= 4:
            return step
    return limit


def matrix_product(a, b, out):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                out[i, j] += a[i, k] * b[k, j]


def insertion_sort(values):
    for i in range(1, len(values)):
        value, j = values[i], i
        while j > 0 and values[j - 1] > value:
            values[j] = values[j - 1]
            j -= 1
        values[j] = value


def add(a, b):
    return a + b


VECTOR, MATRIX = np.ones(4), np.ones((2, 2))
KERNELS = {
    add: (1, 2),
    dot: (VECTOR, VECTOR),
    mandelbrot: (0.1, 0.2, 10),
    matrix_product: (MATRIX, MATRIX, MATRIX),
    insertion_sort: (VECTOR,),
}


def compile_time(function: Callable[..., Any], arguments: tuple[Any, ...], adapt: bool) -> float:
    (anabranch.numba.install if adapt else anabranch.numba.uninstall)()
    start = process_time()
    numba.njit(function)(*arguments)
    return process_time() - start


def ordinary_kernels() -> None:
    rows = []
    for kernel, arguments in KERNELS.items():
        rounds = [
            [compile_time(kernel, arguments, adapt) for adapt in (False, True)]
            for _ in range(ROUNDS)
        ]
        stock, ours = map(min, zip(*rounds, strict=True))
        times = (f"{stock * 1000:.1f} ms", f"{ours * 1000:.1f} ms", f"{stock / ours:.2f}x")
        rows.append((kernel.__name__, *times))
    print_table(["Kernel", "Numba", "With the adapter", "Speed"], rows)


def compile_generated(name: str, mode: str) -> None:
    """Runs in a process of its own, so that the peak memory is this function's."""
    count, statement = GENERATED[name]
    body = ["y = 0", *map(statement.format, range(count)), "return y"]
    namespace: dict[str, Any] = {}
    exec("\n    ".join(["def f(x):", *body]), namespace)
    if mode == "adapter":
        anabranch.numba.install()
    numba.njit(add)(1, 2)
    compiled, start = numba.njit(namespace["f"]), process_time()
    try:
        results = list(map(compiled, ARGUMENTS))
    except RecursionError:
        print("null")
        return
    seconds = process_time() - start
    assert results == list(map(namespace["f"], ARGUMENTS))
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))


def generated_code() -> None:
    rows = []
    for name in GENERATED:
        stock, ours = (
            json.loads(subprocess.check_output([sys.executable, __file__, name, mode]))
            for mode in ("stock", "adapter")
        )
        cells = [
            f"{it[0]:.1f} s, {it[1]:.0f} MiB" if it else "RecursionError" for it in (stock, ours)
        ]
        both = stock and ours
        ratio = f"{stock[0] / ours[0]:.1f}x, {ours[1] / stock[1]:.0%} of the memory" if both else ""
        rows.append((name, *cells, ratio))
    print_table(["Function", f"Numba {numba.__version__}", "With the adapter", "Speed"], rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        compile_generated(*sys.argv[1:])
    else:
        # First, while this process is small: a child starts from its parent's peak memory.
        generated_code()
        ordinary_kernels()
