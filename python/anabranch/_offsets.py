"""The control-flow graph of the bytecode itself, for tools that work on offsets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal

from anabranch._code import as_pyc
from anabranch._errors import InputError
from anabranch._lift import Liftable, code_of
from anabranch._native import Graph, Picture, Span, _bytecode_picture, _offset_graphs


@dataclass(frozen=True, slots=True)
class BytecodeInstruction:
    """An instruction, with its ``EXTENDED_ARG`` prefixes folded in."""

    offset: int
    opname: str
    arg: int | None
    argument: str
    """What `arg` stands for, to be shown."""
    stack_effect: int
    """As `dis.stack_effect`, when it does not jump."""
    span: Span


@dataclass(frozen=True, slots=True)
class BytecodeEdge:
    """A way out of a block."""

    target: int
    """The offset of a block."""
    kind: Literal["fall_through", "jump", "exception"]
    stack_effect: int | None
    """That of the block's last instruction when it goes this way, unless `depth` is given."""
    depth: int | None
    """For an edge from the exception table, the depth of the stack when the handler starts."""


@dataclass(frozen=True, slots=True)
class BytecodeBlock:
    """Instructions that are entered only at the first."""

    offset: int
    instructions: tuple[BytecodeInstruction, ...]
    edges: tuple[BytecodeEdge, ...]


@dataclass(frozen=True, slots=True)
class BytecodeGraph:
    """The blocks of one code object, each known by its offset. The entry is 0."""

    qualname: str
    first_line: int
    blocks: Mapping[int, BytecodeBlock] = field(repr=False, hash=False)
    live: frozenset[int] = field(repr=False)
    """The blocks that some path leads to."""
    backbone: frozenset[int] = field(repr=False)
    """The blocks outside loops that every path without an exception goes through."""
    _origin: tuple[bytes, int] = field(repr=False, compare=False)
    """The contents of a ``.pyc`` file, and the index of this code object in it."""

    @property
    def dead(self) -> frozenset[int]:
        """The blocks that no path leads to."""
        return frozenset(self.blocks) - self.live

    @property
    def graph(self) -> "Graph[int]":
        """A new graph of the offsets, in which each edge has its `BytecodeEdge` as data."""
        edges = [(at, edge.target, edge) for at, it in self.blocks.items() for edge in it.edges]
        return Graph(edges, 0, nodes=self.blocks)

    def show(self, *, exceptions: bool = True) -> Picture:
        """A picture of the blocks and their instructions."""
        return _bytecode_picture(*self._origin, exceptions)

    def _repr_svg_(self) -> str | None:
        return self.show()._repr_svg_()


def bytecode_graphs(target: Liftable | str | PathLike[str], /) -> list[BytecodeGraph]:
    """The graph of a function, a code object or a ``.pyc`` file, then of all code nested in it."""
    if isinstance(target, str | PathLike):
        try:
            pyc = Path(target).read_bytes()
        except OSError as error:
            raise InputError(f"{target}: {error.strerror}") from error
    else:
        pyc = as_pyc(code_of(target)[0])
    graphs: list[BytecodeGraph] = []
    for qualname, first_line, rows in _offset_graphs(pyc):
        blocks = {
            offset: BytecodeBlock(
                offset,
                tuple(BytecodeInstruction(*fields) for fields in instructions),
                tuple(BytecodeEdge(*fields) for fields in edges),
            )
            for offset, instructions, edges, _, _ in rows
        }
        live = frozenset(offset for offset, _, _, is_live, _ in rows if is_live)
        backbone = frozenset(offset for offset, *_, is_backbone in rows if is_backbone)
        origin = (pyc, len(graphs))
        graphs.append(BytecodeGraph(qualname, first_line, blocks, live, backbone, origin))
    return graphs
