"""Variables that are not Python's own, namespaces, and the builtins that read a frame."""

import __future__

import functools
import inspect
import sys
import types
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from typing import Any, NoReturn

from .frames import frameless

UNBOUND = object()

_LazyImport = getattr(types, "LazyImportType", None)
_REFLECTIVE = frozenset(map(id, (dir, eval, exec, locals, vars)))
# Calls its one constant, from a frame whose globals and locals `eval` can choose.
_TRAMPOLINE = compile("'callee'.__call__()", __file__, "eval")

_Namespace = MutableMapping[str, object]
# Each is a name that the emitter made up, and the name of the variable that it stands for.
_Concealed = tuple[tuple[str, str | None], ...]


def _unbound_local(name: str) -> NoReturn:
    if sys.version_info >= (3, 11):
        text = f"cannot access local variable '{name}' where it is not associated with a value"
    else:
        text = f"local variable '{name}' referenced before assignment"
    raise UnboundLocalError(text)


def _unbound_free(name: str) -> NoReturn:
    if sys.version_info >= (3, 11):
        text = f"cannot access free variable '{name}' where it is not associated with a value"
    else:
        text = f"free variable '{name}' referenced before assignment"
    raise NameError(f"{text} in enclosing scope", name=name)


@frameless
def check(value: object, name: str) -> object:
    return _unbound_local(name) if value is UNBOUND else value


@frameless
def read_cell(cell: types.CellType, name: str, is_free: bool) -> object:
    with suppress(ValueError):
        return cell.cell_contents
    return _unbound_free(name) if is_free else _unbound_local(name)


@frameless
def load_global(name: str, namespace: _Namespace | None = None) -> object:
    """What the namespace has under this name, or else the caller's globals or builtins."""
    frame = sys._getframe(2)
    for space in (namespace, frame.f_globals, frame.f_builtins):
        if space is not None and (found := find(space, name)):
            return found[0]
    raise NameError(f"name '{name}' is not defined", name=name)


@frameless
def find(namespace: _Namespace, name: str) -> tuple[object, ...]:
    """A tuple of what the namespace has under this name, which may be nothing."""
    try:
        value: Any = namespace[name]
    except KeyError:
        return ()
    return (value.resolve() if type(value) is _LazyImport else value,)


@frameless
def delete_name(namespace: _Namespace, name: str) -> None:
    try:
        del namespace[name]
    except Exception:
        pass
    else:
        return
    raise NameError(f"name '{name}' is not defined", name=name)


def reflect(callee: Callable[..., object], concealed: _Concealed) -> Callable[..., object]:
    """The callee, or a stand-in if it would see the emitter's locals."""
    if id(callee) not in _REFLECTIVE:
        return callee
    return functools.partial(_call_in_view, sys._getframe(1), concealed, callee)


@frameless
def _call_in_view(
    frame: types.FrameType,
    concealed: _Concealed,
    builtin: Callable[..., object],
    /,
    *args: object,
    **kwargs: object,
) -> object:
    if builtin is eval or builtin is exec:
        reads_frame = all(space is None for space in (*args[1:], kwargs.get("globals")))
    else:
        reads_frame = not args
    call = functools.partial(builtin, *args, **kwargs)
    future = frame.f_code.co_flags & __future__.annotations.compiler_flag
    code = _TRAMPOLINE.replace(co_consts=(call,), co_flags=_TRAMPOLINE.co_flags | future)
    return eval(code, frame.f_globals, _view(frame, concealed) if reads_frame else {})


def _view(frame: types.FrameType, concealed: _Concealed) -> dict[str, Any]:
    """What `locals()` would be in the original."""
    view = frame.f_locals
    if not frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        return view
    if sys.version_info >= (3, 13):
        view = dict(view)
    for name, own in concealed:
        value = view.pop(name, UNBOUND)
        if own is not None and value is not UNBOUND:
            view[own] = value
    return view
