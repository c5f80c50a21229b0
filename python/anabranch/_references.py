"""The present values of the globals and free variables that a lifted function reads."""

import builtins
from types import ModuleType
from typing import Any

from anabranch._errors import ArgumentError, UnknownNameError
from anabranch._native import Function, Instruction, Value

_MISSING: Any = object()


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

    found = _follow(function, value)
    if found is not _MISSING:
        return found
    if default:
        return default[0]
    why = "" if function._globals is not None else ": it was not lifted from a live function"
    raise UnknownNameError(f"{value!r} has no present value in `{function.qualname}`{why}")


def references(function: Function) -> dict[str, object]:
    """The body of `Function.references`."""
    if function._globals is None:
        raise ArgumentError(f"`{function.qualname}` was not lifted from a live function")
    read = ((each.name, _read(function, each)) for each in function.instructions)
    return {name: value for name, value in read if name is not None and value is not _MISSING}


def _follow(function: Function, value: Value) -> object:
    attributes = []
    while isinstance(source := value.definition, Instruction):
        if source.op == "get_attr":
            attributes.append(source.name or "")
        elif source.op != "check":
            break
        [value] = source.operands
    if not isinstance(source, Instruction):
        return _MISSING
    found = source.constant if source.op == "const" else _read(function, source)
    for attribute in reversed(attributes):
        # Another object's attribute may be a property, and need not be the same twice.
        if not isinstance(found, ModuleType):
            return _MISSING
        found = getattr(found, attribute, _MISSING)
    return found


def _read(function: Function, instruction: Instruction) -> object:
    """What an instruction would load now, if it loads a global or a free variable."""
    namespace, live, name = function._globals, function._function, instruction.name
    if namespace is None or name is None:
        return _MISSING
    if instruction.op == "load_global":
        fallback = namespace.get("__builtins__", builtins) if live is None else live.__builtins__
        fallback = vars(fallback) if isinstance(fallback, ModuleType) else fallback
        return namespace[name] if name in namespace else fallback.get(name, _MISSING)
    variable = instruction.variable
    if live is None or variable is None or variable.storage != "free":
        return _MISSING
    if instruction.op not in ("load", "load_bound") or name not in live.__code__.co_freevars:
        return _MISSING
    try:
        return live.__closure__[live.__code__.co_freevars.index(name)].cell_contents
    except ValueError:
        return _MISSING
