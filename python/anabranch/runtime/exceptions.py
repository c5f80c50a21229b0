"""The tests of `except` and `except*` clauses."""

import builtins
import sys
from collections.abc import Iterable
from typing import Any

from .frames import frameless, traceback_of, traceback_of_caller

# Python 3.10 has no groups, and the emitter refuses `except*` there.
_Group: Any = getattr(builtins, "BaseExceptionGroup", None)
# `issubclass` without `__subclasscheck__`, which a clause does not consult.
_is_base = type.__subclasscheck__
# From these versions on, the group that wraps a lone exception points at the `except*` clause.
_WRAPPER_HAS_TRACEBACK = (3, 12, 9) <= sys.version_info < (3, 13) or sys.version_info >= (3, 13, 2)


class Entering(BaseException):
    """Raised and caught at once by a function that will set the handled exception."""


def unreachable() -> SystemError:
    return SystemError("control reached an `unreachable` instruction")


def _classes(clause: Any) -> tuple[type, ...]:
    classes: tuple[Any, ...] = clause if _is_base(tuple, type(clause)) else (clause,)
    for item in classes:
        if not (_is_base(type, type(item)) and _is_base(BaseException, item)):
            raise TypeError(
                "catching classes that do not inherit from BaseException is not allowed"
            )
    return classes


def _matches(exception: object, classes: tuple[type, ...]) -> bool:
    return any(_is_base(item, type(exception)) for item in classes)


@frameless
def exception_matches(exception: BaseException, clause: object) -> bool:
    return _matches(exception, _classes(clause))


@frameless
def split_group(exception: Any, clause: object) -> tuple[object, object]:
    """The rest and the match."""
    classes = _classes(clause)
    if any(issubclass(item, _Group) for item in classes):
        raise TypeError("catching ExceptionGroups with except* is not allowed. Use except instead.")
    is_group = _matches(exception, (_Group,))
    if _matches(exception, classes):
        return None, exception if is_group else _wrapped(exception)
    if not is_group:
        return exception, None
    pair, method = exception.split(clause), f"{type(exception).__name__}.split"
    if type(pair) is not tuple:
        raise TypeError(f"{method} must return a tuple, not {type(pair).__name__}")
    if len(pair) < 2:
        raise TypeError(f"{method} must return a 2-tuple, got tuple of size {len(pair)}")
    return pair[1], pair[0]


def _wrapped(exception: object) -> object:
    group = _Group("", (exception,))
    return group.with_traceback(traceback_of_caller()) if _WRAPPER_HAS_TRACEBACK else group


@frameless
def merge_groups(original: BaseException, outcomes: list[BaseException | None]) -> object:
    """What leaves an `except*` statement, as PEP 654 has it."""
    raised = [outcome for outcome in outcomes if outcome is not None]
    if not raised or not _matches(original, (_Group,)):
        return raised[0] if raised else None
    # The parts that were raised again keep their places in the original group.
    leaves = _leaf_ids(part for part in raised if _is_part_of(part, original))
    kept = _Group.subgroup(original, lambda leaf: id(leaf) in leaves)
    result = [error for error in raised if not _is_part_of(error, original)]
    if not result:
        return kept
    if kept is not None:
        result.append(kept)
    return result[0] if len(result) == 1 else _Group("", result)


def _is_part_of(part: BaseException, group: BaseException) -> bool:
    """A split copies these three, and a `raise` with an operand changes the first."""
    return (
        traceback_of(part) is traceback_of(group)
        and part.__cause__ is group.__cause__
        and part.__context__ is group.__context__
    )


def _leaf_ids(exceptions: Iterable[Any]) -> set[int]:
    leaves, pending = set(), list(exceptions)
    while pending:
        exception = pending.pop()
        if _matches(exception, (_Group,)):
            pending += _Group.exceptions.__get__(exception)
        else:
            leaves.add(id(exception))
    return leaves
