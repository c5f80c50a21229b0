"""Finds the code that would see the flags among its function's variables."""

import ast
import re
from collections.abc import Iterator

from anabranch._structured.syntax import Definition, is_none

_READERS = frozenset(("dir", "eval", "exec", "locals", "vars"))


def find_reader(definition: Definition, added: set[str]) -> ast.expr | None:
    """An expression of the function's own that could tell that it has these variables."""
    nodes = list(_own_nodes(definition))
    bound = {it.arg for it in ast.walk(definition.args) if isinstance(it, ast.arg)}
    bound |= {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    harmless = {it.func for it in nodes if isinstance(it, ast.Call) and _is_harmless(it, added)}
    for node in nodes if added else ():
        match node:
            case ast.Name(id=name) if name in _READERS - bound and node not in harmless:
                return node
            case ast.Attribute(attr="f_locals"):
                return node
    return None


def _own_nodes(definition: Definition) -> Iterator[ast.AST]:
    pending: list[ast.AST] = list(definition.body)
    while pending:
        yield (node := pending.pop())
        is_scope = isinstance(node, Definition | ast.ClassDef | ast.Lambda)
        for field, value in ast.iter_fields(node):
            items = value if isinstance(value, list) else [value]
            if not (is_scope and field == "body"):
                pending += [it for it in items if isinstance(it, ast.AST)]


def _is_harmless(call: ast.Call, added: set[str]) -> bool:
    if any(isinstance(it, ast.Starred) for it in call.args):
        return False
    if getattr(call.func, "id", None) not in ("eval", "exec"):
        return bool(call.args)
    keywords = [it.value for it in call.keywords if it.arg in ("globals", "locals")]
    if not all(map(is_none, [*call.args[1:], *keywords])):
        return True
    match call.args:
        case [ast.Constant(str(text)), *_]:
            return (added | _READERS | {"f_locals"}).isdisjoint(re.findall(r"\w+", text))
    return False
