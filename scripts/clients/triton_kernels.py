"""Kernels that Triton refuses compile once they are structured, and agree with their originals.

It needs no GPU. With TRITON_INTERPRET=1 it runs both forms in Triton's interpreter, and otherwise
it compiles them to PTX.
"""

import os
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.interpreter import TensorHandle

import anabranch

KERNELS: list[Callable[..., None]] = []
Pointer = Number = tl.tensor


def kernel(function: Callable[..., None]) -> None:
    KERNELS.append(function)


@kernel
def sum_to_negative(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    total = 0
    for i in range(n):
        x = tl.load(p + i)
        if x < 0:
            break
        total += x
    tl.store(out, total)


@kernel
def skip_odd_and_negative(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    total = 0
    for i in tl.range(0, n, num_stages=2):
        x = tl.load(p + i)
        if x >= 0:
            if x % 2 == 1:
                continue
            total += x
        else:
            continue
        total *= 2
    tl.store(out, total)


@kernel
def find_by_return(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    i = 0
    while i < n:
        if tl.load(p + i) < 0:
            tl.store(out, i)
            return
        i += 1
    tl.store(out, -1)


@kernel
def index_after_loop(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    for i in range(n):
        if tl.load(p + i) < 0:
            break
    tl.store(out, i)


@kernel
def loop_else(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    for i in range(n):
        x = tl.load(p + i)
        if x > 7:
            break
    else:
        x = -1
    tl.store(out, x)


@kernel
def block_after_endless_loop(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    start = 0
    while True:
        offsets = start + tl.arange(0, B)
        block = tl.load(p + offsets, mask=offsets < n, other=-1).to(tl.float32)
        if tl.min(block) < 0:
            break
        start += B
    tl.store(out + tl.arange(0, B), (block * 2).to(tl.int32))


@kernel
def load_in_test(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    i = 0
    while i < n and tl.load(p + i) >= 0:
        if tl.load(p + i) == 8:
            break
        i += 1
    tl.store(out, i)


@kernel
def atomic_in_test(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    tl.store(out, 0)
    i = 0
    while tl.atomic_add(out, 1) < n - 1:
        if tl.load(p + i) < 0:
            break
        i += 1


@kernel
def pair_search(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    for i in range(n):
        for j in range(i + 1, n):
            if tl.load(p + j) < 0:
                break
            if tl.load(p + i) + tl.load(p + j) == 9:
                tl.store(out, i * n + j)
                return
    tl.store(out, -1)


@kernel
def binary_search(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    low, high = 0, n
    while low < high:
        middle = (low + high) // 2
        x = tl.load(p + middle)
        if x == 4:
            break
        elif x < 4:
            low = middle + 1
        else:
            high = middle
    else:
        middle = -1
    tl.store(out, middle)


@kernel
def constexpr_and_new_types(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    x = tl.load(p)
    for i in tl.static_range(B):
        if tl.load(p + i) < 0:
            break
        x += 1
    if x > 9:
        return
    HALF: tl.constexpr = B // 2
    out += tl.arange(0, HALF)
    x = x.to(tl.float32) / 2
    if B > 99:
        tl.static_assert(False)
    tl.store(out, x.to(tl.int32))


def first_above(p: Pointer, n: Number, limit: Number) -> tuple[Number, Number]:
    for i in range(n):
        x = tl.load(p + i).to(tl.float32)
        if x > limit:
            return i, x
    return n, -n.to(tl.float32)


def least_factor(n: Number) -> Number:
    for factor in range(2, n):
        if n % factor == 0:
            return factor
    return n


def device_functions(p: Pointer, out: Pointer, n: Number, B: tl.constexpr) -> None:
    index, x = first_above(p, n, 6)
    tl.store(out, least_factor(index + 4) * 10 + x.to(tl.int32))


def caller(prepare: Callable[..., Any]) -> Callable[..., None]:
    """That kernel, with globals in which the functions that it calls have been prepared."""
    callees = {it.__name__: triton.jit(prepare(it)) for it in (first_above, least_factor)}
    function = FunctionType(device_functions.__code__, globals() | callees)
    function.__annotations__ = device_functions.__annotations__
    return function


def pairs() -> list[list[Any]]:
    both = [(it, anabranch.structured(it)) for it in KERNELS]
    both.append((caller(lambda it: it), caller(anabranch.structured)))
    return [[triton.jit(it) for it in pair] for pair in both]


def to_ptx(kernel: Any) -> str:
    signature = {"p": "*i32", "out": "*i32", "n": "i32", "B": "constexpr"}
    source = ASTSource(kernel, signature, {"B": 4})
    return str(triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["ptx"])


def compile_all() -> None:
    for original, structured in pairs():
        try:
            to_ptx(original)
        except triton.CompilationError:
            assert f".entry {original.__name__}" in to_ptx(structured)
            print(f"{original.__name__}: refused as it is, and compiled once structured")
        else:
            raise AssertionError(f"Triton takes {original.__name__} as it is")


def pointer(array: np.ndarray) -> Pointer:
    kind = tl.pointer_type(tl.int32)
    return tl.tensor(TensorHandle(np.array([array.ctypes.data], np.uint64), kind), kind)


def interpret_all() -> None:
    for pair in pairs():
        seen = set()
        for seed in range(50):
            data = np.random.default_rng(seed).integers(-1, 10, 8).astype(np.int32)
            outputs = [np.full(4, -99, np.int32) for _ in pair]
            for each, output in zip(pair, outputs, strict=True):
                each[(1,)](pointer(data), pointer(output), len(data), 4)
            np.testing.assert_array_equal(*outputs)
            seen.add(outputs[0].tobytes())
        assert len(seen) > 2
        print(f"{pair[0].__name__}: agrees on 50 inputs, with {len(seen)} different results")


if __name__ == "__main__":
    interpret_all() if os.environ.get("TRITON_INTERPRET") == "1" else compile_all()
