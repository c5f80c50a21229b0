"""Whatever CPython does when it runs a random function is a path in that function's picture."""

import dis
import itertools
import sys

import pytest

import anabranch
import random_programs
from drawn import graph_of

# CPython reports these in ways of its own, or not at all.
UNTRACKED = ("return", "break", "continue", "pass", "global", "nonlocal")

PIPELINES = ["", "cleanup,ssa,constants,cleanup", "ssa,hoist-constants,out-of-ssa,cleanup,release"]


def traces(function):
    """For each run, the lines of the function's own frame."""
    runs = {}

    def trace(frame, event, _):
        if frame.f_code is not function.__code__:
            return None
        if event == "line":
            runs.setdefault(frame, []).append(frame.f_lineno)
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        random_programs.behaviour(function)
    finally:
        sys.settrace(previous)
    return list(runs.values())


class Walker:
    """Follows a picture row by row. A place is a node and the index of a row in it."""

    def __init__(self, graph, tracked):
        self.rows = [[row["number"] for row in node["rows"]] for node in graph["nodes"]]
        self.edges = graph["edges"]
        self.tracked = tracked

    def after(self, node, row, labels=None):
        is_last = row + 1 == len(self.rows[node])
        if not is_last:
            yield node, row + 1
        for edge in (edge for edge in self.edges if edge["from"] == node):
            is_allowed = labels is None or edge["label"] in labels
            if edge["kind"] == "exception" or (is_last and is_allowed):
                yield edge["to"], 0

    def step(self, places, line, labels):
        """The places of `line` that follow `places` with no tracked line between."""
        pending = [then for place in places for then in self.after(*place, labels)]
        seen, found = set(pending), set()
        while pending:
            node, row = pending.pop()
            if self.rows[node][row] == line:
                found.add((node, row))
            elif self.rows[node][row] not in self.tracked:
                fresh = set(self.after(node, row)) - seen
                seen |= fresh
                pending += fresh
        return found


@pytest.mark.parametrize("front", ["source", "bytecode"])
@pytest.mark.parametrize("passes", PIPELINES)
def test_every_run_is_a_path(front, passes):
    steps = 0
    for seed in range(150):
        text = random_programs.source(seed)
        lines = dict(enumerate((line.strip() for line in text.splitlines()), 1))
        tests = {n for n, line in lines.items() if line.startswith(("if ", "elif "))}
        # CPython comes back to other headers.
        simple = {
            n for n, it in lines.items() if not it.endswith(":") and not it.startswith(UNTRACKED)
        }
        function = random_programs.load(text)
        # Of a constant test, the compiler leaves only a `NOP`.
        lines_with_work = {
            it.positions.lineno for it in dis.get_instructions(function) if it.opname != "NOP"
        }
        tests &= lines_with_work
        graph = graph_of(anabranch.lift(function, front=front).transform(passes).show())
        walker = Walker(graph, tests | simple)

        for run in traces(function):
            run = [line for line, _ in itertools.groupby(run)]
            places, labels, last = {(0, 0)}, None, None
            for line, following in zip(run, [*run[1:], None], strict=True):
                if line in walker.tracked:
                    again = places if line == last else set()
                    places, last = walker.step(places, line, labels) | again, line
                    assert places, f"seed {seed}, line {line} of {run}:\n{text}"
                    took = "true" if following == line + 1 else "false"
                    labels = (took, None) if line in tests else None
                    steps += 1
    assert steps > 2000


def successions(graph):
    """Each pair of rows that can run one after the other, unless by an exception."""
    rows = [[(row["number"], row["text"].strip()) for row in it["rows"]] for it in graph["nodes"]]
    running = {node["id"] for node in graph["nodes"] if node["reachable"]}
    edges = [it for it in graph["edges"] if it["kind"] != "exception" and it["from"] in running]
    within = {pair for node in running for pair in itertools.pairwise(rows[node])}
    return within | {(rows[edge["from"]][-1], rows[edge["to"]][0]) for edge in edges}


@pytest.mark.parametrize("passes", PIPELINES[1:])
def test_passes_lose_no_statement_and_invent_no_edge(passes):
    def lines(graph):
        return {row["number"] for node in graph["nodes"] for row in node["rows"]} - {None}

    notes = []
    for seed in range(150):
        text = random_programs.source(seed)
        function = anabranch.parse(text).find("f")
        before, after = graph_of(function.show()), graph_of(function.show(passes=passes))
        assert lines(after) == lines(before), text
        assert successions(after) <= successions(before), text
        notes += [row["note"] for node in after["nodes"] for row in node["rows"] if "note" in row]
        assert "removed" not in notes, text
    assert len(notes) > 150
