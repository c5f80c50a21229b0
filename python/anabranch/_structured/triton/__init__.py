"""The form that Triton compiles, and compiles rightly.

Triton gives each variable one type and a value before any `if` or loop that changes it. It goes
silently wrong on a variable that starts as `None`, on a `for` variable after its loop, and on an
`and` or `or` that must stop early.
"""

import ast
from types import FunctionType

from anabranch._structured import exits
from anabranch._structured.syntax import Definition, changed, statements, when
from anabranch._structured.triton.kernel import Kernel, is_tritons
from anabranch._structured.triton.tests import split_tests
from anabranch._structured.triton.variables import give_starts, keep_loop_variables

_STATEMENTS = ast.If | ast.While | ast.For | ast.Assign | ast.AugAssign | ast.AnnAssign
_SIMPLE = _STATEMENTS | ast.Return | ast.Break | ast.Continue | ast.Pass | ast.Expr


def is_used_by(function: FunctionType, definition: Definition) -> bool:
    """Whether the function names anything of Triton's, or a function that Triton compiles."""
    kernel = Kernel(function, definition)
    nodes = (it for part in (definition.args, *definition.body) for it in ast.walk(part))
    return any(is_tritons(kernel.lookup(it)) for it in nodes if isinstance(it, ast.Name))


def may_call(function: FunctionType, definition: Definition) -> bool:
    """Whether it is only arithmetic, in a module of kernels."""
    nodes = [it for part in definition.body for it in ast.walk(part)]
    ranges = [it.iter for it in nodes if isinstance(it, ast.For)]
    kernel = Kernel(function, definition)
    return (
        all(isinstance(it, _SIMPLE) for it in statements(definition.body))
        and all(isinstance(it, ast.Call) and kernel.lookup(it.func) is range for it in ranges)
        and all(it in ranges for it in nodes if isinstance(it, ast.Call))
        and not any(isinstance(it, ast.Subscript | ast.Attribute) for it in nodes)
        and not any(isinstance(it, ast.Yield | ast.YieldFrom | ast.Await) for it in nodes)
        and any(map(is_tritons, list(function.__globals__.values())))
    )


class _GuardedLoops:
    """Triton counts through a whole range, so the rounds that are left do nothing."""

    def stopped(self, loop: ast.For | ast.AsyncFor, is_clear: ast.expr) -> ast.stmt:
        return changed(loop, body=[when(is_clear, loop.body)])


def rewrite(function: FunctionType, definition: Definition) -> list[ast.stmt]:
    """The function's body for Triton."""
    kernel = Kernel(function, definition)
    body = keep_loop_variables(kernel, definition.body, set())
    body = split_tests(kernel, exits.remove(body, kernel.names, _GuardedLoops()))
    return give_starts(kernel, body)
