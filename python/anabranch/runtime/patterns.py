"""The primitives of `match`."""

import ast
import functools
from collections.abc import Callable
from typing import Any

from .frames import frameless

_MISSING = object()


def is_sequence(subject: object) -> bool:
    match subject:
        case [*_]:
            return True
    return False


def is_mapping(subject: object) -> bool:
    match subject:
        case {}:
            return True
    return False


@frameless
def match_keys(subject: Any, keys: tuple[object, ...]) -> tuple[object, ...] | None:
    values, seen = [], set()
    for key in keys:
        if key in seen:
            raise ValueError(f"mapping pattern checks duplicate key ({key!r})")
        seen.add(key)
        values.append(subject.get(key, _MISSING))
        if values[-1] is _MISSING:
            return None
    return tuple(values)


@frameless
def match_rest(subject: Any, keys: tuple[object, ...]) -> dict[object, object]:
    rest = {**subject}
    for key in keys:
        del rest[key]
    return rest


@frameless
def match_class(subject: object, cls: object, count: int, names: tuple[str, ...]) -> object:
    return _class_pattern(count, names)(subject, cls)


@functools.lru_cache(maxsize=1024)
def _class_pattern(count: int, names: tuple[str, ...]) -> Callable[[object, object], object]:
    """A real class pattern, since which builtins match themselves is the host's secret."""
    captures = [f"v{index}" for index in range(count + len(names))]
    patterns = captures[:count] + [f"{capture}={capture}" for capture in captures[count:]]
    tree = ast.parse(
        "def pattern(subject, cls):\n"
        "    match subject:\n"
        f"        case cls({', '.join(patterns)}):\n"
        f"            return (*[{', '.join(captures)}],)\n"
    )
    for node in ast.walk(tree):
        if isinstance(node, ast.MatchClass):
            node.kwd_attrs = list(names)
    namespace: dict[str, Callable[[object, object], object]] = {}
    exec(compile(tree, __file__, "exec"), namespace)
    return namespace["pattern"]
