"""The passes, judged by running what they leave. Their tests on text IR are in Rust."""

import itertools
import math
import random
import warnings
import weakref

import pytest

import anabranch
import pass_shapes
import random_programs
import shapes
from random_programs import frees_sorted

KEEPING = ["cleanup", "single-latch", "ssa", "constants", "hoist-constants", "out-of-ssa"]
KEEPING += ["cse", "licm", "dce"]
RELEASING = ["release", "release-late"]
FRONTS = ["bytecode", "source"]


def random_pipeline(generator, choices):
    pipeline, in_ssa = [], False
    for _ in range(generator.randint(1, 8)):
        name = generator.choice([*choices, "ssa", "constants"])
        if not (name == "ssa" and in_ssa):
            pipeline.append(name)
            in_ssa = name == "ssa" or (in_ssa and name != "out-of-ssa")
    return pipeline


@pytest.mark.parametrize("lifetimes", [True, False], ids=["keeping", "releasing"])
@pytest.mark.parametrize("front", FRONTS)
def test_random_functions_behave_the_same_after_random_pipelines(front, lifetimes):
    for seed in range(1000, 1030):
        text = random_programs.source(seed)
        original = random_programs.load(text)
        pipeline = random_pipeline(random.Random(seed), KEEPING + RELEASING * (not lifetimes))
        transformed = anabranch.lift(original, front=front).transform(pipeline)
        transformed.verify()
        expected, found = (
            random_programs.behaviour(function, lifetimes=lifetimes, tracebacks=True)
            for function in (original, transformed.to_function())
        )
        assert frees_sorted(found) == frees_sorted(expected), f"seed {seed}, {pipeline}:\n{text}"


def test_transform_gives_a_new_function_and_takes_any_iterable():
    function = anabranch.parse("def f(x):\n    return lambda y: y").find("f")
    text = str(function)
    ssa = function.transform("cleanup, ssa")
    assert [each.form for each in ssa.walk()] == ["ssa", "ssa"]
    assert ssa == function.transform(iter(["cleanup", "ssa"]))
    assert str(function) == text
    assert function.transform("") == function


def test_wrong_passes_are_named():
    function = anabranch.parse("def f(x): pass").find("f")
    with pytest.raises(anabranch.UnknownNameError, match=r"unknown pass `sas`.*release-late"):
        function.transform("cleanup,sas")
    with pytest.raises(anabranch.ArgumentError, match="`ssa` cannot take `f`: it is in SSA form"):
        function.transform("ssa,ssa")
    with pytest.raises(TypeError):
        function.transform(None)


@pytest.mark.parametrize("passes", ["ssa", "ssa,constants,out-of-ssa", "release", "ssa,release"])
def test_a_read_that_can_fail_raises_the_same_error(passes):
    def doubtful(flag):
        if flag:
            value = 1
        return value

    with pytest.raises(UnboundLocalError) as expected:
        doubtful(False)
    rebuilt = anabranch.rebuild(doubtful, passes=passes)
    with pytest.raises(UnboundLocalError) as found:
        rebuilt(False)
    assert (str(found.value), rebuilt(True)) == (str(expected.value), 1)


class Thing:
    pass


def overwritten():
    thing = Thing()
    reference = weakref.ref(thing)
    before = reference() is not None
    thing = None
    return before, reference() is not None


def deleted():
    thing = Thing()
    reference = weakref.ref(thing)
    before = reference() is not None
    del thing
    return before, reference() is not None


def on_one_arm(flag=True):
    thing = Thing()
    reference = weakref.ref(thing)
    if not flag:
        return thing
    return reference() is not None


def in_a_handler():
    thing = Thing()
    reference = weakref.ref(thing)
    try:
        return int("no number"), thing
    except ValueError:
        return reference() is not None


def suspended():
    def endless():
        thing = Thing()
        reference = weakref.ref(thing)
        going = True
        while going:
            yield reference

    generator = endless()
    return next(generator)() is not None, generator.close()


@pytest.mark.parametrize("front", FRONTS)
@pytest.mark.parametrize(
    ("function", "when_released"),
    [
        (overwritten, (False, False)),
        (deleted, (True, False)),
        (on_one_arm, False),
        (in_a_handler, False),
        (suspended, (False, None)),
    ],
)
def test_ssa_keeps_objects_that_release_frees(function, when_released, front):
    for passes in ["ssa", ",".join(KEEPING)]:
        assert anabranch.rebuild(function, front, passes)() == function(), passes
    for passes in ["release", "ssa,release", "release,ssa", "ssa,out-of-ssa,release"]:
        assert anabranch.rebuild(function, front, passes)() == when_released, passes


