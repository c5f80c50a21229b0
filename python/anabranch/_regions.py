"""The regions that `Function.structure` and `Graph.structure` give."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, Literal, NamedTuple, TypeAlias

from anabranch._native import Function, Instruction, Value, _Structure


@dataclass(frozen=True, slots=True)
class Flag:
    """A small number that only the regions set and test. It is set before it is tested."""

    index: int
    purpose: Literal["condition", "entry", "skip", "break", "return"]
    is_boolean: bool
    """Whether it is only ever 0 or 1."""


@dataclass(frozen=True, slots=True)
class Result:
    """Holds what the function is to return, where `exits="flags"` has joined several returns."""


@dataclass(slots=True)
class FlagIs:
    """Holds if a flag has this value."""

    flag: Flag
    value: int


@dataclass(slots=True)
class Not:
    """Holds if a condition does not. Only a `While` has one."""

    condition: Condition


@dataclass(slots=True)
class Took:
    """In a graph, holds if control left `source` by this edge when that last ran."""

    source: Any
    target: Any
    data: Any


@dataclass(slots=True)
class Visit:
    """In a graph, runs a node."""

    node: Any
    is_last: bool
    """Whether control ends here, as at a `Return`."""


@dataclass(slots=True)
class Assign:
    """Gives block parameters, or the result, their values, all at once."""

    targets: tuple[Value | Result, ...]
    values: tuple[Value, ...]


@dataclass(slots=True)
class SetFlag:
    """Gives a flag a value."""

    flag: Flag
    value: int


@dataclass(slots=True)
class Return:
    """Leaves the function."""

    value: Value | Result


@dataclass(slots=True)
class Break:
    """Leaves the innermost loop, and passes over its `orelse`."""


@dataclass(slots=True)
class Continue:
    """Starts the next round of the innermost loop."""


@dataclass(slots=True)
class Reraise:
    """In a handler, sends its exception on."""


class Range(NamedTuple):
    """The arguments of a `range`."""

    start: Value
    stop: Value
    step: Value


class Catch(NamedTuple):
    """What a handler receives."""

    exception: Value
    is_group: bool
    """Whether the clauses are those of `except*`."""


class Manager(NamedTuple):
    """The head of a `with` statement."""

    object: Value
    entered: Value
    is_async: bool


@dataclass(slots=True, eq=False)
class _Compound:
    _owner: _Structure | None = field(repr=False)
    _number: int = field(repr=False)

    def _registers(self, which: int) -> tuple[Register, ...]:
        return self._owner.interface(self._number)[which] if self._owner else ()

    @property
    def inputs(self) -> tuple[Register, ...]:
        """The registers whose earlier values it needs."""
        return self._registers(0)

    @property
    def carried(self) -> tuple[Register, ...]:
        """For a loop, the registers that a round writes and that are needed at its head."""
        return self._registers(1)

    @property
    def results(self) -> tuple[Register, ...]:
        """The registers that it writes, and that are needed once it has been left."""
        return self._registers(2)


@dataclass(slots=True, eq=False, match_args=False)
class If(_Compound):
    """Runs one of two sequences."""

    __match_args__ = ("condition", "then", "orelse")
    condition: Condition
    then: Body
    orelse: Body


@dataclass(slots=True, eq=False, match_args=False)
class While(_Compound):
    """Runs `header`, and then `body` if the condition holds, until it does not."""

    __match_args__ = ("header", "condition", "body", "orelse")
    header: Body
    condition: Condition | None
    """Without one the loop is endless."""
    body: Body
    orelse: Body


@dataclass(slots=True, eq=False, match_args=False)
class For(_Compound):
    """Runs its body once for each item."""

    __match_args__ = ("item", "iterator", "body", "orelse")
    next: Instruction
    """The `next` or `async_next` that gives each item."""
    body: Body
    orelse: Body
    until: Flag | None
    """Once this flag is not 0, the loop ends without taking another item."""

    @property
    def item(self) -> Value:
        """Each item in turn."""
        return self.next.results[0]

    @property
    def iterator(self) -> Value:
        """Where the items come from."""
        return self.next.operands[0]

    @property
    def range(self) -> Range | None:
        """What it counts through, if `numeric` has found a `range` that no other loop shares."""
        made = self.iterator.definition
        if isinstance(made, Instruction) and self._owner and self._owner.is_counted(self.next):
            return Range(*made.operands)
        return None


@dataclass(slots=True, eq=False, match_args=False)
class Try(_Compound):
    """As Python's statement. Its `except` clauses are `If`s in the one handler."""

    __match_args__ = ("body", "handler", "orelse", "finalbody")
    body: Body
    catch: Catch | None
    """Without one, a later `catch` instruction gives the exception, if anything needs it."""
    handler: Body | None
    orelse: Body
    finalbody: Body | None


