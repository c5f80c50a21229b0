"""Users' own analyses."""

import gc
import math
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

import anabranch
import random_programs
from anabranch import Instruction

COUNTING = anabranch.parse("""\
def f(flag):
    n = 0
    while flag():
        n = n + 1
    if 0 == 1:
        n = -1
    return n
""").find("f")


def final_return(function):
    return next(each for each in function.instructions if each.op == "return")


class Stored(anabranch.GenKill):
    def __init__(self, paths):
        self.paths = paths

    def boundary(self, function):
        return [parameter.name for parameter in function.parameters]

    def gen(self, instruction):
        return [instruction.name] if instruction.op == "store" else []

    def kill(self, instruction):
        return [instruction.name] if instruction.op == "delete" else []


def test_may_and_must():
    text = "def f(a, b):\n    x = 1\n    if a:\n        y = 2\n        del b\n    return\n"
    function = anabranch.parse(text).find("f")
    end = final_return(function)
    assert function.solve(Stored("may")).before(end) == {"a", "b", "x", "y"}
    assert function.solve(Stored("must")).before(end) == {"a", "x"}


READS = ("load", "load_bound", "delete")
WRITES = ("store", "delete", "clear")


class LiveSets(anabranch.GenKill):
    direction = "backward"

    def gen(self, instruction):
        return [instruction.variable] if instruction.op in READS else []

    def kill(self, instruction):
        return [instruction.variable] if instruction.op in WRITES else []


class LiveLattice(anabranch.Analysis):
    """Changes its states in place."""

    direction = "backward"

    def bottom(self):
        return set()

    def join(self, left, right):
        left |= right
        return left

    def transfer(self, instruction, live):
        if instruction.op in WRITES:
            live.discard(instruction.variable)
        return self.transfer_raise(instruction, live)

    def transfer_raise(self, instruction, live):
        if instruction.op in READS:
            live.add(instruction.variable)
        return live


@pytest.mark.parametrize("analysis", [LiveSets(), LiveLattice()])
def test_own_liveness_agrees_with_the_named_one(analysis):
    for seed in range(8):
        function = anabranch.parse(random_programs.source(seed, size=10)).find("f")
        slots = {variable for variable in function.variables if variable.storage == "local"}
        own, named = function.solve(analysis), function.analyze("live")
        for point in (*function.blocks, *function.instructions):
            assert own.before(point) & slots == named.before(point) & slots
            assert own.after(point) & slots == named.after(point) & slots


class UpperBounds(anabranch.Analysis):
    """The greatest integer that each variable and value can hold."""

    def bottom(self):
        return {}

    def join(self, left, right):
        keys = left.keys() | right.keys()
        return {key: max(left.get(key, -math.inf), right.get(key, -math.inf)) for key in keys}

    def transfer(self, instruction, bounds):
        match instruction:
            case Instruction("const", results=[result], constant=int(number)):
                bounds[result] = number
            case Instruction("store", [value]):
                bounds[instruction.name] = bounds[value]
            case Instruction("load", results=[result]):
                bounds[result] = bounds.get(instruction.name, math.inf)
            case Instruction("binary", [left, right], [result], operator="add"):
                bounds[result] = bounds[left] + bounds[right]
            case Instruction(results=results):
                bounds.update(dict.fromkeys(results, math.inf))
        return bounds


def test_an_endless_chain_is_an_error():
    with pytest.raises(anabranch.ConvergenceError, match="after 1000 visits"):
        COUNTING.solve(UpperBounds())


def test_widening_ends_it():
    class Widened(UpperBounds):
        def widen(self, old, new):
            return {
                k: v if v == old.get(k, v) else math.inf for k, v in self.join(old, new).items()
            }

    assert COUNTING.solve(Widened()).before(final_return(COUNTING))["n"] == math.inf


def test_edges_have_effects_and_can_be_closed():
    class NeverTrue(UpperBounds):
        def follows(self, edge, bounds):
            return edge.kind != "true"

        def transfer_edge(self, edge, bounds):
            return bounds | {edge.kind: 1}

    facts = COUNTING.solve(NeverTrue())
    bounds = facts.before(final_return(COUNTING))
    assert (bounds["n"], bounds["false"]) == (0, 1)
    (addition,) = (each for each in COUNTING.instructions if each.operator == "add")
    assert not facts.is_reachable(addition)
    assert facts.before(addition) == {}


@pytest.mark.parametrize("method", ["bottom", "transfer", "follows", "transfer_edge", "widen"])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_the_first_exception_ends_the_solver(method, error):
    calls = []

    def fail(*arguments):
        calls.append(arguments)
        raise error

    with pytest.raises(error):
        COUNTING.solve(type("Failing", (UpperBounds,), {method: fail})())
    assert len(calls) == 1


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="instance of Analysis or GenKill"):
        COUNTING.solve(LiveSets)
    with pytest.raises(anabranch.ArgumentError, match="'may' or 'must', not 'all'"):
        COUNTING.solve(Stored("all"))
    with pytest.raises(TypeError, match="`gen` must return a collection of facts, not 'name'"):
        COUNTING.solve(type("Spelt", (LiveSets,), {"gen": lambda *_: "name"})())


def test_an_analysis_that_keeps_its_facts_is_collected():
    analysis = LiveLattice()
    analysis.facts = COUNTING.solve(analysis)
    reference = weakref.ref(analysis)
    del analysis
    gc.collect()
    assert reference() is None


def test_the_taint_example(tmp_path):
    sample = tmp_path / "sample.py"
    sample.write_text("""\
def f(flag):
    text = input()
    eval(text.strip() if flag else "0")
    eval(str(int(text)))
    try:
        text = flag()
    except ValueError:
        eval(text)
    else:
        eval(text)
""")
    example = Path(__file__).parent.parent / "examples" / "taint.py"
    output = subprocess.check_output([sys.executable, example, sample], text=True)
    assert sorted(output.splitlines()) == [
        f"{sample}:{line}: input reaches eval" for line in (3, 8)
    ]
