"""Runs Numba on Anabranch's graph, liveness and SSA placement.

Numba is imported by `install`, not by this module.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial, update_wrapper
from importlib.util import find_spec

from anabranch.numba._compiler import Compiler, UnsupportedNumbaError, compiler_lock, require_numba

__all__ = ["UnsupportedNumbaError", "install", "is_installed", "uninstall"]

# Each of Numba's objects that is replaced at present, with its replacement.
_replaced: list[tuple[object, object]] = []


def install(*, cuda: bool = True) -> None:
    """Makes Numba use Anabranch from now on. A second call changes nothing.

    numba-cuda is covered too if it is installed, unless `cuda` is false. If either cannot be
    adapted, this raises `UnsupportedNumbaError` and leaves both as they were.
    """
    require_numba()
    with compiler_lock():
        if _replaced:
            return
        compilers = [Compiler(is_cuda=False)]
        if cuda and find_spec("numba_cuda"):
            compilers.append(Compiler(is_cuda=True))
        _replaced.extend([pair for compiler in compilers for pair in _replacements(compiler)])
        _rebind(_replaced)


def uninstall() -> None:
    """Gives Numba its own code back. Functions that are already compiled stay valid."""
    if _replaced:
        with compiler_lock():
            _rebind([(ours, theirs) for theirs, ours in _replaced])
            _replaced.clear()


def is_installed() -> bool:
    """Whether Numba uses Anabranch at present."""
    return bool(_replaced)


def _replacements(compiler: Compiler) -> Iterator[tuple[object, object]]:
    stock_graph = compiler.graph_class()
    # These build on that class, which is only now known to be suitable.
    from anabranch.numba import _cfg, _liveness, _ssa

    graph = _cfg.CudaCFGraph if compiler.is_cuda else _cfg.CFGraph
    yield stock_graph, graph
    functions: list[tuple[str, Callable[..., object], list[object]]] = [
        ("analysis", _cfg.compute_cfg_from_blocks, [graph]),
        ("analysis", _liveness.compute_live_map, []),
        ("analysis", _liveness.compute_dead_maps, []),
        ("analysis", _liveness.compute_live_variables, []),
        ("ssa", _ssa.reconstruct_ssa, [compiler]),
        ("ir_utils", _ssa.fixup_var_define_in_scope, []),
    ]
    for module, function, bound in functions:
        # Even with nothing to bind, each replacement needs its own identity to be undone by.
        ours = partial(function, *bound)
        theirs = compiler.function(module, function.__name__, like=ours)
        yield theirs, update_wrapper(ours, function)


def _rebind(pairs: list[tuple[object, object]]) -> None:
    """Numba's modules import these objects by name, so each module has its own binding."""
    new = {id(old): replacement for old, replacement in pairs}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("numba", "numba_cuda"):
            namespace = getattr(module, "__dict__", {})
            for key, value in list(namespace.items()):
                if id(value) in new:
                    namespace[key] = new[id(value)]