@dataclass(slots=True, eq=False, match_args=False)
class With(_Compound):
    """As Python's statement, with one manager."""

    __match_args__ = ("manager", "body")
    manager: Manager
    body: Body


Register: TypeAlias = Value | Flag | Result
Condition: TypeAlias = Value | FlagIs | Not | Took
_Step: TypeAlias = Instruction | Assign | SetFlag | Return | Break | Continue | Reraise | Visit
Region: TypeAlias = _Step | If | While | For | Try | With
Body: TypeAlias = tuple[Region, ...]


class Tree:
    """A function's regions. `str` shows them."""

    __slots__ = ("_structure", "body", "function")

    def __init__(self, function: Function, structure: _Structure) -> None:
        self._structure = structure
        self.function = function
        self.body: Body = structure.body()

    def walk(self) -> Iterator[Region]:
        """Every region at any depth, each before those in it."""
        return (it for _, it in _outline(self.body) if not isinstance(it, str))

    def to_function(
        self,
        globals: dict[str, Any] | None = None,
        closure: Mapping[str, object] | Iterable[object] | None = None,
    ) -> FunctionType:
        """As `Function.to_function`, but compiled from these regions and their flags."""
        return self._structure.to_function(globals, closure)

    def to_source(self) -> str:
        """As `Function.to_source`, likewise."""
        return self._structure.to_source()

    def __str__(self) -> str:
        lines = ((depth, _line(it)) for depth, it in _outline(self.body))
        return "\n".join("  " * depth + line for depth, line in lines)

    def __repr__(self) -> str:
        return f"<Tree of {self.function.qualname}>"


def _parts(region: Region) -> list[tuple[str | None, Body | None]]:
    """The sequences in a region, each with the line that opens it, if that is not the region's."""
    match region:
        case If(_, then, orelse):
            return [(None, then), ("else:", orelse or None)]
        case While(header, condition, body, orelse):
            test = f"while {_show(condition)}:" if header else None
            return [(None, header), (test, body), ("else:", orelse or None)]
        case For(_, _, body, orelse):
            return [(None, body), ("else:", orelse or None)]
        case Try(body, handler, orelse, finalbody):
            name = f" as {_show(region.catch.exception)}" if region.catch else ""
            rest = [("else:", orelse or None), ("finally:", finalbody)]
            return [(None, body), (f"except{name}:", handler), *rest]
        case With(_, body):
            return [(None, body)]
    return []


def _outline(body: Body) -> Iterator[tuple[int, Region | str]]:
    pending: list[tuple[int, Region | str]] = [(0, it) for it in reversed(body)]
    while pending:
        depth, region = pending.pop()
        yield depth, region
        for line, part in reversed(_parts(region)) if isinstance(region, _Compound) else ():
            pending += [(depth + 1, it) for it in reversed(part or ())]
            if line and part is not None:
                pending.append((depth, line))


def _show(part: Condition | Register | None) -> str:
    match part:
        case Value():
            return f"v{part.index}:{part.name}" if part.variable else f"v{part.index}"
        case Flag(index, purpose):
            return f"{purpose}{index}"
        case FlagIs(flag, value):
            return f"{_show(flag)} == {value}"
        case Not(condition):
            return f"not {_show(condition)}"
    return "true" if part is None else "result"


def _line(region: Region | str) -> str:
    match region:
        case If(condition):
            return f"if {_show(condition)}:"
        case While(header, condition):
            return "loop:" if header else f"while {_show(condition)}:"
        case For(item, iterator):
            until = f" until {_show(region.until)}" if region.until else ""
            return f"for {_show(item)} in {_show(iterator)}{until}:"
        case With(manager):
            return f"with {_show(manager.object)} as {_show(manager.entered)}:"
        case Assign(targets, values):
            return f"{', '.join(map(_show, targets))} = {', '.join(map(_show, values))}"
        case SetFlag(flag, value):
            return f"{_show(flag)} = {value}"
        case Return(value):
            return f"return {_show(value)}"
        case Try():
            return "try:"
        case Break() | Continue() | Reraise():
            return type(region).__name__.lower()
    return str(region).partition(" -> ")[0] if _has_edges(region) else str(region)


def _has_edges(region: Region | str) -> bool:
    return isinstance(region, Instruction) and region == region.block.terminator
