"""Puts Numba's IR into SSA form.

A phi may go wherever the iterated dominance frontier says, and is made only once a use asks for
it. One scan finds every mention, so the work on a variable does not grow with the function.
"""

from __future__ import annotations

import warnings
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any

from anabranch.numba._cfg import CFGraph, Label, compute_cfg_from_blocks, graph_of
from anabranch.numba._compiler import Compiler

# For one variable: the blocks that mention it, and at which statements, both in order.
Sites = dict[Label, list[int]]


def reconstruct_ssa(compiler: Compiler, func_ir: Any) -> Any:
    """Gives each variable of `func_ir` one definition that dominates its uses.

    The blocks and statements that it had are left as they were: copies of it may share them.
    """
    if func_ir.blocks:
        function = _Function(compiler, func_ir.blocks)
        if names := function.names_to_split():
            for name in names:
                _Variable(function, name).split()
            func_ir.blocks = function.new_blocks()
    return func_ir


def fixup_var_define_in_scope(blocks: Mapping[Label, Any]) -> None:
    """Makes every variable of `blocks` known to each of their scopes, which are few."""
    variables: dict[str, Any] = {}
    for block in blocks.values():
        for statement in block.body:
            for variable in statement.list_vars():
                variables.setdefault(variable.name, variable)
    for scope in {id(block.scope): block.scope for block in blocks.values()}.values():
        for name, variable in variables.items():
            if name not in scope.localvars:
                scope.localvars.define(name, variable)


class _Function:
    """A function's statements while they are rewritten, and where each variable is mentioned."""

    def __init__(self, compiler: Compiler, blocks: Mapping[Label, Any]) -> None:
        self.compiler = compiler
        self.blocks = blocks
        self.scope = next(iter(blocks.values())).scope
        self.cfg = compute_cfg_from_blocks(CFGraph, blocks)
        self.graph = graph_of(self.cfg)
        self.dominators = self.graph.immediate_dominators()
        self.bodies = {label: list(block.body) for label, block in blocks.items()}
        self.phis: defaultdict[Label, list[Any]] = defaultdict(list)
        self.definitions: defaultdict[str, Sites] = defaultdict(dict)
        self.uses: defaultdict[str, Sites] = defaultdict(dict)
        for label, body in self.bodies.items():
            if label in self.graph:
                for index, statement in enumerate(body):
                    self._note(label, index, statement)

    def _note(self, label: Label, index: int, statement: Any) -> None:
        reader = statement
        if isinstance(statement, self.compiler.assign_types):
            self.definitions[statement.target.name].setdefault(label, []).append(index)
            reader = statement.value
        if isinstance(reader, self.compiler.var_types):
            self.uses[reader.name].setdefault(label, []).append(index)
        elif isinstance(reader, self.compiler.inst_types):
            for name in dict.fromkeys(variable.name for variable in reader.list_vars()):
                self.uses[name].setdefault(label, []).append(index)

    def names_to_split(self) -> list[str]:
        """The variables with several definitions, then those with a use that none dominates."""
        names = {
            name: None
            for name, sites in self.definitions.items()
            if sum(map(len, sites.values())) > 1
        }
        for name, sites in self.uses.items():
            if name not in names:
                home = self.definitions[name]
                if not all(any(self.graph.dominates(at, use) for at in home) for use in sites):
                    names[name] = None
        return list(names)

    def replace_use(self, label: Label, index: int, name: str, variable: Any) -> None:
        statement = self.bodies[label][index] = copy(self.bodies[label][index])
        if isinstance(statement, self.compiler.assign_types):
            value = copy(statement.value)
            if hasattr(value, "_kws"):
                # A copy of an expression still shares the table of its operands.
                value._kws = dict(value._kws)
            statement.value = self.compiler.replace_in_value(value, {name: variable})
        else:
            self.compiler.replace_in_statement(statement, {name: variable})

    def new_blocks(self) -> dict[Label, Any]:
        blocks = {label: block.copy() for label, block in self.blocks.items()}
        for label, block in blocks.items():
            block.body = self.phis[label][::-1] + self.bodies[label]
        return blocks


