"""Turns IR into functions that run."""

import builtins
import sys
from collections.abc import Iterable, Mapping
from types import CellType, FunctionType
from typing import Any

from anabranch import runtime
from anabranch._emit.loader import Emitted, load, restore_names
from anabranch._errors import ArgumentError
from anabranch._live import adapt_signature, cell_of, own_globals
from anabranch._native import Function

_Closure = Mapping[str, object] | Iterable[object]


def to_function(
    ir: Function,
    fields: tuple[Any, ...],
    namespace: dict[str, Any] | None,
    closure: _Closure | None,
) -> FunctionType:
    """The body of `Function.to_function`."""
    original = ir._function
    if namespace is None:
        namespace = own_globals(ir)
    # As `exec` does. An import from C code looks for this key.
    namespace.setdefault("__builtins__", vars(builtins))
    emitted = Emitted(*fields)
    extra = [CellType(runtime)] if emitted.shape == "returning" else []
    cells = dict(zip(emitted.free_names, [*_cells(ir, closure), *extra], strict=False))
    code = load(ir, emitted)
    own_closure = tuple(cells[it] if it in cells else CellType() for it in code.co_freevars)
    code = restore_names(code, dict(emitted.renames))
    function = FunctionType(code, namespace, None, None, own_closure or None)
    function.__qualname__, function.__doc__ = ir.qualname, ir.docstring
    if original is not None:
        copy_attributes(original, function)
    adapt_signature(ir, function)
    return function


def _cells(ir: Function, closure: _Closure | None) -> tuple[CellType, ...]:
    names = [variable.name for variable in ir.free_variables]
    if closure is None or isinstance(closure, Mapping):
        own = {variable.name: cell_of(ir, variable) for variable in ir.free_variables}
        given: dict[str, object] = {name: cell for name, cell in own.items() if cell is not None}
        given.update(closure or {})
        if unknown := [name for name in closure or () if name not in names]:
            raise ArgumentError(f"`{ir.qualname}` has no free variable `{unknown[0]}`")
        if missing := [name for name in names if name not in given]:
            raise ArgumentError(f"`{ir.qualname}` needs `{missing[0]}` in its closure")
        items = [given[name] for name in names]
    else:
        items = list(closure)
        captured = [(at, cell) for at, it in enumerate(names) if (cell := ir._captured(it))]
        for at, cell in captured if len(items) + len(captured) == len(names) else ():
            items.insert(at, cell)
        if len(items) != len(names):
            raise ArgumentError(
                f"`{ir.qualname}` has the free variables {names}, "
                f"but the closure has {len(items)} item(s)"
            )
    return tuple(item if isinstance(item, CellType) else CellType(item) for item in items)


def copy_attributes(original: FunctionType, function: FunctionType) -> None:
    for name in ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__"):
        setattr(function, name, getattr(original, name))
    vars(function).update(vars(original))
    if original.__kwdefaults__ is not None:
        function.__kwdefaults__ = dict(original.__kwdefaults__)
    if sys.version_info >= (3, 12):
        function.__type_params__ = original.__type_params__
    if sys.version_info >= (3, 14) and original.__annotate__ is not None:
        function.__annotate__ = original.__annotate__
    else:
        function.__annotations__ = dict(original.__annotations__)
