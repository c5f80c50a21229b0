"""Emitting IR that no front end of this interpreter made: text, other versions, huge functions."""

import json
import marshal
import sys
from pathlib import Path
from types import CellType

import pytest

import anabranch
import shapes

FIXTURES = Path(__file__).parent.parent / "crates/anabranch-bytecode/tests/fixtures"
HOST = sys.version_info[:2]

ODD_NAMES = [
    "x=print('injected')", "a\nraise SystemExit", "'", "\\", "class", "None", "__debug__", "ﬁ",
    "", "1st", "rt_", "t0_", "n0_", "\x01", "\x00", "a.b", "__private",
]  # fmt: skip


def function(body, header="function f"):
    return anabranch.parse_ir(f"{header} {{\n{body}\n}}")


@pytest.mark.parametrize("name", ODD_NAMES)
def test_names_are_data(name, capsys):
    word = json.dumps(name, ensure_ascii=False).replace("\\u00", "\\x")
    ir = function(f"""
        name {word}
        doc {word}
        parameter {word}
        block0:
          v0 = load {word}
          v1 = const {word}
          set_attr {word} v0, v1
          v2 = get_attr {word} v0
          store_global {word} v2
          v3 = load_global {word}
          v4 = load_global dict
          v5 = call [{word}] v4, v3
          return v5
    """)
    namespace, holder = {}, type("Holder", (), {})()
    emitted = ir.to_function(namespace)
    assert emitted(**{name: holder}) == vars(holder) == {name: name}
    assert namespace[name] == emitted.__name__ == emitted.__doc__ == name
    assert capsys.readouterr().out == ""


