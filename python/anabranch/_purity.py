"""Reads a caller's statement of what is pure."""

from collections.abc import Callable, Iterable

from anabranch._errors import UnknownNameError
from anabranch._native import Function, Instruction
from anabranch._references import MISSING, follow

_GROUPS = {"operators": ("unary", "binary", "compare", "in", "not_in", "truth", "not")}
_OPERATIONS = (
    *_GROUPS["operators"],
    *("in_place", "call", "get_attr", "get_item", "load", "load_global", "unpack", "length"),
    *("tuple", "slice", "format", "concat"),
)
_OPERATORS = (
    *("neg", "pos", "invert", "add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"),
    *("lshift", "rshift", "and", "or", "xor", "lt", "le", "eq", "ne", "gt", "ge"),
)


def pure_instructions(
    function: Function, pure: Callable[[Instruction], object] | Iterable[object]
) -> list[Instruction]:
    if callable(pure):
        return [it for it in function.instructions if pure(it)]
    words: set[str | None] = set()
    callees: list[object] = []
    for item in pure:
        if callable(item):
            callees.append(item)
        elif not isinstance(item, str):
            raise TypeError(f"`pure` lists words and callables, not {item!r}")
        elif item in (*_GROUPS, *_OPERATIONS, *_OPERATORS):
            words.update(_GROUPS.get(item, [item]))
        else:
            choices = ", ".join([*_GROUPS, *_OPERATIONS, *_OPERATORS])
            raise UnknownNameError(f"`{item}` cannot be pure: give a function, or one of {choices}")

    found = []
    for it in function.instructions:
        # `+=` changes a list, so an operator's name does not cover it.
        if it.op in words or (it.op != "in_place" and it.operator in words):
            found.append(it)
        if it.op == "call" and callees:
            callee, lookups = follow(function, it.operands[0])
            if callee is not MISSING and any(callee is each for each in callees):
                found += [it, *lookups]
    return found
