"""Compiles the emitter's text, with the original positions, and links its names and constants."""

import __future__

import ast
import inspect
import os
import sys
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any

from anabranch._emit import runtime
from anabranch._live import foreign_globals
from anabranch._native import Function

# Line, column, end line, end column.
_Span = tuple[int, int, int, int]
_NOWHERE = (-1, -1, -1, -1)
_LARGEST_POSITION = 2**30
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_STATEMENTS = (ast.stmt, ast.excepthandler)
_PARTS = (ast.arguments, ast.arg, ast.keyword)

# `rt_` and `k_` are compiled as these constants, which no program has, and then replaced. That
# keeps them out of the function's globals, closure and signature.
_TOKENS = {"rt_": os.urandom(16), "k_": os.urandom(16)}


@dataclass
class Emitted:
    """`anabranch_emit::Code`."""

    source: str
    lines: list[_Span]
    expressions: list[tuple[_Span, _Span]]
    renames: list[tuple[str, str]]
    constants: list[object]
    free_variables: list[str]
    has_namespace: bool
    future_annotations: bool


class Table:
    """What emitted code calls `k_`: constants `c0`, `c1`… and nested blueprints `f0`, `f1`…"""


class Blueprint:
    """A compiled function that has no globals or closure yet."""

    def __init__(self, ir: Function) -> None:
        emitted = Emitted(**ir._emit())
        compiled = _compile(ir, emitted)
        self.table = Table()
        self.namespace: dict[str, Any] | None = None
        # A code object interns the strings among its constants, as the original did.
        constants = compiled.replace(co_consts=(*compiled.co_consts, *emitted.constants)).co_consts
        for index, constant in enumerate(constants[len(compiled.co_consts) :]):
            setattr(self.table, f"c{index}", constant)
        self.code = _link(compiled, ir, emitted, self.table)
        self.qualname, self.docstring = ir.qualname, ir.docstring
        places = {name: index for index, name in enumerate(emitted.free_variables)}
        self.cell_order = [places.get(name) for name in compiled.co_freevars]

    def instantiate(self, namespace: dict[str, Any], cells: tuple[CellType, ...]) -> FunctionType:
        closure = [CellType() if index is None else cells[index] for index in self.cell_order]
        namespace = namespace if self.namespace is None else self.namespace
        function = FunctionType(self.code, namespace, None, None, tuple(closure) or None)
        function.__qualname__, function.__doc__ = self.qualname, self.docstring
        return function


def load(ir: Function) -> Blueprint:
    """Compiles a function and all that are nested in it."""
    top = Blueprint(ir)
    pending = [(ir, top)]
    while pending:
        parent, blueprint = pending.pop()
        for index, child in enumerate(parent.children):
            pending.append((child, Blueprint(child)))
            if child._globals_key is not None:
                pending[-1][1].namespace = foreign_globals(ir, child._globals_key)
            setattr(blueprint.table, f"f{index}", pending[-1][1])
    return top


def _compile(ir: Function, emitted: Emitted) -> CodeType:
    tree = ast.parse(emitted.source)
    _relocate(tree, emitted, _position((max(ir.first_line, 1), 0, 0, 0)))
    code: CodeType = compile(tree, "<emitted>", "exec", dont_inherit=True, optimize=0)
    for name in ("scope_", "body_"):
        code = next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name)
    return code


def _position(span: _Span) -> _Span:
    """A span as the compiler accepts it, where -1 stands for what is not known."""
    line, column, end_line, end_column = span
    if line == 0 or max(span) > _LARGEST_POSITION:
        return _NOWHERE
    return span if (line, column) <= (end_line, end_column) else (line, -1, line, -1)


def _relocate(tree: ast.Module, emitted: Emitted, definition: _Span) -> None:
    """Gives each node the position that it has in the original, and puts the tokens in."""
    marked = dict(emitted.expressions)
    pending: list[tuple[Any, _Span]] = [(tree.body[0], definition)]
    while pending:
        node, position = pending.pop()
        kind = type(node)
        own = position
        if kind in _DEFINITIONS:
            own = position = definition
        elif isinstance(node, ast.expr):
            place = (node.lineno, node.col_offset, node.lineno, node.end_col_offset or 0)
            if place in marked:
                own = position = _position(marked[place])
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                # The compiler puts a method call on the line where the attribute ends.
                own = position[:2] * 2
        elif isinstance(node, _STATEMENTS):
            own = position = _position(emitted.lines[node.lineno - 1])
        elif not isinstance(node, _PARTS):
            continue
        node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = own

        if kind is ast.Attribute and getattr(node.value, "id", None) in _TOKENS:
            node.value = ast.copy_location(ast.Constant(_TOKENS[node.value.id]), node)
        elif kind is not ast.Name and kind is not ast.Constant:
            for field in node._fields:
                child = getattr(node, field)
                if type(child) is list:
                    pending += [(item, position) for item in child]
                elif child is not None:
                    pending.append((child, position))


def _link(code: CodeType, ir: Function, emitted: Emitted, table: Table) -> CodeType:
    objects = {_TOKENS["rt_"]: runtime, _TOKENS["k_"]: table}
    renames = dict(emitted.renames)

    def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(renames.get(name, name) for name in names)

    flags = code.co_flags
    if emitted.has_namespace:
        flags &= ~(inspect.CO_OPTIMIZED | inspect.CO_NEWLOCALS)
    if emitted.future_annotations:
        flags |= __future__.annotations.compiler_flag
    if ir.execution == "awaitable_generator":
        flags |= inspect.CO_ITERABLE_COROUTINE
    if sys.version_info >= (3, 11):
        code = code.replace(co_qualname=ir.qualname)
    return code.replace(
        co_name=ir.name,
        co_filename=ir.filename,
        co_flags=flags,
        co_consts=tuple(objects.get(c, c) if type(c) is bytes else c for c in code.co_consts),
        co_names=renamed(code.co_names),
        co_varnames=renamed(code.co_varnames),
        co_cellvars=renamed(code.co_cellvars),
        co_freevars=renamed(code.co_freevars),
    )
