"""Imports. `__import__` itself is called by the emitted code, so that it sees the right frame."""

import functools
import importlib.util
import sys
from collections.abc import Mapping
from types import CodeType, FunctionType
from typing import Any

from .frames import frameless

# The frame of emitted code, as a `frameless` helper counts.
_CALLER = 2
_STAR = compile("from module import *", __file__, "exec")
_FROM = compile("def get():\n from module import name\n return name", __file__, "exec").co_consts[0]


def _hook(name: str, builtins: Mapping[str, object]) -> object:
    if name not in builtins:
        raise ImportError(f"{name} not found")
    return builtins[name]


@frameless
def importer() -> object:
    return _hook("__import__", sys._getframe(_CALLER).f_builtins)


@frameless
def lazy_importer(laziness: str, name: str, level: int) -> object:
    """`__lazy_import__` or `__import__`, as PEP 810 chooses."""
    frame = sys._getframe(_CALLER)
    mode = vars(sys)["get_lazy_imports"]()
    is_lazy = mode != "none" and (laziness == "lazy" or mode == "all")
    if mode == "normal" and not is_lazy and "__lazy_modules__" in frame.f_globals:
        full_name = importlib.util.resolve_name(
            "." * level + name, frame.f_globals.get("__package__")
        )
        is_lazy = full_name in frame.f_globals["__lazy_modules__"]
    is_lazy = is_lazy and frame.f_locals is frame.f_globals
    return _hook("__lazy_import__" if is_lazy else "__import__", frame.f_builtins)


def _importing(module: object) -> dict[str, Any]:
    """Globals in which every import statement finds this module."""
    return {"__builtins__": {"__import__": lambda *_: module}}


@functools.lru_cache(maxsize=1024)
def _from_statement(name: str) -> CodeType:
    code: CodeType = _FROM.replace(co_names=("module", name))
    return code


@frameless
def import_from(module: object, name: str) -> object:
    return FunctionType(_from_statement(name), _importing(module))()


@frameless
def import_star(module: object, namespace: dict[str, object]) -> None:
    exec(_STAR, _importing(module), namespace)
