"""Describe what CPython makes of source files, for the Rust tests to compare with.

Usage: ``oracle.py symbols|code``. It reads the standard library, with
those of CPython's own tests that are about the language. The output is the version, then for
each file that compiles a line ``FILE path`` and one line for each of its scopes.
"""

from __future__ import annotations

import inspect
import symtable
import sys
import sysconfig
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import CodeType

LANGUAGE_TESTS = """asyncgen class coroutines dictcomps except_star fstring genexps global grammar
listcomps named_expressions patma scope setcomps super tstring type_aliases type_annotations
type_params unicode_identifiers"""
INLINED = ("<listcomp>", "<setcomp>", "<dictcomp>")
# The compiler's own names show in the free variables of code objects.
INTERNAL = (".", "__class__", "__classdict__", "__conditional_annotations__")
EXECUTIONS = {
    inspect.CO_GENERATOR: "generator",
    inspect.CO_COROUTINE: "coroutine",
    inspect.CO_ASYNC_GENERATOR: "async_generator",
}


def library() -> Iterator[Path]:
    root = Path(sysconfig.get_path("stdlib"))
    tests = {root / "test" / f"test_{name}.py" for name in LANGUAGE_TESTS.split()}
    for path in sorted(root.rglob("*.py")):
        folders = path.relative_to(root).parts
        if path in tests or not {"site-packages", "test", "tests", "idle_test"} & set(folders):
            yield path


def resolution(symbol: symtable.Symbol, table: symtable.SymbolTable) -> str:
    if symbol.is_declared_global():
        # A comprehension has no statements, but `:=` in one counts as a declaration.
        return "global" if ".0" in table.get_identifiers() else "declared"
    if symbol.is_free():
        return "free"
    return "local" if symbol.is_local() else "global"


def is_mentioned(symbol: symtable.Symbol) -> bool:
    """Whether the scope does more with the name than pass it on to an inner one."""
    return not symbol.is_free() or (
        symbol.is_referenced() or symbol.is_assigned() or symbol.is_nonlocal()
    )


def symbols(table: symtable.SymbolTable) -> Iterator[str]:
    """Each module, class and function, with where each of its names is found."""
    kind = table.get_type()
    if kind in ("module", "class", "function"):
        names = sorted(
            f"{symbol.get_name()}:{resolution(symbol, table)}"
            for symbol in table.get_symbols()
            if is_mentioned(symbol) and not symbol.get_name().startswith(INTERNAL)
        )
        yield " ".join([getattr(kind, "value", kind), *names])
    for child in table.get_children():
        yield from symbols(child)


def docstring(code: CodeType) -> str | None:
    if sys.version_info >= (3, 14):
        has_one = bool(code.co_flags & inspect.CO_HAS_DOCSTRING)
    else:
        is_def = code.co_flags & inspect.CO_OPTIMIZED and code.co_name.isidentifier()
        has_one = bool(is_def and code.co_consts) and isinstance(code.co_consts[0], str)
    return code.co_consts[0] if has_one else None


def code_objects(code: CodeType) -> Iterator[str]:
    """Each code object, with its name, line, kind, closure and the checksum of its docstring."""
    if code.co_name not in INLINED:
        execution = next((v for k, v in EXECUTIONS.items() if code.co_flags & k), "plain")
        text = docstring(code)
        checksum = "-" if text is None else zlib.adler32(text.encode("utf-8", "surrogatepass"))
        name = getattr(code, "co_qualname", code.co_name)
        # Up to Python 3.9, a module's code starts at its first statement.
        line = 1 if name == "<module>" else code.co_firstlineno
        yield f"{name} {line} {execution} [{' '.join(code.co_freevars)}] {checksum}"
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def main() -> None:
    warnings.simplefilter("ignore")
    (what,) = sys.argv[1:]
    print("{}.{}".format(*sys.version_info))
    for path in library():
        source = path.read_bytes()
        try:
            if what == "symbols":
                lines = list(symbols(symtable.symtable(source, path.name, "exec")))
            else:
                lines = list(code_objects(compile(source, path.name, "exec", dont_inherit=True)))
        except SyntaxError:
            continue
        print("FILE", path)
        print(*lines, sep="\n")


if __name__ == "__main__":
    main()
