"""`rebuild`: lift, transform and emit in one call."""

from collections.abc import Callable
from types import MethodType
from typing import Any, Literal, TypeVar, cast

from anabranch._lift import lift
from anabranch._transform import Passes

_Callable = TypeVar("_Callable", bound=Callable[..., Any])


def rebuild(
    function: _Callable,
    front: Literal["bytecode", "source"] = "bytecode",
    passes: Passes | None = None,
) -> _Callable:
    """Lifts a function or a method, runs the passes on it, and makes a new one from the IR.

    The result shares the original's globals and closure cells, and has its defaults, names,
    docstring, annotations and attributes.
    """
    if isinstance(function, MethodType):
        inner = rebuild(function.__func__, front, passes)
        return cast(_Callable, MethodType(inner, function.__self__))
    if isinstance(function, staticmethod | classmethod):
        return cast(_Callable, type(function)(rebuild(function.__func__, front, passes)))
    lifted = lift(function, front=front)
    return cast(_Callable, (lifted.transform(passes) if passes else lifted).to_function())
