"""The named analyses, chains and loop variables, on real source."""

import py_compile
import textwrap

import pytest

import anabranch


@pytest.fixture(params=["source", "bytecode"])
def read(request, tmp_path):
    """Gives the function of that name, or the module, through one front end."""

    def read(text, name="<module>"):
        path = tmp_path / "sample.py"
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        if request.param == "bytecode":
            path = py_compile.compile(path, tmp_path / "sample.pyc", doraise=True)
        return anabranch.load(path).find(name)

    return read


def names(facts):
    return {fact.name for fact in facts if not fact.name.startswith(("$", "."))}


def probes(function, analysis):
    """The facts before each mention of ``probe``, in the order of the source."""
    facts = function.analyze(analysis)
    mentions = [each for each in function.instructions if each.name == "probe"]
    return [facts.before(each) for each in sorted(mentions, key=lambda each: each.span)]


def probed_names(function, analysis):
    return [names(facts) for facts in probes(function, analysis)]


def described(definitions, name):
    found = {(each.kind, each.span.line) for each in definitions if each.name == name}
    return {kind if kind in ("parameter", "unbound") or not line else line for kind, line in found}


BRANCHES = """
    def f(a, b):
        if a:
            x = b = 1
        probe
        y = x
        del a
        probe
        return y
"""


@pytest.mark.parametrize(
    ("analysis", "expected"),
    [
        ("live", ["ax", "y"]),
        ("maybe-defined", ["abx", "bxy"]),
        ("must-defined", ["ab", "bxy"]),
        ("maybe-undefined", ["xy", "a"]),
        ("borrowed", ["a", ""]),
    ],
)
def test_each_analysis_of_places(read, analysis, expected):
    assert probed_names(read(BRANCHES, "f"), analysis) == list(map(set, expected))


def test_unbound_and_deletions_are_definitions(read):
    first, second = probes(read(BRANCHES, "f"), "reaching")
    assert (described(first, "x"), described(first, "b")) == ({"unbound", 3}, {"parameter", 3})
    assert described(second, "x") == {3}
    assert [each.kind for each in second if each.name == "a"] == ["deletion"]


def test_an_assignment_that_raises_has_not_happened(read):
    text = """
        def f(old):
            try:
                old = new = g()
            except ValueError:
                probe
                return old
            probe
    """
    function = read(text, "f")
    assert probed_names(function, "maybe-defined") == [{"old"}, {"old", "new"}]
    assert probed_names(function, "borrowed") == [{"old"}, set()]
    assert names(function.analyze("live").before(function.blocks[0])) == {"old"}


def test_temporaries_are_live_until_their_last_use(read):
    function = read("def f(a): return a.b + a.c", "f")
    live = function.analyze("live")
    (addition,) = (each for each in function.instructions if each.operator == "add")
    assert live.before(addition) == set(addition.operands)
    assert live.after(addition) == {addition.result}


def test_closures_read_and_write_cells(read):
    text = """
        def f(kept, changed):
            def inner():
                nonlocal changed, late, gone
                changed = late = kept
                del gone
            late: int
            gone = 1
            probe
            inner()
            probe
    """
    function = read(text, "f")
    assert probed_names(function, "borrowed") == [{"kept", "changed"}, {"kept"}]
    assert probed_names(function, "maybe-undefined") == [{"late"}, {"late", "gone"}]
    assert ["late" in each for each in probed_names(function, "maybe-defined")] == [False, True]
    assert probed_names(function, "live")[1] == {"kept", "changed", "late", "gone"}
    assert described(probes(function, "reaching")[1], "changed") == {"parameter", "outside"}


def test_a_comprehension_does_not_unbind_its_namesake(read):
    text = """
        def f(x):
            [x for x in x]
            probe
            [0 for _ in x for y in (probe, y)]  # This y is read while unbound.
    """
    function = read(text, "f")
    assert probed_names(function, "maybe-undefined") == [{"y"}, {"y"}]
    assert described(probes(function, "reaching")[0], "x") == {"parameter"}


def test_locals_keeps_variables_live(read):
    text = """
        def f(a):
            b = 1
            probe
            c = locals()
            probe
            return c
    """
    assert probed_names(read(text, "f"), "live") == [{"a", "b", "c"}, {"c"}]


MODULE = """
    def bump():
        global count
        count = step
    step = 1
    probe
    spare = 1
    bump()
    probe
    spare = count
    if spare:
        from os import *
        probe
"""


def test_the_names_of_a_module(read):
    module = read(MODULE)
    assert probed_names(module, "must-defined")[:2] == [{"bump", "step"}, {"bump", "step", "spare"}]
    assert ["count" in each for each in probed_names(module, "maybe-defined")[:2]] == [False, True]
    assert probed_names(module, "live")[1] == {"bump", "step", "count"}
    reaching = [described(each, "spare") for each in probes(module, "reaching")]
    assert reaching == [{"unbound"}, {6}, {9, "outside"}]
    assert anabranch.Name("step") in probes(module, "live")[0]


