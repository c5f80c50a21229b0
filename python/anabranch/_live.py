"""Finds the globals, closure and defaults of a lifted function again, in another process."""

import importlib
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

from anabranch._errors import ArgumentError
from anabranch._native import Function, parse_ir

Namespace = dict[str, Any]

_USES_GLOBALS = frozenset(
    ("load_global", "store_global", "delete_global", "load_name", "load_scoped_global", "import")
)


def key_of(namespace: Namespace) -> str:
    """The name of the module that has these globals, or else a text that no module has as one."""
    name = namespace.get("__name__")
    if isinstance(name, str) and getattr(sys.modules.get(name), "__dict__", None) is namespace:
        return name
    return f"<globals at {id(namespace):#x}>"


def reduce(function: Function) -> tuple[Callable[..., Function], tuple[object, ...]]:
    """The body of `Function.__reduce__`."""
    namespace, live = function._globals, function._function
    if namespace is None and not function._has_lost_globals:
        return parse_ir, (str(function),)
    if namespace is None:
        return restore, (str(function), "", None, [])
    qualname = None
    if live is not None and any(it is live for it in _layers(namespace, function.qualname)):
        qualname = function.qualname
    read = {
        it.name for each in function.walk() for it in each.instructions if it.op in _USES_GLOBALS
    }
    bound = sorted(name for name in read if name is not None and name in namespace)
    return restore, (str(function), key_of(namespace), qualname, bound)


def restore(text: str, key: str, qualname: str | None, bound: list[str]) -> Function:
    """What pickles call, so its name and its parameters are part of their format."""
    function = parse_ir(text)
    namespace = _module_globals(key)
    if namespace is None or not all(name in namespace for name in bound):
        return function._without_globals()
    place = function.name, function.first_line
    layers = _layers(namespace, qualname) if qualname else []
    same = (it for it in layers if (it.__code__.co_name, it.__code__.co_firstlineno) == place)
    return function._with_live(namespace, next(same, None))


def own_globals(function: Function) -> Namespace:
    """The globals that `to_function` takes when it is given none."""
    if function._globals is not None:
        return function._globals
    if function._globals_key is not None:
        return foreign_globals(function, function._globals_key)
    if function._has_lost_globals:
        uses = (it.op in _USES_GLOBALS for each in function.walk() for it in each.instructions)
        if any(uses):
            raise ArgumentError(
                f"`{function.qualname}` was pickled, and its globals were not found again: "
                "pass them to `to_function`"
            )
    return {"__name__": "__anabranch__"}


def foreign_globals(host: Function, key: str) -> Namespace:
    """The globals of a function from elsewhere that `host` makes."""
    namespace = host._foreign_globals(key)
    if namespace is None:
        namespace = _module_globals(key)
    if namespace is None:
        raise ArgumentError(f"`{host.qualname}` makes a function whose globals, {key}, are gone")
    return namespace


def _module_globals(key: str) -> Namespace | None:
    if key and not key.startswith("<"):
        with suppress(ImportError):
            return vars(importlib.import_module(key))
    return None


def _layers(namespace: Namespace, qualname: str) -> list[FunctionType]:
    """The function that has this name in a module, and those that it wraps."""
    first, *rest = qualname.split(".")
    found = namespace.get(first)
    for part in rest:
        found = getattr(found, "__dict__", {}).get(part)
    layers: list[Any] = []
    while found is not None and not any(found is it for it in layers):
        layers.append(found)
        found = getattr(found, "__wrapped__", None)
    return [it for it in layers if isinstance(it, FunctionType)]
