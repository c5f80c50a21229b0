"""Compiles the emitter's statements, and gives the code the names and flags of the IR."""

import __future__

import ast
import inspect
import sys
import warnings
from collections.abc import Callable
from types import CodeType
from typing import Any, Literal, NamedTuple, cast

from anabranch._code import nested_code
from anabranch._errors import EmitError
from anabranch._native import Function

_SCOPE = "<scope>"
_LOCALS = ".<locals>"


class Emitted(NamedTuple):
    """`anabranch_emit::Code`."""

    statements: list[Any]
    shape: Literal["module", "expression", "definition", "returning"]
    free_names: list[str]
    renames: list[tuple[str, str]]
    has_future_annotations: bool
    may_warn: bool


def load(ir: Function, emitted: Emitted) -> CodeType:
    """The code of a function. Its free variables have the names that the emitter gave them."""
    body, depth = emitted.statements, 0
    if emitted.shape in ("definition", "returning"):
        body, depth = _in_place(ir, body[-1], emitted.free_names)
    is_expression = emitted.shape == "expression"
    tree = ast.Expression(body[0].value) if is_expression else ast.Module(body, [])
    code = _compile(ir, tree, emitted)
    for _ in range(depth):
        code = nested_code(code)[-1]

    flags = code.co_flags
    if emitted.shape == "returning":
        flags &= ~(inspect.CO_OPTIMIZED | inspect.CO_NEWLOCALS)
    if ir.execution == "awaitable_generator":
        flags |= inspect.CO_ITERABLE_COROUTINE
    if sys.version_info >= (3, 11):
        return code.replace(co_name=ir.name, co_qualname=ir.qualname, co_flags=flags)
    return code.replace(co_name=ir.name, co_flags=flags)


def restore_names(code: CodeType, names: dict[str, str]) -> CodeType:
    """Gives variables the names of their own, which they could not have while being compiled."""
    if not names:
        return code

    def own(name: str) -> str:
        return names.get(name, name)

    # A code object takes a local and a cell of one name for one variable, and its instructions
    # would then reach past the end of the frame.
    cells = {own(it): it for it in code.co_cellvars}
    merged = [it for it in code.co_varnames if cells.get(own(it), it) != it]
    apart = {*merged, *(cells[own(it)] for it in merged)}
    if lost := apart & {*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]} & {*names}:
        raise EmitError(f"`{code.co_name}` has a parameter and a cell named `{own(min(lost))}`")

    def renamed(old: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(it if it in apart else own(it) for it in old)

    nested = (restore_names(it, names) if isinstance(it, CodeType) else it for it in code.co_consts)
    return code.replace(
        co_consts=tuple(nested),
        co_varnames=renamed(code.co_varnames),
        co_cellvars=renamed(code.co_cellvars),
        co_freevars=renamed(code.co_freevars),
    )


def _in_place(ir: Function, definition: Any, free_names: list[str]) -> tuple[list[Any], int]:
    """Statements in which a definition has its cells and its qualified name, and its depth there.

    A tree's names need not be identifiers, and a name that is declared `global` gets no prefix.
    """
    depth = 1
    prefix = ir.qualname.rpartition(".")[0]
    if not isinstance(definition, ast.ClassDef):
        definition.name = _bindable(ir.qualname, free_names)
    elif prefix:
        is_local = prefix.endswith(_LOCALS)
        name = _bindable(prefix.removesuffix(_LOCALS), free_names)
        declared = [name for name in free_names if name == definition.name and is_local]
        body = [_at(definition, ast.Nonlocal(declared))] if declared else []
        definition = _scope(_function if is_local else _class, name, [], [*body, definition])
        depth += 1
    if free_names:
        body = [] if definition.name in free_names else [ast.Global([definition.name])]
        body = [*(_at(definition, it) for it in body), definition]
        definition = _scope(_function, _SCOPE, free_names, body)
        depth += 1
    return [definition], depth


def _bindable(name: str, free_names: list[str]) -> str:
    return f"<{name}>" if name in ("__debug__", *free_names) else name


def _at(model: ast.AST, node: Any) -> Any:
    return ast.copy_location(node, model)


def _scope(make: Callable[..., Any], name: str, parameters: list[str], body: list[Any]) -> Any:
    node = _at(body[-1], make(name, [_at(body[-1], ast.arg(it)) for it in parameters], body))
    node.type_params = []
    return node


def _function(name: str, parameters: list[ast.arg], body: list[ast.stmt]) -> Any:
    arguments = ast.arguments([], parameters, None, [], [], None, [])
    return cast(Any, ast.FunctionDef)(name, arguments, body, [])


def _class(name: str, _: list[ast.arg], body: list[ast.stmt]) -> Any:
    return cast(Any, ast.ClassDef)(name, [], [], body, [])


def _compile(ir: Function, tree: ast.Module | ast.Expression, emitted: Emitted) -> CodeType:
    flags = __future__.annotations.compiler_flag if emitted.has_future_annotations else 0
    if ir.kind == "module" and ir.execution != "plain":
        flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    mode = "exec" if isinstance(tree, ast.Module) else "eval"
    arguments = (tree, ir.filename.replace("\0", ""), mode, flags, True, 0)
    try:
        if not emitted.may_warn:
            return cast(CodeType, compile(*arguments))
        # The original has had its warning. This is not for every call, as threads share filters.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)
            return cast(CodeType, compile(*arguments))
    except (RecursionError, SyntaxError) as error:
        raise EmitError(f"`{ir.qualname}` is more than Python can compile: {error}") from error
