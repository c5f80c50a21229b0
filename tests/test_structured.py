"""`anabranch.structured`. `scripts/check-clients` gives its results to Triton itself."""

import ast
import functools
import inspect
import itertools
import textwrap
import types

import pytest

import anabranch
import integer_programs
import random_programs


def assert_structured(function):
    pending = list(ast.parse(inspect.getsource(function)).body[0].body)
    assert isinstance(pending.pop(), ast.Return)
    while pending:
        node = pending.pop()
        assert not isinstance(node, ast.Return | ast.Break | ast.Continue)
        assert not (isinstance(node, ast.For | ast.AsyncFor | ast.While) and node.orelse)
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            pending += ast.iter_child_nodes(node)


def test_random_functions_behave_the_same():
    for seed in range(300, 450):
        text = random_programs.source(seed)
        original = random_programs.load(text)
        structured = anabranch.structured(original)
        assert_structured(structured)
        expected, actual = map(random_programs.behaviour, (original, structured))
        assert actual == expected, f"seed {seed}:\n{text}"


@pytest.mark.parametrize("target", ["python", "triton"])
def test_both_forms_compute_the_same(target):
    for seed in range(80):
        original = random_programs.load(integer_programs.source(seed))
        structured = anabranch.structured(original, target=target)
        assert_structured(structured)
        for a, b in itertools.product(range(0, 23, 7), repeat=2):
            assert structured(a, b) == original(a, b), f"seed {seed}"


def test_untouched_statements_keep_their_text():
    @anabranch.structured
    def label(x: int, *, unit: str = "m") -> str:
        """Says how far."""
        if x < 0:
            return "behind"
        # Sixteen to the pound.
        scale: int = 0x10  # exactly
        text = """far
        away"""
        return f"{x * scale}{unit} {text}"

    assert inspect.getsource(label) == textwrap.dedent('''\
        def label(x: int, *, unit: str='m') -> str:
            """Says how far."""
            if x < 0:
                result = 'behind'
            else:
                # Sixteen to the pound.
                scale: int = 0x10  # exactly
                text = """far
                away"""
                result = f'{x * scale}{unit} {text}'
            return result
        ''')
    assert label(2) == "32m far\n        away"
    assert (label.__doc__, label.__annotations__["x"]) == ("Says how far.", int)


def test_a_loop_takes_no_item_after_its_break():
    @anabranch.structured
    def first_above(items, limit):
        for item in items:
            if item > limit:
                break
        return item

    @anabranch.structured
    def with_other_builtins(zip):
        for item in zip:
            return item

    numbers = itertools.count()
    assert (first_above(numbers, 2), with_other_builtins(numbers), next(numbers)) == (3, 4, 5)


def test_cells_private_names_and_super_still_work():
    calls = 0

    class Base:
        def size(self):
            return 1

    class Child(Base):
        __extra = 2

        @anabranch.structured
        def size(self):
            if self:
                nonlocal calls
                calls += 1
                return super().size() + self.__extra, Child, (lambda: 0).__qualname__
            return None

    assert (*Child().size(), calls) == (3, Child, f"{Child.size.__qualname__}.<locals>.<lambda>", 1)


def test_private_names_are_those_of_the_class_around_the_source():
    class Owner:
        __value = 1
        global declared_in_a_class

        @functools.wraps(textwrap.dedent)
        def wrapped(self):
            return self.__value

        def declared_in_a_class(self):
            return self.__value

    functions = Owner.wrapped, globals().pop("declared_in_a_class")
    assert [anabranch.structured(it)(Owner()) for it in functions] == [1, 1]


@pytest.mark.parametrize("value", ["(yield)", "None.__class__", "(x := None)", "[*(None,)]"])
def test_a_returned_value_is_not_taken_for_none(value):
    original = random_programs.load(f"def f(a):\n    if a:\n        return {value}\n    yield 1\n")

    def outcome(function):
        generator, items = function(True), []
        try:
            while True:
                items.append(generator.send((items and 5) or None))
        except StopIteration as stop:
            return items, stop.value

    assert outcome(anabranch.structured(original)) == outcome(original)


