"""Seeded random functions full of conditions and flags, and every way to run them."""

import ast
import contextlib
import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

HEADER = [
    "from contextlib import suppress",
    "def grow(items): items.append(0)",
    "def drop(table): table.popitem()",
    "def f(a, b, n, xs, it, use, ask, shuffle):",
    "    p, q, k, d = False, None, 0, {1: 1, 2: 2}",
]
VARIABLES = "uvw"
INPUTS = list(itertools.product([False, True], [None, 0, 1], [-1, 0, 1, 2], [0, 1, 2]))
# A value for each way in which the tests below can come out together.
ALL_INPUTS = list(
    itertools.product([False, True], [None, 0, 1, 2], [-1, 0, 1, 2, 3, None], [0, 1, 2])
)

TESTS = [
    *["a", "a", "b", "b is None", "b is not None", "b == 1", "xs", "len(xs) > 1", "ask()"],
    *["n == 0", "n != 1", "n in (0, 2)", "n", "p", "p", "q", "q is None", "k == 0", "k > 0"],
]
UPDATES = [
    *["p = True", "p = False", "p = {test}", "q = None", "q = 1", "q = b", "k = 0", "k = 1"],
    *["a = ask()", "a = not a", "a, p = p, a", "shuffle(xs)", "use(0)"],
]
# The search only approximates what these do, so a witness through one may be infeasible.
APPROXIMATED = [
    *["k += 1", "k -= 1", "n = n - 1", "xs.append(0)", "xs.clear()", "xs = xs[1:]", "q = xs"],
    *["xs = []", "xs += [1]", "xs = list(xs)", "shuffle(q)", "q = [xs]", "b = n % 2"],
    *["grow(xs)", "q = xs.append; q(0)", "next(it, None)", "sum(it)", "it = iter(xs)", "xs = it"],
]
LOOPS = [
    *["for i in xs", "for i in range(n)", "for i in range(2)", "for k, i in enumerate(xs)"],
    *["for k in range(n)", "for q in (None, 1)", "for u in xs", "while ask()"],
]
ITERATOR_TESTS = ["it", "any(it)", "next(it, None) is None"]
RESIZINGS = ["d.popitem()", "d.clear()", "d[object()] = 0", "drop(d)", "e.popitem()"]


class Writer:
    def __init__(self, seed: int, exact: bool) -> None:
        self.random = random.Random(seed)
        self.exact = exact
        self.lines = list(HEADER)
        # A program keeps to a few tests, so that it repeats them.
        self.tests = self.random.sample(TESTS if exact else TESTS + ITERATOR_TESTS, 4)
        self.loops = LOOPS if exact else [*LOOPS, "for i in it"]
        self.variables = VARIABLES[: self.random.randint(1, 3)]
        self.has_closure = False

    def line(self, depth: int, text: str) -> None:
        self.lines.append("    " * depth + text)

    def test(self, depth: int = 0) -> str:
        roll = self.random.random()
        if roll < 0.2:
            return f"not ({self.test(depth + 1)})"
        if roll < 0.4 and depth < 2:
            word = self.random.choice(["and", "or"])
            return f"({self.test(depth + 1)} {word} {self.test(depth + 1)})"
        return self.random.choice(self.tests)

    def block(self, depth: int, in_loop: bool, header: str = "") -> None:
        if header:
            self.line(depth - 1, header + ":")
        for _ in range(self.random.randint(1, 2) if header else self.random.randint(4, 7)):
            if depth < 4 and self.random.random() < (0.3 if header else 0.7):
                self.compound(depth, in_loop)
            else:
                self.line(depth, self.simple(in_loop, is_nested=bool(header)))

    def simple(self, in_loop: bool, is_nested: bool) -> str:
        roll, variable = self.random.random(), self.random.choice(self.variables)
        if roll < 0.3:
            return f"{variable} = {len(self.lines) + 100}"
        if roll < 0.55:
            return f"use({variable})"
        if roll < 0.6:
            return f"del {variable}"
        if roll < 0.72 and is_nested:
            exits = ["return", "raise ValueError", "raise KeyError()"]
            return self.random.choice(exits + ["break", "continue"] * 2 * in_loop)
        if roll < 0.8 and self.has_closure:
            return "g()"
        updates = UPDATES if self.exact else UPDATES + APPROXIMATED
        return self.random.choice(updates).format(test=self.test())

    def compound(self, depth: int, in_loop: bool) -> None:
        roll, chance = self.random.random(), lambda: self.random.random() < 0.35

        def clause(header: str, in_loop: bool = in_loop) -> None:
            self.block(depth + 1, in_loop, header)

        if roll < 0.6:
            clause(f"if {self.test()}")
            if chance():
                clause(f"elif {self.test()}")
            if chance():
                clause("else")
        elif roll < 0.8:
            clause(self.random.choice(self.loops), in_loop=True)
            if chance():
                clause("else")
        elif roll < 0.95:
            clause("try")
            name = f" as {self.random.choice(self.variables)}" if chance() else ""
            has_handler = not chance()
            if has_handler:
                clause(f"except {self.random.choice(['ValueError', 'LookupError'])}{name}")
                if chance():
                    clause("else")
            if not has_handler or chance():
                clause("finally", in_loop=False)
        else:
            clause("with suppress(Exception)")

    def write(self) -> str:
        if self.random.random() < 0.25:
            self.line(1, "def g():")
            self.line(2, "nonlocal u, v, w, p, q, k, a, b, n, xs, it")
            self.compound(2, in_loop=False)
            self.has_closure = True
        self.block(1, in_loop=False)
        for variable in self.variables:
            self.line(1, f"if {self.test()}:")
            self.line(2, f"use({variable})")
        self.line(1, "u = v = w = None")
        return "\n".join(self.lines) + "\n"


