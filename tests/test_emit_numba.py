"""Numba compiles what the emitter writes."""

import copy
import math
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import anabranch
from anabranch import Input, Node, from_expr

sys.path.insert(0, str(Path(__file__).parent.parent / "benchmarks"))
from numba_compile import KERNELS


@pytest.mark.parametrize("passes", [None, "cleanup,ssa,constants"])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda it: it.__name__)
def test_a_rebuilt_kernel_compiles(kernel, passes):
    ours, theirs = ([copy.copy(it) for it in KERNELS[kernel]] for _ in range(2))
    assert numba.njit(anabranch.rebuild(kernel, passes=passes))(*ours) == kernel(*theirs)
    np.testing.assert_equal(ours, theirs)


def test_an_expression_graph_compiles():
    a, x, y = map(Input, "axy")
    shared = a * x + y
    function = from_expr(Node(math.sqrt, shared) * shared, [a, x, y]).to_function()
    assert numba.njit(function)(2.0, 4.0, 1.0) == 27.0
