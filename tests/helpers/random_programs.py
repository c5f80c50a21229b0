"""Seeded random functions, and a way to record what one does.

    text = random_programs.source(seed)
    function = random_programs.load(text)
    assert random_programs.behaviour(transformed(function)) == random_programs.behaviour(function)

Each program defines ``f(a, b)`` and always ends. It decides, fails and reports only through the
functions of a `World`, so two runs from one seed can be compared event by event. This file runs
on Python 3.8 and later.
"""

from __future__ import annotations

import ast
import gc
import hashlib
import inspect
import itertools
import linecache
import random
import sys
import traceback
import warnings

VARIABLES = ("a", "b", "c", "d", "e")
ERRORS = (
    "KeyError",
    "ValueError",
    "LookupError",
    "NameError",
    "Exception",
    "(KeyError, TypeError)",
)


def source(seed, *, size=24, version=sys.version_info[:2]):
    """The text of a program of about `size` statements, in the syntax of `version`."""
    writer = _Writer(random.Random(seed), size, version)
    return "\n".join(writer.function("f", "a, b", nesting=0)) + "\n"


def load(text):
    """CPython's own ``f``, with globals of its own and source that `inspect` can find."""
    filename = f"<random program {hashlib.sha1(text.encode()).hexdigest()[:12]}>"
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    namespace = {"__name__": "random_program"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)  # `return` in `finally`, from 3.14.
        exec(compile(text, filename, "exec", dont_inherit=True), namespace)
    return namespace["f"]


def with_statements(text, make):
    """The program with ``make(number)`` before each statement of ``f`` itself."""
    tree = ast.parse(text)
    pending, count = [tree.body[0]], 0
    while pending:
        node = pending.pop()
        pending += [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]
        for suite in (getattr(node, field, []) for field in ("body", "orelse", "finalbody")):
            old, suite[:] = suite[:], []
            for statement in old:
                suite += [*ast.parse(make(count)).body, statement]
                count += 1
                if not isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
                    pending.append(statement)
    return ast.unparse(tree) + "\n"


def behaviour(function, *, runs=6, lifetimes=False, tracebacks=False):
    """For each run, the events and then the result or the exception.

    With `lifetimes` the events tell when each `Token` is freed. With `tracebacks` an exception
    comes with its lines.
    """
    record = []
    collecting = gc.isenabled()
    gc.disable()
    try:
        for run in range(runs):
            world = World(run, lifetimes, tracebacks)
            function.__globals__.update(world.names())
            record.append(world.run(function))
    finally:
        if collecting:
            gc.enable()
    return record


class Token:
    """A number-like object that reports its end."""

    def __init__(self, world, number):
        self.world, self.number = world, number

    def __repr__(self):
        return f"Token({self.number})"

    def __add__(self, other):
        return self.world.token()

    __radd__ = __sub__ = __rsub__ = __add__

    def __bool__(self):
        return self.number % 3 != 0

    def __del__(self):
        if self.world.lifetimes:
            self.world.events.append(f"freed {self!r}")


class Manager:
    """A context manager that may fail or swallow."""

    def __init__(self, world):
        self.world = world

    def __enter__(self):
        return self.world.risky("enter")

    def __exit__(self, kind, error, trace):
        self.world.risky(("exit", self.world.describe(error)))
        return self.world.flip()

    async def __aenter__(self):
        await self.world.pause("aenter")
        return self.__enter__()

    async def __aexit__(self, kind, error, trace):
        await self.world.pause("aexit")
        return self.__exit__(kind, error, trace)


class Pause:
    """An awaitable that suspends once."""

    def __init__(self, text):
        self.text = text

    def __await__(self):
        return (yield self.text)


class Stream:
    """An asynchronous iterator."""

    def __init__(self, world):
        self.world, self.left = world, world.random.randrange(3)

    def __aiter__(self):
        return self

    async def __anext__(self):
        self.left -= 1
        if self.left < 0:
            raise StopAsyncIteration
        await self.world.pause("anext")
        return self.world.risky(self.left)


