"""For a variable, an expression without effects that has the type which it is going to get."""

import ast
from typing import Any

from anabranch._structured.syntax import changed, is_none
from anabranch._structured.triton.kernel import Kernel, called, stored

_LARGEST = 300
_MAY_RAISE = ast.FloorDiv | ast.Mod | ast.LShift | ast.RShift | ast.Pow


class _NoStart(Exception):
    pass


def find_start(
    kernel: Kernel, name: str, code: list[ast.stmt], defined: set[str]
) -> ast.expr | None:
    """It is to stand before `code`, and reads only variables that are `defined` there."""
    starts = _Starts(kernel, defined)
    for statement in code:
        starts.statement(statement)
        if name in starts.known:
            return starts.known[name]
    return None


def _size(expr: ast.expr) -> int:
    return sum(1 for _ in ast.walk(expr))


class _Starts:
    def __init__(self, kernel: Kernel, defined: set[str]) -> None:
        self.kernel, self.defined = kernel, defined
        self.known: dict[str, ast.expr] = {}

    def block(self, body: list[ast.stmt]) -> dict[str, ast.expr]:
        for statement in body:
            self.statement(statement)
        return self.known

    def statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[target], value=value):
                self.bind(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.bind(target, value)
            case ast.AugAssign(target=ast.Name(id=name) as target, op=op, value=value):
                self.bind(target, ast.BinOp(ast.Name(name, ast.Load()), op, value))
            case ast.For(target=target, iter=ast.Call(args=[bound, *others]), body=body):
                for other in others:
                    bound = ast.BinOp(bound, ast.Add(), other)
                self.bind(target, bound)
                self.block(body)
            case ast.While(body=body) | ast.With(body=body):
                self.block(body)
            case ast.If():
                self.choice(statement)

    def choice(self, statement: ast.If) -> None:
        before = dict(self.known)
        then, self.known = self.block(statement.body), before
        orelse = self.block(statement.orelse)
        test = None if self.kernel.is_dynamic(statement) else self.attempt(statement.test)
        for name in then.keys() | orelse.keys():
            first, second = then.get(name), orelse.get(name)
            if test is not None and first is not second:
                nothing = ast.Constant(0)
                self.known[name] = ast.IfExp(test, first or nothing, second or nothing)
            else:
                self.known[name] = min(filter(None, (first, second)), key=_size)

    def bind(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple) and len(getattr(value, "elts", ())) == len(target.elts):
            for part, item in zip(target.elts, value.elts, strict=True):  # type: ignore[attr-defined]
                self.bind(part, item)
        elif (start := self.attempt(value)) is None or is_none(start):
            return
        elif isinstance(target, ast.Tuple):
            for index, part in enumerate(target.elts):
                self.bind(part, ast.Subscript(value, ast.Constant(index), ast.Load()))
        else:
            self.known.update(dict.fromkeys(stored(target) - self.defined, start))

    def attempt(self, expr: ast.expr) -> ast.expr | None:
        try:
            start: ast.expr = self.typed(expr)
        except _NoStart:
            return None
        return start if _size(start) <= _LARGEST else None

    def typed(self, node: Any) -> Any:
        match node:
            case list():
                return [self.typed(it) for it in node]
            case ast.Name(id=name) if self.kernel.is_local(name) and name not in self.defined:
                if name not in self.known:
                    raise _NoStart
                return self.known[name]
            case ast.Call(args=[pointer, *_]) if self.reads_memory(node):
                # Under a false mask it has its type, and touches nothing.
                mask = ast.keyword("mask", ast.Constant(False))
                return ast.Call(changed(node.func, attr="load"), [self.typed(pointer)], [mask])
            case ast.Call() if not self.kernel.only_computes(node):
                raise _NoStart
            case ast.NamedExpr():
                raise _NoStart
            case ast.BinOp(op=op) if not self.kernel.is_constant(node):
                left, right = self.typed(node.left), self.typed(node.right)
                if isinstance(op, ast.Div):
                    return ast.BinOp(ast.BinOp(left, ast.Add(), right), op, ast.Constant(1))
                return ast.BinOp(left, ast.Add() if isinstance(op, _MAY_RAISE) else op, right)
            case ast.AST():
                return changed(node, **{name: self.typed(it) for name, it in ast.iter_fields(node)})
        return node

    def reads_memory(self, call: ast.Call) -> bool:
        is_function = isinstance(call.func, ast.Attribute) and self.kernel.lookup(call.func)
        return bool(is_function) and called(call).partition("_")[0] in ("load", "atomic")
