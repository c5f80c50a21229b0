"""The builder, from Python."""

import pickle
import random
import traceback

import pytest

import anabranch
import random_programs
from anabranch import Builder


def test_a_loop_with_block_parameters_runs_and_keeps_its_labels():
    builder = Builder("total", result_label="float64")
    items = builder.add_parameter("items", label="array(float64, 1d)")
    header, body, done = builder.create_block(1), builder.create_block(), builder.create_block()
    iterator = builder.value("iter", builder.value("load", items))
    builder.jump(header, builder.constant(0.0))
    builder.position(end=header)
    item = builder.value("next", iterator, to=[body, done])
    builder.position(end=body)
    builder.jump(header, builder.value("binary", "add", header.parameters[0], item))
    builder.position(end=done)
    builder.emit("return", *header.parameters)
    assert builder.current_block is None

    built = builder.finish()
    for function in [built, built.transform("ssa,out-of-ssa"), pickle.loads(pickle.dumps(built))]:
        assert function.to_function()([1, 2, 3]) == 6.0
        assert (function.parameters[0].label, function.result_label) == (
            "array(float64, 1d)",
            "float64",
        )
    assert 'parameter items: "array(float64, 1d)"' in str(built)


def test_handlers_branches_keywords_and_several_results():
    builder = Builder("parse")
    text = builder.add_parameter("text", kind="positional_only")
    handler, join = builder.create_block(1), builder.create_block(1)
    digits, base = builder.emit("unpack", 2, builder.value("load", text)).results
    builder.set_handler(handler, digits)
    number = builder.value(
        "call", builder.value("load_global", "int"), digits, base, keywords=["base"]
    )
    builder.branch(number, (join, number), (join, builder.constant("zero")))
    builder.position(end=handler)
    builder.emit("catch")
    builder.jump(join, *handler.parameters)
    builder.position(end=join)
    builder.emit("return", *join.parameters)
    parse = builder.finish().to_function()
    assert [parse(("ff", 16)), parse(("0", 2)), parse(("ff", 2))] == [255, "zero", "ff"]


def test_a_generator_with_a_closure():
    inner = Builder("outer.<locals>.inner", execution="generator")
    inner.emit("yield", inner.value("load", inner.add_variable("x", storage="free")))
    inner.emit("return", inner.constant(None))
    outer = Builder("outer")
    cell = outer.value("cell", outer.add_parameter("x", storage="cell"))
    outer.emit("return", outer.value("make_function", inner.finish(), cell))
    made = outer.finish().to_function()(7)
    assert (made.__name__, list(made())) == ("inner", [7])


def guarded(x):
    try:
        y = abs(x)
    except KeyError:
        return "caught"
    return y + 1


def the(op, function):
    (found,) = [each for each in function.instructions if each.op == op]
    return found


@pytest.mark.parametrize("passes", ["", "ssa"])
def test_a_result_can_be_wrapped_under_the_handler_of_its_call(passes):
    function = anabranch.lift(guarded, front="source").transform(passes)
    text, call = str(function), the("call", function)
    builder = Builder(function)
    builder.position(after=call)
    wrapped = builder.value("get_item", builder.value("load_global", "table"), call.result)
    builder.replace_uses(call.result, wrapped)
    changed = builder.finish().to_function({"table": {1: 10}})
    assert (changed(-1), changed(2)) == (11, "caught")
    assert str(function) == text


def test_an_instruction_can_be_replaced_and_tracebacks_point_at_it():
    function = anabranch.lift(guarded)
    call = the("call", function)
    builder = Builder(function)
    builder.position(before=call)
    builder.replace_uses(call.result, builder.value("unary", "neg", call.operands[1]))
    builder.remove(call)
    changed = builder.finish().to_function()
    assert changed(5) == -4
    with pytest.raises(TypeError) as raised:
        changed("text")
    assert traceback.extract_tb(raised.tb)[-1].line == "y = abs(x)"


def test_splitting_blocks_anywhere_changes_nothing():
    for seed in range(20):
        original = random_programs.load(random_programs.source(seed))
        function = anabranch.lift(original)
        builder = Builder(function)
        movable = [each for each in function.instructions if each.op != "catch"]
        for instruction in random.Random(seed).sample(movable, 15):
            builder.position(before=instruction)
            builder.split_block()
        split = builder.finish()
        assert len(split.blocks) == len(function.blocks) + 15
        assert random_programs.behaviour(split.to_function()) == random_programs.behaviour(original)


def test_finish_shows_what_is_wrong_and_the_builder_can_go_on():
    builder = Builder("f")
    value = builder.constant(1)
    with pytest.raises(anabranch.VerifyError, match=r"(?s)no terminator.*v0 = const 1"):
        builder.finish()
    builder.emit("return", value)
    assert builder.finish().to_function()() == 1


MISTAKES = {
    "unknown operation `add`": lambda b, v: b.emit("add", v, v),
    "unknown kind of `binary`, `plus`": lambda b, v: b.emit("binary", "plus", v, v),
    "`load` needs a variable": lambda b, v: b.emit("load"),
    "`binary` cannot take 1 operand": lambda b, v: b.emit("binary", "add", v),
    "`list` takes no keywords": lambda b, v: b.emit("list", v, keywords=["a"]),
    "`jump` takes 1 target": lambda b, v: b.emit("jump"),
    "`unpack` has 2 results": lambda b, v: b.value("unpack", 2, v),
    "-1 is not from 0 to": lambda b, v: b.create_block(-1),
    "4000000000 is not from 0 to": lambda b, v: b.emit("unpack", 4_000_000_000, v),
    "`list` cannot be a constant": lambda b, v: b.value("const", []),
    "not part of this builder": lambda b, v: b.emit("return", Builder("g").constant(1)),
    "<Block": lambda b, v: b.jump(Builder("g").create_block()),
    "parameter `x` already": lambda b, v: [b.add_parameter("x"), b.add_parameter("x")],
    "unknown storage `heap`": lambda b, v: b.add_variable("x", storage="heap"),
    "nothing can follow `return`": lambda b, v: b.position(after=b.emit("return", v)),
    "`return` ends its block": lambda b, v: b.remove(b.emit("return", v)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_names_itself(message):
    builder = Builder("f")
    with pytest.raises(anabranch.Error) as raised:
        MISTAKES[message](builder, builder.constant(1))
    assert message in str(raised.value)


def test_a_wrong_type_is_a_type_error():
    builder = Builder("f")
    with pytest.raises(TypeError, match="expected a value, not 1"):
        builder.emit("return", 1)
    with pytest.raises(TypeError, match="give one of"):
        builder.position()
    with pytest.raises(TypeError, match="expected a name or a Function"):
        Builder(guarded)
