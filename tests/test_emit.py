"""A rebuilt function is a real one, and does what the original does."""

import _thread
import asyncio
import inspect
import signal
import sys
import traceback
import types
import warnings
import weakref

import pytest

import anabranch

PIPELINES = [None, "cleanup,ssa", "cleanup,single-latch,ssa,constants,hoist-constants,out-of-ssa"]


@pytest.fixture(params=[(f, p) for f in ("bytecode", "source") for p in PIPELINES], ids=str)
def rebuild(request):
    front, passes = request.param
    return lambda function: anabranch.rebuild(function, front=front, passes=passes)


class Thing:
    pass


def deprecated(_):
    warnings.warn("do not use it", DeprecationWarning, stacklevel=2)


def places(error):
    frames = traceback.extract_tb(error.__traceback__)[1:]
    return [(frame.filename, frame.name, frame.lineno) for frame in frames]


def failure(function, *arguments):
    with pytest.raises(Exception) as caught:
        function(*arguments)
    return type(caught.value), str(caught.value), places(caught.value)


def test_signature_and_attributes(rebuild):
    def original(a: int, /, b=2, *rest: str, c, d=4, **more) -> list:
        """What it does."""
        return [a, b, rest, c, d, more]

    original.extra = 1
    rebuilt = rebuild(original)
    assert type(rebuilt) is types.FunctionType
    assert rebuilt.__code__ != original.__code__
    assert inspect.signature(rebuilt) == inspect.signature(original)
    for name in ("__name__", "__qualname__", "__doc__", "__module__", "__annotations__", "extra"):
        assert getattr(rebuilt, name) == getattr(original, name)
    assert rebuilt.__globals__ is globals()
    assert rebuilt(1, c=3, a=5) == [1, 2, (), 3, 4, {"a": 5}]
    assert failure(rebuilt) == failure(original)


def test_cells_are_shared(rebuild):
    count = 0

    def bump():
        nonlocal count
        count += 1

    rebuilt = rebuild(bump)
    rebuilt(), bump(), rebuilt()
    assert count == 3
    assert rebuilt.__closure__[0] is bump.__closure__[0]


def test_generators_and_coroutines_are_native(rebuild):
    def generator():
        return
        yield

    @types.coroutine
    def pause():
        yield

    async def numbers():
        for number in range(3):
            await rebuild(pause)()
            yield number

    async def total():
        return sum([number async for number in rebuild(numbers)()])

    assert inspect.isgeneratorfunction(rebuild(generator))
    assert inspect.isasyncgenfunction(rebuild(numbers))
    assert inspect.iscoroutinefunction(rebuild(total))
    assert asyncio.run(rebuild(total)()) == 3


def test_methods_and_super(rebuild):
    class Base:
        def name(self):
            return "base"

        @classmethod
        def make(cls):
            return cls

    class Derived(Base):
        def name(self):
            return super().name(), (lambda: self)(), __class__

        @classmethod
        def make(cls):
            return super().make()

    instance = Derived()
    assert rebuild(instance.name)() == ("base", instance, Derived)
    assert rebuild(vars(Derived)["make"]).__get__(None, Derived)() is Derived


def test_a_class_body_runs_in_its_namespace(rebuild):
    def original(outer):
        seen = []

        class Recording(dict):
            def __getitem__(self, name):
                seen.append(name)
                return super().__getitem__(name)

        class Meta(type):
            @classmethod
            def __prepare__(cls, name, bases):
                return Recording()

        class Made(metaclass=Meta):
            for index in range(2):
                try:
                    value = outer / index
                except ZeroDivisionError:
                    squares = [n * n for n in range(3)]
            locals()["added"] = sorted(sys._getframe().f_locals)

        return Made.value, Made.squares, Made.added, Made.__qualname__, seen

    assert rebuild(original)(4) == original(4)


def test_a_generator_does_not_keep_its_callers_exception(rebuild):
    @rebuild
    def handle():
        try:
            raise KeyError
        except KeyError:
            pass

    def original():
        handle()
        try:
            raise OSError
        except OSError:
            yield sys.exc_info()[0]
            yield sys.exc_info()[0]
        yield sys.exc_info()[0]

    for function in (original, rebuild(original)):
        generator = function()
        try:
            raise ValueError
        except ValueError:
            seen = [next(generator), sys.exc_info()[0]]
        assert [*seen, *generator] == [OSError, ValueError, OSError, None]


