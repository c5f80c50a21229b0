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


def test_a_subject_is_captured_under_its_own_name():
    def pick(items):
        match item := items.pop():
            case item if items:
                return item
            case {0: item}:
                return -item

    assert [anabranch.rebuild(pick)(it) for it in ([1, 2], [{0: 3}])] == [2, -3]


def test_a_result_outlasts_an_operand_that_is_not_reached():
    text = "def pick(a, b):\n    b = (b or a) and b\n    return b\n"
    pick = anabranch.parse(text, python_version="3.11").find("pick").transform("ssa").to_function()
    assert [pick(a, b) for a in (0, 1) for b in (0, 2)] == [0, 2, 0, 2]


LOOP_AFTER_TRY = """\
def f(items, ask):
    fallback = 2
    try:
        assert ask() or (2 or ask())
    except KeyError:
        return fallback
    else:
        while items:
            try:
                items.pop()()
            except TypeError:
                del fallback
            continue
"""


def test_a_loop_does_not_go_back_into_the_try_before_it():
    drain = anabranch.rebuild(random_programs.load(LOOP_AFTER_TRY), passes="ssa")
    assert drain([int, 1], bool) is None
