"""What the analyses say of random programs holds when CPython runs them."""

import sys

import pytest

import anabranch
import random_programs
from random_programs import with_statements

SEEDS = range(120)
VARIABLES = set(random_programs.VARIABLES)


def probed(seed, front):
    """The program with probes, and a way to ask what an analysis says of each copy of one."""
    text = with_statements(random_programs.source(seed), lambda number: f"probe_{number}()")
    function = anabranch.lift(random_programs.load(text), front=front)

    def ask(analysis):
        facts, answers = function.analyze(analysis), {}
        for each in function.instructions:
            if (each.name or "").startswith("probe_") and facts.is_reachable(each):
                variables = [x for x in facts.before(each) if isinstance(x, anabranch.Variable)]
                names = {x.name for x in variables if x.visibility == "user"} & VARIABLES
                answers.setdefault(each.name, []).append(names)
        return answers

    return text, ask


@pytest.mark.parametrize("front", ["source", "bytecode"])
def test_variables_are_bound_as_stated(front):
    observations = 0
    for seed in SEEDS:
        text, ask = probed(seed, front)
        maybe, must, missing = ask("maybe-defined"), ask("must-defined"), ask("maybe-undefined")
        seen = []
        function = random_programs.load(text)
        for name in maybe:
            function.__globals__[name] = lambda name=name, seen=seen: seen.append(
                (name, VARIABLES & set(sys._getframe(1).f_locals))
            )
        random_programs.behaviour(function)
        for name, bound in seen:
            copies = zip(must[name], maybe[name], missing[name], strict=True)
            assert any(
                least <= bound <= most and VARIABLES - bound <= unbound
                for least, most, unbound in copies
            ), f"{name}, with {bound}, in\n{text}"
        observations += len(seen)
    assert observations > 1000


@pytest.mark.parametrize("front", ["source", "bytecode"])
def test_overwriting_dead_variables_changes_nothing(front):
    overwritten = 0
    for seed in SEEDS:
        original = random_programs.source(seed)
        live = probed(seed, front)[1]("live")
        dead = {name: VARIABLES.difference(*copies) for name, copies in live.items()}
        poison = {name: " = ".join([*sorted(names), "'dead'"]) for name, names in dead.items()}
        text = with_statements(original, lambda n, poison=poison: poison.get(f"probe_{n}", ""))
        expected = random_programs.behaviour(random_programs.load(original))
        assert random_programs.behaviour(random_programs.load(text)) == expected, text
        overwritten += sum(map(len, dead.values()))
    assert overwritten > 1000