class World:
    """What a program can call, and the record of one run."""

    FUEL = 40

    def __init__(self, seed, lifetimes, tracebacks):
        self.random = random.Random(seed)
        self.lifetimes, self.tracebacks = lifetimes, tracebacks
        self.events = []
        self.fuel = self.FUEL
        self.tokens = 0

    def names(self):
        methods = (self.log, self.flip, self.risky, self.token, self.items, self.pause, self.drive)
        names = {method.__name__: method for method in methods}
        return dict(names, manager=lambda: Manager(self), stream=lambda: Stream(self), shared=0)

    def describe(self, value):
        if isinstance(value, BaseException):
            # Only the name in a NameError is the same on every version.
            detail = str(value).split("'")[1:2] if isinstance(value, NameError) else ""
            detail = value.args if isinstance(value, KeyError) else detail
            links = [self.describe(link) for link in (value.__context__, value.__cause__)]
            members = [self.describe(member) for member in getattr(value, "exceptions", ())]
            return f"{type(value).__name__}({detail}, {links}, {members}){self.lines(value)}"
        if isinstance(value, (list, tuple)):
            return f"{type(value).__name__}({', '.join(map(self.describe, value))})"
        if isinstance(value, dict):
            return self.describe(list(value.items()))
        return repr(value)

    def lines(self, error):
        if not self.tracebacks:
            return ""
        frames = traceback.walk_tb(error.__traceback__)
        return [(f.f_code.co_name, line) for f, line in frames if f.f_code.co_filename != __file__]

    def log(self, value):
        self.events.append(f"{self.describe(value)} handling {self.describe(sys.exc_info()[1])}")
        return value

    def flip(self):
        self.fuel -= 1
        return self.fuel > 0 and self.random.random() < 0.6

    def risky(self, value):
        self.log(value)
        if self.random.random() < 0.15:
            raise self.random.choice((KeyError, ValueError))(len(self.events))
        return value

    def token(self):
        self.tokens += 1
        return Token(self, self.tokens)

    def items(self):
        return [self.random.randrange(4) for _ in range(self.random.randrange(4))]

    def pause(self, value):
        return Pause(self.describe(value))

    def drive(self, result):
        """Runs a generator or a coroutine to its end, sending to it and throwing into it."""
        if not (inspect.isgenerator(result) or inspect.iscoroutine(result)):
            return result
        try:
            self.log(result.send(None))
            while True:
                choice = self.random.randrange(10)
                if choice == 0:
                    self.log(result.throw(KeyError(len(self.events))))
                elif choice == 1:
                    self.log(result.throw(GeneratorExit()))
                elif choice == 2:
                    try:
                        raise ValueError("the caller's own")
                    except ValueError:
                        self.log(result.send(choice))
                else:
                    self.log(result.send(choice))
        except StopIteration as stop:
            return stop.value

    def run(self, function):
        try:
            self.log(("returned", self.drive(function(self.random.randrange(3), self.token()))))
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                raise
            self.log("raised")
        # What a cycle holds is freed at no certain time.
        self.lifetimes = False
        return self.events


def frees_sorted(record):
    """SSA does not say in which order a frame that an exception has left frees its variables."""
    runs = (itertools.groupby(events, lambda event: event.startswith("freed")) for events in record)
    return [[sorted(group) if freed else list(group) for freed, group in run] for run in runs]


