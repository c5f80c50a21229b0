"""Compiles a SymPy expression to a function on NumPy arrays, with each subexpression once."""

import functools

import numpy
import sympy

import anabranch
from anabranch import Input, Node

OPERATORS = {sympy.Add: "add", sympy.Mul: "mul", sympy.Pow: "pow"}


@functools.cache  # Equal subexpressions become one node.
def convert(expression):
    if expression.is_Symbol:
        return Input(expression.name, "float64[:]")
    if expression.is_number:
        return int(expression) if expression.is_Integer else float(expression)
    operands = [convert(argument) for argument in expression.args]
    if operator := OPERATORS.get(expression.func):
        return functools.reduce(functools.partial(Node, operator), operands)
    return Node(getattr(numpy, expression.func.__name__), *operands)


x, y = sympy.symbols("x y")
wave = sympy.exp(-(x**2 + y**2) / 2) * sympy.sin(sympy.pi * x * y)
slope = wave.diff(x) + wave.diff(y)

function = anabranch.from_expr(convert(slope), ["x", "y"], name="slope", result_label="float64[:]")
print(function.transform("ssa,hoist-constants"))

xs, ys = numpy.random.default_rng(0).normal(size=(2, 1000))
ours = function.to_function()(xs, ys)
theirs = sympy.lambdify([x, y], slope, "numpy")(xs, ys)
print("matches lambdify:", numpy.allclose(ours, theirs, rtol=1e-12, atol=1e-14))
