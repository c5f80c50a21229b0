"""Finds the `ast` nodes that instructions were made from."""

import ast
import warnings
from functools import lru_cache
from typing import Any

from anabranch._errors import InputError
from anabranch._native import Span

_Range = tuple[tuple[int, int], tuple[int, int]]


class Syntax:
    """The tree of one file."""

    def __init__(self, tree: ast.Module) -> None:
        self._tree = tree
        self._statements: dict[ast.AST, ast.stmt] = {}
        self._exact: dict[_Range, ast.AST] = {}
        # Breadth first, so the innermost of the nodes with one span comes last.
        for node in ast.walk(tree):
            if isinstance(node, ast.stmt):
                self._statements[node] = node
            if around := self._statements.get(node):
                self._statements.update(dict.fromkeys(ast.iter_child_nodes(node), around))
            if hasattr(node, "end_col_offset"):
                self._exact[_range_of(node)] = node

    def node_at(self, span: Span) -> ast.AST | None:
        wanted = (span.line, span.column), (span.end_line, span.end_column)
        if wanted in self._exact or not span:
            return self._exact.get(wanted)
        found: ast.AST | None = None
        pending = list(ast.iter_child_nodes(self._tree))
        while pending:
            node = pending.pop()
            if not hasattr(node, "end_col_offset"):
                pending += ast.iter_child_nodes(node)
            elif _start_of(node) <= wanted[0] and wanted[1] <= _range_of(node)[1]:
                found, pending = node, list(ast.iter_child_nodes(node))
        return found

    def statement_at(self, span: Span) -> ast.stmt | None:
        node = self.node_at(span)
        return None if node is None else self._statements[node]


@lru_cache(maxsize=16)
def syntax_of(text: str, filename: str) -> Syntax:
    try:
        # Whoever compiles the file gets its warnings.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Syntax(ast.parse(text))
    except (SyntaxError, RecursionError) as error:
        raise InputError(f"the running Python cannot parse {filename}: {error}") from error


def _range_of(node: Any) -> _Range:
    return (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)


def _start_of(node: ast.AST) -> tuple[int, int]:
    """A definition's decorators stand before its own position."""
    return min(_range_of(it)[0] for it in [node, *getattr(node, "decorator_list", ())])
