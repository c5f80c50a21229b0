"""The present values of the globals and free variables that a lifted function reads."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

from anabranch._errors import ArgumentError, UnknownNameError
from anabranch._live import GlobalsView, builtins_of, cell_of
from anabranch._native import Function, Instruction, Value, Variable

MISSING: Any = object()
_LOADS = ("load", "load_bound")


def resolve(function: Function, value: Value, default: tuple[object, ...]) -> object:
    """The body of `Function.resolve`."""
    if not isinstance(value, Value):
        raise TypeError(f"resolve() takes a Value, not {type(value).__qualname__}")
    if len(default) > 1:
        raise TypeError(f"resolve() takes at most one default, not {len(default)}")
    definition = value.definition
    block = definition.block if isinstance(definition, Instruction) else definition
    if function.blocks[block.index : block.index + 1] != (block,):
        raise ArgumentError(f"{value!r} is not a value of `{function.qualname}`")

    found, _ = follow(function, value)
    if found is not MISSING:
        return found
    if default:
        return default[0]
    why = "" if function._globals is not None else ": it was not lifted from a live function"
    raise UnknownNameError(f"{value!r} has no present value in `{function.qualname}`{why}")


def references(function: Function) -> dict[str, object]:
    """The body of `Function.references`."""
    if function._globals is None:
        raise ArgumentError(f"`{function.qualname}` was not lifted from a live function")
    own = [it for it in function.walk() if it._globals is function._globals]
    read = ((each.name, _read(it, each)) for it in own for each in it.instructions)
    return {name: value for name, value in read if name is not None and value is not MISSING}


def follow(
    function: Function, value: Value, copies: Mapping[Variable, Value] | None = None
) -> tuple[object, list[Instruction]]:
    """The object that a value is, and the instructions that find it, the last first.

    `copies` has the one value that each of some variables is ever given.
    """
    steps: list[Instruction] = []
    while isinstance(source := value.definition, Instruction) and source not in steps:
        steps.append(source)
        if source.op in ("get_attr", "check"):
            [value] = source.operands
        elif copies and source.op in _LOADS and source.variable and source.variable in copies:
            value = copies[source.variable]
        else:
            break
    if not isinstance(source, Instruction):
        return MISSING, []
    found = source.constant if source.op == "const" else _read(function, source)
    for attribute in (it.name or "" for it in reversed(steps) if it.op == "get_attr"):
        # Another object's attribute may be a property, and need not be the same twice.
        if not isinstance(found, ModuleType | GlobalsView):
            return MISSING, []
        try:
            found = getattr(found, attribute)
        except (AttributeError, NameError):
            return MISSING, []
    return found, steps


def _read(function: Function, instruction: Instruction) -> object:
    """What an instruction would load now, if it loads a global or a free variable."""
    namespace, live, variable = function._globals, function._function, instruction.variable
    if instruction.op == "load_global" and namespace is not None:
        name = instruction.name or ""
        fallback = builtins_of(namespace) if live is None else live.__builtins__
        return namespace[name] if name in namespace else fallback.get(name, MISSING)
    is_free = variable is not None and instruction.op in _LOADS and variable.storage == "free"
    try:
        cell = cell_of(function, variable) if variable and is_free else None
        return MISSING if cell is None else cell.cell_contents
    except ValueError:
        return MISSING
