"""Variables that are not Python's own, namespaces, and the builtins that read a frame."""

import __future__

import functools
import inspect
import sys
import types
from collections.abc import Callable, MutableMapping
from typing import Any, NoReturn

from .frames import frameless

UNBOUND = object()
# What reading an unbound variable or an empty cell raises.
EMPTY = (NameError, ValueError)

_LazyImport = getattr(types, "LazyImportType", None)
_REFLECTIVE = frozenset(map(id, (dir, eval, exec, locals, vars)))
# Calls its one constant, from a frame whose globals and locals `eval` can choose.
_TRAMPOLINE = compile("'callee'.__call__()", __file__, "eval")

_Namespace = MutableMapping[str, object]
# Each is a name, and a value unless its cell is empty.
_Concealed = tuple[tuple[Any, ...], ...]


@frameless
def unbound_local(name: str) -> NoReturn:
    if sys.version_info >= (3, 11):
        text = f"cannot access local variable '{name}' where it is not associated with a value"
    else:
        text = f"local variable '{name}' referenced before assignment"
    raise UnboundLocalError(text)


@frameless
def unbound_free(name: str) -> NoReturn:
    if sys.version_info >= (3, 11):
        text = f"cannot access free variable '{name}' where it is not associated with a value"
    else:
        text = f"free variable '{name}' referenced before assignment"
    raise NameError(f"{text} in enclosing scope", name=name)


def contents(cell: types.CellType) -> tuple[object, ...]:
    """A tuple of what the cell holds, which may be nothing."""
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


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
    code, view = frame.f_code, frame.f_locals
    bound = {pair[0]: pair[1] for pair in concealed if pair[1:] and pair[1] is not UNBOUND}
    if not code.co_flags & inspect.CO_OPTIMIZED:
        if not bound:
            return view
        return bound if sys.version_info >= (3, 13) else {**view, **bound}
    if sys.version_info >= (3, 13):
        view = dict(view)
    native = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    stale = {name for name, *_ in concealed} - native
    for name in stale.union(name for name in native if name.startswith("<")):
        view.pop(name, None)
    view.update(bound)
    return view
