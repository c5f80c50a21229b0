#!/usr/bin/env python3
"""Generate large, valid Python functions of the kinds code generators emit.

Usage: ``shapes.py SHAPE N`` prints the source on standard output.

Output is deterministic and its size is linear in N. Every shape defines
``f(x, g)``, where ``x`` is an integer and ``g`` a one-argument callable.
No shape reads a possibly-unbound name, so any such report is a false one.
``match`` needs Python 3.10; the others need 3.8. CPython 3.12 itself refuses
``elif_ladder`` and ``add_chain`` from about N = 3000.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator

# CPython up to 3.12 allows 20 statically nested blocks in one function.
MAX_LOOP_DEPTH = 20
# CPython copies each ``finally`` body, so real code keeps these nests shallow.
FINALLY_DEPTH = 5

HEADER = "def f(x, g):"


def _indent(depth: int, text: str) -> str:
    return "    " * depth + text


def _nests(total: int, deepest: int) -> Iterator[int]:
    """Split ``total`` levels into nests no deeper than ``deepest``."""
    for start in range(0, total, deepest):
        yield min(deepest, total - start)


def _tuple_of_variables(n: int) -> str:
    return "(" + " ".join(f"v{i}," for i in range(n)) + ")"


def if_chain(n: int) -> Iterator[str]:
    """N if/else diamonds in sequence, all updating one variable."""
    yield HEADER
    yield "    y = g(x)"
    for i in range(n):
        yield f"    if g({i}):"
        yield f"        y = y + {i}"
        yield "    else:"
        yield "        y = y - x"
    yield "    return y"


def elif_ladder(n: int) -> Iterator[str]:
    """One if/elif statement with N arms."""
    yield HEADER
    for i in range(n):
        yield f"    {'elif' if i else 'if'} x == {i}:"
        yield f"        y = g({i})"
    yield "    else:"
    yield "        y = None"
    yield "    return y"


def vars_branches(n: int) -> Iterator[str]:
    """N variables, all live across N branches that each reassign one."""
    yield HEADER
    for i in range(n):
        yield f"    v{i} = g({i})"
    for i in range(n):
        yield f"    if g(x + {i}):"
        yield f"        v{i} = g(v{(i + 1) % n})"
    yield f"    return {_tuple_of_variables(n)}"


def seq_loops(n: int) -> Iterator[str]:
    """N loops in sequence, each with a conditional break."""
    yield HEADER
    yield "    y = g(x)"
    for i in range(n):
        yield "    for i in range(x):"
        yield f"        if g(i + {i}):"
        yield "            break"
        yield "        y = y + i"
    yield "    return y"


def nested_loops(n: int) -> Iterator[str]:
    """N loops in all, in nests as deep as CPython allows."""
    yield HEADER
    yield "    y = g(x)"
    for depth in _nests(n, MAX_LOOP_DEPTH):
        for level in range(1, depth + 1):
            yield _indent(level, f"for i{level} in range(x):")
            yield _indent(level + 1, f"y = y + i{level}")
    yield "    return y"


def try_finally(n: int) -> Iterator[str]:
    """N try/finally statements in nests, each nest with an early return."""
    yield HEADER
    yield "    y = g(x)"
    for depth in _nests(n, FINALLY_DEPTH):
        for level in range(1, depth + 1):
            yield _indent(level, "try:")
            yield _indent(level + 1, "y = g(y)")
        yield _indent(depth + 1, "if g(x):")
        yield _indent(depth + 2, "return y")
        for level in range(depth, 0, -1):
            yield _indent(level, "finally:")
            yield _indent(level + 1, "g(y)")
    yield "    return y"


def try_except(n: int) -> Iterator[str]:
    """N try/except statements in sequence, with five assignments in each."""
    yield HEADER
    yield "    v0 = v1 = v2 = v3 = v4 = x"
    for i in range(n):
        yield "    try:"
        for k in range(5):
            yield f"        v{k} = g(v{(k + 1) % 5})"
        yield "    except Exception:"
        yield f"        v{i % 5} = g({i})"
    yield f"    return {_tuple_of_variables(5)}"


def straight_line(n: int) -> Iterator[str]:
    """One basic block of N assignments, each to a fresh variable."""
    yield HEADER
    yield "    v0 = g(x)"
    for i in range(1, n):
        yield f"    v{i} = v{i - 1} * x + v{i // 2}"
    yield f"    return v{n - 1}"


def bool_chain(n: int) -> Iterator[str]:
    """One expression of N operands joined by alternating ``and`` and ``or``."""
    rest = "".join(f" {'and' if i % 2 else 'or'} g({i})" for i in range(1, n))
    yield HEADER
    yield f"    return g(x){rest}"


def add_chain(n: int) -> Iterator[str]:
    """One sum of N terms, whose syntax tree is N levels deep."""
    yield HEADER
    yield "    return " + " + ".join(["x"] * n)


def giant_literal(n: int) -> Iterator[str]:
    """One dictionary display of N entries with nested displays as values."""
    yield HEADER
    yield "    return {"
    for i in range(n):
        yield f"        'k{i}': [{i}, {i}.5, ('s{i}', x)],"
    yield "    }"


def match(n: int) -> Iterator[str]:
    """One match statement of N literal, sequence and mapping cases."""
    yield HEADER
    yield "    match g(x):"
    for i in range(n):
        pattern, value = (
            (f"{i}", "x"),
            (f"[{i}, a]", "a"),
            (f"{{'k{i}': a}}", "a"),
        )[i % 3]
        yield f"        case {pattern}:"
        yield f"            y = g({value})"
    yield "        case _:"
    yield "            y = None"
    yield "    return y"


def generator(n: int) -> Iterator[str]:
    """A generator with N yields and N variables live across all of them."""
    yield HEADER
    for i in range(n):
        yield f"    v{i} = g(x + {i})"
    for i in range(n):
        yield f"    yield v{i}"
    yield f"    yield {_tuple_of_variables(n)}"


def tiny_functions(n: int) -> Iterator[str]:
    """N small functions with one branch each; the first is named ``f``."""
    for i in range(n):
        yield f"def f{i or ''}(x, g):"
        yield f"    y = g({i})"
        yield "    if x:"
        yield "        y = y + x"
        yield "    return y"


SHAPES: dict[str, Callable[[int], Iterator[str]]] = {
    shape.__name__: shape
    for shape in (
        if_chain,
        elif_ladder,
        vars_branches,
        seq_loops,
        nested_loops,
        try_finally,
        try_except,
        straight_line,
        bool_chain,
        add_chain,
        giant_literal,
        match,
        generator,
        tiny_functions,
    )
}


def generate(shape: str, n: int) -> str:
    """Return the source of the named shape at size ``n`` (at least 1)."""
    if n < 1:
        raise ValueError("N must be at least 1")
    return "".join(f"{line}\n" for line in SHAPES[shape](n))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="shapes:\n" + "\n".join(f"  {name:16}{fn.__doc__}" for name, fn in SHAPES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("shape", metavar="SHAPE", choices=SHAPES)
    parser.add_argument("n", metavar="N", type=int, help="size, at least 1")
    args = parser.parse_args()
    if args.n < 1:
        parser.error("N must be at least 1")
    sys.stdout.write(generate(args.shape, args.n))


if __name__ == "__main__":
    main()
