"""Finds the internals of Numba and numba-cuda, and refuses those that are not as expected."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from anabranch._errors import Error

SUPPORTED_RELEASE = "0.68"

# What `_cfg.CFGraph` reads or overrides in the class that it extends.
_GRAPH_INTERNALS = (
    "_edge_data",
    "_eliminate_dead_blocks",
    "_entry_point",
    "_find_back_edges",
    "_find_descendents",
    "_find_dominance_frontier",
    "_find_dominator_tree",
    "_find_dominators",
    "_find_exit_points",
    "_find_immediate_dominators",
    "_find_in_loops",
    "_find_loops",
    "_find_post_dominators",
    "_find_topo_order",
    "_nodes",
    "_preds",
    "_remove_node_edges",
    "_succs",
)


class UnsupportedNumbaError(Error):
    """Numba is missing, or its internals are not those that the adapter replaces."""

    __module__ = "anabranch.numba"


def require_numba() -> None:
    advice = f"pip install 'numba=={SUPPORTED_RELEASE}.*'"
    try:
        version = import_module("numba").__version__
    except ImportError as error:
        raise UnsupportedNumbaError(f"Numba cannot be imported ({error}): {advice}") from error
    if not version.startswith(f"{SUPPORTED_RELEASE}."):
        raise UnsupportedNumbaError(
            f"the adapter is written for Numba {SUPPORTED_RELEASE}, not {version}: {advice}"
        )


def compiler_lock() -> Any:
    """Whoever holds this knows that no thread is half-way through a compilation."""
    return Compiler(is_cuda=False).find("compiler_lock", "global_compiler_lock")


class Compiler:
    """Numba's core, or the copy of it that numba-cuda carries."""

    def __init__(self, *, is_cuda: bool) -> None:
        self.is_cuda = is_cuda
        self._package = "numba.cuda.core" if is_cuda else "numba.core"
        self.ir = self._module("ir")
        self.config = self._module("config")
        self.errors = self._module("errors")
        self.replace_in_statement = self.find("ir_utils", "replace_vars_stmt")
        self.replace_in_value = self.find("ir_utils", "replace_vars_inner")
        # numba-cuda meets Numba's IR as well as its own.
        self.assign_types = self.find("ir", "assign_types" if is_cuda else "Assign")
        self.inst_types = self.find("ir", "inst_types" if is_cuda else "Inst")
        self.var_types = self.find("ir", "var_types" if is_cuda else "Var")

    def find(self, module: str, name: str) -> Any:
        try:
            return getattr(self._module(module), name)
        except AttributeError:
            raise self._refusal(f"{module}.{name} is missing") from None

    def function(self, module: str, name: str, like: Callable[..., object]) -> object:
        """A function that must take the same parameters as `like`."""
        found = self.find(module, name)
        theirs, ours = (list(inspect.signature(each).parameters) for each in (found, like))
        if theirs != ours:
            raise self._refusal(f"{module}.{name} takes {theirs}, not {ours}")
        return found

    def graph_class(self) -> object:
        self.find("controlflow", "Loop")
        found = self.find("controlflow", "CFGraph")
        if missing := set(_GRAPH_INTERNALS).difference(dir(found())):
            raise self._refusal(f"controlflow.CFGraph has no {min(missing)}")
        return found

    def _module(self, name: str) -> Any:
        try:
            return import_module(f"{self._package}.{name}")
        except Exception as error:
            raise self._refusal(f"{name} cannot be imported ({error})") from error

    def _refusal(self, problem: str) -> UnsupportedNumbaError:
        advice = "; `install(cuda=False)` leaves numba-cuda out" if self.is_cuda else ""
        return UnsupportedNumbaError(
            f"Numba is left as it was, because {self._package}.{problem}{advice}"
        )
