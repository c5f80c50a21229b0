"""The example back end runs functions with early exits under `jax.jit`, as Python runs them."""

import itertools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "examples"), str(ROOT / "tests" / "helpers")]

from jax_backend import to_jax  # noqa: E402

import integer_programs  # noqa: E402
import random_programs  # noqa: E402


def first_negative(values: Any) -> Any:
    for index in range(len(values)):
        if values[index] < 0:
            return index, values[index]
    return -1, 0.0


def newton(values: Any) -> Any:
    target, guess = jnp.abs(values) + 1, jnp.ones_like(values)
    while True:
        better = (guess + target / guess) / 2
        if jnp.max(jnp.abs(better - guess)) < 1e-3:
            break
        guess = better
    return better


def sum_until(values: Any) -> Any:
    total = 0
    for index in range(values.shape[0]):
        if values[index] < 0:
            continue
        total += values[index]
        if total > 2:
            break
    else:
        total = -total
    return total


def check(function: Callable[..., Any], inputs: Iterable[tuple[Any, ...]]) -> None:
    compiled = jax.jit(to_jax(function))
    for arguments in inputs:
        np.testing.assert_allclose(compiled(*arguments), function(*arguments), rtol=1e-5)


if __name__ == "__main__":
    arrays = [(jnp.asarray(np.random.default_rng(it).normal(0.5, size=5)),) for it in range(20)]
    for function in (first_negative, newton, sum_until):
        text = str(jax.make_jaxpr(to_jax(function))(*arrays[0]))
        assert "while[" in text and "cond[" in text
        check(function, arrays)
    for seed in range(20):
        function = random_programs.load(integer_programs.source(seed))
        check(function, itertools.product(range(0, 23, 5), repeat=2))
    print("3 functions of arrays and 20 random ones of integers agree under jax.jit")
