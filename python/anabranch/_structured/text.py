"""Writes a function. The statements that are its own keep their text and their comments."""

import ast
from collections.abc import Iterator
from typing import Any

from anabranch._structured.syntax import Definition, changed

_STEP = "    "


class Text:
    def __init__(self, source: str, definition: Definition) -> None:
        self._lines = ["", *source.split("\n")]
        self._definition = definition
        nodes = list(ast.walk(definition))
        self._own = {it for it in nodes if isinstance(it, ast.stmt)}
        self._in_string = {
            line
            for it in nodes
            if isinstance(it, ast.expr) and type(it).__name__.endswith(("Constant", "Str"))
            for line in range(it.lineno + 1, (it.end_lineno or 0) + 1)
        }
        self._commented: set[int] = set()

    def function(self, body: list[ast.stmt]) -> str:
        header = _header(changed(self._definition, decorator_list=[]))
        return "\n".join([header, *self._block(body, _STEP), ""])

    def _block(self, body: list[ast.stmt], indent: str) -> Iterator[str]:
        for statement in body or [ast.Pass()]:
            yield from self._comments(statement, indent)
            if statement in self._own:
                yield from self._verbatim(statement, indent)
            elif isinstance(statement, ast.If):
                yield from self._branches(statement, indent)
            elif hasattr(statement, "body") or isinstance(statement, ast.Match):
                yield from self._compound(statement, indent)
            else:
                yield indent + ast.unparse(statement)

    def _branches(self, statement: ast.If, indent: str) -> Iterator[str]:
        word = "if"
        while True:
            yield f"{indent}{word} {ast.unparse(statement.test)}:"
            yield from self._block(statement.body, indent + _STEP)
            match statement.orelse:
                case [ast.If() as statement]:
                    word = "elif"
                case orelse:
                    return (yield from self._clause("else:", orelse, indent))

    def _compound(self, statement: Any, indent: str) -> Iterator[str]:
        inner = indent + _STEP
        if isinstance(statement, ast.Match):
            yield f"{indent}match {ast.unparse(statement.subject)}:"
            for case in statement.cases:
                yield inner + _header(case)
                yield from self._block(case.body, inner + _STEP)
            return
        is_try = hasattr(statement, "handlers")
        yield indent + ("try:" if is_try else _header(statement))
        yield from self._block(statement.body, inner)
        word = "except*" if type(statement).__name__ == "TryStar" else "except"
        for handler in statement.handlers if is_try else ():
            yield indent + _header(handler).replace("except", word, 1)
            yield from self._block(handler.body, inner)
        yield from self._clause("else:", getattr(statement, "orelse", []), indent)
        yield from self._clause("finally:", getattr(statement, "finalbody", []), indent)

    def _clause(self, header: str, body: list[ast.stmt], indent: str) -> Iterator[str]:
        if body:
            yield indent + header
            yield from self._block(body, indent + _STEP)

    def _start(self, statement: ast.stmt) -> int:
        line = getattr(statement, "lineno", 0)
        for decorator in getattr(statement, "decorator_list", ())[:1]:
            line = decorator.lineno
            while not self._lines[line].lstrip().startswith("@"):
                line -= 1
        return line

    def _comments(self, statement: ast.stmt, indent: str) -> Iterator[str]:
        """The comments and the empty lines just above a statement."""
        start = line = self._start(statement)
        while line - 1 > self._definition.lineno and line not in self._commented:
            if line - 1 in self._in_string or self._lines[line - 1].lstrip()[:1] not in "#":
                break
            line -= 1
        self._commented.add(start)
        return ((indent + it.strip()).rstrip() for it in self._lines[line:start])

    def _verbatim(self, statement: ast.stmt, indent: str) -> Iterator[str]:
        start, end = self._start(statement), statement.end_lineno or 0
        lines = [it.encode() for it in self._lines[start : end + 1]]
        if not lines[-1][statement.end_col_offset :].lstrip().startswith(b"#"):
            lines[-1] = lines[-1][: statement.end_col_offset]
        margin = lines[0].removesuffix(lines[0].lstrip()).decode()
        first = lines[0][statement.col_offset :].decode()
        yield indent + (first.removeprefix("el") if isinstance(statement, ast.If) else first)
        for number, line in enumerate(map(bytes.decode, lines[1:]), start + 1):
            moves = number not in self._in_string and line.startswith(margin) and line.strip()
            yield indent + line.removeprefix(margin) if moves else line


def _header(node: ast.AST) -> str:
    rest: dict[str, object] = {"orelse": []} if hasattr(node, "orelse") else {}
    return ast.unparse(changed(node, body=[ast.Pass()], **rest)).rpartition("\n")[0]
