"""Classes, annotations, type parameters and templates."""

import functools
import importlib
import opcode
import sys
from types import CellType, CodeType, FunctionType
from typing import Any

from .frames import frameless
from .variables import find

_COMPREHENSIONS = ("<dictcomp>", "<genexpr>", "<listcomp>", "<setcomp>")

# For each form: CPython's intrinsic, and the types of operands that it takes on trust.
_TYPE_FORMS: dict[str, tuple[str, tuple[Any, ...]]] = {
    "type_var": ("TYPEVAR", (str,)),
    "bound_type_var": ("TYPEVAR_WITH_BOUND", (str, FunctionType)),
    "constrained_type_var": ("TYPEVAR_WITH_CONSTRAINTS", (str, FunctionType)),
    "param_spec": ("PARAMSPEC", (str,)),
    "type_var_tuple": ("TYPEVARTUPLE", (str,)),
    "with_default": ("SET_TYPEPARAM_DEFAULT", (object, FunctionType)),
    "generic": ("SUBSCRIPT_GENERIC", (tuple,)),
    "alias": ("TYPEALIAS", (str, tuple | None, FunctionType)),
}


@frameless
def class_builder() -> object:
    builtins = sys._getframe(2).f_builtins
    if "__build_class__" not in builtins:
        raise NameError("__build_class__ not found")
    return builtins["__build_class__"]


@frameless
def setup_annotations(namespace: dict[str, object]) -> None:
    if not find(namespace, "__annotations__"):
        namespace["__annotations__"] = {}


def close(
    scope: FunctionType,
    name: str,
    qualname: str,
    free_names: tuple[str, ...],
    cells: tuple[CellType, ...],
    home: dict[str, Any] | str | None = None,
) -> FunctionType:
    """The function that is written in `scope`, with these names, cells and globals."""
    if isinstance(home, str):
        home = vars(importlib.import_module(home))
    code = [it for it in scope.__code__.co_consts if isinstance(it, CodeType)][-1]
    # It is declared `global` there, unless it has a cell of its own name.
    written = code.co_name
    if written in free_names:
        written = f"{scope.__qualname__}.<locals>.{written}"
    code = _moved(code, getattr(code, "co_qualname", written), qualname)
    # An edit of the emitted code may have given it cells that come from further out.
    given = dict(zip(scope.__code__.co_freevars, scope.__closure__ or (), strict=True))
    given.update(zip(free_names, cells, strict=False))
    closure = tuple(given[it] if it in given else CellType() for it in code.co_freevars)
    namespace = scope.__globals__ if home is None else home
    function = FunctionType(code.replace(co_name=name), namespace, name, None, closure)
    function.__qualname__ = qualname
    return function


def _moved(code: CodeType, old: str, new: str) -> CodeType:
    """The code with another start for its qualified name, and for those of the code in it."""

    def renamed(name: str) -> str:
        if not f"{name}.".startswith(f"{old}."):
            return name
        rest = name[len(old) :]
        # It is written as a `def`, but a comprehension adds no `<locals>`.
        return new + (rest.removeprefix(".<locals>") if new.endswith(_COMPREHENSIONS) else rest)

    constants = list(code.co_consts)
    for at, constant in enumerate(constants):
        if isinstance(constant, CodeType):
            constants[at] = _moved(constant, old, new)
    if sys.version_info >= (3, 11):
        return code.replace(co_consts=tuple(constants), co_qualname=renamed(code.co_qualname))
    # Here the code that makes a function has its qualified name as a constant.
    ends = tuple(f".{it.co_name}" for it in constants if isinstance(it, CodeType))
    constants = [renamed(it) if type(it) is str and it.endswith(ends) else it for it in constants]
    return code.replace(co_consts=tuple(constants))


def set_annotate(function: Any, annotate: FunctionType) -> None:
    annotate.__qualname__ = f"{function.__qualname__}.__annotate__"
    function.__annotate__ = annotate


@frameless
def typing(form: str, *operands: object) -> object:
    """These objects have no constructor that takes a lazy value, so the intrinsic is called."""
    name, types = _TYPE_FORMS[form]
    if not all(
        issubclass(type(item), wanted) for item, wanted in zip(operands, types, strict=True)
    ):
        raise TypeError(f"`typing {form}` cannot take {operands!r}")
    operands = (operands,) if form == "alias" else operands
    return _intrinsic(name, len(operands))(*operands)


@functools.cache
def _intrinsic(name: str, arity: int) -> FunctionType:
    """A lambda whose operator is replaced by an intrinsic of the same size and stack effect."""
    model, operator = (
        (lambda a: -a, "UNARY_NEGATIVE") if arity == 1 else (lambda a, b: a is b, "IS_OP")
    )
    code = bytearray(model.__code__.co_code)
    offset = 2 * code[::2].index(opcode.opmap[operator])
    code[offset] = opcode.opmap[f"CALL_INTRINSIC_{arity}"]
    code[offset + 1] = vars(opcode)[f"_intrinsic_{arity}_descs"].index(f"INTRINSIC_{name}")
    return FunctionType(model.__code__.replace(co_code=bytes(code)), globals())


def interpolation(conversion: str, value: object, expression: str, spec: str = "") -> object:
    letter = None if conversion == "plain" else conversion[0]
    return importlib.import_module("string.templatelib").Interpolation(
        value, expression, letter, spec
    )


def template(strings: tuple[str, ...], interpolations: tuple[object, ...]) -> object:
    parts = [part for pair in zip(strings, interpolations, strict=False) for part in pair]
    return importlib.import_module("string.templatelib").Template(*parts, strings[-1])
