"""The base classes of users' own analyses, which ``Function.solve`` runs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

if TYPE_CHECKING:
    from anabranch._native import Edge, Function, Instruction

State = TypeVar("State")
Fact = TypeVar("Fact", bound=Hashable)


class Analysis(ABC, Generic[State]):
    """An analysis over any lattice.

    States are compared with ``==``. Each method returns the new state and leaves the old one as it
    is, except that a ``set``, ``dict`` or ``list`` arrives as a shallow copy that it may change.
    """

    direction: Literal["forward", "backward"] = "forward"
    visit_limit: int = 1000
    """How often one block may be visited before ``ConvergenceError`` is raised."""

    @abstractmethod
    def bottom(self) -> State:
        """The state that no path has reached yet. Joining it to another changes nothing."""

    def boundary(self, function: Function) -> State:
        """The state before the entry or, going backward, after each exit."""
        return self.bottom()

    @abstractmethod
    def join(self, left: State, right: State) -> State:
        """The state where two paths meet."""

    def widen(self, old: State, new: State) -> State:
        """Takes the place of ``join`` on back edges, to cut endless ascending chains short."""
        return self.join(old, new)

    @abstractmethod
    def transfer(self, instruction: Instruction, state: State) -> State:
        """The state on the other side of an instruction."""

    def transfer_raise(self, instruction: Instruction, state: State) -> State:
        """The same when the instruction raises instead, and takes its ``unwind`` edge."""
        return state

    def follows(self, edge: Edge, state: State) -> bool:
        """Whether the state crosses an edge at all."""
        return True

    def transfer_edge(self, edge: Edge, state: State) -> State:
        """The state on the other side of an edge."""
        return state


class GenKill(ABC, Generic[Fact]):
    """An analysis in which each instruction first kills some facts and then generates some.

    Facts are any hashable objects. ``gen`` and ``kill`` are called once for each instruction, and
    the rest is solved natively.
    """

    direction: Literal["forward", "backward"] = "forward"
    paths: Literal["may", "must"] = "may"
    """Whether a fact has to hold on some path or on all."""

    def boundary(self, function: Function) -> Iterable[Fact]:
        """The facts before the entry or, going backward, after each exit."""
        return ()

    @abstractmethod
    def gen(self, instruction: Instruction) -> Iterable[Fact]:
        """The facts that hold past the instruction, even if it also kills them."""

    def kill(self, instruction: Instruction) -> Iterable[Fact]:
        """The facts that the instruction ends."""
        return ()
