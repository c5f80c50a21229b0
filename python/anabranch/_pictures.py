"""The parts of drawing that need the running interpreter."""

from collections.abc import Mapping

from anabranch._errors import ArgumentError
from anabranch._find_source import file_text
from anabranch._native import Edge, Function, Picture
from anabranch._offsets import BytecodeEdge, bytecode_graphs


def live_source(function: Function) -> str | None:
    """Only for code of this process: the file that a ``.pyc`` names may be anyone's."""
    return None if function._globals is None else file_text(function)


def show_bytecode(function: Function, exceptions: bool) -> Picture:
    if function._function is None:
        raise ArgumentError(
            f"`{function.qualname}` has no bytecode at hand: lift a live function, "
            "or call show() on one of bytecode_graphs(...)"
        )
    return bytecode_graphs(function._function)[0].show(exceptions=exceptions)


def edge_label(data: object) -> str:
    """The words for an edge of a `Graph`. NetworkX gives every edge a dict, often an empty one."""
    if isinstance(data, Edge | BytecodeEdge):
        return "" if data.kind in ("next", "fall_through") else data.kind
    if isinstance(data, Mapping):
        return ", ".join(f"{key}={value}" for key, value in data.items())
    return str(data)
