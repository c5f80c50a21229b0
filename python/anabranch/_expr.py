"""Expression graphs, and `from_expr`, which turns one into a function."""

from __future__ import annotations

import functools
import operator
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from types import MappingProxyType, SimpleNamespace
from typing import Any

from anabranch._errors import ArgumentError, UnknownNameError
from anabranch._native import Builder, Function, ValueRef

_UNARY = ("neg", "pos", "invert")
_BINARY = ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow")
_BITWISE = ("lshift", "rshift", "and", "or", "xor")
_COMPARISONS = ("lt", "le", "eq", "ne", "gt", "ge")

# The operation behind each operator, with its immediate if it has one.
_OPERATIONS: dict[str, tuple[str, ...]] = {
    **{word: ("unary", word) for word in _UNARY},
    **{word: ("binary", word) for word in _BINARY + _BITWISE},
    **{word: ("compare", word) for word in _COMPARISONS},
    "getitem": ("get_item",),
    "not": ("not",),
    "tuple": ("tuple",),
    "list": ("list",),
}
# By identity, as a callable need not be hashable.
_WORDS = {
    id(getattr(operator, f"__{word}__")): word
    for word in _OPERATIONS
    if hasattr(operator, f"__{word}__")
}


def _unary(word: str) -> Callable[[_Expression], Node]:
    return lambda self: Node(word, self)


def _binary(word: str) -> Callable[[_Expression, object], Node]:
    return lambda self, other: Node(word, self, other)


def _both_ways(word: str) -> tuple[Callable[[_Expression, object], Node], ...]:
    return _binary(word), lambda self, other: Node(word, other, self)


class _Expression:
    """Operators make nodes, but for ``==`` and ``!=``, which dictionaries need."""

    __slots__ = ()
    # This makes `array + expression` one node, not an array of them.
    __array_ufunc__ = None

    __neg__, __pos__, __invert__ = _unary("neg"), _unary("pos"), _unary("invert")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("sub")
    __mul__, __rmul__ = _both_ways("mul")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __truediv__, __rtruediv__ = _both_ways("truediv")
    __floordiv__, __rfloordiv__ = _both_ways("floordiv")
    __mod__, __rmod__ = _both_ways("mod")
    __pow__, __rpow__ = _both_ways("pow")
    __lshift__, __rlshift__ = _both_ways("lshift")
    __rshift__, __rrshift__ = _both_ways("rshift")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __xor__, __rxor__ = _both_ways("xor")

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value until its function runs")


@dataclass(frozen=True, slots=True)
class Input(_Expression):
    """A named input of an expression graph. The label of its type is kept, not interpreted."""

    name: str
    label: str | None = None


class Node(_Expression):
    """An operator or any callable, applied to nodes, inputs and other objects.

    An operator is a name from the `operator` module, such as ``"add"``, ``"lt"`` or ``"getitem"``,
    or else ``"tuple"`` or ``"list"``.
    """

    __slots__ = ("function", "keywords", "operands")

    def __init__(
        self, function: str | Callable[..., object], /, *operands: object, **keywords: object
    ) -> None:
        self.function = function
        self.operands = list(operands)
        self.keywords = keywords

    def __repr__(self) -> str:
        name = self.function if isinstance(self.function, str) else _name_of(self.function)
        return f"<Node {name} of {len(self.operands) + len(self.keywords)}>"


def from_expr(
    expression: object,
    inputs: Iterable[Input | str] | None = None,
    *,
    bind: Mapping[Input, object] | Mapping[str, object] | None = None,
    name: str = "expression",
    result_label: str | None = None,
) -> Function:
    """A function that computes the expression, or a tuple of them, and each node of it once.

    It has one parameter for each input that `bind` gives no value, in the order of `inputs` or
    else of first use. Callables and other objects that are no constants become its globals, which
    `Function.to_function` knows.
    """
    root = Node("tuple", *expression) if type(expression) is tuple else expression
    nodes, used = _postorder(root)
    bound = {_input_name(key): value for key, value in (bind or {}).items()}
    declared = _declare(used, inputs, bound)

    writer = _Writer(Builder(name, result_label=result_label, filename="<expression>"))
    for each in declared:
        if each.name in bound:
            value = writer.embed(bound[each.name], each.name, is_bound=True)
        else:
            variable = writer.builder.add_parameter(each.name, label=each.label)
            value = writer.builder.value("load", variable)
        writer.inputs[each.name] = value
    for node in nodes:
        writer.compute(node)
    writer.builder.emit("return", writer.operand(root))
    return writer.builder.finish()._with_live(writer.globals)


def _postorder(root: object) -> tuple[list[Node], list[Input]]:
    """Each node after its operands, and each use of an input."""
    nodes: list[Node] = []
    inputs: list[Input] = []
    is_done: dict[int, bool] = {}
    path: list[tuple[Node | None, Iterator[object]]] = [(None, iter([root]))]
    while path:
        node, operands = path[-1]
        for operand in operands:
            if isinstance(operand, Input):
                inputs.append(operand)
            elif isinstance(operand, Node) and not is_done.get(id(operand)):
                if id(operand) in is_done:
                    raise ArgumentError(f"the expression has a cycle through {operand!r}")
                is_done[id(operand)] = False
                path.append((operand, iter([*operand.operands, *operand.keywords.values()])))
                break
        else:
            path.pop()
            if node is not None:
                is_done[id(node)] = True
                nodes.append(node)
    return nodes, inputs


