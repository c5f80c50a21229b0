"""`specialize` binds parameters, folds, and unrolls."""

import inspect
import pickle
import re

import pytest

import anabranch
import random_programs


@pytest.fixture(params=["source", "bytecode"])
def lift(request):
    return lambda function: anabranch.lift(function, front=request.param)


def operations(function):
    return [it.operator or it.op for each in function.walk() for it in each.instructions]


def power(x, n: int = 2, scale=1):
    result = scale
    for _ in range(n):
        result = result * x
    return result


def test_a_parameter_is_dropped_and_the_others_keep_their_defaults(lift):
    function = lift(power).specialize(n=3)
    assert (function.form, len(function.graph.loops())) == ("slots", 1)
    assert str(inspect.signature(function.to_function())) == "(x, scale=1)"
    assert function.to_function()(2) == 8
    assert lift(power).transform("ssa").specialize(n=3).form == "ssa"
    with pytest.raises(anabranch.UnknownNameError, match="no parameter `m`"):
        lift(power).specialize(m=3)


def test_a_loop_is_unrolled_on_request(lift):
    function = lift(power).specialize(n=3, unroll=True)
    assert operations(function).count("mul") == 3
    assert not {"call", "next", "load_global"} & set(operations(function))
    assert function.to_function()(2, 5) == 40
    assert "mul" not in operations(lift(power).specialize(x=2, n=10, scale=1, unroll=True))


def test_tests_of_constants_and_of_objects_are_decided(lift):
    def order(items, key=None, mode="up", unroll=False):
        if key is not None:
            items = map(key, items)
        return sorted(items, reverse=mode == "down" or unroll)

    function = lift(order).specialize({"unroll": False}, key=abs, mode="down")
    assert "branch" not in operations(function)
    assert function.to_function()([-3, 1]) == [3, 1]


def test_a_parameter_that_closures_share(lift):
    def fixed(n):
        return (lambda: n * 2)(), n + 1

    def changed(n):
        def bump():
            nonlocal n
            n += 1

        bump()
        return n

    assert lift(fixed).specialize(n=3).to_function()() == (6, 4)
    assert "add" not in operations(lift(fixed).specialize(n=3))
    assert lift(changed).specialize(n=3).to_function()() == 4


def test_loops_over_builtins_of_constants_and_nested_loops(lift):
    def mixed(x, weights, text):
        out = []
        for index, weight in enumerate(weights, 1):
            for other in range(index):
                if x == other:
                    break
                out += [weight * other]
            else:
                continue
            out += [None]
        for weight, letter in zip(reversed(weights), text):  # noqa: B905
            try:
                out += [letter, 1 // (weight - x)]
            except ZeroDivisionError:
                return out, letter
        return [out, *[weights[at] for at in range(len(weights))]]

    function = lift(mixed).specialize(weights=(3, 1, 2), text="ab", unroll=True)
    assert not function.graph.loops()
    for x in range(4):
        assert function.to_function()(x) == mixed(x, (3, 1, 2), "ab")


def test_what_may_not_be_constant_is_not_unrolled():
    namespace = {}
    text = """
def spent(n):
    pairs = enumerate((1, 2))
    return [pair for _ in range(n) for pair in pairs]
def over(items):
    for item in items:
        items.clear()
    return item
def hidden(n):
    for item in zip(n):
        pass
    return item
zip = lambda n: ["own"]
"""
    exec(text, namespace)
    for name, given in [("spent", {"n": 2}), ("over", {"items": [1, 2]}), ("hidden", {"n": (1,)})]:
        result = anabranch.lift(namespace[name]).specialize(given, unroll=True).to_function()()
        assert result == {"spent": [(0, 1), (1, 2)], "over": 1, "hidden": "own"}[name]


def test_a_long_loop_stays_a_loop():
    function = anabranch.lift(power).specialize(n=10**15, unroll=True)
    assert len(function.graph.loops()) == 1


def test_it_combines_with_inline():
    def apply(step, x, times):
        for _ in range(times):
            x = step(x)
        return x

    function = anabranch.lift(apply).specialize(step=lambda x: x * 2, times=2, unroll=True).inline()
    assert "call" not in operations(function)
    assert function.to_function()(3) == 12


def test_random_programs_behave_the_same_when_unrolled(lift):
    unrolled = 0
    for seed in range(120):
        iterable = ["range(3)", "(1, 0)", "[2, 3]", "range(0)"][seed % 4]
        text = re.sub(r"in items\(\)", f"in {iterable}", random_programs.source(seed))
        text = text.replace("f(a, b):", "f(unused, b, a=1):", 1)
        original = random_programs.load(text)
        function = lift(original).specialize(a=1, unroll=True)
        unrolled += "next" in operations(lift(original)) and "next" not in operations(function)
        actual = random_programs.behaviour(function.to_function())
        assert actual == random_programs.behaviour(original), f"seed {seed}:\n{text}"
    assert unrolled > 25


@pytest.mark.parametrize("thing", ["<no value>", (1, "b c"), -1.5, 10**30, b"ab", float("nan")])
def test_a_bound_object_is_that_very_object(lift, thing):
    def pair(first, second):
        return first, (first, 1), (lambda: second)(), first in [first]

    twin = pickle.loads(pickle.dumps(thing))
    for second in (thing, twin):
        function = lift(pair).specialize(first=thing, second=second)
        for made in (function.to_function(), function.structure("flags").to_function()):
            a, (b, _), c, is_found = made()
            assert (a is thing, b is thing, c is second, is_found) == (True,) * 4


def test_equal_items_are_folded_in_arithmetic_and_told_apart_elsewhere():
    def total(x, weights):
        for weight in weights:
            x = x * weight
        return x

    def listed(weights):
        return [weight for weight in weights]  # noqa: C416

    weights = (float("1.5"), float("1.5"))
    function = anabranch.lift(total).specialize(weights=weights, unroll=True)
    assert function.to_source().count("1.5") == 2
    assert 1.5 in function.to_function().__code__.co_consts
    items = anabranch.lift(listed).specialize(weights=weights, unroll=True).to_function()()
    assert list(map(id, items)) == list(map(id, weights))


def test_the_text_makes_one_nan():
    def has(n):
        return n in [n], (lambda: n)() is n

    namespace = {}
    exec(anabranch.lift(has).specialize(n=float("nan")).to_source(), namespace)
    assert namespace["has"]() == (True, True)