def test_release_late_frees_only_when_the_block_ends():
    assert anabranch.rebuild(overwritten, "source", "ssa,release-late")() == (True, True)
    assert anabranch.rebuild(on_one_arm, "source", "ssa,release-late")() is False


VALUES = [
    *(0, 1, -1, 3, -7, 64, 2**53 + 1, 2**63, -(2**127), 2**200, True, False, None),
    *(0.0, -0.0, 1.5, 2.0**53, 1e308, math.inf, math.nan, 1j),
    *("", "a", "\ud800", "\U0001f600", b"a", (), (1, "a"), frozenset({1})),
]
OPERATORS = {
    ("binary", "add"): "a + b",
    ("binary", "sub"): "a - b",
    ("binary", "mul"): "a * b",
    ("binary", "truediv"): "a / b",
    ("binary", "floordiv"): "a // b",
    ("binary", "mod"): "a % b",
    ("binary", "pow"): "a ** b",
    ("binary", "lshift"): "a << b",
    ("binary", "rshift"): "a >> b",
    ("binary", "and"): "a & b",
    ("binary", "or"): "a | b",
    ("binary", "xor"): "a ^ b",
    ("compare", "lt"): "a < b",
    ("compare", "ge"): "a >= b",
    ("compare", "eq"): "a == b",
    ("compare", "ne"): "a != b",
    ("is",): "a is b",
    ("in",): "a in b",
    ("get_item",): "a[b]",
    ("unary", "neg"): "-a",
    ("unary", "pos"): "+a",
    ("unary", "invert"): "~a",
    ("not",): "not a",
    ("format", "plain"): "f'{a}'",
    ("format", "repr"): "f'{a!r}'",
}


@pytest.mark.parametrize("operation", OPERATORS, ids=" ".join)
def test_whatever_is_folded_is_what_python_computes(operation):
    expression = OPERATORS[operation]
    cases = list(itertools.product(VALUES, repeat=1 + ("b" in expression)))
    builder = anabranch.Builder("table")
    results = [builder.value(*operation, *map(builder.constant, case)) for case in cases]
    builder.emit("return", builder.value("list", *results))
    table = builder.finish().transform("constants").instructions[-2]

    folded = [
        (case, value.definition.constant)
        for case, value in zip(cases, table.operands, strict=True)
        if value.definition.op == "const"
    ]
    assert folded
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for case, constant in folded:
            assert repr(constant) == repr(eval(expression, dict(zip("ab", case, strict=False)))), (
                case
            )


def source_of(shape, size):
    return "".join(f"{line}\n" for line in shape(size))


class Tracked:
    def __init__(self, alive, number):
        self.alive, self.number = alive, number
        alive.append(number)

    def __repr__(self):
        return f"Tracked({self.number})"

    def __del__(self):
        self.alive.remove(self.number)


def trace(function, x):
    """The outcome, and how many objects are alive at each call. The call ``g(x)`` fails."""
    alive, counts = [], []

    def g(number):
        counts.append(len(alive))
        if number == x + 1:
            raise ValueError
        return Tracked(alive, number)

    try:
        outcome = repr(function(x, g))
    except (KeyError, ValueError) as error:
        outcome = repr(error)
    return outcome, counts


@pytest.mark.parametrize("name", pass_shapes.SHAPES)
def test_functions_large_enough_for_shared_blocks_still_behave(name):
    text = source_of(pass_shapes.SHAPES[name], 160)
    original = random_programs.load(text)
    lifted = anabranch.parse(text).find("f")
    kept = lifted.transform(KEEPING).to_function()
    released = [lifted.transform(each).to_function() for each in ["release", "ssa,release"]]
    for x in (0, 37, 138, 500):
        outcome, counts = trace(original, x)
        assert trace(kept, x) == (outcome, counts)
        for function in released:
            found, fewer = trace(function, x)
            assert found == outcome
            assert all(a <= b for a, b in zip(fewer, counts, strict=True))


@pytest.mark.parametrize("shape", [*shapes.SHAPES.values(), *pass_shapes.SHAPES.values()])
def test_the_result_of_every_pass_grows_near_linearly(shape):
    def lengths(size):
        function = anabranch.parse(source_of(shape, size))
        for name in [*KEEPING, "release"]:
            function = function.transform(name)
            yield len(str(function))
        function.verify()

    for small, large in zip(lengths(150), lengths(600), strict=True):
        assert large < 7 * small