@pytest.mark.parametrize("parameter", ["items", "zip"])
def test_builtins_that_the_module_hides_later_do_not_matter(parameter):
    text = f"def f({parameter}):\n    for x in {parameter}:\n        if x: return x\n"
    structured = anabranch.structured(random_programs.load(text))
    structured.__globals__.update(zip=None, iter=None, __import__=None)
    assert structured([0, 7, 8]) == 7
    assert anabranch.rebuild(structured, front="source")([0, 7, 8]) == 7


def test_a_function_that_would_see_its_flags_is_refused():
    def leaving(value):
        text = f"def f(a):\n    for i in a:\n        if i: break\n    return {value}\n"
        return random_programs.load(text)

    for value in [
        "locals()",
        "dir()",
        "vars()",
        "eval(a)",
        "eval('+returned')",
        "eval('dir()', None)",
    ]:
        with pytest.raises(anabranch.EmitError, match=r"needs flags, which its `\w+` would see"):
            anabranch.structured(leaving(value))
    for value in ["dir(a)", "eval('i')", "eval('dir()', {})", "(lambda: locals())()"]:
        assert anabranch.structured(leaving(value))([1]) == leaving(value)([1])
    assert anabranch.structured(lambda a: locals())(1) == {"a": 1}


def test_a_function_without_source_is_decompiled_first():
    namespace = {}
    exec("def f(x):\n    while x:\n        if x % 3: return x\n        x //= 3\n", namespace)
    structured = anabranch.structured(namespace["f"])
    assert_structured(structured)
    assert [structured(18), structured(0), anabranch.structured(lambda x: -x)(1)] == [2, None, -1]


def test_a_wrapper_shows_its_own_text():
    @functools.wraps(textwrap.dedent)
    def wrapper(*arguments):
        return arguments

    assert "return arguments" in inspect.getsource(anabranch.structured(wrapper))
    with pytest.raises(TypeError, match="put it below any other decorator"):
        anabranch.structured(functools.cache(wrapper))


def for_triton(body):
    """The text for a kernel, with a stand-in for Triton's module."""
    text = "def f(p, n, B: 'tl.constexpr'):\n" + textwrap.indent(textwrap.dedent(body)[1:], "    ")
    function = random_programs.load(text)
    language = function.__globals__["tl"] = types.ModuleType("triton.language")
    language.load = language.store = language.atomic_add = print
    return inspect.getsource(anabranch.structured(function))


def test_for_triton_carried_values_get_a_start_of_their_type():
    text = for_triton("""
        for i in range(n):
            x = tl.load(p + i)
            if x < 0:
                break
        tl.store(p + i, x)""")
    assert "    i = n\n    x = tl.load(p + n, mask=False)\n    for i_1 in range(n):" in text
    assert "if not done:\n            i = i_1\n" in text


def test_for_triton_a_test_with_an_effect_is_not_an_operand():
    text = for_triton("""
        while tl.atomic_add(p, 1) < n:
            if n > 0 and tl.load(p) > 3:
                break""")
    assert " and " not in text


@pytest.mark.parametrize(
    ("body", "line", "reason"),
    [
        ("\nr = None\nif n:\n    r = n\ntl.store(p, r)", 2, "`r` is `None` on only some paths"),
        ("\nwhile n:\n    x = f(p)\n    break\ntl.store(p, x)", 3, "`x` needs a start"),
        ("\nn += 1\nok = n > 0 and tl.load(p) > 0", 3, "it does not stop early"),
        ("\nif n:\n    return tl.load(p)\nreturn None", 4, "the returned value is `None`"),
    ],
)
def test_for_triton_what_has_no_safe_form_is_refused_at_its_line(body, line, reason):
    message = f":{line}: `f` has no safe form for Triton: {reason}"
    with pytest.raises(anabranch.EmitError, match=message):
        for_triton(body)


def test_for_triton_a_constexpr_may_choose_none():
    assert "bias = None" in for_triton("\nbias = None\nif B:\n    bias = tl.load(p)\nf(bias)")
