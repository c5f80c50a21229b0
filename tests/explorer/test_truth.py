"""What the explorer says of ordinary code is true."""

import ast
import itertools
import json

import pytest
from playwright.sync_api import expect

import anabranch
import random_programs
from drawn import graph_of

from .reading import boxes, click_line, lines, press, texts

FINALLY = """\
def fin(f, flag):
    r = 0
    try:
        if flag:
            return f(1)
        r = f(2)
    finally:
        print(r)
    return r


def in_loop(xs, f):
    for x in xs:
        try:
            if x:
                break
            f(x)
        finally:
            f(0)
    return 1
"""

GCD = """\
def gcd(a, b):
    width = 2
    while b != 0:
        t = b
        b = a % b
        a = t
        if a < 0:
            continue
        print(width * 3)
    return a
"""

CLOSURES = """\
def generated(flag, xs):
    if flag:
        k = 1
    return sum(x * k for x in xs)


def keyed(flag, xs):
    if flag:
        k = 1
    return sorted(xs, key=lambda x: x * k)
"""

PARSERS = """\
def first(): ...
class Parser:
    def parse_args(self): ...
    def run(self): ...
class Other:
    def run(self): ...
"""


def test_a_line_of_finally_has_the_dominators_of_all_its_copies(page, explore):
    explore(FINALLY, "fin")
    click_line(page, 8)
    assert sorted(texts(page, "#dominators .chip")) == ["line 1", "line 2", "line 3"]


def test_a_line_of_finally_is_in_the_loop_around_it(page, explore):
    explore(FINALLY, "in_loop")
    click_line(page, 19)
    assert texts(page, "#loops .chip") == ["line 13"]


def test_a_continuation_line_has_the_facts_of_its_statement(page, explore):
    explore("def f(x, c):\n    y = (x +\n         c)\n    return y\n", "f")
    click_line(page, 3)
    assert texts(page, "#live-after .chip") == ["y"]
    assert lines(page, "#source .selected") == {2, 3}


def test_a_for_line_is_reached_from_its_body(page, explore):
    explore("def f(xs):\n    t = 0\n    for x in xs:\n        t = t + x\n    return t\n", "f")
    click_line(page, 3)
    assert "t 2 4" in texts(page, "#reaching .chip")


@pytest.mark.parametrize(
    ("line", "stage", "note"),
    [(6, "ssa", "names a value"), (8, "cleanup", "is an edge"), (9, "constants", "folded to 6")],
)
def test_a_statement_stays_through_the_passes_and_says_what_became_of_it(
    page, explore, line, stage, note
):
    explore(GCD, "gcd")
    click_line(page, line)
    page.click(f"#stages button:text-is('{stage}')")
    assert note in page.text_content("#fate")
    assert note in page.text_content("#source .selected")
    assert note in page.text_content(".node.selected")
    assert {int(it) for it in texts(page, ".node .number")} == set(range(1, 11))


def test_the_parameters_of_a_block_mark_their_variables_and_incoming_values(page, explore):
    explore(GCD, "gcd?stage=ssa")
    header = page.locator("#ir .row", has_text=":a, ").filter(has_text=":b").first
    header.click()
    assert {"a", "b"} <= set(texts(page, "#source mark"))
    defined = texts(page, "#ir .row:has(mark)")
    assert any("argument a" in row for row in defined)
    assert any("binary mod" in row for row in defined)

    page.locator("#details dt button", has_text=":a").click()
    assert set(texts(page, "#source mark")) == {"a"}
    assert not any("binary mod" in row for row in texts(page, "#ir .row:has(mark)"))


@pytest.mark.parametrize(("index", "name", "test"), [(0, "generated", 2), (1, "keyed", 8)])
def test_every_step_of_a_finding_in_a_closure_is_shown(page, explore, index, name, test):
    explore(CLOSURES)
    page.locator("#findings .item").nth(index).click()
    steps = texts(page, "#finding .pin")
    assert len(steps) >= 2
    assert sorted(texts(page, "#graph .pin text")) == sorted(steps)
    assert sorted(texts(page, "#source .pin")) == sorted(steps)
    page.locator("#finding li").first.click()
    expect(page.locator("#title")).to_have_text(name)
    assert lines(page, "#source .selected") == {test}


def test_an_address_means_its_function_or_gets_a_message(page, explore):
    explore(PARSERS, "parse_args")
    expect(page.locator("#title")).to_have_text("Parser.parse_args")
    explore(PARSERS, "missing")
    expect(page.locator("#notice")).to_contain_text("No function here is named missing")
    expect(page.locator("#source")).to_be_hidden()
    explore(PARSERS, "run")
    assert texts(page, "#notice button") == ["Parser.run", "Other.run"]
    page.click("#notice button:text-is('Other.run')")
    expect(page.locator("#title")).to_have_text("Other.run")
    assert boxes(page, "start") == [6]


