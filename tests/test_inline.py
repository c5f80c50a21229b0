"""`inline` leaves no call, and changes nothing that a program can see."""

import functools
import gc
import pickle
import re
import sys
import textwrap
import traceback
import types
import weakref

import pytest

import anabranch
import random_programs


def module(text, name="helpers", **names):
    made = types.ModuleType(name)
    vars(made).update(names)
    exec(textwrap.dedent(text), vars(made))
    return made


def calls(function):
    return sum(it.op == "call" for each in function.walk() for it in each.instructions)


@pytest.fixture(params=["", "ssa"])
def inlined(request):
    def inlined(function, calls_left=0):
        result = anabranch.lift(function).transform(request.param).inline()
        assert calls(result) == calls_left, result
        assert result.form == (request.param or "slots")
        return result.to_function()

    return inlined


def test_arguments_are_bound_as_python_does(inlined):
    m = module("""
        def g(a, /, b=2, *rest, c, d=[], **more):
            d += [a]
            return a, b, rest, c, d, more
        def f(x):
            return g(x, c=3), g(1, 2, 3, 4, z=x, c=5), g(0, c=1, b=x, d=[])
    """)
    shared = m.g.__kwdefaults__["d"]
    result = inlined(m.f)(9)
    assert result == (
        (9, 2, (), 3, [9, 1], {}),
        (1, 2, (3, 4), 5, [9, 1], {"z": 9}),
        (0, 9, (), 1, [0], {}),
    )
    assert result[0][4] is shared


def test_a_call_that_would_fail_stays(inlined):
    m = module("def g(a): pass\ndef f(): return g(1, 2)")
    with pytest.raises(TypeError, match="takes 1 positional"):
        inlined(m.f, 1)()


def test_the_callee_is_bound_now_and_its_globals_when_it_runs(inlined):
    other = module("""
        SCALE = 3
        def scale(x):
            global last
            last = x
            return x * SCALE + LATER, lambda: SCALE
        def forget():
            global last
            del last
    """)
    m = module(
        "SCALE = 1000\ndef f(x): return other.scale(x)\ndef g(): other.forget()", other=other
    )
    f, g = inlined(m.f), inlined(m.g)
    del other.scale, m.other
    with pytest.raises(NameError, match="'LATER' is not defined"):
        f(2)
    other.LATER, other.SCALE = 1, 5
    value, closure = f(2)
    assert (value, closure(), other.last, hasattr(m, "last")) == (11, 5, 2, False)
    g()
    with pytest.raises(NameError, match="'last' is not defined"):
        g()


def test_the_hosts_globals_do_not_hide_the_callees_builtins(inlined):
    m = module("len = None\ndef f(x): return g(x)", g=module("def g(x): return len(x)").g)
    assert inlined(m.f, 1)("abc") == 3


def test_a_closure_shares_its_cells(inlined):
    def counter():
        count = 0

        def bump():
            nonlocal count
            count += 1
            return count

        return bump

    first, second = counter(), counter()
    f = inlined(lambda count=50: (first(), first(), second(), count))
    assert (first(), f(), first(), second()) == (1, (2, 3, 1, 50), 4, 2)


def test_each_call_has_new_cells_and_unbound_variables(inlined):
    m = module("""
        def make(n): return lambda: n
        def maybe(flag):
            if flag:
                x = 1
            1 / (flag - 2)
            return x
        def f():
            made, seen = [], []
            for n in (1, 0, 2, 0):
                made += [make(n)]
                try:
                    seen += [maybe(n)]
                except (UnboundLocalError, ZeroDivisionError) as error:
                    seen += [error.__class__]
            return made, seen
    """)
    made, seen = inlined(m.f)()
    assert ([it() for it in made], seen) == ([1, 0, 2, 0], m.f()[1])


def test_handlers_and_the_handled_exception_stay_right(inlined):
    m = module(
        """
        def convert(x):
            try:
                return 1 / x
            except ZeroDivisionError:
                raise KeyError
        def f(x):
            state = "before"
            try:
                state = convert(x)
            except KeyError as error:
                state = state, error.__context__.__class__
            return state, sys.exc_info()[1]
        """,
        sys=sys,
    )
    f = inlined(m.f, 1)
    assert [f(2), f(0)] == [(0.5, None), (("before", ZeroDivisionError), None)]


def test_the_callees_variables_end_with_the_call(inlined):
    m = module(
        """
        class Thing: pass
        def g():
            thing = Thing()
            return ref(thing)
        def f(): return g()()
        """,
        ref=weakref.ref,
    )
    gc.collect()
    assert inlined(m.f, 3)() is None


def test_a_traceback_points_at_the_call(inlined):
    m = module("def f():\n    pass\n    return g()", g=module("\n" * 20 + "def g(): 1 / 0").g)
    with pytest.raises(ZeroDivisionError) as caught:
        inlined(m.f)()
    assert traceback.extract_tb(caught.tb)[-1].lineno == 3


def test_calls_within_callees_nested_functions_and_arguments_are_followed(inlined):
    m = module("""
        class Offset:
            def add(self, x): return x + self.by
        offset = Offset()
        offset.by, shift = 1, offset.add
        def twice(step, x): return step(step(x))
        def f(xs): return (twice(shift, x) for x in xs)
    """)
    assert list(inlined(m.f, 1)([1, 2])) == [3, 4]


