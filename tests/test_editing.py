"""What a builder adds to existing code sees, and is seen by, the code around it."""

import contextlib

import pytest

import anabranch
import random_programs

FRONTS = ["source", "bytecode"]


def boom():
    raise ValueError


def copies(g, y):
    x = 0
    try:
        g()
        z = 5
        x = y
        z = 6
        g()
        x = 1
        z = 7
        g()
        x = 2
        z = 8  # noqa: F841
    except ValueError:
        return x


def with_call_before(function, line, name):
    builder = anabranch.Builder(function)
    line += function.first_line
    builder.position(before=next(it for it in function.instructions if it.span.line == line))
    builder.value("call", builder.value("load_global", name))
    return builder.finish().to_function()


@pytest.mark.parametrize("front", FRONTS)
@pytest.mark.parametrize("passes", ["cleanup", "ssa", "cleanup,ssa,cleanup"])
@pytest.mark.parametrize(("line", "seen"), [(4, 0), (6, 99), (8, 99), (9, 1), (11, 1), (12, 2)])
def test_a_handler_sees_the_variables_as_they_are_at_an_added_call(front, passes, line, seen):
    function = anabranch.lift(copies, front=front).transform(passes)
    assert with_call_before(function, line, "boom")(lambda: None, 99) == seen


def test_an_edit_is_refused_where_ssa_has_dropped_what_the_handler_needs():
    def original(g, y):
        x = 0
        try:
            z = 5  # noqa: F841
            x = y
            g()
        except ValueError:
            return x

    function = anabranch.lift(original, front="source")
    assert with_call_before(function, 3, "boom")(int, 99) == 0
    with pytest.raises(anabranch.ArgumentError, match="make this edit before `ssa`"):
        with_call_before(function.transform("ssa"), 3, "boom")


@pytest.mark.parametrize("front", FRONTS)
def test_a_handler_that_nothing_raised_to_still_guards_its_code(front):
    def original():
        with contextlib.suppress(ValueError):
            x = 1  # noqa: F841
        return "suppressed"

    assert with_call_before(anabranch.lift(original, front=front), 2, "boom")() == "suppressed"


@pytest.mark.parametrize("front", FRONTS)
def test_the_outer_handler_takes_over_from_one_that_a_pass_drops(front):
    def original():
        try:
            try:  # noqa: SIM105
                x = 1  # noqa: F841
            except KeyError:
                pass
            int()  # noqa: UP018
        except ValueError:
            return "caught"

    function = anabranch.lift(original, front=front).transform("cleanup")
    assert with_call_before(function, 3, "boom")() == "caught"


@pytest.mark.parametrize("front", FRONTS)
def test_a_call_fits_at_the_start_of_every_block(front):
    for seed in range(60):
        original = random_programs.load(random_programs.source(seed))
        function = anabranch.lift(original, front=front)
        builder = anabranch.Builder(function)
        for block in function.blocks:
            builder.position(start=block)
            builder.value("call", builder.value("load_global", "int"))
        counted = builder.finish().to_function()
        assert random_programs.behaviour(counted) == random_programs.behaviour(original), seed


def test_an_instruction_is_emitted_again_from_its_parts():
    function = anabranch.lift(lambda f: f(1, key=2))
    (call,) = [it for it in function.instructions if it.op == "call"]
    builder = anabranch.Builder(function)
    builder.position(before=call)
    builder.emit(call.op, *call.immediates, *call.operands)
    calls = []
    builder.finish().to_function()(lambda *a, **k: calls.append((a, k)))
    assert calls == [((1,), {"key": 2})] * 2
