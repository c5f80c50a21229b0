"""Large functions on which a plain version of some pass is quadratic.

As in `shapes`, each defines ``f(x, g)`` for an integer and a callable, and is linear in N.
"""

from collections.abc import Callable, Iterator

HEADER = "def f(x, g):"


def _variables(n: int) -> str:
    return "(" + " ".join(f"v{i}," for i in range(n)) + ")"


def many_exits(n: int) -> Iterator[str]:
    """N variables, which go out of scope at each of N returns and raises."""
    yield HEADER
    for i in range(n):
        yield f"    v{i} = g({i})"
        yield f"    if x == {i}:"
        yield f"        {'raise KeyError' if i % 2 else 'return g'}({i})"


def huge_try(n: int) -> Iterator[str]:
    """N variables are assigned under one handler, and all die on the way to it."""
    yield HEADER
    yield "    try:"
    for i in range(n):
        yield f"        v{i} = g({i})"
    yield f"        return {_variables(n)}"
    yield "    except ValueError:"
    yield "        return g(-1)"


def handler_reads_all(n: int) -> Iterator[str]:
    """A handler reads N variables, each of which changes between two of its N edges."""
    yield HEADER
    for i in range(n):
        yield f"    v{i} = {i}"
    yield "    try:"
    for i in range(n):
        yield f"        v{i} = g({i})"
    yield "    except ValueError:"
    yield f"        return {_variables(n)}"


def protected_display(n: int) -> Iterator[str]:
    """N temporaries pile up under one handler."""
    yield HEADER
    yield "    try:"
    yield f"        return g(len(({', '.join(f'g({i})' for i in range(n))},)))"
    yield "    except ValueError:"
    yield "        return g(-1)"


def ladder_of_variables(n: int) -> Iterator[str]:
    """Each of N arms binds a variable of its own."""
    yield HEADER
    for i in range(n):
        yield f"    {'elif' if i else 'if'} x == {i}:"
        yield f"        v{i} = g({i})"
    yield "    return g(-1)"


def many_latches(n: int) -> Iterator[str]:
    """One loop changes N variables between N back edges."""
    yield HEADER
    for i in range(n):
        yield f"    v{i} = {i}"
    yield "    for turn in range(x - 2, x + 1):"
    for i in range(n):
        yield f"        v{i} = g({i})"
        yield f"        if turn == {i}:"
        yield "            continue"
    yield f"    return {_variables(n)}"


def shift_register(n: int) -> Iterator[str]:
    """In each round of a loop, one more of N variables is seen not to be constant."""
    yield HEADER
    yield "    v0 = 0"
    for i in range(1, n):
        yield f"    v{i} = v{i - 1}"
    yield "    for turn in range(min(x, 3)):"
    for i in range(1, n):
        yield f"        v{i - 1} = v{i}"
    yield f"        v{n - 1} = g(turn)"
    yield f"    return {_variables(n)}"


def decided_branches(n: int) -> Iterator[str]:
    """Each of N branches is decided by the constant that the one before it computed."""
    yield HEADER
    yield "    y = 0"
    for i in range(n):
        yield f"    if y == {i}:"
        yield "        y = y + 1"
        yield "    else:"
        yield "        y = g(y)"
    yield "    return g(y)"


def doubtful_reads(n: int) -> Iterator[str]:
    """N variables may be unbound, and are read and deleted under N handlers."""
    yield HEADER
    for i in range(n):
        yield f"    if (x + {i}) % 3:"
        yield f"        v{i} = g({i})"
    for i in range(n):
        yield "    try:"
        yield f"        del v{i}"
        yield "    except NameError:"
        yield f"        g({-i})"


SHAPES: dict[str, Callable[[int], Iterator[str]]] = {
    shape.__name__: shape
    for shape in (
        many_exits,
        huge_try,
        handler_reads_all,
        protected_display,
        ladder_of_variables,
        many_latches,
        shift_register,
        decided_branches,
        doubtful_reads,
    )
}
