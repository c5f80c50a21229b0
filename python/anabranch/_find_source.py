"""Finds the definition of a code object in its file."""

import __future__

import ast
import inspect
import linecache
import sys
import warnings
from functools import lru_cache
from types import CodeType
from typing import Any

from anabranch import _native
from anabranch._code import does_the_same, nested_code, walk_code
from anabranch._errors import InputError
from anabranch._native import Function, Span

_FUTURE = __future__.annotations.compiler_flag
_RUNNING = f"3.{sys.version_info.minor}"


def find_source(code: CodeType, namespace: dict[str, Any] | None) -> Function:
    """The IR of the definition that `code` was compiled from."""
    name, filename = code.co_name, code.co_filename
    linecache.checkcache(filename)
    lines = linecache.getlines(filename, namespace)
    if not lines:
        raise InputError(f"the source of `{name}` is not available from {filename}")

    line = 1 if name == "<module>" else code.co_firstlineno
    text = "".join(lines)
    definitions = _definitions(text, filename).get((name, line), [])
    found = [each for each in definitions if _parameters_match(each, code)]
    if not found or not any(does_the_same(code, it) for it in _compiled(text, code, line)):
        raise InputError(
            f"{filename}:{line} does not define this `{name}`: "
            "the file has changed, or the code was not compiled from it"
        )
    if len({each.span for each in found}) > 1:
        found = _tell_apart(found, code, lines)
    if not found:
        raise InputError(f"{filename}:{line} has several `{name}` that cannot be told apart")
    return found[0]


def file_text(function: Function) -> str | None:
    """The text of the file or notebook cell that `function` names, if it is still defined there."""
    linecache.checkcache(function.filename)
    text = "".join(linecache.getlines(function.filename, function._globals))
    try:
        definitions = _definitions(text, function.filename)
    except InputError:
        return None
    return text if (function.name, function.first_line) in definitions else None


@lru_cache(maxsize=16)
def _definitions(text: str, filename: str) -> dict[tuple[str, int], list[Function]]:
    definitions: dict[tuple[str, int], list[Function]] = {}
    for function in _native.parse(text, filename=filename, python_version=_RUNNING).walk():
        line = 1 if function.kind == "module" else function.first_line
        definitions.setdefault((function.name, line), []).append(function)
    return definitions


def _compiled(text: str, like: CodeType, line: int) -> list[CodeType]:
    """The code that the text now gives for a definition."""
    return _code_objects(text, like.co_flags & _FUTURE).get((like.co_name, line), [])


@lru_cache(maxsize=16)
def _code_objects(text: str, flags: int) -> dict[tuple[str, int], list[CodeType]]:
    # A notebook's cell may await at its top level.
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = compile(text, "<source>", "exec", flags, dont_inherit=True)
    except SyntaxError:
        return {}
    found: dict[tuple[str, int], list[CodeType]] = {}
    for code in walk_code(module):
        line = 1 if code is module else code.co_firstlineno
        found.setdefault((code.co_name, line), []).append(code)
    return found


def _parameters_match(definition: Function, code: CodeType) -> bool:
    count = code.co_argcount + code.co_kwonlyargcount
    count += (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
    return {each.name for each in definition.parameters} == set(code.co_varnames[:count])


def _tell_apart(candidates: list[Function], code: CodeType, lines: list[str]) -> list[Function]:
    """Those of the lambdas or generator expressions on one line that can be `code`, best first."""
    if covered := _positions(code):
        around = [each for each in candidates if _encloses(each.span, covered)]
        # The innermost, unless all that `code` does is to make that one.
        qualname = getattr(code, "co_qualname", None)
        return sorted(around, key=lambda it: (it.qualname == qualname, it.span), reverse=True)
    return [each for each in candidates if _compiles_to(_text(each.span, lines), code)]


def _positions(code: CodeType) -> list[Span]:
    """The columns of its instructions, which are known from 3.11 unless they are switched off."""
    positions = code.co_positions() if sys.version_info >= (3, 11) else ()
    return [
        Span(line, column, end_line, end_column)
        for line, end_line, column, end_column in positions
        if line and end_line and column is not None and end_column
    ]


def _encloses(outer: Span, spans: list[Span]) -> bool:
    return all(
        (outer.line, outer.column) <= (span.line, span.column)
        and (span.end_line, span.end_column) <= (outer.end_line, outer.end_column)
        for span in spans
    )


def _text(span: Span, lines: list[str]) -> str:
    parts = [line.encode() for line in lines[span.line - 1 : span.end_line]]
    parts[-1] = parts[-1][: span.end_column]
    return b"".join(parts)[span.column :].decode()


def _compiles_to(expression: str, code: CodeType) -> bool:
    # The outer lambda makes the same names free as they were in the original place.
    wrapped = f"lambda {', '.join(code.co_freevars)}: ({expression})"
    try:
        [outer] = nested_code(compile(wrapped, "<candidate>", "eval", dont_inherit=True))
    except SyntaxError:
        return False
    return any(_behaviour(inner) == _behaviour(code) for inner in nested_code(outer))


def _behaviour(code: CodeType) -> tuple[object, ...]:
    """What the code does, without where it stands. Up to 3.10 that place is also in constants."""
    constants = [
        _behaviour(each) if isinstance(each, CodeType) else repr(each)
        for each in code.co_consts
        if not (isinstance(each, str) and ".<locals>.<" in each)
    ]
    return code.co_code, code.co_names, code.co_varnames, constants
