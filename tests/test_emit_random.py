"""Random functions behave the same when rebuilt."""

import pytest

import anabranch
import random_programs
from random_programs import frees_sorted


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


@pytest.mark.parametrize("seed", [1002, 1095, 2063])
def test_a_case_that_jumps_into_what_follows_it(seed):
    original = random_programs.load(random_programs.source(seed))
    rebuilt = anabranch.rebuild(original, passes="ssa")
    assert random_programs.behaviour(rebuilt) == random_programs.behaviour(original)
