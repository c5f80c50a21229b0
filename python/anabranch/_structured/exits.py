"""Puts flags in place of `break`, `continue` and `return`.

The statements that hold any become regions, as tuples, and the others are the leaves.
"""

import ast
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from anabranch._native import _remove_exits
from anabranch._structured.syntax import (
    Jump,
    Loop,
    Names,
    assign,
    blocks,
    changed,
    completes,
    is_endless,
    is_none,
    load,
    negated,
    repeat,
    statements,
    when,
)

_Region = tuple[Any, ...]
_For = ast.For | ast.AsyncFor
_END = 0
_RERAISE = ast.Raise(None, None)
_STEMS = {"break": "done", "return": "returned"}


class Loops(Protocol):
    def stopped(self, loop: _For, is_clear: ast.expr) -> ast.stmt:
        """A `for` loop that does nothing more once the test fails."""


class PythonLoops:
    """Makes the iterator end, so that no item is taken that the original would not take.

    The function imports what it needs for that, since any global may come to hide a builtin.
    """

    def __init__(self, names: Names) -> None:
        self._names = names
        self._imported: dict[str, dict[str, str]] = {}

    def _import(self, module: str, name: str) -> str:
        aliases = self._imported.setdefault(module, {})
        if name not in aliases:
            aliases[name] = self._names.fresh(name)
        return aliases[name]

    def with_imports(self, body: list[ast.stmt]) -> list[ast.stmt]:
        imports = [
            ast.ImportFrom(
                module, [ast.alias(k, v if v != k else None) for k, v in all_.items()], 0
            )
            for module, all_ in self._imported.items()
        ]
        return _after_docstring(body, imports)

    def stopped(self, loop: _For, is_clear: ast.expr) -> ast.stmt:
        test = f"lambda: {ast.unparse(is_clear)}"
        target = loop.target
        if isinstance(loop, ast.For):
            iter_, zip_ = (self._import("builtins", it) for it in ("iter", "zip"))
            call = f"{zip_}({iter_}({test}, False))"
            target = ast.Tuple([load(self._names.fresh("_")), target], ast.Store())
        else:
            call = f"{self._import('anabranch.runtime', 'While')}({test})"
        gate: Any = ast.parse(call, mode="eval").body
        gate.args.append(loop.iter)
        return changed(loop, target=target, iter=gate)


def remove(body: list[ast.stmt], names: Names, loops: Loops) -> list[ast.stmt]:
    """The body of a function, with one `return` at its end and no other jump."""
    returns = [it for it in statements(body) if isinstance(it, ast.Return)]
    result, last = None, ast.Return(None)
    if returns == body[-1:]:
        body, last = body[:-1], returns[0]
    elif any(it.value and not is_none(it.value) for it in returns):
        result = names.fresh("result")
        last = ast.Return(load(result))
        body = [*body, assign(result, None, body[-1].lineno)] if completes(body) else body
    reader = _Reader(body, names)
    regions = reader.block(body, _Ways(result, _plain_jump))
    made = _remove_exits([*regions, ("label", _END)], reader.labels, _Maker(names, loops))
    # Code may have moved ahead of a declaration.
    return [*_after_docstring(list(made), reader.declarations), last]


def _after_docstring(body: list[ast.stmt], added: Iterable[ast.stmt]) -> list[ast.stmt]:
    start = int(bool(body) and isinstance(body[0], ast.Expr))
    return [*body[:start], *added, *body[start:]]


class _Ways(NamedTuple):
    result: str | None
    jump: Callable[[type], _Region]


def _plain_jump(kind: type) -> _Region:
    return ("goto", _END) if kind is ast.Return else (kind.__name__.lower(),)


