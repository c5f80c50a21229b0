"""`anabranch.lift` on live functions, and the present values of what they refer to."""

import asyncio
import dis
import functools
import math
import os
import runpy
import sys
import types

import pytest

import anabranch

both_fronts = pytest.mark.parametrize("front", ["bytecode", "source"])


class Account:
    __rate = 2

    def interest(self, amount):
        return amount * self.__rate

    @classmethod
    def open(cls):
        return cls()

    @staticmethod
    def fee():
        return 3


def hot(items):
    total = 0
    for item in items:
        total += abs(item) * 2
    return total


@both_fronts
def test_functions_methods_and_code_objects(front):
    for target, name in [
        (hot, "hot"),
        (hot.__code__, "hot"),
        (Account().interest, "Account.interest"),
        (Account.open, "Account.open"),
        (vars(Account)["fee"], "Account.fee"),
    ]:
        function = anabranch.lift(target, front=front)
        function.verify()
        assert (function.qualname, function.front) == (name, front)
        assert function.python_version == sys.version_info[:2]
    assert anabranch.lift(Account.interest, front=front).to_function()(Account(), 5) == 10


@both_fronts
def test_a_decorated_function_is_lifted_as_it_runs(front):
    def doubled(function):
        @functools.wraps(function)
        def wrapper():
            return 2 * function()

        return wrapper

    @doubled
    def seven():
        return 7

    assert anabranch.lift(seven, front=front).to_function()() == 14
    assert anabranch.lift(seven.__wrapped__, front=front).to_function()() == 7


@both_fronts
def test_lambdas_on_one_line_are_told_apart(front):
    k = 5
    lambdas = [lambda x: x + 1, lambda x: x + 2, lambda x: k, lambda x: lambda x: "é", lambda x: -x]
    lambdas.append(lambdas[3](0))
    results = [anabranch.lift(each, front=front).to_function()(10) for each in lambdas]
    results[3] = results[3](0)
    assert results == [11, 12, 5, "é", -10, "é"]


@both_fronts
def test_a_generator_stays_awaitable(front):
    @types.coroutine
    def pause():
        yield
        return "resumed"

    async def main():
        return await anabranch.lift(pause, front=front).to_function()()

    assert asyncio.run(main()) == "resumed"


def fresh_copy(function):
    return types.FunctionType(function.__code__.replace(), function.__globals__)


def test_specialised_code_lifts_as_it_was_compiled():
    function = fresh_copy(hot)
    cold = anabranch.lift(function)
    for _ in range(200):
        function(range(50))
    if sys.version_info >= (3, 11):
        names = {each.opname for each in dis.get_instructions(function, adaptive=True)}
        assert not names <= set(dis.opmap)
    assert str(anabranch.lift(function)) == str(cold)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="sys.monitoring is new in 3.12")
def test_instrumented_code_lifts_as_it_was_compiled():
    function, monitoring, tool = fresh_copy(hot), sys.monitoring, 4
    plain = anabranch.lift(function)
    monitoring.use_tool_id(tool, "test")
    try:
        events = monitoring.events
        monitoring.set_local_events(tool, function.__code__, events.LINE | events.INSTRUCTION)
        function(range(3))
        names = {each.opname for each in dis.get_instructions(function, adaptive=True)}
        assert any(name.startswith("INSTRUMENTED") for name in names)
        assert str(anabranch.lift(function)) == str(plain)
    finally:
        monitoring.free_tool_id(tool)


def test_only_the_source_front_needs_a_file():
    function = eval("lambda x: x * 3")
    assert anabranch.lift(function).to_function()(2) == 6
    with pytest.raises(anabranch.InputError, match="source of `<lambda>` is not available"):
        anabranch.lift(function, front="source")


def test_a_file_that_has_changed_is_noticed(tmp_path):
    path = tmp_path / "moving.py"
    path.write_text("def f(a):\n    return a\n")
    function = runpy.run_path(str(path))["f"]
    assert anabranch.lift(function, front="source").name == "f"
    path.write_text("\n\ndef f(a):\n    return a\n")
    with pytest.raises(anabranch.InputError, match="the file has changed"):
        anabranch.lift(function, front="source")


def test_what_cannot_be_lifted_says_why():
    with pytest.raises(TypeError, match="not builtin_function_or_method"):
        anabranch.lift(len)
    with pytest.raises(TypeError, match="try its `__wrapped__`"):
        anabranch.lift(functools.cache(hot))
    with pytest.raises(anabranch.ArgumentError, match="unknown front end 'ast'"):
        anabranch.lift(hot, front="ast")
    with pytest.raises(anabranch.InputError, match="constant that no compiler makes"):
        anabranch.lift(hot.__code__.replace(co_consts=(object(), 0, 2)))


def callees(function):
    calls = (each for each in function.instructions if each.op == "call")
    return [function.resolve(call.operands[0], None) for call in calls]


@both_fronts
@pytest.mark.parametrize("passes", ["cleanup", "cleanup,ssa"])
def test_callees_resolve_to_their_present_values(front, passes):
    helper = math.floor

    def wave(x, g):
        math.sin(x if x else 1)
        os.path.join(x)
        len(x)
        helper(x)
        g(x)
        Account.fee()
        undefined()  # noqa: F821

    function = anabranch.lift(wave, front=front).transform(passes)
    assert callees(function) == [math.sin, os.path.join, len, math.floor, None, None, None]
    helper = math.ceil
    assert function.references() == {
        "math": math,
        "os": os,
        "len": len,
        "helper": math.ceil,
        "Account": Account,
    }
    del wave.__closure__[0].cell_contents
    assert callees(function)[3] is None


def test_a_value_that_does_not_resolve_is_an_error():
    function, detached = anabranch.lift(hot), anabranch.lift(hot.__code__)
    [load] = (each for each in detached.instructions if each.op == "load_global")
    with pytest.raises(anabranch.UnknownNameError, match="not lifted from a live function"):
        detached.resolve(load.result)
    with pytest.raises(anabranch.ArgumentError, match="not lifted from a live function"):
        detached.references()
    with pytest.raises(anabranch.ArgumentError, match="is not a value of"):
        anabranch.lift(Account.fee).resolve(load.result)
    [item] = (each.result for each in function.instructions if each.op == "next")
    with pytest.raises(anabranch.UnknownNameError, match="no present value"):
        function.resolve(item)
