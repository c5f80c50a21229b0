"""`Function.structure`, `Graph.structure` and the `numeric` pipeline."""

import itertools
import operator
import random
import textwrap

import pytest

import anabranch
import integer_programs
import random_programs
import shapes
from anabranch import (
    Assign,
    Break,
    Continue,
    FlagIs,
    For,
    If,
    Instruction,
    Not,
    Return,
    SetFlag,
    Took,
    Try,
    Visit,
    While,
    With,
)

FRONTS = ["bytecode", "source"]
EXITS = ["keep", "flags"]


def outline(body):
    """The regions that are not straight code, by their classes."""
    found = []
    for region in body:
        parts = [getattr(region, it, None) for it in ("body", "handler", "finalbody")]
        parts = [region.then + region.orelse] if isinstance(region, If) else parts
        if isinstance(region, If | While | For | Try | With):
            found.append((type(region), *(outline(it) for it in parts if it is not None)))
        elif isinstance(region, Break | Continue | Return):
            found.append(type(region))
    return found


def count(tree, kinds):
    return sum(isinstance(it, kinds) for it in tree.walk())


def search(rows, log):
    total = 0
    while rows:
        row = rows.pop()
        if not row:
            continue
        with log:
            for item in row:
                if item < 0:
                    break
                total += item
        try:
            if total > 9:
                return total
        finally:
            log.flush()


@pytest.mark.parametrize("front", FRONTS)
def test_a_function_gets_its_own_statements_back(front):
    tree = anabranch.lift(search, front=front).structure()
    inner = [(If, [Continue]), (With, [(For, [(If, [Break])])]), (Try, [(If, [Return])], [])]
    assert outline(tree.body) == [(While, inner), Return]
    assert count(tree, SetFlag) == 0
    assert "  with v" in str(tree)


def test_flags_appear_only_where_an_exit_needs_one():
    def sign(x):
        if x < 0:
            return -1
        if x > 0:
            return 1
        return 0

    def first(items):
        for item in items:
            if item:
                break
        return item

    assert count(anabranch.lift(sign).structure("flags"), SetFlag) == 0
    [loop] = (it for it in anabranch.lift(first).structure("flags").body if isinstance(it, For))
    assert (loop.until.purpose, loop.until.is_boolean) == ("break", True)


@pytest.mark.parametrize("passes", ["", "numeric"])
@pytest.mark.parametrize("exits", EXITS)
@pytest.mark.parametrize("front", FRONTS)
def test_random_functions_behave_the_same_from_either_structure(front, exits, passes):
    for seed in range(200, 240):
        text = random_programs.source(seed)
        original = random_programs.load(text)
        tree = anabranch.lift(original, front=front).transform(passes).structure(exits)
        if exits == "flags":
            assert count(tree, Break | Continue) == 0
            assert count(tree, Return) == isinstance(tree.body[-1], Return)
        expected, actual = map(random_programs.behaviour, (original, tree.to_function()))
        assert actual == expected, f"seed {seed}:\n{text}"


@pytest.mark.parametrize("exits", EXITS)
@pytest.mark.parametrize("passes", ["", "ssa,cse,licm,dce"])
def test_a_comprehension_in_a_test_leaves_no_jump(exits, passes):
    original = random_programs.load("""
def f(a, b):
    assert flip() or 0 - a == len(log([a for c in items() if (a if flip() else b)])) != a[flip()]
    while [c for c in items() if flip() for d in items() if flip() or b] and flip():
        log(a)
""")
    tree = anabranch.lift(original, front="source").transform(passes).structure(exits)
    assert exits == "keep" or count(tree, Break | Continue) == 0
    assert random_programs.behaviour(tree.to_function()) == random_programs.behaviour(original)


NEXT_AFTER_NOP = """
function f {
  parameter rows
  front bytecode
block0:
  v0 = load rows
  v1 = iter v0
  jump -> block1
block1:
  nop
  v2 = next v1 -> item block2, done block4
block2:
  v3 = truth v2
  branch v3 -> true block3, false block1
block3:
  v4 = next v1 -> item block1, done block4
block4:
  return v0
}"""


@pytest.mark.parametrize("exits", EXITS)
def test_two_nested_loops_can_end_at_one_place(exits):
    function = anabranch.parse_ir(NEXT_AFTER_NOP).structure(exits).to_function()
    for items in ([], [0, 1], [1, 0, 0, 1, 1]):
        rows = iter(items)
        assert function(rows) is rows
        assert list(rows) == []


