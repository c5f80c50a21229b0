"""`from_expr`, and the examples that build and release."""

import functools
import inspect
import math
import operator
import runpy
from pathlib import Path

import numpy
import pytest

import anabranch
from anabranch import Input, Node, from_expr

EXAMPLES = Path(__file__).parent.parent / "examples"
x, y = Input("x", "float64"), Input("y")


def test_one_labelled_parameter_for_each_input():
    function = from_expr(2 ** (y - x) / -Input("y"), name="ratio", result_label="float64")
    assert [(each.name, each.label) for each in function.parameters] == [
        ("y", None),
        ("x", "float64"),
    ]
    assert (function.name, function.result_label) == ("ratio", "float64")
    assert function.to_function()(y=4, x=1) == -2


def test_inputs_fix_the_signature():
    function = from_expr(y - x, [x, "spare", "y"]).to_function()
    assert str(inspect.signature(function)) == "(x, spare, y)"
    assert function(1, None, 3) == 2


def test_a_shared_node_is_computed_once_and_operands_from_left_to_right():
    calls = []

    def note(value, *, tag):
        calls.append(tag)
        return value

    shared = Node(note, x, tag="shared")
    outputs = (Node(note, y, tag="first") + shared * shared, shared, 5)
    assert from_expr(outputs, [x, y]).to_function()(3, 1) == (10, 3, 5)
    assert calls == ["first", "shared"]


def test_a_graph_that_is_exponential_as_a_tree():
    node = x
    for _ in range(200):
        node += node
    assert from_expr(node).to_function()(1) == 2**200


def test_operators_become_operations_however_they_are_named():
    function = from_expr(Node("getitem", Node("list", Node(operator.and_, x, 6), x < y), 0))
    assert "call" not in {each.op for each in function.instructions}
    assert function.to_function()(3, 1) == 2


def test_bound_inputs_are_constants_or_the_objects_themselves():
    folded = from_expr(x * x + 1, bind={x: 3}).transform("constants")
    assert (folded.parameters, folded.instructions[0].constant) == ((), 10)
    array = numpy.arange(3)
    function = from_expr((y, array + x), bind={"y": array}).transform("ssa").to_function()
    same, total = function(1)
    assert same is array
    assert total.tolist() == [1, 2, 3]


def test_a_constant_that_is_passed_on_is_the_object_itself():
    text, real = "<no value>", float("-1.5")
    function = from_expr((Node(operator.is_, x, text), y), bind={y: real}).to_function()
    assert function(text)[0] and function(text)[1] is real


def test_callables_that_share_a_name_with_each_other_or_an_input_stay_apart():
    sin = Input("sin")
    nodes = (Node(math.sin, sin), Node(numpy.sin, sin), Node(lambda: 1), Node(lambda: 2))
    results = from_expr(nodes).to_function()(0.0)
    assert results == (0.0, 0.0, 1, 2)
    assert [type(each) for each in results[:2]] == [float, numpy.float64]


def test_a_graph_100_000_deep():
    node = x
    for _ in range(50_000):
        node = Node(abs, node) + 1
    assert from_expr(node).transform("ssa").to_function()(0) == 50_000


def test_a_cycle_is_refused():
    inner = Node("neg", x)
    outer = Node(abs, inner)
    inner.operands[0] = outer
    with pytest.raises(anabranch.ArgumentError, match="cycle through <Node abs"):
        from_expr(outer + 1)


MISTAKES = {
    "unknown operator `plus`": lambda: from_expr(Node("plus", x, y)),
    "`binary` cannot take 1 operand": lambda: from_expr(Node("add", x)),
    "`add` takes no keywords": lambda: from_expr(Node("add", x, right=y)),
    "`x` has two labels": lambda: from_expr(x + Input("x", "int")),
    "uses `y`, which `inputs` does not list": lambda: from_expr(x + y, [x]),
    "lists `x` more than once": lambda: from_expr(x, [x, "x"]),
    "no input `z` to bind": lambda: from_expr(x, bind={"z": 1}),
    "a list of expressions must be a node": lambda: from_expr(Node(sum, [x, y])),
    "a dict of expressions must be a node": lambda: from_expr({"a": x + 1}),
    "a tuple of expressions must be a node": lambda: from_expr(Node(repr, ([1, [x]], 2))),
    "a set of expressions must be a node": lambda: from_expr(Node(len, {x})),
    "a slice of expressions must be a node": lambda: from_expr(Node("getitem", y, slice(x))),
    "a partial of expressions": lambda: from_expr(Node(functools.partial(max, x), 1)),
    "a ndarray of expressions": lambda: from_expr(Node(sum, numpy.array([x, y]))),
    "bound to a value, not to the expression": lambda: from_expr(x, bind={x: y + 1}),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_names_itself(message):
    with pytest.raises(anabranch.Error, match=message):
        MISTAKES[message]()


def test_an_expression_cannot_be_tested_while_it_is_built():
    with pytest.raises(TypeError, match="no truth value"):
        max(x, y)


def test_the_sympy_example_matches_lambdify(capsys):
    runpy.run_path(str(EXAMPLES / "from_sympy.py"), run_name="__main__")
    output = capsys.readouterr().out
    assert output.count("load_global exp") == 1
    assert output.endswith("matches lambdify: True\n")


def test_the_memory_example_saves_most_of_the_peak():
    example = runpy.run_path(str(EXAMPLES / "peak_memory.py"))
    peaks = example["peaks"]()
    assert peaks["ssa"] == pytest.approx(peaks["CPython"], rel=0.05)
    assert peaks["release"] < 0.4 * peaks["CPython"]
