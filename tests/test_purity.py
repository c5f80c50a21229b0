"""`cse`, `licm` and `dce` use what the caller says is pure, and nothing else."""

import math
import random

import pytest

import anabranch
import random_programs

ALL = "cleanup,ssa,cse,licm,dce"


@pytest.fixture(params=["source", "bytecode"])
def lift(request):
    return lambda function: anabranch.lift(function, front=request.param)


def count(function, word, depth=0):
    """The instructions of an operation or an operator that are in at least so many loops."""
    found = (it for it in function.instructions if word in (it.op, it.operator))
    return sum(len(function.graph.loops_around(it.block)) >= depth for it in found)


def kernel(xs, a, b):
    unused = a - b  # noqa: F841
    total = 0
    for x in xs:
        total = total + x * math.sin(a / b) + math.sin(a / b)
    return total


def test_with_no_statement_nothing_is_assumed(lift):
    function = lift(kernel).transform(ALL)
    assert [count(function, it, 1) for it in ("truediv", "call", "get_attr")] == [2, 2, 2]
    assert count(function, "sub") == 1


@pytest.mark.parametrize("speculate", [False, True])
@pytest.mark.parametrize("pure", [["operators", math.sin], lambda it: True])
def test_what_is_pure_is_computed_once_or_not_at_all(lift, pure, speculate):
    function = lift(kernel).transform(ALL, pure=pure, speculate=speculate)
    assert [count(function, it) for it in ("sub", "truediv", "call")] == [0, 1, 1]
    assert [count(function, it, 1) for it in ("truediv", "call", "get_attr")] == [0, 0, 0]
    assert function.to_function()([1, 2, 3], 1, 2) == kernel([1, 2, 3], 1, 2)
    assert count(function, "next") == (1 if speculate else 2)


def test_only_what_is_named_is_pure(lift):
    function = lift(kernel).transform(ALL, pure="truediv")
    assert [count(function, "sub"), count(function, "truediv", 1), count(function, "call", 1)] == [
        1,
        0,
        2,
    ]
    with pytest.raises(anabranch.UnknownNameError, match="`divide` cannot be pure"):
        lift(kernel).transform(ALL, pure=["divide"])


def test_what_may_raise_runs_only_where_it_did(lift):
    def careful(xs, a, b):
        for x in xs:
            if b:
                x.append(a / b)
        try:
            a / b
        except ZeroDivisionError:
            return "caught"

    assert lift(kernel).transform(ALL, pure="operators").to_function()([], 1, 0) == 0
    assert lift(careful).transform(ALL, pure="operators").to_function()([[]], 1, 0) == "caught"


def test_what_the_function_changes_is_read_again(lift):
    def changes(o, xs):
        first, before = [], (o.size, xs[0])
        o.size, xs[0] = 5, 6
        return before, (o.size, xs[0]), first is []  # noqa: F632

    function = lift(changes).transform(ALL, pure=lambda it: True).to_function()
    assert function(type("O", (), {"size": 1}), [2]) == ((1, 2), (5, 6), False)


def test_a_container_whose_items_change_is_asked_again(lift):
    def fills(d, k):
        before = k in d, len(d), not d
        d[k] = 1
        return before, (k in d, len(d), not d)

    function = lift(fills).transform(ALL, pure=["operators", len]).to_function()
    assert function({}, 0) == fills({}, 0)


def test_each_goes_as_far_out_as_its_operands_allow(lift):
    def nest(n, a):
        total = 0
        for i in range(n):
            for j in range(n):
                total += a**2 + i * 3 - j
        return total

    function = lift(nest).transform(ALL, pure="operators", speculate=True)
    assert [count(function, "pow", 1), count(function, "mul", 2), count(function, "mul", 1)] == [
        0,
        0,
        1,
    ]
    assert function.to_function()(4, 3) == nest(4, 3)


def test_what_a_handler_in_a_loop_needs_is_hoisted_too(lift):
    def first(items):
        while True:
            try:
                return next(items)
            except StopIteration:
                items = iter([7])

    function = lift(first).transform(ALL, pure="load_global", speculate=True)
    assert count(function, "load_global", 1) == 0
    assert function.to_function()(iter([])) == 7


def test_an_accumulator_that_nothing_reads_is_dead(lift):
    def idle(xs):
        steps = 0
        for _ in xs:
            steps = steps + 1

    assert count(lift(idle).transform(ALL, pure="operators"), "add") == 0


def mix(*numbers):
    return hash(numbers) % 5


@pytest.mark.parametrize("speculate", [False, True])
def test_random_programs_behave_the_same(lift, speculate):
    """Each statement is preceded by calls of a pure function, whose results are logged or not."""
    forms = ["log(mix(p, 1))", "log(mix(mix(p, 1), q))", "q = mix(q, p)", "r = mix(q)", "", ""]
    removed = 0
    for seed in range(100):
        statements = random.Random(seed).choices(forms, k=500)
        text = random_programs.with_statements(random_programs.source(seed), statements.__getitem__)
        original = random_programs.load(text.replace("f(a, b):", "f(a, b, p=1, q=2):", 1))
        original.__globals__["mix"] = mix
        before = lift(original).transform("ssa")
        after = before.transform("cse,licm,dce", pure=[mix], speculate=speculate)
        removed += count(before, "call", 1) - count(after, "call", 1)
        actual = random_programs.behaviour(after.to_function())
        assert actual == random_programs.behaviour(original), f"seed {seed}:\n{text}"
    assert removed > 100
