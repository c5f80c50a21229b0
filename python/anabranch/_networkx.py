"""Converts graphs to and from NetworkX, which is imported only here."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from anabranch._errors import ArgumentError, Error, UnknownNameError
from anabranch._native import Graph

_RECORDED: Any = object()


def to_networkx(graph: Graph[Any], exits: set[Any]) -> Any:
    try:
        networkx = import_module("networkx")
    except ImportError as error:
        raise Error("`to_networkx` needs NetworkX: pip install networkx") from error

    edges = graph.edges
    is_simple = len({edge[:2] for edge in edges}) == len(edges)
    result = (networkx.DiGraph if is_simple else networkx.MultiDiGraph)(entry=graph.entry)
    result.add_nodes_from(graph.nodes)
    result.add_edges_from((source, target, _attributes(data)) for source, target, data in edges)
    if exits:
        result.graph["exits"] = exits
    return result


def from_networkx(graph: Any, entry: Any = _RECORDED) -> Graph[Any]:
    if not (hasattr(graph, "is_directed") and graph.is_directed()):
        raise ArgumentError(f"expected a directed NetworkX graph, not a {type(graph).__name__}")
    if entry is _RECORDED:
        if "entry" not in graph.graph:
            raise ArgumentError("the NetworkX graph has no attribute 'entry', so it needs `entry=`")
        entry = graph.graph["entry"]
    if entry not in graph:
        raise UnknownNameError(f"the graph has no node {entry!r}")
    edges = ((source, target, _data(found)) for source, target, found in graph.edges(data=True))
    return Graph(edges, entry, nodes=graph, exits=graph.graph.get("exits"))


def _attributes(data: object) -> dict[Any, Any]:
    if data is None:
        return {}
    # A dict that `_data` would take for something else is wrapped like any other object.
    if isinstance(data, dict) and data.keys() - {"data"}:
        return data
    return {"data": data}


def _data(attributes: dict[Any, Any]) -> object:
    return dict(attributes) if attributes.keys() - {"data"} else attributes.get("data")