class Left(Exception):
    """A `Break`, a `Continue` or a `Return`."""


def run_isolated(body, held):
    """Runs integer code. A region sees only its inputs, and gives back only its results."""
    for region in body:
        match region:
            case Instruction(op="const"):
                held[region.result] = region.constant
            case Instruction(op="argument"):
                held[region.result] = held[region.name]
            case Instruction(op=op, operands=operands):
                known = {"truth": bool, "not": operator.not_, "range": lambda *it: iter(range(*it))}
                work = known.get(op) or getattr(operator, region.operator)
                held[region.result] = work(*(held[it] for it in operands))
            case Assign(targets, values):
                held.update(zip(targets, [held[it] for it in values], strict=True))
            case SetFlag(flag, value):
                held[flag] = value
            case Break() | Continue():
                raise Left(region)
            case Return(value):
                raise Left(held[value])
            case _:
                inner = {it: held[it] for it in region.inputs if it in held}
                try:
                    run_compound(region, inner)
                finally:
                    held.update((it, inner[it]) for it in region.results if it in inner)


def holds(condition, held):
    match condition:
        case FlagIs(flag, value):
            return held[flag] == value
        case Not(inner):
            return not holds(inner, held)
    return condition is None or held[condition]


def run_compound(region, held):
    if isinstance(region, If):
        return run_isolated(region.then if holds(region.condition, held) else region.orelse, held)
    constants = dict(held)
    while True:
        carried = {it: held[it] for it in region.carried if it in held}
        held.clear()
        held.update(constants | carried)
        if isinstance(region, While):
            run_isolated(region.header, held)
            goes_on = holds(region.condition, held)
        elif region.until and held[region.until]:
            return None
        else:
            held[region.item] = next(held[region.iterator], None)
            goes_on = held[region.item] is not None
        if not goes_on:
            return run_isolated(region.orelse, held)
        try:
            run_isolated(region.body, held)
        except Left as left:
            if isinstance(left.args[0], Break):
                return None
            if not isinstance(left.args[0], Continue):
                raise


@pytest.mark.parametrize("exits", EXITS)
@pytest.mark.parametrize("front", FRONTS)
def test_only_what_a_region_lists_crosses_its_edge(front, exits):
    for seed in range(60):
        function = random_programs.load(integer_programs.source(seed))
        tree = anabranch.lift(function, front=front).transform("numeric").structure(exits)
        for a, b in itertools.product(range(0, 23, 7), repeat=2):
            with pytest.raises(Left) as left:
                run_isolated(tree.body, {"a": a, "b": b})
            assert left.value.args == (function(a, b),), f"seed {seed}"


@pytest.mark.parametrize("front", FRONTS)
def test_numeric_leaves_only_the_arithmetic(front):
    def fibonacci(n, swap):
        a, b = (1, 0) if swap else (0, n)
        for i in range(n):
            unused = i * 2  # noqa: F841
            a, b, n, swap = b, a + b, 0, 0
        return a

    function = anabranch.lift(fibonacci, front=front).transform("numeric")
    operations = {it.op for block in function.blocks for it in block.instructions}
    assert operations.isdisjoint({"keep", "tuple", "unpack", "call", "iter", "unbound"})
    [loop] = (it for it in function.structure().body if isinstance(it, For))
    start, stop, step = loop.range
    assert (start.definition.constant, stop.name, step.definition.constant) == (0, "n", 1)
    assert sorted(it.name for it in loop.carried) == ["a", "b"]
    assert [it.name for it in loop.results] == ["a"]
    assert "in range(n):" in function.to_source()
    assert function.to_function()(7, True) == fibonacci(7, True)


COUNTING = {
    "constant variable": "k = 1\nfor i in range(n):\n    s += i * k\n    k = 1",
    "handler": "try:\n    for i in range(n):\n        s += i\nexcept KeyError:\n    pass",
    "manager": "with n:\n    for i in range(n):\n        s += i",
    "nested": "for j in range(n):\n    for i in range(j):\n        s += i",
}


