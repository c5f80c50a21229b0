"""Code that looks at names, frames and identities cannot tell that a call was inlined."""

import marshal
import textwrap
import types

import pytest

import anabranch

PASSES = ["", "ssa", "release", "cleanup,ssa,constants,hoist-constants,out-of-ssa"]

# Each `f` must give the same with its calls inlined.
PROGRAMS = {
    "a comprehension's variable and a cell of its name": """
        def h(a): return [x * 2 for x in a]
        def f(a=(1, 2)):
            list(x for x in a if h(a))
            h(a)
            def q(): return x
            x = 1
            return q()
    """,
    "the host's variables": """
        x = "global"
        def g(x, z=2):
            y = [k for k in (x, z)]
            return (lambda: y)()
        def f():
            z = g(5)
            return eval("x"), sorted(locals()), dir(), vars()["z"]
    """,
    "the variables of a comprehension in the host": """
        def g(x): return x
        def f():
            g(1)
            return [eval("x") for x in (2, 3)]
    """,
    "the variables of a comprehension that has failed": """
        def g(a): return [1 // x for x in a]
        def f():
            try:
                g([1, 0])
            except ZeroDivisionError:
                return sorted(locals())
    """,
    "a class's namespace": """
        def g(x): return x + 1
        def f():
            return [it for it in vars(make()) if "x" in it]
        def make():
            class C:
                y = [g(1) for _ in "a"], (lambda: g(2))()
            return C
    """,
    "the variables of a function that the callee makes": """
        def g(a):
            return lambda b: (a, sorted(locals()))
        def f(a=1): return g(2)(3)
    """,
    "qualified names": """
        def make():
            def q():
                class D:
                    def m(self): pass
                return D, lambda: 0
            class C:
                def m(self): return lambda: 0
            def again(): return again, lambda: 0
            made = [q, *q(), q()[0].m, C, C.m, C().m(), again, again()[1], (x for x in "a")]
            return made + [lambda: 0 for _ in "a"] + list(lambda: 0 for _ in "a")
        def f(): return [it.__qualname__ for it in make()]
    """,
    "annotations": """
        def choose(t):
            if t is None: return object
            return t
        def f():
            def g(a: choose(int), b: str = "b") -> choose(None): pass
            return g.__annotations__, g.__defaults__
    """,
    "sentinels": """
        TEXT, PAIR, REAL, BIG, NAN = "<no value>", (1, "b c"), -1.5, 10**30, float("nan")
        WORD, TWIN = "".join(["mis", "sing"]), "".join(["<no ", "value>"])
        def g(a=TEXT, b=PAIR, c=REAL, *, d=BIG, e=NAN, w=WORD, t=TWIN):
            same = [a is TEXT, b is PAIR, b[1] is PAIR[1], c is REAL, d is BIG, (e, 1)[0] is NAN]
            return same, w is WORD, w == "missing", t is TWIN, t is TEXT, e in [e]
        def f(): return g(), (lambda: g())()
    """,
}


def module(text, **names):
    made = types.ModuleType("helpers")
    vars(made).update(names)
    exec(textwrap.dedent(text), vars(made))
    return made


@pytest.mark.parametrize("passes", PASSES)
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_result_is_the_same(name, passes):
    f = module(PROGRAMS[name]).f
    inlined = anabranch.lift(f).inline()
    assert inlined != anabranch.lift(f)
    assert inlined.transform(passes).to_function()() == f()
    assert inlined.transform(passes).structure("flags").to_function()() == f()


@pytest.mark.parametrize("passes", ["", "ssa"])
def test_the_callees_variables_are_freed_in_their_order(passes):
    m = module("""
        class Noted:
            def __init__(self, name, log): self.name, self.log = name, log
            def __del__(self): self.log.append(self.name)
        def g(a, b, log):
            c = Noted("c", log)
            d = Noted("d", log)
        def f(log):
            g(Noted("a", log), Noted("b", log), log)
            return log[:]
    """)
    assert anabranch.lift(m.f).inline().transform(passes).to_function()([]) == m.f([])


@pytest.mark.parametrize("maker", ["type('A', (), {})", "collections.namedtuple('A', 'x')"])
def test_a_class_keeps_the_module_of_the_callee_that_makes_it(maker):
    other = module(f"import collections\ndef g(): return {maker}", __name__="other")
    f = module("def f(): return g()", g=other.g).f
    assert anabranch.lift(f).inline().to_function()().__module__ == "other"


@pytest.mark.parametrize("reader", ["(read := locals)()", "sys._getframe().f_locals"])
def test_a_call_stays_in_a_host_that_could_see_the_variables(reader):
    function = anabranch.lift(module(f"def g(y): pass\ndef f():\n g(1)\n return {reader}").f)
    assert function.inline() == function
    with pytest.raises(anabranch.ArgumentError, match="would see the callee's variables"):
        function.inline(next(it for it in function.instructions if it.op == "call"))


def test_a_generator_that_is_used_up_at_once_stays_plain():
    f = module("def g(xs): return sum(x for x in xs)\ndef f(xs): return g(xs)").f
    assert "runtime" not in anabranch.lift(f).inline().to_source()


def test_the_result_is_an_ordinary_function_when_it_makes_one_of_another_module():
    other = module("def h(): return 1\ndef g(n): return lambda: h() + n")
    m = module("def h(): return 100\ndef f(): return (lambda: g(2))()()", g=other.g)
    f = anabranch.lift(m.f).inline().to_function()
    code = marshal.loads(marshal.dumps(f.__code__))
    copy = types.FunctionType(code, vars(m), closure=f.__closure__)
    again = [
        anabranch.rebuild(f),
        anabranch.structured(f),
        anabranch.lift(f).inline().to_function(),
    ]
    assert [it() for it in (f, copy, *again)] == [3] * 5


def test_the_result_can_be_edited_again():
    def trace(function):
        builder = anabranch.Builder(function)
        builder.position(start=function.blocks[0])
        builder.value("call", builder.constant(seen.append), builder.constant(function.name))
        return builder.finish()

    seen = []
    f = module("def g(xs, b): return sum(x * b for x in xs)\ndef f(xs): return g(xs, 2)").f
    edited = anabranch.rebuild(anabranch.lift(f).inline().to_function(), passes=trace)
    assert (edited([1, 2]), len(seen)) == (6, 2)