class _Variable:
    """The splitting of one variable into versions."""

    def __init__(self, function: _Function, name: str) -> None:
        self.function = function
        self.ir = function.compiler.ir
        self.name = name
        self.definitions = function.definitions[name]
        self.joins = function.graph.iterated_dominance_frontier(self.definitions)
        # A phi in the entry would have no value for the call itself.
        self.joins.discard(function.graph.entry)
        # The version that reaches the start of a block, for the blocks asked about so far.
        self.at_start: dict[Label, Any] = {}
        # The phis that still lack operands: each with its remaining predecessors.
        self.unfinished: list[tuple[Any, Iterator[tuple[Label, object]]]] = []

    def split(self) -> None:
        self._rename_definitions()
        for label, indices in self.function.uses[self.name].items():
            for index in indices:
                version = self._version_at(label, index)
                if version is not self.ir.UNDEFINED and version.name != self.name:
                    self.function.replace_use(label, index, self.name, version)

    def _rename_definitions(self) -> None:
        """The first keeps the name."""
        scope = self.function.scope
        sites = [(label, at) for label, indices in self.definitions.items() for at in indices]
        for number, (label, index) in enumerate(sites):
            body = self.function.bodies[label]
            if number:
                body[index] = copy(body[index])
                body[index].target = scope.redefine(self.name, loc=body[index].loc)
            elif self.name not in scope.localvars:
                message = f"variable {self.name!r} is not in scope."
                self._warn("NumbaIRAssumptionWarning", message, body[index].loc)

    def _version_at(self, label: Label, index: int) -> Any:
        """The version that a statement reads, with every phi that this takes."""
        body, local = self.function.bodies[label], self.definitions.get(label, [])
        if earlier := bisect_left(local, index):
            return body[local[earlier - 1]].target
        # The phis are located at the block whose use asked for them.
        loc = self.function.blocks[label].loc
        version = self._at_start(label, loc)
        self._check_defined(version, body[index].loc)
        while self.unfinished:
            phi, predecessors = self.unfinished[-1]
            if (edge := next(predecessors, None)) is None:
                self.unfinished.pop()
                continue
            operand = self._last_defined(edge[0]) or self._at_start(edge[0], loc)
            self._check_defined(operand, loc)
            phi.incoming_values.append(operand)
            phi.incoming_blocks.append(edge[0])
        return version

    def _last_defined(self, label: Label) -> Any:
        local = self.definitions.get(label)
        return local and self.function.bodies[label][local[-1]].target

    def _at_start(self, label: Label, loc: Any) -> Any:
        """Climbs the dominator tree to the nearest definition or phi."""
        passed = []
        while (version := self.at_start.get(label)) is None:
            passed.append(label)
            if label in self.joins:
                version = self._new_phi(label, loc)
                break
            if label not in self.function.dominators:
                version = self.ir.UNDEFINED
                break
            label = self.function.dominators[label]
            if version := self._last_defined(label):
                break
        self.at_start.update(dict.fromkeys(passed, version))
        return version

    def _new_phi(self, label: Label, loc: Any) -> Any:
        version, phi = self.function.scope.redefine(self.name, loc=loc), self.ir.Expr.phi(loc=loc)
        self.function.phis[label].append(self.ir.Assign(target=version, value=phi, loc=loc))
        self.unfinished.append((phi, self.function.cfg.predecessors(label)))
        return version

    def _check_defined(self, version: Any, loc: Any) -> None:
        if version is self.ir.UNDEFINED and self.function.compiler.config.ALWAYS_WARN_UNINIT_VAR:
            self._warn("NumbaWarning", f"Detected uninitialized variable {self.name}", loc)

    def _warn(self, category: str, message: str, loc: Any) -> None:
        warning = getattr(self.function.compiler.errors, category)(message, loc=loc)
        warnings.warn(warning, stacklevel=1)
