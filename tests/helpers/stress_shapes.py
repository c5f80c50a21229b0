"""Large functions that stress the checker's path search.

As in ``shapes.py``, size is linear in N and each shape defines ``f(x, g)``. In those of ``SHAPES``
every read is safe, but only the conditions show it.
"""

from collections.abc import Callable, Iterator

HEADER = "def f(x, g):"


def flags(n: int) -> Iterator[str]:
    """N flags, each set beside an assignment, and all tested at the end."""
    yield HEADER
    for i in range(n):
        yield f"    found{i} = False"
        yield f"    if g({i}):"
        yield f"        v{i} = g(x)"
        yield f"        found{i} = True"
    for i in range(n):
        yield f"    if found{i}:"
        yield f"        g(v{i})"


def saved_tests(n: int) -> Iterator[str]:
    """N conditions, each tested once to assign and once more, much later, to read."""
    yield HEADER
    for i in range(n):
        yield f"    c{i} = g({i})"
        yield f"    if c{i}:"
        yield f"        v{i} = g(x)"
    for i in range(n):
        yield f"    if c{i}:"
        yield f"        g(v{i})"


def one_subject(n: int) -> Iterator[str]:
    """N comparisons of one value with a constant, each made twice."""
    yield HEADER
    for i in range(n):
        yield f"    if x == {i}:"
        yield f"        v{i} = g({i})"
    for i in range(n):
        yield f"    if x == {i}:"
        yield f"        g(v{i})"


def one_variable(n: int) -> Iterator[str]:
    """One variable, assigned once and read N times under the same test."""
    yield HEADER
    yield "    if x is not None:"
    yield "        y = g(0)"
    for i in range(n):
        yield "    if x is not None:"
        yield f"        g(y + {i})"


def conjunctions(n: int) -> Iterator[str]:
    """N reads, each under two conditions that it shares with its neighbours."""
    yield HEADER
    yield "    c0 = g(x)"
    for i in range(n):
        yield f"    c{i + 1} = g({i})"
        yield f"    if c{i} or c{i + 1}:"
        yield f"        v{i} = g(x)"
        yield f"    if c{i + 1} and not c{i}:"
        yield f"        g(v{i})"


def sentinels(n: int) -> Iterator[str]:
    """N try statements, each of which leaves an error or a value."""
    yield HEADER
    for i in range(n):
        yield f"    error{i} = None"
        yield "    try:"
        yield f"        v{i} = g({i})"
        yield "    except ValueError:"
        yield f"        error{i} = 'bad'"
        yield f"    if error{i} is None:"
        yield f"        g(v{i})"


def first_rounds(n: int) -> Iterator[str]:
    """N loops, each of which reads in later rounds what an earlier one assigned."""
    yield HEADER
    for i in range(n):
        yield f"    for i{i} in range(x):"
        yield f"        if i{i} > 0:"
        yield f"            g(v{i})"
        yield f"        v{i} = g({i})"


def small_functions(n: int) -> Iterator[str]:
    """N small functions that each need a search; the first is named ``f``."""
    for i in range(n):
        yield f"def f{i or ''}(x, g):"
        yield "    if x:"
        yield f"        y = g({i})"
        yield "    if x:"
        yield "        return y"


def tolerated_failures(n: int) -> Iterator[str]:
    """N variables are assigned under handlers that go on, so each read is a finding."""
    yield HEADER
    for i in range(n):
        yield "    try:"
        yield f"        v{i} = g({i})"
        yield "    except ValueError:"
        yield "        pass"
        yield f"    g(v{i})"


SHAPES: dict[str, Callable[[int], Iterator[str]]] = {
    shape.__name__: shape
    for shape in (
        flags,
        saved_tests,
        one_subject,
        one_variable,
        conjunctions,
        sentinels,
        first_rounds,
        small_functions,
    )
}
WITH_FINDINGS = {"tolerated_failures": tolerated_failures}