def test_a_callee_that_may_be_none_is_not_resolved():
    m = module("def g(): return 1\ndef f(c): return (g if c else None)()")
    function = anabranch.lift(m.f).transform("ssa,out-of-ssa")
    assert function.inline() == function


def test_recursion_is_left_alone():
    m = module("""
        def fact(n): return n * fact(n - 1) if n else 1
        def even(n): return n == 0 or odd(n - 1)
        def odd(n): return n != 0 and even(n - 1)
        def both(n): return fact(n), even(n)
        def again(f, n): return n and f(f, n - 1)
        def hidden(): return again(again, 50)
    """)
    for function in map(anabranch.lift, [m.fact, m.even, m.both]):
        assert function.inline() == function
    assert anabranch.lift(m.hidden).inline().to_function()() == 0


def test_growth_has_a_limit():
    text = "".join(f"def f{n}(x): return f{n + 1}(x) + f{n + 1}(x)\n" for n in range(30))
    function = anabranch.lift(module(text + "def f30(x): return x").f0).inline()
    assert 10_000 < len(function.instructions) < 50_000


def test_a_name_that_the_function_rebinds_is_not_resolved(inlined):
    m = module("def g(): return 1\ndef f():\n global g\n g = lambda: 2\n return g()")
    assert inlined(m.f, 1)() == 2


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("def g(): yield", "not a plain function"),
        ("def g(): return locals()", "`locals` looks at its frame"),
        ("def g(): return globals()", "`globals` looks at its frame"),
        ("g = list", "does not resolve to a plain Python function"),
        ("def g(a): pass", "missing a required argument"),
    ],
)
def test_a_chosen_call_is_refused_with_the_reason(text, reason):
    function = anabranch.lift(module(f"{text}\ndef f(): return g()").f)
    assert function.inline() == function
    with pytest.raises(anabranch.ArgumentError, match=reason):
        function.inline(next(it for it in function.instructions if it.op == "call"))


def test_a_chosen_call_alone_is_inlined_and_may_be_given_its_callee():
    m = module("def g(x): return x + 1\ndef f(h): return g(1), g(2), h(3)")
    function = anabranch.lift(m.f)
    first, _, last = (it for it in function.instructions if it.op == "call")
    assert calls(function.inline(first)) == 2
    assert function.inline(last, m.g).to_function()(None) == (2, 3, 4)


def test_a_wrapper_is_inlined_with_its_own_signature(inlined):
    @functools.wraps(lambda a, b: None)
    def wrapper(b, a):
        return a, b

    assert inlined(lambda: wrapper(1, a=2))() == (2, 1)


def test_a_clause_that_raises_unbinds_its_name():
    m = module(
        "def g():\n try:\n  try: 1 / 0\n  except Exception as e: [][0]\n finally: e\ndef f(): g()"
    )
    with pytest.raises(UnboundLocalError):
        anabranch.lift(m.f).inline().to_function()()


def test_the_result_pickles():
    m = module("def f(text): return dedent(text)", dedent=textwrap.dedent)
    twin = pickle.loads(pickle.dumps(anabranch.lift(m.f).inline()))
    assert twin.to_function({})("  a") == "a"


HOSTS = [
    "def host(a, b):\n    return callee(a, b)",
    """def host(a, b):
    for x in (0, 1):
        try:
            log(callee(a, b=b))
        except Exception as error:
            log(x)
        log(None)""",
    """def host(a, b):
    try:
        raise KeyError(9)
    except KeyError:
        with manager():
            a = callee(a, b)
        log(a)""",
]


@pytest.mark.parametrize("passes", ["", "ssa"])
@pytest.mark.parametrize("is_foreign", [False, True])
def test_random_callees_behave_the_same(passes, is_foreign):
    def behaviour(function, callee):
        def run(*arguments):
            callee.__globals__.update({k: v for k, v in run.__globals__.items() if k in names})
            function.__globals__.update({k: v for k, v in run.__globals__.items() if k in names})
            return function(*arguments)

        run = types.FunctionType(run.__code__, {}, closure=run.__closure__)
        # The emitter may give the callee's variables other names.
        return re.sub(
            r"(Local|Name)Error\(\[.*?\]", r"\1Error(", str(random_programs.behaviour(run))
        )

    names, count = random_programs.World(0, False, False).names(), 0
    for seed in range(120):
        text = random_programs.source(seed)
        callee = random_programs.load(text)
        if anabranch.lift(callee).execution == "plain":
            namespace = {} if is_foreign else callee.__globals__
            namespace["callee"] = callee
            exec(HOSTS[seed % 3], namespace)
            function = anabranch.lift(namespace["host"]).transform(passes)
            call = next(
                it for it in function.instructions if len(it.operands) == 3 and it.op == "call"
            )
            result = function.inline(call).to_function()
            expected = behaviour(namespace["host"], callee)
            del namespace["callee"]
            assert behaviour(result, callee) == expected, f"seed {seed}:\n{text}"
            count += 1
    assert count > 40
