"""A callable goes wherever a built-in pass does."""

import pytest

import anabranch
from drawn import graph_of


def sums_to_products(function):
    builder = anabranch.Builder(function)
    for it in function.instructions:
        if it.operator == "add":
            builder.replace(it, "binary", "mul", *it.operands)
    return builder.finish()


def outer(x):
    a = 3
    b = 4
    return (a + b, (lambda y: x + y)(5))


def test_it_runs_in_its_place_and_on_nested_functions():
    function = anabranch.lift(outer).transform(["cleanup,ssa", sums_to_products, "constants"])
    assert function.to_function()(2) == (12, 10)
    assert "const 12" in str(function)


def test_it_gets_each_function_once_and_the_innermost_first():
    seen = []
    module = anabranch.parse("def a():\n  def b(): pass\nclass C:\n  f = lambda: 0\n")
    assert module.transform(lambda it: seen.append(it.name) or it) == module
    assert seen == ["b", "a", "<lambda>", "C", "<module>"]


def test_it_may_run_pipelines_itself():
    function = anabranch.lift(outer).transform([lambda it: it.transform("ssa")])
    assert [it.form for it in function.walk()] == ["ssa", "ssa"]


def test_rebuild_and_show_take_it():
    assert anabranch.rebuild(outer, passes=[sums_to_products])(2) == (12, 10)
    graph = graph_of(anabranch.lift(outer).show("ir", passes=["ssa", sums_to_products]))
    assert any("binary mul" in row["text"] for row in graph["nodes"][0]["rows"])


def test_a_failed_verification_names_the_pass():
    def careless(function):
        builder = anabranch.Builder(function)
        builder.remove(next(it for it in function.instructions if it.op == "load"))
        return builder.finish()

    with pytest.raises(
        anabranch.VerifyError, match=r"the pass `.*careless` has failed: invalid IR"
    ):
        anabranch.lift(outer).transform(["cleanup", careless])


def test_what_is_no_pass_is_refused():
    function = anabranch.lift(outer)
    with pytest.raises(TypeError, match=r"the pass `repr` gave '<Function .*, not a Function"):
        function.transform([repr])
    with pytest.raises(TypeError, match="a name or a callable"):
        function.transform([3])


def test_depth_costs_no_recursion():
    module = anabranch.parse("f = " + "lambda: " * 900 + "1 + 2")
    assert "binary mul" in str(module.transform([sums_to_products]))
