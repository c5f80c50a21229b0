"""Lifetime and generator facts, from Python."""

import pytest

import anabranch
import random_programs


def names(holders):
    return {holder.name for holder in holders if not holder.name.startswith("$")}


def lower(text):
    return anabranch.parse(text).find("f")


def test_a_variable_dies_at_its_last_use_or_on_the_edge_that_avoids_it():
    function = lower("def f(a, b, unused):\n    if a:\n        return b\n    return 0")
    lifetimes, entry = function.lifetimes(), function.blocks[0]
    assert names(lifetimes.held_on_entry(entry)) == {"a", "b", "unused"}
    (unused, never), (a, load), *_ = lifetimes.deaths(entry)
    assert (unused.name, never, a.name, load.op) == ("unused", None, "a", "load")
    dying = {edge.kind: names(lifetimes.deaths_on_edge(edge)) for edge in entry.edges}
    assert dying == {"true": set(), "false": {"b"}}


def test_a_block_of_another_function_is_refused():
    with pytest.raises(anabranch.ArgumentError, match="not part of this function"):
        lower("def f(): pass").lifetimes().deaths(lower("def f(x): x").blocks[0])


@pytest.mark.parametrize("passes", ["", "ssa"])
def test_release_frees_what_the_facts_say(passes):
    for seed in range(30):
        function = lower(random_programs.source(seed)).transform(passes)
        lifetimes = function.lifetimes()
        deaths = sum(
            len(lifetimes.deaths(block)) + sum(map(len, map(lifetimes.deaths_on_edge, block.edges)))
            for block in function.blocks
        )
        released = function.transform("release").instructions
        assert deaths == sum(each.op.startswith("release") for each in released) > 0


GENERATOR = """
def f(first, only_on_error, kept, unused):
    yield first
    try:
        received = yield from kept
    except KeyError:
        return only_on_error
    yield received, kept
"""


@pytest.mark.parametrize("passes", ["", "ssa", "release", "ssa,release"])
def test_a_generator_saves_what_it_needs_after_each_suspension(passes):
    suspensions = lower(GENERATOR).transform(passes).suspensions()
    found = [
        (point.number, point.instruction.op, point.instruction.span.line, names(point.saved))
        for point in suspensions.points
    ]
    assert found == [
        (1, "yield", 3, {"only_on_error", "kept"}),
        (2, "yield_from", 5, {"only_on_error", "kept"}),
        (3, "yield", 8, set()),
    ]
    first = suspensions.points[0]
    assert first.released == set(first.instruction.operands)
    everything = [point.saved | point.released for point in suspensions.points]
    assert suspensions.state == frozenset().union(*everything)


@pytest.mark.parametrize("front", ["bytecode", "source"])
def test_a_coroutine_saves_its_iterator_and_its_exit_method(front):
    async def consume(lock, stream):
        async with lock:
            async for item in stream:
                await item

    points = anabranch.lift(consume, front=front).transform("ssa").suspensions().points
    (step,) = [point for point in points if point.instruction.op == "async_next"]
    assert len(step.saved) == 2
    assert step.instruction.operands[0] in step.saved
    assert [point.number for point in points] == list(range(1, 6))


def test_a_plain_function_has_no_suspensions():
    suspensions = lower("def f(x): return x").suspensions()
    assert (suspensions.points, suspensions.state) == ((), frozenset())