class ValueWriter(Writer):
    """Its programs use `q`, which may be `None`, and change `d` in loops over it."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed, exact=True)
        self.tests = [*self.tests[:3], self.random.choice(["q", "q is None", "q is not None"])]
        self.loops = [*LOOPS[:6], "for i in d", "for i, j in d.items()", "for i in enumerate(e)"]

    def simple(self, in_loop: bool, is_nested: bool) -> str:
        roll = self.random.random()
        if roll < 0.3:
            return self.random.choice(["use(q.real)", "use(q + 1)", "use(q < 2)"])
        if roll < 0.5:
            return self.random.choice(["q = None", "q = 1", "q = 2", "q = 1 if a else None"])
        if roll < 0.65 and is_nested:
            return self.random.choice(RESIZINGS)
        if roll < 0.8 and is_nested:
            return self.random.choice(["return", *["break", "continue"] * in_loop])
        return self.random.choice(["p = True", f"p = {self.test()}", "k = 1", "a = ask()"])

    def write(self) -> str:
        self.line(1, "e = d")
        self.block(1, in_loop=False)
        return "\n".join(self.lines) + "\n"


def generate_values(seed: int) -> str:
    return ValueWriter(seed).write()


def generate(seed: int, *, exact: bool = False) -> str:
    """A module that defines `f`. With `exact`, it does only what the search models in full."""
    return Writer(seed, exact).write()


@dataclass
class Run:
    """One call. `choices` says what each call of `ask`, `use` or `shuffle` does."""

    choices: list[int]
    arities: list[int] = field(default_factory=list)
    events: list[tuple] = field(default_factory=list)

    def choose(self, arity: int) -> int:
        self.arities.append(arity)
        return self.choices[len(self.arities) - 1] if len(self.arities) <= len(self.choices) else 0

    def ask(self) -> bool:
        return bool(self.choose(2))

    def use(self, value: object) -> None:
        self.events.append(("used", repr(value)))

    def shuffle(self, items: object) -> None:
        if isinstance(items, list):
            for each in items:
                self.shuffle(each)
            items[:] = [0] * self.choose(3)

    def call(self, line: int, is_protected: bool, function, *arguments):
        """Where it can be caught, any call may raise."""
        if is_protected and (error := [None, ValueError, KeyError][self.choose(3)]):
            self.events.append(("raises", line))
            raise error
        return function(*arguments)

    def test(self, line: int, column: int, value: object) -> object:
        self.events.append(("test", line, column, bool(value)))
        return value

    def loop(self, line: int, items) -> Iterator[object]:
        count = 0
        # A loop that appends to its own list has to end too.
        try:
            for count, item in enumerate(itertools.islice(items, 6), 1):
                self.events.append(("loop", line, "first" if count == 1 else "again"))
                yield item
        except RuntimeError:
            self.events.append(("resized", line))
            raise
        self.events.append(("loop", line, "ends" if count else "zero"))


class Instrument(ast.NodeTransformer):
    """Makes a program report to `run` what it does, and spoils the store on one line."""

    def __init__(self, spoiled: tuple[int, str] | None) -> None:
        self.spoiled = spoiled
        self.is_protected = False

    def call(self, method: str, *arguments: object) -> ast.expr:
        nodes = [a if isinstance(a, ast.expr) else ast.Constant(a) for a in arguments]
        return ast.Call(ast.Attribute(ast.Name("run", ast.Load()), method, ast.Load()), nodes, [])

    def leaves(self, test: ast.expr) -> ast.expr:
        if isinstance(test, ast.BoolOp):
            return ast.BoolOp(test.op, [self.leaves(value) for value in test.values])
        if isinstance(test, ast.UnaryOp):
            negation = ast.UnaryOp(test.op, self.leaves(test.operand))
            return self.call("test", test.lineno, test.col_offset, negation)
        return self.call("test", test.lineno, test.col_offset, self.visit(test))

    def visit(self, node):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("use", "ask", "shuffle"):
            return self.call("call", node.lineno, self.is_protected, node.func, *node.args)
        if isinstance(node, ast.BoolOp):
            return self.leaves(node)
        if getattr(node, "name", None) in ("grow", "drop"):
            return node
        if not isinstance(node, ast.stmt) or isinstance(node, ast.Nonlocal | ast.ImportFrom):
            return self.generic_visit(node)
        outside = self.is_protected
        self.is_protected |= (
            isinstance(node, ast.Try | ast.With) or getattr(node, "name", "") == "g"
        )
        test = node.__dict__.pop("test", None)
        self.generic_visit(node)
        self.is_protected = outside
        if test:
            node.test = self.leaves(test)
        if isinstance(node, ast.For):
            node.iter = self.call("loop", node.lineno, node.iter)
        after = []
        if self.spoiled and self.spoiled[0] == node.lineno:
            after = ast.parse(f"{self.spoiled[1]} = 'spoiled'").body
        if isinstance(node, ast.Expr | ast.Delete) and "g()" not in ast.unparse(node):
            note = f"run.events.append(('unbound', {node.lineno}))"
            clauses = f"except NameError: {note}; raise\nexcept (AttributeError, TypeError): "
            watched = ast.parse(f"try: pass\n{clauses}{note.replace('unbound', 'none')}; raise")
            watched = watched.body[0]
            watched.body, watched.lineno = [node], node.lineno
            node = watched
        return [*ast.parse(f"run.events.append(('line', {node.lineno}))").body, node, *after]


def runs(
    source: str,
    spoiled: tuple[int, str] | None = None,
    inputs: list[tuple] = INPUTS,
    depth: int = 7,
) -> Iterator[list[tuple]]:
    """The events of each way to run a program, up to `depth` choices deep."""
    namespace = {"run": Run([])}
    exec(
        ast.unparse(ast.fix_missing_locations(Instrument(spoiled).visit(ast.parse(source)))),
        namespace,
    )
    for a, b, n, length in inputs:
        pending: list[list[int]] = [[]]
        while pending:
            run = namespace["run"] = Run(pending.pop())
            with contextlib.suppress(Exception):
                namespace["f"](
                    a, b, n, [0] * length, iter([1] * (n or 0)), run.use, run.ask, run.shuffle
                )
            yield run.events
            # A few departures from the default answers reach what small programs can do.
            if sum(map(bool, run.choices)) < depth // 2:
                for index in range(len(run.choices), min(len(run.arities), depth)):
                    before = run.choices + [0] * (index - len(run.choices))
                    pending.extend([*before, choice] for choice in range(1, run.arities[index]))