def _declare(
    used: list[Input], listed: Iterable[Input | str] | None, bound: Mapping[str, object]
) -> list[Input]:
    """The inputs in the order of the signature, and then those that are bound."""
    order = None if listed is None else list(listed)
    known: dict[str, Input] = {}
    for each in [*used, *(each for each in order or () if isinstance(each, Input))]:
        other = known.setdefault(each.name, each)
        if other.label != each.label:
            labels = f"{other.label!r} and {each.label!r}"
            raise ArgumentError(f"the input `{each.name}` has two labels, {labels}")
    names = list(known) if order is None else [_input_name(each) for each in order]
    counts = Counter(names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ArgumentError(f"`inputs` lists `{repeated[0]}` more than once")
    if unknown := [name for name in bound if name not in known and name not in counts]:
        raise UnknownNameError(f"there is no input `{unknown[0]}` to bind")
    unlisted = [name for name in known if name not in counts]
    if missing := [name for name in unlisted if name not in bound]:
        raise ArgumentError(f"the expression uses `{missing[0]}`, which `inputs` does not list")
    return [known[name] if name in known else Input(name) for name in names + unlisted]


def _input_name(key: Input | str) -> str:
    return key.name if isinstance(key, Input) else key


def _name_of(thing: object) -> str:
    name = getattr(thing, "__name__", None)
    return name if isinstance(name, str) and name.isidentifier() else type(thing).__name__


class _Writer:
    """Emits nodes whose operands it has emitted already."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.inputs: dict[str, ValueRef] = {}
        self.globals: dict[str, Any] = {}
        self._nodes: dict[int, ValueRef] = {}
        self._global_names: dict[int, str] = {}

    def compute(self, node: Node) -> None:
        function = node.function
        word = function if isinstance(function, str) else _WORDS.get(id(function))
        operands = [self.operand(each) for each in [*node.operands, *node.keywords.values()]]
        if word is None:
            if not callable(function):
                raise TypeError(f"a node needs an operator or a callable, not {function!r}")
            callee = self.embed(function, _name_of(function))
            value = self.builder.value("call", callee, *operands, keywords=list(node.keywords))
        elif word not in _OPERATIONS:
            choices = ", ".join(_OPERATIONS)
            raise UnknownNameError(f"unknown operator `{word}`: choose from {choices}")
        elif node.keywords:
            raise ArgumentError(f"the operator `{word}` takes no keywords")
        else:
            value = self.builder.value(_OPERATIONS[word][0], *_OPERATIONS[word][1:], *operands)
        self._nodes[id(node)] = value

    def operand(self, operand: object) -> ValueRef:
        if isinstance(operand, Node):
            return self._nodes[id(operand)]
        if isinstance(operand, Input):
            return self.inputs[operand.name]
        return self.embed(operand, _name_of(operand))

    def embed(self, thing: object, name: str, *, is_bound: bool = False) -> ValueRef:
        """A constant if the object can be one, or else a global that is named after it."""
        if id(thing) not in self._global_names:
            _refuse_expressions(thing)
            try:
                # Numbers come by the thousand, and each would need a cell.
                if is_bound or not isinstance(thing, int | float | complex):
                    self.builder._remember(thing)
                return self.builder.value("const", thing)
            except ArgumentError:
                # The interpreter gives a meaning to some names, such as `__builtins__`.
                name = name.strip("_") or "object"
                while name in self.globals:
                    name += f"_{len(self.globals)}"
                self._global_names[id(thing)] = name
                self.globals[name] = thing
        return self.builder.value("load_global", self._global_names[id(thing)])


def _refuse_expressions(thing: object) -> None:
    """An expression inside another object would never be computed."""
    if isinstance(thing, _Expression):
        raise ArgumentError(f"an input is bound to a value, not to the expression {thing!r}")
    seen, pending = {id(thing): thing}, [thing]
    while pending:
        for part in _parts(pending.pop()):
            if isinstance(part, _Expression):
                kind = type(thing).__name__
                maker = repr(kind) if type(thing) in (tuple, list) else kind
                raise ArgumentError(f"a {kind} of expressions must be a node: Node({maker}, ...)")
            if id(part) not in seen:
                seen[id(part)] = part
                pending.append(part)


def _parts(thing: Any) -> Iterable[object]:
    if isinstance(thing, tuple | list | set | frozenset | deque):
        return thing
    if isinstance(thing, dict | MappingProxyType):
        return [*thing, *thing.values()]
    if isinstance(thing, slice):
        return thing.start, thing.stop, thing.step
    if isinstance(thing, functools.partial):
        return thing.args, thing.keywords
    if isinstance(thing, SimpleNamespace):
        return vars(thing).values()
    if isinstance(thing, type):
        return ()
    if is_dataclass(thing):
        return [getattr(thing, it.name, None) for it in fields(thing)]
    is_array = type(thing).__name__ == "ndarray" and thing.dtype.kind == "O"
    return thing.flat if is_array else ()