def test_constants_are_exact():
    ir = function("""
        block0:
          v0 = const (-0.0, inf, complex(-0.0, 2.0), "\\ud800\\n", b"'", ..., frozenset(1, (2,)))
          v1 = const -9223372036854775808
          v2 = const -2
          v3 = const 2
          v4 = binary pow v2, v3
          v5 = const slice(None, 1, 2)
          v6 = tuple v0, v1, v4, v5
          return v6
    """)
    items = (-0.0, float("inf"), complex(-0.0, 2.0), "\ud800\n", b"'", ..., frozenset([1, (2,)]))
    assert repr(ir.to_function()()) == repr((items, -(2**63), 4, slice(None, 1, 2)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("operation", ["call [] v1", "get_item v1, v0", "get_attr nothing v1"])
def test_a_literal_in_a_suspect_place_fails_only_when_run(operation):
    emitted = function(f"""
        block0:
          v0 = const 1
          v1 = binary add v0, v0
          v2 = {operation}
          v3 = is v2, v0
          return v3
    """).to_function()
    with pytest.raises((TypeError, AttributeError), match="'int' object"):
        emitted()


def test_parameters_are_assigned_at_once_in_an_irreducible_loop():
    emitted = function("""
        parameter go
        block0:
          v0 = const "a"
          v1 = const "b"
          v2 = load go
          v3 = call [] v2
          v4 = truth v3
          branch v4 -> true block1(v0, v1), false block2(v0, v1)
        block1(v5, v6):
          jump -> block2(v6, v5)
        block2(v7, v8):
          v9 = call [] v2
          v10 = truth v9
          branch v10 -> true block1(v7, v8), false block3
        block3:
          v11 = concat v7, v8
          return v11
    """).to_function()
    for answers, expected in [([0, 0], "ab"), ([1, 0], "ba"), ([0, 1, 1, 1, 0], "ba")]:
        assert emitted(iter(answers).__next__) == expected


@pytest.mark.parametrize("declaration", ["local x", "local x hidden", "cell x", "cell x hidden"])
def test_peek_and_restore_carry_unboundness(declaration):
    emitted = function(f"""
        parameter bind
        {declaration}
        block0:
          v0 = load bind
          branch v0 -> true block1, false block2
        block1:
          v1 = const "before"
          store x v1
          jump -> block2
        block2:
          v2 = peek x
          v3 = const "during"
          store x v3
          restore x v2
          v4 = load x
          return v4
    """).to_function()
    assert emitted(True) == "before"
    with pytest.raises(UnboundLocalError, match="'x'"):
        emitted(False)


def test_a_free_variable_can_change_its_cell():
    emitted = function("""
        free x
        block0:
          v0 = cell x
          new_cell x
          v1 = const "inner"
          store x v1
          v2 = load x
          set_cell x v0
          v3 = load x
          v4 = tuple v2, v3
          return v4
    """).to_function(closure=["outer"])
    assert emitted() == ("inner", "outer")


def test_closures_by_order_and_by_name():
    ir = anabranch.parse("def outer(b, a):\n    return lambda: a - b").find("outer.<lambda>")
    cell = CellType(10)
    by_order, by_name = (
        ir.to_function(closure=[cell, 1]),
        ir.to_function(closure={"b": 2, "a": cell}),
    )
    cell.cell_contents = 20
    assert (by_order(), by_name()) == (19, 18)
    for closure, message in [
        (None, "needs `a` in its closure"),
        ([1], "the closure has 1 item"),
        ({"a": 1, "b": 2, "c": 3}, "no free variable `c`"),
    ]:
        with pytest.raises(anabranch.ArgumentError, match=message):
            ir.to_function(closure=closure)


def test_what_cannot_be_emitted_says_what_and_where():
    ir = function('file "odd.py"\nblock0:\n v0 = load_name x @ 7\n return v0')
    with pytest.raises(anabranch.EmitError, match=r"odd\.py:7: .*`f`.*`load_name` needs a module"):
        ir.to_function()


@pytest.mark.skipif(HOST >= (3, 15), reason="the newest host has everything")
def test_a_feature_of_a_newer_version_is_refused():
    with pytest.raises(anabranch.EmitError, match=r":2: .*`lazy import` needs Python 3\.15"):
        anabranch.parse("\nlazy import json").to_function()


def test_a_module_runs_in_its_globals_with_its_annotations():
    text = """
import dataclasses
from math import *
limit: int = floor(2.5)
@dataclasses.dataclass
class Point:
    x: int
    y: float = limit
def norm(point: Point) -> float:
    return hypot(point.x, point.y)
"""
    namespace = {"__name__": __name__}
    anabranch.parse(text).to_function(namespace)()
    point = namespace["Point"]
    assert namespace["norm"](point(0)) == 2.0
    assert namespace["norm"].__annotations__ == {"point": point, "return": float}


@pytest.mark.parametrize("minor", range(8, HOST[1] + 1))
def test_a_pyc_of_an_older_version_runs_here(minor):
    expected, actual = {"__name__": "sample"}, {"__name__": "sample"}
    exec(marshal.loads((FIXTURES / f"sample-3.{HOST[1]}.pyc").read_bytes()[16:]), expected)
    anabranch.load(FIXTURES / f"sample-3.{minor}.pyc").to_function(actual)()
    cases = [name for name in actual if name.startswith("case_")]
    assert cases
    assert {name: actual[name]() for name in cases} == {name: expected[name]() for name in cases}


@pytest.mark.parametrize("passes", ["cleanup", "cleanup,ssa"])
@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_large_functions(shape, passes):
    text, original = shapes.generate(shape, 150), {}
    exec(text, original)
    emitted = anabranch.parse(text).find("f").transform(passes).to_function(original)

    def outcome(function, x):
        calls = []
        result = function(x, lambda value: calls.append(value) or len(calls) % 3)
        return list(result) if hasattr(result, "send") else result, calls

    assert [outcome(emitted, x) for x in (0, 1)] == [outcome(original["f"], x) for x in (0, 1)]


def test_a_jump_among_thousands_of_blocks_takes_few_steps():
    count = 2000
    skipped = "".join(f"        if x == {number}: x = -1\n" for number in range(count))
    text = f"def f(x):\n    if x:\n{skipped}    return x\n"
    emitted, steps = anabranch.parse(text).find("f").to_function(), []

    def trace(frame, event, _):
        frame.f_trace_opcodes = True
        steps.append(event)
        return trace

    previous = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 needs it set before tracing starts.
    sys.settrace(trace)
    try:
        emitted(0)
    finally:
        sys.settrace(previous)
    assert 0 < steps.count("opcode") < 200
    assert emitted(count - 1) == -1
