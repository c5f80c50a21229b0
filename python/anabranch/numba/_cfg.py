"""Numba's `CFGraph`, with its answers taken from an `anabranch.Graph`.

Numba's class still holds the nodes and edges, caches each answer and offers the public methods.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any

from anabranch._native import Graph

# Numba's internals have no type annotations, so type checkers are kept out of them.
controlflow: Any = import_module("numba.core.controlflow")

Label = Any


class LazySets(Mapping[Label, set[Label]]):
    """A set for each node, built on first use: all of them together are quadratic."""

    def __init__(self, nodes: set[Label], members: Callable[[Label], Iterable[Label]]) -> None:
        self._nodes = nodes
        self._members = members
        self._built: dict[Label, set[Label]] = {}

    def __getitem__(self, node: Label) -> set[Label]:
        if node not in self._built:
            if node not in self._nodes:
                raise KeyError(node)
            self._built[node] = set(self._members(node))
        return self._built[node]

    def __iter__(self) -> Iterator[Label]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __repr__(self) -> str:
        return repr(dict(self))


class CFGraph(controlflow.CFGraph):  # type: ignore[misc]
    """Stands in for `numba.core.controlflow.CFGraph`."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name != "_anabranch" and not isinstance(value, LazySets)
        }

    def _eliminate_dead_blocks(self) -> None:
        self._dead_nodes = graph_of(self).dead_nodes()
        self._nodes: set[Label] = self._nodes - self._dead_nodes
        for node in self._dead_nodes:
            self._remove_node_edges(node)

    def _find_exit_points(self) -> set[Label]:
        return graph_of(self).exits()

    def _find_dominators(self) -> LazySets:
        return LazySets(self._nodes, graph_of(self).dominators)

    def _find_post_dominators(self) -> LazySets:
        # To Numba, an endless loop can be left anywhere, not only at its header.
        graph = graph_of(self)
        endless = [node for loop in graph.loops() if not loop.exits for node in loop.body]
        if endless:
            graph = graph.with_exits(endless)
        return LazySets(self._nodes, graph.post_dominators)

    def _find_immediate_dominators(self) -> dict[Label, Label]:
        graph = graph_of(self)
        return {graph.entry: graph.entry, **graph.immediate_dominators()}

    def _find_dominator_tree(self) -> dict[Label, set[Label]]:
        return graph_of(self).dominator_tree()

    def _find_dominance_frontier(self) -> dict[Label, set[Label]]:
        return graph_of(self).dominance_frontiers()

    def _find_back_edges(self, stats: dict[str, int] | None = None) -> set[tuple[Label, Label]]:
        if stats is not None:
            # The depth-first search takes one step for each edge and one to finish each node.
            steps = len(self._edge_data) + len(self._nodes)
            stats["iteration_count"] = stats.get("iteration_count", 0) + steps
        return graph_of(self).back_edges()

    def _find_topo_order(self) -> list[Label]:
        return graph_of(self).topological_order()

    def _find_descendents(self) -> LazySets:
        graph = graph_of(self)
        return LazySets(self._nodes, lambda node: graph.descendants(node, back_edges=False))

    def _find_loops(self) -> dict[Label, Any]:
        return {
            loop.header: controlflow.Loop(
                header=loop.header, body=loop.body, entries=loop.entries, exits=loop.exits
            )
            for loop in graph_of(self).loops()
        }

    def _find_in_loops(self) -> dict[Label, list[Label]]:
        graph = graph_of(self)
        return {node: [loop.header for loop in graph.loops_around(node)] for node in self._nodes}


class CudaCFGraph(CFGraph):
    """Stands in for numba-cuda's copy of the class."""


def graph_of(cfg: Any) -> Graph[Label]:
    """The `Graph` of any `CFGraph`, even one that was made before the adapter was installed."""
    # A `CFGraph` only grows or loses its dead nodes, so any change shows in these.
    stamp = (cfg.entry_point(), len(cfg._nodes), len(cfg._edge_data))
    known: tuple[object, Graph[Label]] | None = getattr(cfg, "_anabranch", None)
    if known is None or known[0] != stamp:
        known = (stamp, Graph(cfg._edge_data, cfg.entry_point(), nodes=cfg._nodes))
        if isinstance(cfg, CFGraph):
            cfg._anabranch = known
    return known[1]


def compute_cfg_from_blocks(graph_class: type[CFGraph], blocks: Mapping[Label, Any]) -> CFGraph:
    """The graph of Numba's IR, whose entry is the lowest label."""
    cfg = graph_class()
    cfg._nodes.update(blocks)
    cfg.set_entry_point(min(blocks))
    for source, block in blocks.items():
        for target in block.terminator.get_targets():
            cfg.add_edge(source, target)
    cfg.process()
    return cfg
