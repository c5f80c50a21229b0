"""What a builder adds to existing code sees, and is seen by, the code around it."""

import contextlib
import inspect
import math
import pickle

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


def only(function, op):
    (found,) = [it for it in function.instructions if op in (it.op, it.operator)]
    return found


def guarded(a, b):
    try:
        return a - b
    except ZeroDivisionError:
        return "caught"


@pytest.mark.parametrize("passes", ["", "ssa"])
def test_a_replaced_instruction_keeps_its_uses_its_handler_and_its_span(passes):
    function = anabranch.lift(guarded).transform(passes)
    builder, old = anabranch.Builder(function), only(function, "sub")
    builder.replace(old, "binary", "truediv", *old.operands)
    changed = builder.finish()
    assert only(changed, "truediv").span == old.span
    assert [changed.to_function()(6, b) for b in (3, 0)] == [2, "caught"]
    with pytest.raises(anabranch.ArgumentError, match="other results or edges"):
        builder.replace(old, "nop")


def test_a_terminator_takes_another_operand():
    function = anabranch.lift(lambda a, b: 1 if a else 2)
    builder, branch = anabranch.Builder(function), only(function, "branch")
    builder.position(before=branch)
    builder.replace(branch, "branch", builder.value("load", function.parameters[1]))
    assert builder.finish().to_function()(0, [0]) == 1


def test_an_instruction_moves_out_of_a_handler_but_not_past_its_operands_or_uses():
    def original(a, b):
        try:
            return a / b
        except ZeroDivisionError:
            return "caught"

    function = anabranch.lift(original, front="source").transform("ssa")
    builder, quotient = anabranch.Builder(function), only(function, "truediv")
    builder.position(start=function.blocks[-1])
    with pytest.raises(anabranch.ArgumentError, match="would not be defined on every path"):
        builder.move(quotient)
    assert builder.finish() == function

    builder.position(before=quotient)
    builder.set_handler(None)
    builder.move(quotient)
    with pytest.raises(ZeroDivisionError):
        builder.finish().to_function()(1, 0)


def test_a_copy_is_refused_before_its_operands():
    function = anabranch.lift(lambda f: f(1))
    builder = anabranch.Builder(function)
    builder.position(start=function.blocks[0])
    with pytest.raises(anabranch.ArgumentError, match="the `call` that uses it"):
        builder.copy(only(function, "call"))


def test_a_block_parameter_counts_the_rounds_of_a_loop():
    def original(items):
        for _ in items:
            pass
        return None

    function = anabranch.lift(original, front="source").transform("cleanup,ssa")
    builder, header = anabranch.Builder(function), only(function, "next").block
    builder.position(start=function.blocks[0])
    count = builder.add_block_parameter(header, builder.constant(0))
    (latch,) = function.graph.loops()[0].latches
    builder.position(end=latch)
    more = builder.value("binary", "add", count, builder.constant(1))
    builder.set_argument(latch.edges[0], count, more)
    builder.replace(only(function, "return"), "return", count)
    assert builder.finish().to_function()("abc") == 3
    with pytest.raises(anabranch.ArgumentError, match="still uses"):
        builder.drop_block_parameter(count)


@pytest.mark.parametrize("passes", ["", "ssa"])
def test_defaults_stay_with_their_parameters(passes):
    def original(a, unused=1, b: int = 2, *, c=3):
        return a, b, c

    function = anabranch.lift(original).transform(passes)
    builder = anabranch.Builder(function)
    builder.drop_parameter(function.parameters[1])
    with pytest.raises(anabranch.ArgumentError, match=r"`b` is read|still uses"):
        builder.drop_parameter(function.parameters[2])
    with pytest.raises(anabranch.ArgumentError, match="`d` needs a default"):
        builder.add_parameter("d")
    added, end = builder.add_parameter("d", default=4), only(function, "return")
    builder.position(before=end)
    builder.replace(
        end, "return", builder.value("tuple", *end.operands, builder.value("load", added))
    )
    changed = builder.finish()
    assert changed.form == function.form
    assert str(inspect.signature(changed.to_function())) == "(a, b: int = 2, d=4, *, c=3)"
    assert changed.to_function()(0) == ((0, 2, 3), 4)


@pytest.mark.parametrize("passes", ["ssa", "ssa,out-of-ssa"])
def test_a_variable_that_has_become_values_cannot_be_loaded(passes):
    function = anabranch.lift(lambda x: x).transform(passes)
    with pytest.raises(anabranch.ArgumentError, match="has turned `x` into values"):
        anabranch.Builder(function).value("load", function.parameters[0])


def returning(function, thing):
    builder, end = anabranch.Builder(function), only(function, "return")
    builder.position(before=end)
    builder.replace(end, "return", builder.constant(thing))
    return builder.finish()


@pytest.mark.parametrize("thing", [[1], {}, math, math.sqrt, boom, (1, []), type("A", (), {})()])
def test_any_object_is_a_value(thing):
    function = returning(anabranch.lift(lambda: None), thing)
    assert function.resolve(only(function, "return").operands[0]) is thing
    assert function.transform("ssa,constants").to_function()() is thing


def test_locals_does_not_show_the_objects():
    function = anabranch.lift(lambda a: locals())
    builder = anabranch.Builder(function)
    builder.position(start=function.blocks[0])
    builder.value("call", builder.constant(dict))
    assert builder.finish().to_function()(1) == {"a": 1}


def test_a_pickle_holds_the_objects():
    for thing in [[1], math, math.sqrt]:
        function = returning(anabranch.parse("def f(): pass").find("f"), thing)
        assert pickle.loads(pickle.dumps(function)).to_function()() == thing


def test_nested_functions_are_replaced_at_any_depth_and_keep_their_objects_apart():
    module = anabranch.parse("class A:\n  def f(self): pass\n  def g(self): pass\n")
    builder, first, second = anabranch.Builder(module), [1], [2]
    builder.replace_function(module.find("A.f"), returning(module.find("A.f"), first))
    builder.replace_function(module.find("A.g"), returning(module.find("A.g"), second))
    changed, namespace = builder.finish(), {}
    changed.to_function(namespace)()
    assert namespace["A"]().f() is first
    assert namespace["A"]().g() is second
    assert changed.find("A.g").to_function()(None) is second


def test_a_new_nested_function_gets_its_cells_by_name():
    def outer(a, b):
        return (lambda x=1: a), (lambda: b)

    def other(b, c):
        return (lambda x: b), (lambda: c), (lambda x, y: b)

    function, others = anabranch.lift(outer), anabranch.lift(other).children
    builder = anabranch.Builder(function)
    with pytest.raises(anabranch.ArgumentError, match="no cell for the free variable `c`"):
        builder.replace_function(function.children[1], others[1])
    with pytest.raises(anabranch.ArgumentError, match="would go to other parameters"):
        builder.replace_function(function.children[0], others[2])
    builder.replace_function(function.children[0], others[0])
    assert builder.finish().to_function()("a", "b")[0]() == "b"


def test_a_released_function_stays_released_and_frees_nothing_too_soon():
    function = anabranch.lift(lambda a: len(a) + 1).transform("ssa,release")
    builder, end = anabranch.Builder(function), only(function, "return")
    builder.replace(end, "return", only(function, "argument").result)
    changed = builder.finish()
    assert changed.to_function()("abc") == "abc"
    freed = [it.operands[0].definition.op for it in changed.instructions if it.op == "release"]
    assert sorted(freed) == ["binary", "call", "load_global"]
