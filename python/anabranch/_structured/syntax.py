"""Reading and making Python's statements. A node is never changed: it is copied."""

import ast
import copy
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

Definition = ast.FunctionDef | ast.AsyncFunctionDef
Loop = ast.For | ast.AsyncFor | ast.While
Jump = ast.Return | ast.Break | ast.Continue
_Node = TypeVar("_Node", bound=ast.AST)
_NOWHERE: dict[str, Any] = {"lineno": 0}


class Names:
    """Gives names that a function does not use."""

    def __init__(self, definition: Definition) -> None:
        fields = (value for node in ast.walk(definition) for _, value in ast.iter_fields(node))
        items = (it for value in fields for it in (value if type(value) is list else [value]))
        self.used = {it.partition(".")[0] for it in items if isinstance(it, str)}
        self.made: set[str] = set()
        self._counts: dict[str, int] = {}

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self.used or name in self.made:
            self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{self._counts[stem]}"
        self.made.add(name)
        return name


def changed(node: _Node, **fields: object) -> _Node:
    """A copy with other fields, or the node itself if they are its own."""
    if all(getattr(node, name) == value for name, value in fields.items()):
        return node
    node = copy.copy(node)
    vars(node).update(fields)
    return node


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def negated(test: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), test)


def assign(name: str, value: ast.expr | int | None, line: int = 0) -> ast.stmt:
    value = value if isinstance(value, ast.expr) else ast.Constant(value)
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=line)


def when(test: ast.expr, body: list[ast.stmt], orelse: Iterable[ast.stmt] = ()) -> ast.If:
    return ast.If(test, body, list(orelse), **_NOWHERE)


def repeat(test: ast.expr, body: list[ast.stmt]) -> ast.While:
    return ast.While(test, body, [], **_NOWHERE)


def blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    """The lists of statements directly in one, unless they belong to another scope."""
    if isinstance(statement, Definition | ast.ClassDef):
        return []
    clauses = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    own = (getattr(statement, it, []) for it in ("body", "orelse", "finalbody"))
    return [*own, *(it.body for it in clauses)]


def statements(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of one scope at any depth, each before those in it."""
    pending = list(body)[::-1]
    while pending:
        yield (statement := pending.pop())
        pending += [it for block in blocks(statement) for it in block][::-1]


def is_none(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and value.value is None


def names_in(*nodes: ast.AST) -> set[str]:
    return {it.id for node in nodes for it in ast.walk(node) if isinstance(it, ast.Name)}


def is_endless(loop: Loop) -> bool:
    test = getattr(loop, "test", None)
    return isinstance(test, ast.Constant) and bool(test.value)


def completes(body: list[ast.stmt]) -> bool:
    """Whether control may get to the end of these statements."""
    pending = [body]
    while pending:
        match pending.pop()[-1:]:
            case [ast.Return() | ast.Raise()]:
                pass
            case [ast.If(body=then, orelse=orelse)]:
                pending += then, orelse
            case [ast.While() | ast.For() as loop] if not _breaks(loop.body):
                pending += [] if is_endless(loop) else [loop.orelse]
            case _:
                return True
    return False


def _breaks(body: list[ast.stmt]) -> bool:
    pending = list(body)
    while pending and not isinstance(statement := pending[-1], ast.Break):
        inner = blocks(pending.pop())[isinstance(statement, Loop) :]
        pending += [it for block in inner for it in block]
    return bool(pending)