def test_chaining_and_bare_raise(rebuild):
    def original():
        try:
            try:
                raise KeyError("first")
            except KeyError:
                try:
                    raise OSError("dropped")
                except OSError:
                    pass
                raise
        finally:
            raise ValueError("second")

    with pytest.raises(ValueError) as caught:
        rebuild(original)()
    assert repr(caught.value.__context__) == "KeyError('first')"
    assert caught.value.__context__.__context__ is None
    assert sys.exc_info() == (None, None, None)


@pytest.mark.parametrize("case", range(7))
def test_errors_have_the_original_text_and_lines(rebuild, case):
    def original(case):
        try:
            if case == 0:
                return [
                    1,
                    1 / case,
                ]
            if case == 1:
                with case:
                    pass
            if case == 2:
                from os import no_such_name  # noqa: F401
            if case == 3:
                print(**{"end": 1}, **{"end": 2})
            if case == 4:
                late = case
            if case == 5:
                for _ in case:
                    pass
            return late + None
        finally:
            case = None

    assert failure(rebuild(original), case) == failure(original, case)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="code has columns from 3.11")
def test_tracebacks_have_the_original_columns(rebuild):
    def original(a):
        return a["x"] + a["y"]["z"] * 2

    def columns(function):
        with pytest.raises(KeyError) as caught:
            function({"x": 1, "y": {}})
        frame = traceback.extract_tb(caught.tb)[-1]
        return frame.line, frame.colno, frame.end_colno

    assert columns(rebuild(original)) == columns(original)


def test_locals_shows_only_the_programs_variables(rebuild):
    def original(a):
        for item in [1]:
            with open(__file__) as file:
                del file
                squares = [item * item for item in range(3)]
                return dict(locals()), sorted(vars()), dir(), eval("a + item")

    assert rebuild(original)(1) == original(1)


def test_variables_that_share_a_name(rebuild):
    def original(x):
        makers = [[lambda: x for x in range(n)] for n in (1, 3)]  # noqa: B023
        lengths = [len for len in (1, 2)]  # noqa: C416
        return x, [[make() for make in row] for row in makers], len(lengths)

    assert rebuild(original)("outer") == ("outer", [[0], [2, 2, 2]], 2)


def test_temporaries_are_dropped_and_variables_are_kept(rebuild):
    def original():
        references = []

        def make():
            references.append(weakref.ref(thing := Thing()))
            return thing

        def alive():
            return [reference() is not None for reference in references]

        held = make()  # noqa: F841
        yield (make() if references else None) is None, alive()
        for _ in {1: make()}:
            break
        yield alive()
        try:
            [make(), make() if references else None, 1 / 0]
        except ZeroDivisionError:
            yield alive()

    assert list(rebuild(original)()) == list(original())


def test_a_traceback_holds_variables_but_not_temporaries(rebuild):
    def original(make):
        held = make()  # noqa: F841
        for _ in {1: make()}:
            raise KeyError

    references = []

    def make():
        references.append(weakref.ref(thing := Thing()))
        return thing

    with pytest.raises(KeyError) as caught:
        rebuild(original)(make)
    assert caught.tb
    assert [reference() is not None for reference in references] == [True, False]


def test_a_signal_reaches_the_handler_of_a_busy_loop(rebuild):
    def original():
        count = 0
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
            while True:
                count += 1 if count % 2 else 3
        except KeyboardInterrupt:
            return count

    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        rebuilt = rebuild(original)
        assert all(rebuilt() > 0 for _ in range(3))
    finally:
        signal.signal(signal.SIGVTALRM, previous)


def test_a_signal_cannot_come_between_enter_and_the_block(rebuild):
    exits = []

    class Interrupting:
        # Native code, so that the signal is still pending when it returns.
        __enter__ = staticmethod(_thread.interrupt_main)

        def __exit__(self, kind, error, trace):
            exits.append(kind)

    def guarded():
        with Interrupting():
            len("")
            sorted("")

    # A shell starts its background jobs with this signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for function in (guarded, rebuild(guarded)):
            with pytest.raises(KeyboardInterrupt):
                function()
    finally:
        signal.signal(signal.SIGINT, previous)
    # CPython 3.14 itself lets the signal in, for the original too.
    assert exits == ([] if sys.version_info[:2] == (3, 14) else [KeyboardInterrupt] * 2)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="there are no columns")
def test_an_error_of_an_iterator_points_at_the_iterable():
    def count(numbers):
        for _ in map(int, numbers):
            pass

    with pytest.raises(ValueError, match="invalid literal") as caught:
        anabranch.rebuild(count, front="source")("x")
    place = traceback.extract_tb(caught.tb)[-1]
    assert (place.colno, place.end_colno) == (17, 34)


