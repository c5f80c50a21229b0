"""From a live function to its IR."""

import inspect
from collections.abc import Callable
from types import CodeType, FunctionType, MethodType
from typing import Any, Literal

from anabranch._code import as_pyc
from anabranch._errors import ArgumentError
from anabranch._find_source import find_source
from anabranch._labels import labels_of
from anabranch._native import Function, _lift_pyc

Liftable = Callable[..., Any] | CodeType


def lift(target: Liftable, /, *, front: Literal["bytecode", "source"] = "bytecode") -> Function:
    """The IR of a function, a method, a lambda or a code object, which is not run.

    With ``front="source"`` it is made from the definition in the function's file, under the
    semantics of the running interpreter. A decorated function is lifted as it is, wrapper and all.
    """
    code, function = code_of(target)
    if front == "bytecode":
        lifted = _lift_pyc(as_pyc(code), _missing_qualname(code, function), function)
        labels = {} if function is None else labels_of(function)
        return lifted._with_labels(labels) if labels else lifted
    if front != "source":
        raise ArgumentError(f"unknown front end {front!r}: use 'bytecode' or 'source'")
    found = find_source(code, function and function.__globals__)
    if code.co_flags & inspect.CO_ITERABLE_COROUTINE:
        found = found._awaitable()
    return found if function is None else found._with_live(function.__globals__, function)


def code_of(target: object) -> tuple[CodeType, FunctionType | None]:
    """The code that `target` runs, and the function that holds it if there is one."""
    while isinstance(target, MethodType | staticmethod | classmethod):
        target = target.__func__
    if isinstance(target, FunctionType):
        return target.__code__, target
    if isinstance(target, CodeType):
        return target, None
    hint = ": try its `__wrapped__`" if hasattr(target, "__wrapped__") else ""
    kind = type(target).__qualname__
    raise TypeError(f"expected a Python function, a method or a code object, not {kind}{hint}")


def _missing_qualname(code: CodeType, function: FunctionType | None) -> str | None:
    """Before 3.11 only the function knows it, unless `functools.wraps` has renamed that."""
    if function is None or hasattr(code, "co_qualname") or function.__name__ != code.co_name:
        return None
    return function.__qualname__
