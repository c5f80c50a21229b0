"""The examples that change or compile functions work, and stay short."""

import math
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


def example(name):
    path = EXAMPLES / f"{name}.py"
    assert len(path.read_text().splitlines()) < 60
    return runpy.run_path(path, run_name="__main__")


def square(x):
    return x * x


def newton(x, rounds):
    root = x
    while rounds > 0:
        root -= (square(root) - x) / (2 * root)
        rounds -= 1
    return root


def test_branch_coverage(capsys):
    example("branch_coverage")
    assert capsys.readouterr().out == "5 of 6 arms taken\nsign, line 34: never true\n"


def test_differentiation(capsys):
    derivative = example("differentiate")["derivative"]
    exact, estimate = capsys.readouterr().out.strip().split(", and by differences ")
    assert exact == estimate
    assert derivative(newton)(4.0, 20) == pytest.approx(0.25)
    assert derivative(lambda x: math.exp(-x))(0.0) == -1


def test_jit(capsys):
    jit = example("jit")["jit"]
    assert capsys.readouterr().out == "9.0\n"
    assert jit(newton)(2.0, 3) == newton(2.0, 3)
    with pytest.raises(NotImplementedError, match="load_global"):
        jit(lambda x: abs(x))