class _Reader:
    def __init__(self, body: list[ast.stmt], names: Names) -> None:
        self.names = names
        self.labels = 1
        self.touched: set[ast.stmt] = set()
        everything = list(statements(body))
        for it in reversed(everything):
            is_exit = isinstance(it, Jump) or (isinstance(it, Loop) and it.orelse)
            if is_exit or any(not self.touched.isdisjoint(block) for block in blocks(it)):
                self.touched.add(it)
        inner = statements(it for it in body if it in self.touched)
        self.declarations = [it for it in inner if isinstance(it, ast.Global | ast.Nonlocal)]
        for it in reversed(everything if self.declarations else ()):
            if it in self.declarations or any(self.touched.intersection(b) for b in blocks(it)):
                self.touched.add(it)

    def label(self) -> int:
        self.labels += 1
        return self.labels - 1

    def block(self, body: Iterable[ast.stmt], ways: _Ways) -> list[_Region]:
        return [region for it in body for region in self.statement(it, ways)]

    def statement(self, it: Any, ways: _Ways) -> list[_Region]:
        if it not in self.touched:
            return [("stop" if isinstance(it, ast.Raise) else "leaf", it)]
        match it:
            case ast.Global() | ast.Nonlocal():
                return []
            case ast.Return(value=value) if ways.result:
                return [("leaf", assign(ways.result, value, it.lineno)), ways.jump(ast.Return)]
            case ast.Return() | ast.Break() | ast.Continue():
                return [ways.jump(type(it))]
            case ast.If():
                arms = [(it, self.block(it.body, ways))]
                while len(it.orelse) == 1 and isinstance(following := it.orelse[0], ast.If):
                    if following not in self.touched:
                        break
                    it = following
                    arms.append((it, self.block(it.body, ways)))
                return [("if", arms, self.block(it.orelse, ways))]
            case ast.While() | ast.For() | ast.AsyncFor():
                return [self.loop(it, ways)]
            case ast.With() | ast.AsyncWith():
                # One manager may swallow what the next raises, and so end a jump.
                body = self.block(it.body, ways)
                for item in reversed(it.items):
                    body = [("with", changed(it, items=[item]), body)]
                return body
            case ast.Match():
                cases = [((it, case), self.block(case.body, ways)) for case in it.cases]
                return [("clauses", cases, [])]
        return self.guarded(it, ways)

    def loop(self, it: Loop, ways: _Ways) -> _Region:
        def jump(kind: type) -> _Region:
            return ways.jump(kind) if kind is ast.Return else _plain_jump(kind)

        parts = self.block(it.body, _Ways(ways.result, jump)), self.block(it.orelse, ways)
        if is_endless(it):
            # Code that never runs can still make a local or a generator.
            never: list[_Region] = (
                [("if", [(ast.Constant(False), parts[1])], [])] if it.orelse else []
            )
            return "while", None, [*never, *parts[0]], []
        return "while" if isinstance(it, ast.While) else "for", it, *parts

    def guarded(self, it: ast.Try, ways: _Ways) -> list[_Region]:
        labels: dict[type, int] = {}
        has_return = any(isinstance(each, ast.Return) for each in statements(it.finalbody))
        result = ways.result and has_return and self.names.fresh("result")
        own = _Ways(result or None, lambda kind: ("goto", labels.setdefault(kind, self.label())))
        clauses = [(each, self.block(each.body, ways)) for each in it.handlers]
        handler = [("clauses", clauses, [("reraise",)])] if clauses else []
        finalbody = self.block(it.finalbody, own) or [("leaf", ast.Pass())] * bool(it.finalbody)
        body, orelse = self.block(it.body, ways), self.block(it.orelse, ways)
        region = ("try", it, body, handler, orelse, finalbody)
        if not labels:
            return [region]

        # A jump out of a `finally` body ends any jump or exception that is under way.
        left, end, onward = self.names.fresh("left"), self.label(), []
        for number, (kind, label) in enumerate(labels.items(), 1):
            finalbody += ("goto", end), ("label", label), ("leaf", assign(left, number))
            code = [ways.jump(kind)]
            if kind is ast.Return and result and ways.result:
                code.insert(0, ("leaf", assign(ways.result, load(result))))
            onward.append((ast.Compare(load(left), [ast.Eq()], [ast.Constant(number)]), code))
        finalbody += ("label", end), ("if", onward, [])
        drop = ("if", onward, [("reraise",)])
        return [("leaf", assign(left, 0)), ("try", None, [region], [drop], [], [])]


class _Flag(NamedTuple):
    name: str
    is_boolean: bool


class _Clauses(NamedTuple):
    """The `except` clauses from some place on."""

    handlers: list[ast.ExceptHandler]


class _Maker:
    """Has a method for each class of `anabranch._regions`, which makes Python's own node."""

    def __init__(self, names: Names, loops: Loops) -> None:
        self.names, self.loops = names, loops

    def Flag(self, _: int, purpose: str, is_boolean: bool) -> _Flag:
        return _Flag(self.names.fresh(_STEMS.get(purpose, purpose)), is_boolean)

    def SetFlag(self, flag: _Flag, value: int) -> ast.stmt:
        return assign(flag.name, bool(value) if flag.is_boolean else value)

    def FlagIs(self, flag: _Flag, value: int) -> ast.expr:
        if flag.is_boolean:
            return load(flag.name) if value else negated(load(flag.name))
        return ast.Compare(load(flag.name), [ast.Eq()], [ast.Constant(value)])

    def And(self, tests: tuple[ast.expr, ast.While]) -> ast.While:
        is_clear, loop = tests
        return changed(loop, test=ast.BoolOp(ast.And(), [is_clear, loop.test]))

    def Reraise(self) -> ast.stmt:
        return _RERAISE

    def If(self, _: None, __: int, test: Any, then: Any, orelse: Any) -> ast.stmt | _Clauses:
        match test:
            case ast.ExceptHandler():
                later = orelse[0].handlers if isinstance(orelse[0], _Clauses) else []
                return _Clauses([changed(test, body=list(then)), *later])
            case (ast.Match() as whole, case):
                cases = orelse[0].cases if orelse else []
                return changed(whole, cases=[changed(case, body=list(then)), *cases])
        choice = test if isinstance(test, ast.If) else when(test, [])
        if orelse and not then:
            return changed(choice, test=_opposite(choice.test), body=list(orelse), orelse=[])
        return changed(choice, body=list(then), orelse=list(orelse))

    def While(self, _: None, __: int, ___: Any, test: Any, body: Any, ____: Any) -> ast.stmt:
        loop = test if isinstance(test, ast.While) else repeat(test or ast.Constant(True), [])
        return changed(loop, body=list(body), orelse=[])

    def For(self, _: None, __: int, loop: _For, body: Any, ___: Any, until: Any) -> ast.stmt:
        loop = changed(loop, body=list(body), orelse=[])
        return self.loops.stopped(loop, self.FlagIs(until, 0)) if until else loop

    def With(self, _: None, __: int, statement: ast.With, body: Any) -> ast.stmt:
        return changed(statement, body=list(body))

    def Try(self, _: None, __: int, body: Any, statement: Any, *parts: Any) -> ast.stmt:
        handler, orelse, finalbody = (list(it or ()) for it in parts)
        match handler:
            case [_Clauses(handlers)]:
                handler = handlers
            case [_, *_]:
                handler = [ast.ExceptHandler(None, None, handler)]
        finalbody = finalbody or ([] if handler else [ast.Pass()])
        fields = {"body": list(body), "handlers": handler, "orelse": orelse}
        return changed(statement or ast.Try([], [], [], []), finalbody=finalbody, **fields)


def _opposite(test: ast.expr) -> ast.expr:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return operand
    return negated(test)
