"""Triton evaluates every operand of `and` and `or`, so those that must stop early become `if`s."""

import ast

from anabranch._structured.syntax import assign, changed, load, negated, repeat, when
from anabranch._structured.triton.kernel import Kernel, called


def split_tests(kernel: Kernel, body: list[ast.stmt]) -> list[ast.stmt]:
    return [it for statement in body for it in _statement(kernel, statement)]


def _statement(kernel: Kernel, statement: ast.stmt) -> list[ast.stmt]:
    parts = [it for it in ("body", "orelse") if hasattr(statement, it)]
    statement = changed(
        statement, **{it: split_tests(kernel, getattr(statement, it)) for it in parts}
    )
    match statement:
        case ast.If(test=ast.BoolOp(op=ast.And(), values=[first, *rest]) as test, orelse=[]):
            if _must_stop(kernel, test):
                inner = when(
                    rest[0] if len(rest) == 1 else changed(test, values=rest), statement.body
                )
                return _statement(kernel, changed(statement, test=first, body=[inner]))
        case ast.If(test=test) if _must_stop(kernel, test):
            holds = kernel.names.fresh("holds")
            return [*_record(kernel, test, holds), changed(statement, test=load(holds))]
        case ast.While(test=test) if _must_stop(kernel, test) or _mixes_types(test):
            running = kernel.names.fresh("running")
            body = [*_record(kernel, test, running), when(load(running), statement.body)]
            return [assign(running, True), repeat(load(running), body)]
    _refuse_values(kernel, statement)
    return [statement]


def _refuse_values(kernel: Kernel, node: ast.AST) -> None:
    """As a value, it may be one of whole blocks, which no `if` can test."""
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.BoolOp) and _must_stop(kernel, part):
            reason = "it does not stop early in `and` or `or`, so put the rest under an `if`"
            raise kernel.refuse(part.lineno, reason)
        if not isinstance(part, ast.stmt):
            _refuse_values(kernel, part)


def _must_stop(kernel: Kernel, test: ast.expr) -> bool:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _must_stop(kernel, operand)
        case ast.BoolOp(values=values):
            known = next((i for i, it in enumerate(values) if not kernel.is_constant(it)), 0)
            calls = [
                it for v in values[known + 1 :] for it in ast.walk(v) if isinstance(it, ast.Call)
            ]
            is_unsafe = not all(kernel.only_computes(it) or _is_masked(it) for it in calls)
            is_unsafe &= not kernel.is_constant(values[known])
            return is_unsafe or any(_must_stop(kernel, it) for it in values)
    return False


def _is_masked(call: ast.Call) -> bool:
    has_mask = len(call.args) > 1 or any(it.arg == "mask" for it in call.keywords)
    return called(call) == "load" and has_mask


def _mixes_types(test: ast.expr) -> bool:
    """Whether an `and` may have a number for an operand, which Triton refuses."""
    operands = test.values if isinstance(test, ast.BoolOp) else []
    is_boolean = (isinstance(it, ast.Compare | ast.BoolOp | ast.UnaryOp) for it in operands)
    return not all(is_boolean) or any(map(_mixes_types, operands))


def _record(kernel: Kernel, test: ast.expr, flag: str) -> list[ast.stmt]:
    """Statements that set a flag to the truth of a test."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand) if _must_stop(kernel, test):
            return [*_record(kernel, operand, flag), assign(flag, negated(load(flag)))]
        case ast.BoolOp(op=op, values=[first, *rest]):
            goes_on = load(flag) if isinstance(op, ast.And) else negated(load(flag))
            later = [when(goes_on, _record(kernel, it, flag)) for it in rest]
            return [*_record(kernel, first, flag), *later]
        case ast.Compare() | ast.UnaryOp(op=ast.Not()) if not kernel.is_constant(test):
            statement = assign(flag, test)
        case _:
            statement = when(test, [assign(flag, True)], [assign(flag, False)])
    _refuse_values(kernel, statement)
    return [statement]
