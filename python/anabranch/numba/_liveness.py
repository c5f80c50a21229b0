"""Numba's variable lifetimes, as gen/kill problems.

The uses and definitions come from Numba, so its extension hooks apply. Nothing is kept between
calls, so a hook may call back in. Every set returned is new, and its caller may change it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from anabranch.numba._cfg import Label, graph_of

Names = Mapping[Label, set[str]]


class DeadMaps(NamedTuple):
    """Where each variable is deleted."""

    # In the block, after its last use.
    internal: defaultdict[Label, set[str]]
    # At the start of the block, as only another successor of its predecessor needed it.
    escaping: defaultdict[Label, set[str]]
    combined: dict[Label, set[str]]


def compute_live_map(
    cfg: Any, blocks: Mapping[Label, Any], var_use_map: Names, var_def_map: Names
) -> dict[Label, set[str]]:
    """The variables live at the start of each block.

    To Numba, a variable is not live before the first block that mentions it.
    """
    graph = graph_of(cfg)
    uses = {label: var_use_map[label] for label in graph}
    definitions = {label: var_def_map[label] for label in graph}
    # Most variables never leave their block, and need not be followed to the function's end.
    shared = set().union(*uses.values())
    mentions = {label: uses[label] | (definitions[label] & shared) for label in graph}
    # In SSA form each operand of a phi would otherwise be live all the way up to the entry.
    mentioned = graph.solve_gen_kill(mentions)
    facts = graph.solve_gen_kill(uses, definitions, direction="backward", within=mentioned)
    live = {label: set(var_use_map[label]) for label in blocks}
    for label in graph:
        live[label] |= facts.before(label)
    return live


def compute_dead_maps(
    cfg: Any, blocks: Mapping[Label, Any], live_map: Names, var_def_map: Names
) -> DeadMaps:
    """Where the life of each variable ends."""
    internal: defaultdict[Label, set[str]] = defaultdict(set)
    escaping: defaultdict[Label, set[str]] = defaultdict(set)
    for label, block in blocks.items():
        successors = [successor for successor, _ in cfg.successors(label)]
        held = live_map[label] | var_def_map[label]
        # Nothing can follow a terminator, so what it reads outlives the block.
        read_last = [variable.name for variable in block.terminator.list_vars()]
        internal[label] = held.difference(read_last, *(live_map[it] for it in successors))
        held -= internal[label]
        for successor in successors:
            escaping[successor] |= held - live_map[successor] - var_def_map[successor]
    combined = {label: internal[label] | escaping[label] for label in blocks}
    return DeadMaps(internal, escaping, combined)


def compute_live_variables(
    cfg: Any, blocks: Mapping[Label, Any], var_def_map: Names, var_dead_map: Names
) -> defaultdict[Label, set[str]]:
    """The variables that may be defined, and not yet deleted, at the start of each block."""
    graph = graph_of(cfg)
    deleted = {label: var_dead_map[label] for label in graph}
    kept = {label: var_def_map[label] - deleted[label] for label in graph}
    facts = graph.solve_gen_kill(kept, deleted)
    return defaultdict(set, {label: facts.before(label) for label in graph})
