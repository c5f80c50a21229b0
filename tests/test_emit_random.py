"""Random functions behave the same when rebuilt."""

import itertools

import pytest

import anabranch
import random_programs


def frees_sorted(record):
    """SSA does not say in which order a frame that an exception has left frees its variables."""
    runs = (itertools.groupby(events, lambda event: event.startswith("freed")) for events in record)
    return [[sorted(group) if freed else list(group) for freed, group in run] for run in runs]


@pytest.mark.parametrize(("passes", "normalised"), [(None, list), ("cleanup,ssa", frees_sorted)])
@pytest.mark.parametrize("front", ["bytecode", "source"])
def test_events_lifetimes_and_tracebacks_are_the_same(front, passes, normalised):
    for seed in range(100):
        text = random_programs.source(seed)
        original = random_programs.load(text)
        rebuilt = anabranch.rebuild(original, front=front, passes=passes)
        expected = random_programs.behaviour(original, lifetimes=True, tracebacks=True)
        actual = random_programs.behaviour(rebuilt, lifetimes=True, tracebacks=True)
        assert normalised(actual) == normalised(expected), f"seed {seed}:\n{text}"