def test_a_class_can_annotate_the_name_of_its_own_cell():
    namespace = {}
    source = "class C:\n    __classdict__: int\n"
    anabranch.parse(source, python_version="3.14").to_function(namespace)()
    assert namespace["C"].__annotations__ == {"__classdict__": int}


def test_a_warning_blames_the_import_statement(rebuild, monkeypatch):
    module = types.ModuleType("deprecating")
    module.__class__ = type("Module", (types.ModuleType,), {"old": property(deprecated)})
    monkeypatch.setitem(sys.modules, "deprecating", module)

    def original():
        from deprecating import old  # noqa: F401

    with pytest.warns(DeprecationWarning) as caught:
        rebuild(original)()
    line = original.__code__.co_firstlineno + 1
    assert {(it.filename, it.lineno) for it in caught} == {(__file__, line)}


def test_rebinding_builtins_changes_nothing_else(rebuild):
    def original(items, next=None, iter=None, len=None, BaseException=None, t0_=1, pc_=2, rt_=3):
        try:
            for item in items:
                match item:
                    case [_, _]:
                        raise KeyError
        except KeyError:
            return t0_, pc_, rt_

    assert rebuild(original)([[1], [1, 2]], rt_=4) == (1, 2, 4)


def test_release_frees_earlier_than_the_original():
    def original():
        thing = Thing()
        reference = weakref.ref(thing)
        return reference() is None

    assert anabranch.rebuild(original, passes="ssa")() is False
    assert anabranch.rebuild(original, passes="release")() is True
    assert anabranch.rebuild(original, passes="ssa,release")() is True


@pytest.mark.parametrize("passes", ["release", "release-late", "ssa,release"])
def test_annotations_survive_a_pass_that_separates_them_from_their_definition(passes):
    def original(kind):
        def inner(a: list[kind], b: kind = 1) -> kind:
            pass

        return inner.__annotations__, inner.__defaults__

    assert anabranch.rebuild(original, passes=passes)(int) == original(int)


def test_a_comprehensions_variable_does_not_become_a_cell_of_another_function():
    def original():
        def plain(a):
            x = 0
            return [x * 2 for x in a], x

        def sharing(a):
            x = 0
            return [x * 2 for x in a], (lambda: x)()

        return plain([1]), sharing([1])

    rebuilt = anabranch.rebuild(original, passes="release")
    assert anabranch.rebuild(rebuilt)() == rebuilt() == original()


def test_a_nan_stays_one_object(rebuild):
    def original(flag):
        x = 1e999 * 0
        y = x if flag else x  # noqa: RUF034
        return x in [x], y in (x, flag), [x] == [y]

    assert rebuild(original)(1) == original(1) == (True, True, True)


def test_an_asynchronous_generator_returns_no_value():
    async def original(items):
        for item in items:
            try:
                yield item
                if item:
                    return
            finally:
                items.append(None)

    async def collect(generator):
        return [it async for it in generator([0, 1, 2])]

    for passes in ("ssa", "ssa,hoist-constants,out-of-ssa"):
        for exits in ("keep", "flags"):
            rebuilt = anabranch.lift(original).transform(passes).structure(exits).to_function()
            assert asyncio.run(collect(rebuilt)) == [0, 1]


def test_an_asynchronous_generator_may_return_a_none_that_is_in_a_variable():
    async def original():
        yield 1

    async def collect(generator):
        return [it async for it in generator()]

    function = anabranch.lift(original)
    builder = anabranch.Builder(function)
    held = builder.add_variable("held")
    for last in (it for it in function.instructions if it.op == "return"):
        builder.position(before=last)
        builder.emit("store", held, *last.operands)
        builder.replace(last, "return", builder.value("load", held))
    assert asyncio.run(collect(builder.finish().to_function())) == [1]


def test_a_lambda_in_a_comprehension_needs_no_runtime_for_its_name():
    text = "def f(a):\n    return [lambda: i for i in a]\n"
    assert anabranch.parse(text, python_version="3.10").to_source() == text


def test_locals_shows_no_made_up_variable_when_the_builtin_waits_in_one():
    def original(a):
        return sorted(locals())

    function = anabranch.lift(original)
    builder = anabranch.Builder(function)
    builder.position(after=next(it for it in function.instructions if it.name == "locals"))
    builder.value("call", builder.constant(list))
    assert builder.finish().to_function()(1) == ["a"]
