"""Edits that should change nothing, at random places in random programs, do change nothing."""

import collections
import random

import pytest

import anabranch
import random_programs

FIXED = ("catch", "argument")


def same(value):
    return value


class Edits:
    """Each method makes one edit at an instruction, or returns False if it does not apply there."""

    def __init__(self, function, generator):
        self.function, self.random = function, generator
        self.builder = anabranch.Builder(function)

    def call_before(self, it):
        self.builder.position(before=it)
        self.builder.value("call", self.builder.constant(same), self.builder.constant(1))

    def call_after(self, it):
        self.builder.position(after=it)
        self.builder.value("call", self.builder.value("load_global", "int"))

    def call_on_edge(self, it):
        edges = [edge for edge in it.block.edges if edge.kind != "unwind"]
        if not edges:
            return False
        self.builder.position(edge=self.random.choice(edges))
        self.builder.value("call", self.builder.constant(dict))

    def pass_through_a_call(self, it):
        if it.op not in ("binary", "call", "load_global", "compare"):
            return False
        self.builder.position(after=it)
        copy = self.builder.value("call", self.builder.constant(same), it.result)
        self.builder.replace_uses(it.result, copy)

    def pass_through_a_variable(self, it):
        if it.op not in ("binary", "call", "const"):
            return False
        variable = self.builder.add_variable(f"spare{it.result.index}")
        self.builder.position(after=it)
        self.builder.emit("store", variable, it.result)
        self.builder.value("load", variable)

    def replace_by_itself(self, it):
        self.builder.replace(it, it.op, *it.immediates, *it.operands)

    def replace_by_a_call(self, it):
        if it.op != "const" or isinstance(it.constant, tuple | bool):
            return False
        self.builder.position(before=it)
        parts = self.builder.constant(same), self.builder.constant(it.constant)
        self.builder.replace(it, "call", *parts)

    def move_in_place(self, it):
        self.builder.position(before=it)
        self.builder.move(it)

    def move_a_constant_anywhere(self, it):
        if it.op != "const":
            return False
        above = self.function.graph.dominators(it.block)
        self.builder.position(start=self.random.choice([*above, self.function.blocks[-1]]))
        self.builder.move(it)

    def copy_and_remove(self, it):
        if it.op == "push_handled":
            return False
        self.builder.position(before=it)
        for old, new in zip(it.results, self.builder.copy(it).results, strict=True):
            self.builder.replace_uses(old, new)
        self.builder.remove(it)

    def add_a_block_parameter(self, it):
        self.builder.position(start=self.function.blocks[0])
        parameter = self.builder.add_block_parameter(it.block, self.builder.constant(7))
        if self.random.random() < 0.5:
            self.builder.drop_block_parameter(parameter)

    def add_and_drop_a_parameter(self, it):
        name = f"extra{len(self.function.variables)}"
        parameter = self.builder.add_parameter(name, kind="keyword_only", default=[])
        self.builder.position(before=it)
        self.builder.value("load", parameter)
        if self.random.random() < 0.5:
            self.builder.drop_parameter(parameter, same)

    def replace_a_nested_function(self, _):
        if not self.function.children:
            return False
        child = self.random.choice(self.function.walk()[1:])
        self.builder.replace_function(child, edited(child, self.random, collections.Counter()))


NAMES = [name for name in vars(Edits) if not name.startswith("_")]


def edited(function, generator, made):
    """One edit. A refusal must leave a function that verifies."""
    live = function.graph.live_nodes()
    places = [it for it in function.instructions if it.block in live and it.op not in FIXED]
    # Nothing may raise between `catch` and the instruction that puts its exception in force.
    places = [it for it in places if it.op not in ("push_handled", "pop_handled")]
    edits, name = Edits(function, generator), generator.choice(NAMES)
    generator.shuffle(places)
    try:
        made[name] += any(getattr(edits, name)(it) is not False for it in places[:40])
    except anabranch.ArgumentError:
        made["refused"] += 1
    return edits.builder.finish()


@pytest.mark.parametrize("front", ["source", "bytecode"])
@pytest.mark.parametrize("passes", ["", "cleanup,ssa", "ssa,release"])
def test_edits_verify_and_behave_the_same(front, passes):
    made = collections.Counter()
    for seed in range(60):
        text, generator = random_programs.source(seed), random.Random(seed)
        original = random_programs.load(text)
        function = anabranch.lift(original, front=front).transform(passes)
        for _ in range(12):
            function = edited(function, generator, made)
        function.verify()
        actual = random_programs.behaviour(function.to_function())
        assert actual == random_programs.behaviour(original), f"seed {seed}:\n{text}"
    assert min(made[name] for name in NAMES) >= 10, made
    # `release` takes out the markers that tell what a handler sees, so more is refused after it.
    assert made["refused"] < sum(made.values()) / (2 if "release" in passes else 5), made
