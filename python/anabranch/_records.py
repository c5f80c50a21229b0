"""The plain records that analyses and the checker give."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from anabranch._native import Block, Instruction, Span, Value, Variable


@dataclass(frozen=True, slots=True)
class Name:
    """A name that a module or class body binds in its namespace."""

    name: str


@dataclass(frozen=True, slots=True, repr=False)
class Definition:
    """One way for a variable to get its content."""

    name: str
    kind: str
    """``parameter``, ``unbound``, ``assignment``, ``deletion``, ``merge`` or ``outside``."""
    place: Variable | Name | Value
    site: Instruction | Block | None
    """The instruction, or the block whose parameter it is."""
    span: Span
    in_place: bool
    """Whether it is an augmented assignment such as ``+=``."""

    def __repr__(self) -> str:
        where = f" on line {self.span.line}" if self.span else ""
        return f"<Definition {self.name}: {self.kind}{where}>"


@dataclass(frozen=True, slots=True)
class LoopVariables:
    """What one loop carries from each round to the next."""

    header: Block
    carried: frozenset[Variable | Name | Value]
    reductions: dict[Variable | Name | Value, str] = field(hash=False)
    """The operator of each reduction, such as ``add`` or ``max``."""


@dataclass(frozen=True, slots=True)
class Accesses:
    """The globals and attributes that code uses, each with its places. A deletion is a write.

    An attribute has the names that lead to it, as in ``self.cart.total``, or ``?`` for an object
    without one.
    """

    globals_read: dict[str, list[Span]]
    globals_written: dict[str, list[Span]]
    attributes_read: dict[str, list[Span]]
    attributes_written: dict[str, list[Span]]


@dataclass(frozen=True, slots=True)
class Note:
    """A remark on a piece of the source."""

    span: Span
    message: str
    path: str | None = None
    """The file of the span, if it is not that of the finding."""
    unproven: bool = False
    """Whether it is a step that nothing in the code suggests, which makes the finding a hint."""
    cell: int | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    """One problem that the checker found."""

    rule: str
    name: str
    """The variable concerned. It is empty for ``unreachable``."""
    message: str
    filename: str
    function: str
    """The qualified name of the function that holds the span."""
    span: Span
    witness: tuple[Note, ...]
    """The decisions that lead to it, in the order in which they are taken."""
    related: tuple[Note, ...]
    level: Literal["error", "warning", "hint"] = "warning"
    cell: int | None = None
    """In a notebook, the number of the cell in which the span's lines count."""

    def __str__(self) -> str:
        return f"{self.filename}:{self.span.line}: {self.rule}: {self.message}"


def _restore(record: Note | Finding, state: list[object]) -> None:
    """Unpickles a record. One from an earlier release lacks the last fields."""
    for index, known in enumerate(fields(record)):
        object.__setattr__(
            record, known.name, state[index] if index < len(state) else known.default
        )


# On Python 3.10 `dataclass` would replace a method of this name in the class's body.
for _record in (Note, Finding):
    setattr(_record, "__setstate__", _restore)  # noqa: B010