class _Writer:
    """Writes one program. Each statement is a method that returns its lines."""

    def __init__(self, generator, size, version):
        self.random, self.budget, self.version = generator, size, version
        self.kind = "plain"
        self.nesting = self.depth = 0
        self.in_loop = self.in_star = self.in_comprehension = False

    def within(self, write, **state):
        saved = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        try:
            return write()
        finally:
            vars(self).update(saved)

    def chance(self, probability):
        return self.random.random() < probability

    def variable(self):
        return self.random.choice(VARIABLES)

    def function(self, name, parameters, nesting):
        kind = self.random.choice(("plain", "plain", "generator", "coroutine"))

        def body():
            lines = ["global shared"]
            if nesting:
                lines.append(f"nonlocal {self.random.choice(VARIABLES[2:])}")
            else:
                lines += [f"{v} = {self.random.randrange(4)}" for v in VARIABLES[2:]]
            lines += self.statements(self.random.randint(1, 3))
            while self.budget > 0 and not nesting:
                lines += self.statements(1)
            return [*lines, f"return {self.expression()}"]

        state = {"kind": kind, "nesting": nesting, "in_loop": False, "in_star": False}
        header = f"{'async ' * (kind == 'coroutine')}def {name}({parameters}):"
        return [header, *_indented(self.within(body, **state))]

    def expression(self, depth=2):
        if depth == 0 or self.chance(0.25):
            number = str(self.random.randrange(4))
            return self.random.choice((self.variable(), self.variable(), number, "token()"))
        forms = [
            "({} + {})", "({} - {})", "({} and {})", "({} or {})", "(not {})", "({} == {})",
            "({} if flip() else {})", "({} == {} != {})", "risky({})", "risky({})", "log({})",
            "log(value={})", "log(*[{}])", "({}, {})[flip()]", "len([{}, *items()])",
            "(shared + {})", "len(f'{{a!r}}:{{b!r:>3}}')",
        ]  # fmt: skip
        if not self.in_comprehension:
            forms += ["comprehension", f"({self.variable()} := {{}})", "(lambda: c)()"]
            forms += {"generator": ["(yield {})"] * 3, "coroutine": ["(await pause({}))"] * 3}.get(
                self.kind, []
            )
        form = self.random.choice(forms)
        if form == "comprehension":
            return self.within(self.comprehension, in_comprehension=True)
        return form.format(*(self.expression(depth - 1) for _ in range(form.count("{}"))))

    def comprehension(self):
        # From 3.12, CPython miscompiles a target that shares a free variable's name.
        targets = VARIABLES[:2] if self.nesting else VARIABLES
        target = self.random.choice(targets)
        clauses = f"for {target} in items()"
        if self.chance(0.4):
            clauses += f" if {self.expression(1)}"
        if self.chance(0.2):
            clauses += f" for {self.random.choice(targets)} in items()"
        element = self.expression(1)
        return self.random.choice((
            f"len(log([{element} {clauses}]))",
            f"len(log({{{target}: {element} {clauses}}}))",
            f"len(log(list({element} {clauses})))",
            f"len(log([g() for g in [lambda: {target} for {target} in items()]]))",
        ))  # fmt: skip

    def condition(self):
        return "flip()" if self.chance(0.5) else self.expression(1)

    def statements(self, count):
        return [line for _ in range(count) for line in self.statement()]

    def suite(self, header, **state):
        def body():
            lines = self.statements(self.random.randint(1, 2))
            return lines + self.exit() if self.chance(0.2) else lines

        return [header, *_indented(self.within(body, depth=self.depth + 1, **state))]

    def statement(self):
        self.budget -= 1
        choices = [self.simple] * 6
        if self.budget > 0 and self.depth < 4:
            choices += [self.branch, self.loop, self.attempt, self.attempt, self.managed]
            choices += [self.closure] * (self.nesting < 2)
            choices += [self.match] * (self.version >= (3, 10))
        return self.random.choice(choices)()

    def simple(self):
        first, second, value = self.variable(), self.variable(), self.expression()
        forms = [f"{first} = {value}"] * 4 + [f"risky({value})"] * 3
        forms += [f"{first} += {value}", f"{first}, {second} = {second}, {first}"]
        forms += [f"{first} = {second} = {value}", f"{first}, *_ = items() + [{value}]"]
        forms += [f"shared = len([{value}])", f"assert flip() or {value}", "pass"]
        return [f"del {first}" if self.chance(0.06) else self.random.choice(forms)]

    def exit(self):
        exits = ["raise KeyError(0)", "raise", "raise ValueError from KeyError(1)"]
        if not self.in_star:
            exits += [f"return {self.expression(1)}"] * 2
        return [self.random.choice(exits + ["break", "continue"] * 3 * self.in_loop)]

    def branch(self):
        lines = self.suite(f"if {self.condition()}:")
        if self.chance(0.3):
            lines += self.suite(f"elif {self.condition()}:")
        return lines + self.suite("else:") if self.chance(0.5) else lines

    def loop(self):
        headers = ["while flip():", f"while flip() and {self.expression(1)}:"]
        headers += [f"for {self.variable()} in items():"] * 2
        headers += [f"async for {self.variable()} in stream():"] * (self.kind == "coroutine")
        lines = self.suite(self.random.choice(headers), in_loop=True)
        return lines + self.suite("else:") if self.chance(0.25) else lines

    def attempt(self):
        lines = self.suite("try:")
        clauses = self.random.randrange(3)
        star = self.version >= (3, 11) and self.chance(0.15)
        state = {"in_star": True, "in_loop": False} if star else {}
        for _ in range(clauses):
            name = self.random.choice(("", "", " as error", f" as {self.variable()}"))
            header = f"except{'*' * star} {self.random.choice(ERRORS)}{name}:"
            lines += self.suite(header, **state)
        if clauses and self.chance(0.3):
            lines += self.suite("else:")
        return lines + self.suite("finally:") if not clauses or self.chance(0.3) else lines

    def managed(self):
        prefix = "async " if self.kind == "coroutine" and self.chance(0.5) else ""
        item = self.random.choice(("", f" as {self.variable()}", ", manager()"))
        return self.suite(f"{prefix}with manager(){item}:")

    def closure(self):
        definition = self.function("inner", "a, b=1", self.nesting + 1)
        return [*definition, f"{self.variable()} = drive(inner({self.expression(1)}))"]

    def match(self):
        first, second = self.random.sample(VARIABLES, 2)
        patterns = [
            "0 | 1", f"[{first}]", f"[{first}, *_, {second}]", f"int({first})", "[]",
            f"{{0: {first}, **rest}}", f"{first} if flip()", f"[1 | 2 as {first}, *rest]",
        ]  # fmt: skip
        subject = self.random.choice((self.expression(1), "items()", "dict(enumerate(items()))"))
        cases = self.random.sample(patterns, self.random.randint(1, 3)) + ["_"] * self.chance(0.3)
        lines = [line for pattern in cases for line in self.suite(f"case {pattern}:")]
        return [f"match {subject}:", *_indented(lines)]


def _indented(lines):
    return [f"    {line}" for line in lines]
