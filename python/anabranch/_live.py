"""The objects that a function's names stand for, and how a pickle finds them again."""

import builtins
import importlib
import inspect
import itertools
import keyword
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from types import CellType, FunctionType, ModuleType
from typing import Any

from anabranch._errors import ArgumentError
from anabranch._native import Function, Variable, parse_ir

Namespace = dict[str, Any]

_USES_GLOBALS = frozenset(
    ("load_global", "store_global", "delete_global", "load_name", "load_scoped_global", "import")
)


class GlobalsView:
    """Has a module's globals as its attributes, for code that was inlined from there."""

    def __init__(self, namespace: Namespace) -> None:
        self.__dict__ = namespace

    def __getattr__(self, name: str) -> object:
        fallback = builtins_of(self.__dict__)
        if name not in fallback:
            raise _undefined(name)
        return fallback[name]

    def __delattr__(self, name: str) -> None:
        if name not in self.__dict__:
            raise _undefined(name)
        del self.__dict__[name]


def _undefined(name: str) -> NameError:
    return NameError(f"name '{name}' is not defined", name=name)


def builtins_of(namespace: Namespace) -> Namespace:
    found: Any = namespace.get("__builtins__", builtins)
    return vars(found) if isinstance(found, ModuleType) else found


def named_cell(thing: object) -> tuple[str, CellType]:
    """A cell for an object that code refers to, and a name for its variable."""
    name: object = type(thing).__name__.lower()
    if type(thing) is GlobalsView:
        name = vars(thing).get("__name__")
    elif isinstance(thing, type | ModuleType | FunctionType | type(len)):
        name = getattr(thing, "__name__", None)
    name = str(name).rpartition(".")[2].strip("_")
    return name if name.isidentifier() and not keyword.iskeyword(name) else "value", CellType(thing)


def cell_of(function: Function, variable: Variable) -> CellType | None:
    """The cell that a free variable has in this process, if it has one."""
    if variable.visibility == "hidden":
        return function._captured(variable.name)
    if (live := function._function) is None:
        return None
    cells = dict(zip(live.__code__.co_freevars, live.__closure__ or (), strict=True))
    return cells.get(variable.name)


def defaults_of(function: Function) -> dict[str, object]:
    """The defaults of those parameters that it still has, and of those that it has gained."""
    defaults = {}
    if (live := function._function) is not None:
        names = live.__code__.co_varnames[: live.__code__.co_argcount]
        defaults = dict(zip(reversed(names), reversed(live.__defaults__ or ()), strict=False))
        defaults.update(live.__kwdefaults__ or {})
    defaults.update(function._defaults)
    return {it.name: defaults[it.name] for it in function.parameters if it.name in defaults}