def test_the_names_of_a_class(read):
    text = """
        class C:
            size = 1
            probe
            size = 2
            del other
            probe
    """
    body = read(text, "C")
    assert ["size" in each for each in probed_names(body, "live")] == [False, True]
    assert all("other" in each for each in probed_names(body, "maybe-undefined"))


def test_chains(read):
    text = """
        def f(items):
            total = 0
            for item in items:
                total += item
            return total
    """
    function = read(text, "f")
    chains = function.chains()
    unbound, first, update = (each for each in chains.definitions if each.name == "total")
    assert [each.in_place for each in (unbound, first, update)] == [False, False, True]
    assert chains.uses(unbound) == ()
    assert [use.span.line for use in chains.uses(first)] == [4, 5]
    assert all(chains.reaching(use) == {first, update} for use in chains.uses(first.place))
    assert update.site in chains.uses(update.site.operands[0])
    assert names(chains.used_in(update.site.block)) == {"total"}
    assert names(chains.defined_in(update.site.block)) == {"item", "total"}


@pytest.mark.parametrize("passes", ["", "ssa", "cleanup,ssa"])
@pytest.mark.parametrize(
    ("body", "carried", "reductions"),
    [
        ("s += x", "s", {"s": "add"}),
        ("s = x * s * 2; t -= x", "st", {"s": "mul", "t": "add"}),
        ("s = max(s, x); t = t | x", "st", {"s": "max", "t": "or"}),
        ("if x: s = s + 1", "s", {"s": "add"}),
        ("for y in x: s += y", "s", {"s": "add"}),
        ("try: s += g(x)\nexcept E: s += 1", "s", {"s": "add"}),
        ("s += 1 if x else 2", "s", {"s": "add"}),
        ("u = x; g(u)", "", {}),
        ("s = x", "s", {}),
        ("s = x - s", "s", {}),
        ("s += s", "s", {}),
        ("s = s * 2 + x", "s", {}),
        ("s += x; g(s)", "s", {}),
        ("t += s; s += x", "st", {"t": "add"}),
        ("s += x\nif x: s = 0", "s", {}),
        ("s += x\nif s: break", "s", {}),
        ("s, t = t + 1, s + 1", "st", {}),
    ],
)
def test_loop_variables(read, passes, body, carried, reductions):
    body = textwrap.indent(body, " " * 8)
    function = read(f"def f(xs, s, t):\n    for x in xs:\n{body}\n    return s, t\n", "f")
    function = function.transform(passes) if passes else function
    outer = function.loop_variables()[0]
    assert outer.header == function.graph.loops()[0].header
    assert names(outer.carried) == set(carried)
    assert {place.name: way for place, way in outer.reductions.items()} == reductions


def test_no_reduction_shows_a_partial_value_after_its_loop(read):
    text = """
def f(xs, s):
    while True:
        before = s
        s += xs.pop()
        if not xs:
            return s, before
"""
    (loop,) = read(text, "f").transform("numeric").loop_variables()
    assert (names(loop.carried), loop.reductions) == ({"s"}, {})


def test_a_loop_carries_what_its_closures_write(read):
    text = """
def f(xs, scale):
    n = 0
    def bump():
        nonlocal n
        n += scale
    for x in xs:
        bump()
"""
    (loop,) = read(text, "f").loop_variables()
    assert (names(loop.carried), loop.reductions) == ({"n"}, {})


def test_ssa_form_speaks_of_values(read):
    function = read(BRANCHES, "f").transform("ssa")
    assert probed_names(function, "borrowed")[0] == {"a", "b"}
    assert "x" in probed_names(function, "maybe-undefined")[0]
    assert "x" not in probed_names(function, "must-defined")[0]
    (check,) = (each for each in function.instructions if each.op == "check")
    assert check.operands[0] in function.analyze("live").before(check)
    (merge,) = function.chains().reaching(check)
    assert (merge.name, merge.kind, merge.place) == ("x", "merge", check.operands[0])


def test_nothing_holds_in_unreachable_code():
    function = anabranch.parse("def f(a):\n    return 1\n    probe(a)\n").find("f")
    (probe,) = (each for each in function.instructions if each.name == "probe")
    assert not function.analyze("live").is_reachable(probe)
    assert probes(function, "must-defined") == [frozenset()]


def test_bad_arguments():
    module = anabranch.parse("def f(): pass")
    with pytest.raises(anabranch.UnknownNameError, match=r"`liveness`.*must-defined"):
        module.analyze("liveness")
    with pytest.raises(anabranch.ArgumentError, match="not part of this function"):
        module.analyze("live").before(module.find("f").blocks[0])
    with pytest.raises(TypeError, match="Instruction or a Block"):
        module.analyze("live").after(0)
