"""Tells which code objects are identical after decompiling and compiling again.

It runs on CPython 3.8 and later: same_code.py COMPILED_FOLDER SOURCE_FOLDER

Positions do not count, nor do the choices that a compiler makes by lines alone.
"""

from __future__ import annotations

import bisect
import collections
import dis
import inspect
import marshal
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType

_IGNORED = {"NOP", "NOT_TAKEN", "EXTENDED_ARG", "CACHE"}
_FUSED = re.compile(r"(\w+_FAST\w*?)_((?:LOAD|STORE)_FAST\w*)")


def _constant(value: object) -> object:
    """A key that tells 1 from 1.0 from True, and 0.0 from -0.0."""
    if isinstance(value, (tuple, frozenset)):
        return type(value), type(value)(map(_constant, value))
    if isinstance(value, (float, complex, slice)):
        return type(value), repr(value)
    return type(value), value.co_name if inspect.iscode(value) else value


def _fingerprint(code: CodeType) -> tuple[object, list[CodeType]]:
    """All that is compared, and the nested code objects in the order in which they are loaded."""
    steps = []
    for op in dis.get_instructions(code):
        if fused := _FUSED.fullmatch(op.opname):
            steps += [(op, fused[1 + half], op.argval[half]) for half in (0, 1)]
        elif op.opname not in _IGNORED:
            steps.append((op, op.opname, op.argval))
    offsets = [op.offset for op, _, _ in steps]

    def place(offset: int) -> int:
        return bisect.bisect_left(offsets, offset)

    body, nested = [], []
    for op, name, argument in steps:
        if op.opcode in dis.hasconst:
            value = code.co_consts[op.arg]
            argument = _constant(value)
            nested += [value] if inspect.iscode(value) else []
        elif op.opcode in dis.hasjrel or op.opcode in dis.hasjabs:
            argument = place(argument)
        elif op.opcode in dis.hasname:
            argument = op.argrepr
        elif op.opcode not in dis.haslocal and op.opcode not in dis.hasfree:
            argument = op.arg
        if (name, argument) == ("STORE_NAME", "__firstlineno__"):
            body[-1] = None
        body.append((name.replace("_BORROW", ""), argument))
    handlers = {
        index: (place(entry.target), entry.depth, entry.lasti)
        for entry in getattr(dis.Bytecode(code), "exception_entries", ())
        for index in range(place(entry.start), place(entry.end))
    }
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    stars = sum(bool(code.co_flags & it) for it in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS))
    signature = counts, code.co_varnames[: counts[0] + counts[2] + stars], code.co_flags
    return (signature, code.co_freevars, set(code.co_cellvars), body, handlers), nested


def _walk(code: CodeType, path: str = "<module>") -> Iterator[tuple[str, object]]:
    compared, nested = _fingerprint(code)
    yield path, compared
    seen = collections.Counter()
    for child in nested:
        seen[child.co_name] += 1
        yield from _walk(child, f"{path}.{child.co_name}#{seen[child.co_name]}")


def compare(original: CodeType, recompiled: CodeType) -> dict[str, bool]:
    """For each code object in `original`, whether its counterpart is identical."""
    theirs = dict(_walk(recompiled))
    return {path: theirs.get(path) == ours for path, ours in _walk(original)}


def main(compiled: Path, sources: Path) -> int:
    warnings.simplefilter("ignore")
    files = []
    for path in sorted(compiled.rglob("*.pyc")):
        source = sources / path.relative_to(compiled).with_suffix(".py")
        again = compile(source.read_bytes(), str(source), "exec", dont_inherit=True)
        files.append(list(compare(marshal.loads(path.read_bytes()[16:]), again).values()))
    total = sum(map(len, files))
    objects, whole = sum(map(sum, files)) / total, sum(map(all, files)) / len(files)
    print(f"{objects:.1%} of {total} code objects, {whole:.1%} of {len(files)} files are identical")
    return int(objects < 0.95 or whole < 0.6)


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