SHOWN = """(lines) => lines.map((line) => {
    document.querySelector(`#source [data-line='${line}']`).click();
    const chips = (id) => [...document.querySelectorAll(`#${id} .chip`)].map(
        (it) => it.textContent);
    if (!document.getElementById("live-before")) return null;
    return Object.fromEntries(["live-before", "reaching", "dominators", "loops"].map(
        (id) => [id, chips(id)]));
})"""


def reached(starts, successors):
    seen, pending = set(starts), list(starts)
    while pending:
        fresh = set(successors(pending.pop())) - seen
        seen |= fresh
        pending += fresh
    return seen


class Definitions:
    """The facts of a line, by searching the paths of the IR and of the picture."""

    def __init__(self, function):
        self.function, graph = function, graph_of(function.show())
        self.rows = [[row["number"] for row in it["rows"]] for it in graph["nodes"]]
        self.edges = [(it["from"], it["to"]) for it in graph["edges"]]
        self.running = reached([0], self.boxes_after)
        self.after = {}
        for block in function.blocks:
            code = block.instructions
            self.after.update({a: [(b, False)] for a, b in itertools.pairwise(code)})
            ways = [(it.target.instructions[0], it.kind == "unwind") for it in block.edges]
            self.after[code[-1]] = ways
        self.runs = reached(function.instructions[:1], lambda it: [a for a, _ in self.after[it]])
        self.stores = {
            it: self.passing([self.after[it][0][0]], it.variable)
            for it in self.runs
            if it.op == "store"
        }
        # Each copy of each statement `probe()`.
        self.entries = {}
        for it in (it for it in self.runs if it.name == "probe"):
            self.entries.setdefault(it.span.line, set()).add(it)

    def boxes_after(self, box):
        return [to for source, to in self.edges if source == box]

    def boxes_of(self, line):
        return {box for box in self.running if line in self.rows[box]}

    def passing(self, starts, variable):
        """The instructions that can run from these on, before the variable is overwritten."""

        def onward(instruction):
            kills = instruction.variable == variable and instruction.op in WRITES
            return [to for to, raised in self.after[instruction] if raised or not kills]

        return reached(starts, onward)

    def is_live(self, variable, line):
        later = self.passing(self.entries[line], variable)
        return any(it.variable == variable and it.op in READS for it in later)

    def assignments_reaching(self, variable, line):
        stores = [it for it in self.stores if it.variable == variable]
        return {it.span.line for it in stores if self.stores[it] & self.entries[line]}

    def dominates(self, other, line):
        avoided = self.boxes_of(other)
        around = reached([0], lambda box: [] if box in avoided else self.boxes_after(box))
        return not (around - avoided) & self.boxes_of(line)

    def is_on_a_cycle(self, line):
        boxes = self.boxes_of(line)
        return any(it in reached(self.boxes_after(it), self.boxes_after) for it in boxes)


READS, WRITES = ("load", "load_bound", "delete"), ("store", "delete", "clear")


def test_the_facts_of_a_line_agree_with_their_definitions_on_random_programs(page, explore):
    programs = [
        random_programs.with_statements(random_programs.source(seed, size=14), lambda _: "probe()")
        for seed in range(16)
    ]
    text = "".join(it.replace("def f(", f"def f{n}(", 1) for n, it in enumerate(programs))
    explore(text, "f0", "--passes", "cleanup")
    module, counts = anabranch.parse(text), dict.fromkeys(["live", "reach", "dom", "loop"], 0)
    for node in ast.parse(text).body:
        function = module.find(node.name)
        truth = Definitions(function)
        probes = sorted(truth.entries)
        users = [it for it in function.variables if it.visibility == "user"]
        private = [it for it in users if it.storage == "local"]
        page.evaluate(f"location.hash = {json.dumps(node.name)}")
        expect(page.locator("#title")).to_have_text(node.name)
        for line, shown in zip(probes, page.evaluate(SHOWN, probes), strict=True):
            where = f"line {line}, in {node.name}"
            sites = {
                chip.split()[0]: chip.replace("del ", "del").split()[1:]
                for chip in shown["reaching"]
            }
            for it in private:
                assert (it.name in shown["live-before"]) == truth.is_live(it, line), where
                reaching = {int(site) for site in sites.get(it.name, []) if site.isdigit()}
                assert reaching == truth.assignments_reaching(it, line), where
                counts["reach"] += len(reaching)
            dominators = {int(it[5:]) for it in shown["dominators"] if it.startswith("line ")}
            assert all(truth.dominates(other, line) for other in dominators), where
            heads = {truth.rows[box][0] for box in truth.running} & set(probes)
            others = {it for it in heads if not truth.boxes_of(it) & truth.boxes_of(line)}
            assert {it for it in others if truth.dominates(it, line)} <= dominators, where
            assert bool(shown["loops"]) == truth.is_on_a_cycle(line), where
            counts["live"] += len(shown["live-before"])
            counts["dom"] += len(dominators)
            counts["loop"] += len(shown["loops"])
    assert min(counts.values()) > 20, counts


def test_stepping_by_statement_passes_those_without_code(page, explore):
    explore(GCD, "gcd?stage=ssa&line=5")
    press(page, "j")
    assert lines(page, "#source .selected") == {6}