def adapt_signature(function: Function, made: FunctionType) -> None:
    """If edits have changed the parameters, gives each default and annotation to its own."""
    names = {it.name for it in function.parameters}
    if (live := function._function) is not None and not function._defaults:
        code = live.__code__
        count = code.co_argcount + code.co_kwonlyargcount
        count += (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
        if names == set(code.co_varnames[:count]):
            return
    defaults = defaults_of(function)
    positional = made.__code__.co_varnames[: made.__code__.co_argcount]
    made.__defaults__ = tuple(defaults.pop(it) for it in positional if it in defaults) or None
    made.__kwdefaults__ = defaults or None
    if live is not None:
        try:
            kept = made.__annotations__.items()
            made.__annotations__ = {k: v for k, v in kept if k in names or k == "return"}
        except NameError:  # From 3.14 an annotation may name what is not defined yet.
            pass
        for claim in ("__wrapped__", "__signature__"):
            vars(made).pop(claim, None)


def key_of(namespace: Namespace) -> str:
    """The name of the module that has these globals, or else a text that no module has as one."""
    name = namespace.get("__name__")
    if isinstance(name, str) and getattr(sys.modules.get(name), "__dict__", None) is namespace:
        return name
    return f"<globals at {id(namespace):#x}>"


def reduce(function: Function) -> tuple[Callable[..., Function], tuple[object, ...]]:
    """The body of `Function.__reduce__`."""
    cells = {it.name: function._captured(it.name) for it in function.free_variables}
    objects = {name: _stored(cell) for name, cell in cells.items() if cell is not None}
    kept = dict(function._defaults) if _is_found_by_name(function) else defaults_of(function)
    defaults = [(name, _by_name(it, function._globals or {})) for name, it in kept.items()]
    if objects or defaults:
        return restore_objects, (*_reduce_code(function), objects, defaults)
    return _reduce_code(function)


def _is_found_by_name(function: Function) -> bool:
    """Whether `restore` can find the live function again."""
    namespace, live = function._globals, function._function
    if namespace is None or key_of(namespace).startswith("<"):
        return False
    return any(it is live for it in _layers(namespace, function.qualname))


class _Global:
    """Is pickled as a reference to a module's global, as a copy of a sentinel would be no use."""

    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return restore_global, self.arguments


def _by_name(thing: object, namespace: Namespace) -> object:
    key = key_of(namespace)
    name = next((name for name, it in namespace.items() if it is thing), None)
    if name is None or thing is None or key.startswith("<"):
        return thing
    # A global may be the same constant by chance, and be another or be gone later.
    is_constant = type(thing) in (bool, bytes, complex, float, frozenset, int, str, tuple)
    return _Global(key, name, thing) if is_constant else _Global(key, name)


def restore_global(key: str, name: str, *constant: object) -> object:
    """What pickles call, so its name and its parameters are part of their format."""
    if not constant:
        return getattr(importlib.import_module(key), name)
    found = (_module_globals(key) or {}).get(name)
    is_same = type(found) is type(constant[0]) and found == constant[0]
    return found if is_same else constant[0]


def _stored(cell: CellType) -> tuple[str, object]:
    """How a pickle holds the content of a cell. A module and its globals go by name."""
    try:
        thing = cell.cell_contents
    except ValueError:
        return "empty", None
    if type(thing) is not GlobalsView and not isinstance(thing, ModuleType):
        return "object", thing
    if (key := key_of(vars(thing))).startswith("<"):
        raise pickle.PicklingError(f"the function uses {key}, which no module has")
    return "globals" if type(thing) is GlobalsView else "module", key


def restore_objects(
    make: Callable[..., Function],
    arguments: tuple[object, ...],
    objects: dict[str, tuple[str, Any]],
    defaults: list[tuple[str, object]],
) -> Function:
    """What pickles call, so its name and its parameters are part of their format."""
    cells = []
    for name, (kind, thing) in objects.items():
        if kind in ("module", "globals"):
            module = importlib.import_module(thing)
            thing = module if kind == "module" else GlobalsView(vars(module))
        cells.append((name, CellType() if kind == "empty" else CellType(thing)))
    return make(*arguments)._with_objects(cells, defaults)


def _reduce_code(function: Function) -> tuple[Callable[..., Function], tuple[object, ...]]:
    namespace = function._globals
    if namespace is None and not function._has_lost_globals:
        return parse_ir, (str(function),)
    if namespace is None:
        return restore, (str(function), "", None, [])
    qualname = function.qualname if _is_found_by_name(function) else None
    read = {
        it.name for each in function.walk() for it in each.instructions if it.op in _USES_GLOBALS
    }
    bound = sorted(name for name in read if name is not None and name in namespace)
    return restore, (str(function), key_of(namespace), qualname, bound)


def restore(text: str, key: str, qualname: str | None, bound: list[str]) -> Function:
    """What pickles call, so its name and its parameters are part of their format."""
    function = parse_ir(text)
    namespace = _module_globals(key)
    if namespace is None or not all(name in namespace for name in bound):
        return function._without_globals()
    place = function.name, function.first_line
    layers = _layers(namespace, qualname) if qualname else []
    same = (it for it in layers if (it.__code__.co_name, it.__code__.co_firstlineno) == place)
    return function._with_live(namespace, next(same, None))


def own_globals(function: Function) -> Namespace:
    """The globals that `to_function` takes when it is given none."""
    if function._globals is not None:
        return function._globals
    if function._globals_key is not None:
        return foreign_globals(function, function._globals_key)
    if function._has_lost_globals:
        uses = (it.op in _USES_GLOBALS for each in function.walk() for it in each.instructions)
        if any(uses):
            raise ArgumentError(
                f"`{function.qualname}` was pickled, and its globals were not found again: "
                "pass them to `to_function`"
            )
    return {"__name__": "__anabranch__"}


def foreign_globals(host: Function, key: str) -> Namespace:
    """The globals of a function from elsewhere that `host` makes."""
    namespace = host._foreign_globals(key)
    if namespace is None:
        namespace = _module_globals(key)
    if namespace is None:
        raise ArgumentError(f"`{host.qualname}` makes a function whose globals, {key}, are gone")
    return namespace


def _module_globals(key: str) -> Namespace | None:
    if key and not key.startswith("<"):
        with suppress(ImportError):
            return vars(importlib.import_module(key))
    return None


def _layers(namespace: Namespace, qualname: str) -> list[FunctionType]:
    """The function that has this name in a module, and those that it wraps."""
    names = qualname.split(".")
    found = namespace.get(names[0])
    for owner, name in itertools.pairwise(names):
        if name.startswith("__") and not name.endswith("__") and owner.strip("_"):
            name = f"_{owner.lstrip('_')}{name}"
        found = getattr(found, "__dict__", {}).get(name)
    pending = [found.fget, found.fset, found.fdel] if isinstance(found, property) else [found]
    layers: list[Any] = []
    while pending:
        if (found := pending.pop(0)) is not None and not any(found is it for it in layers):
            layers.append(found)
            pending.append(getattr(found, "__wrapped__", None))
    return [it for it in layers if isinstance(it, FunctionType)]