def counting(body, front):
    body = textwrap.indent(body, "    ")
    text = f"def f(n):\n    s = 0\n{body}\n    return s\n"
    module = (
        anabranch.parse(text) if front == "source" else anabranch.lift(compile(text, "", "exec"))
    )
    return module.find("f")


@pytest.mark.parametrize("front", FRONTS)
@pytest.mark.parametrize("case", COUNTING)
def test_a_loop_over_a_range_stays_one_loop(front, case):
    tree = counting(COUNTING[case], front).transform("numeric").structure(exits="flags")
    ranges = [it.range for it in tree.walk() if isinstance(it, For)]
    assert (len(ranges), count(tree, While)) == (COUNTING[case].count("for"), 0)
    assert None not in ranges


@pytest.mark.parametrize("front", FRONTS)
def test_a_loop_that_takes_part_of_a_range_has_none(front):
    function = counting("for i in range(n):\n    s = s + n * n + i", front)
    tree = function.transform("numeric,licm", pure=["operators"]).structure(exits="flags")
    assert [it.range for it in tree.walk() if isinstance(it, For)] == [None, None]


def test_numeric_leaves_a_range_that_is_not_the_builtin():
    text = "def range(n): return [n]\ndef f():\n    for i in range(3): return i\n"
    live, from_module = {}, {}
    exec(text, live)
    anabranch.parse(text).transform("numeric").to_function(from_module)()
    assert anabranch.rebuild(live["f"], passes="numeric")() == from_module["f"]() == 3


def random_edges(generator):
    size = generator.randint(2, 12)
    return {node: generator.choices(range(1, size + 1), k=2) for node in range(size)}, size


@pytest.mark.parametrize("exits", EXITS)
def test_irreducible_functions_run_from_their_structure(exits):
    irreducible = 0
    for seed in range(150):
        edges, last = random_edges(random.Random(seed))
        lines = ["function f {", "parameter go"]
        for node, (yes, no) in edges.items():
            v = [f"v{4 * node + it}" for it in range(4)]
            lines += [f"block{node}:", f"{v[0]} = load go", f"{v[1]} = const {node}"]
            lines += [f"{v[2]} = call {v[0]}, {v[1]}", f"{v[3]} = truth {v[2]}"]
            lines += [f"branch {v[3]} -> true block{yes}, false block{no}"]
        lines += [f"block{last}:", "v99 = const None", "return v99", "}"]
        function = anabranch.parse_ir("\n".join(lines))
        irreducible += not function.graph.is_reducible()

        choices = random.Random(seed).choices([True, False], k=40)
        expected, node = [], 0
        while node != last and len(expected) < len(choices):
            expected.append(node)
            node = edges[node][not choices[len(expected) - 1]]
        walk = []

        def go(node, walk=walk, choices=choices):
            choice = choices[len(walk)]
            walk.append(node)
            return choice

        try:
            function.structure(exits).to_function({})(go)
        except IndexError:
            assert len(walk) == len(choices)
        assert walk == expected, f"seed {seed}"
    assert irreducible > 30


def test_any_graph_has_a_structure():
    graph = anabranch.Graph([("a", "b", "yes"), ("a", "c"), ("b", "b"), ("b", "c")], entry="a")
    match graph.structure():
        case (Visit("a"), If(Took("a", "b", "yes"), (While(),), ()), Visit("c", True)):
            pass
        case other:
            pytest.fail(repr(other))


@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_trees_are_linear_in_size(shape):
    small, large = (anabranch.parse(shapes.generate(shape, it)).find("f") for it in (100, 1000))
    for exits in EXITS:
        assert count(large.structure(exits), object) <= 11 * count(small.structure(exits), object)


@pytest.mark.parametrize(
    ("statement", "what"),
    [
        ("try: x()\n    except E: pass", "`try`"),
        ("with x: pass", "`with`"),
        ("assert x", "`raise` or `assert`"),
    ],
)
def test_exceptions_can_be_refused_at_their_line(statement, what):
    text = f"def f(x):\n    x += 1\n    {statement}\n"
    function = anabranch.parse(text, filename="kernel.py").find("f")
    with pytest.raises(anabranch.EmitError, match=f"kernel.py:3: `f` uses {what}"):
        function.structure(exceptions="refuse")


def test_an_unknown_choice_is_named():
    with pytest.raises(anabranch.ArgumentError, match='"keep" or "flags", not "goto"'):
        anabranch.lift(search).structure("goto")
