"""Context managers, asynchronous iteration and `**` in calls.

Where an object lacks a method, the real statement is run on it, so that the error is the host's.
"""

import inspect
import operator
from collections.abc import Callable, Coroutine
from types import GeneratorType
from typing import Any

from .frames import frameless

_MISSING = object()

_mro_of = vars(type)["__mro__"].__get__
_dict_of = vars(type)["__dict__"].__get__


class _Uninterrupted:
    """`UNINTERRUPTED[f]` is `f()`, but for the signal handlers that Python runs after a call.

    One that raised just after `__enter__` would keep `__exit__` from being called.
    """

    __getitem__ = staticmethod(operator.methodcaller("__call__"))


UNINTERRUPTED = _Uninterrupted()


def _lookup(owner: object, name: str) -> Any:
    """An attribute of the object's type, with no hook consulted."""
    for base in _mro_of(type(owner)):
        found = _dict_of(base).get(name, _MISSING)
        if found is not _MISSING:
            return found
    return _MISSING


def _bound(method: object, owner: object) -> Any:
    bind = _lookup(method, "__get__")
    return method if bind is _MISSING else bind(method, owner, type(owner))


def _run(statement: Coroutine[None, None, None]) -> None:
    statement.send(None)


async def _async_with(manager: Any) -> None:
    async with manager:
        pass


async def _async_for(iterable: Any) -> None:
    async for _ in iterable:
        pass


@frameless
def get_special(manager: Any, name: str) -> object:
    method = _lookup(manager, name)
    if method is _MISSING and name.startswith("__a"):
        _run(_async_with(manager))
    elif method is _MISSING:
        with manager:
            pass
    return _bound(method, manager)


class Same:
    """Lets a loop take the items of an iterator without asking it for an iterator again."""

    __slots__ = ("iterator",)

    def __init__(self, iterator: object) -> None:
        self.iterator = iterator

    def __iter__(self) -> object:
        return self.iterator

    def __aiter__(self) -> object:
        return self.iterator


@frameless
def async_iter(iterable: object) -> object:
    method = _lookup(iterable, "__aiter__")
    if method is _MISSING:
        _run(_async_for(iterable))
    iterator = _bound(method, iterable)()
    if _lookup(iterator, "__anext__") is _MISSING:
        _run(_async_for(Same(iterator)))
    return iterator


@frameless
def awaitable(result: object, method: str) -> object:
    """Checks what `__aenter__` or `__aexit__` gave."""
    if type(result) is GeneratorType and result.gi_code.co_flags & inspect.CO_ITERABLE_COROUTINE:
        return result
    if _lookup(result, "__await__") is _MISSING:
        raise TypeError(
            f"'async with' received an object from {method} "
            f"that does not implement __await__: {type(result).__name__}"
        )
    return result


class _Collector:
    """Gives back its keywords, and is named as the callee in the host's errors."""

    def __init__(self, callee: object) -> None:
        self.callee = callee

    def __getattribute__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "callee"), name)

    def __str__(self) -> str:
        return str(object.__getattribute__(self, "callee"))

    def __call__(self, /, **keywords: object) -> dict[str, object]:
        return keywords


@frameless
def merge_keywords(keywords: dict[str, object], mapping: Any, callee: object) -> None:
    if type(mapping) is not dict or not keywords.keys().isdisjoint(mapping):
        mapping = _Collector(callee)(**keywords, **mapping)
    keywords.update(mapping)


class While:
    """The items of an asynchronous iterable, of which the next is taken only while a test holds."""

    def __init__(self, test: Callable[[], bool], iterable: Any) -> None:
        self._test, self._items = test, iterable

    def __aiter__(self) -> "While":
        self._items = aiter(self._items)
        return self

    def __anext__(self) -> object:
        if not self._test():
            raise StopAsyncIteration
        return anext(self._items)
