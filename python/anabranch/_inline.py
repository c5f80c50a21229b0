"""Finds the calls to inline and binds their arguments. The editor then puts the code in place."""

import inspect
import itertools
from collections import Counter
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from anabranch._errors import ArgumentError, InputError
from anabranch._lift import lift
from anabranch._live import GlobalsView
from anabranch._native import Builder, Function, Instruction, Value, ValueRef, Variable
from anabranch._references import follow
from anabranch._transform import inside_out

MAX_ADDED = 20_000
"""The most instructions that one `inline()` copies."""

MAX_DEPTH = 32

_WRITES = ("store_global", "delete_global", "set_attr", "delete_attr")
_FRAME_READERS = ("dir", "eval", "exec", "locals", "vars")


def inline(
    function: Function, call: Instruction | None, callee: Callable[..., Any] | None
) -> Function:
    """The body of `Function.inline`."""
    inliner = _Inliner(function)
    if call is not None:
        return inliner.inline_one(function, call, callee).transform("cleanup")
    if callee is not None:
        raise TypeError("a `callee` needs its `call`")
    for _ in range(MAX_DEPTH):
        inliner.displaced = _displaced(function)
        before, function = function, inside_out(function, inliner.inline_all)
        if function is before:
            break
    return function.transform("cleanup") if inliner.room < MAX_ADDED else function


class _Site:
    """One function, with what its calls resolve to."""

    def __init__(self, function: Function, written: set[str | None]) -> None:
        self.function, self.written = function, written
        stores: dict[Variable, list[Value]] = {}
        cleared = {it.variable for it in function.instructions if it.op == "clear"}
        self.uses: Counter[Value] = Counter()
        for it in function.instructions:
            self.uses.update(it.operands)
            if it.op in ("store", "restore") and it.variable and not _ends_a_call(it, cleared):
                stores.setdefault(it.variable, []).extend(it.operands)
        self.uses.update(it for block in function.blocks for e in block.edges for it in e.arguments)
        self.copies = {
            variable: values[0]
            for variable, values in stores.items()
            if len(values) == 1 and variable.storage == "local" and not variable.parameter
        }

    def callee(self, call: Instruction) -> tuple[object, list[Instruction]]:
        found, lookups = follow(self.function, call.operands[0], self.copies)
        changes = any(it.name in self.written for it in lookups if it.variable not in self.copies)
        return (None, []) if changes else (found, lookups)

    def drop(self, builder: Builder, lookups: list[Instruction]) -> None:
        """Removes what only served to find the callee, whose name may mean another later."""
        for it in lookups:
            if it.variable in self.copies or it.op == "check" or self.uses[it.results[0]] > 1:
                return
            builder.remove(it)


class _Inliner:
    def __init__(self, root: Function) -> None:
        self.room = MAX_ADDED
        self.written = _written_names(root)
        self.lifted: dict[FunctionType, Function | None] = {}
        self.callees: dict[FunctionType, set[FunctionType]] = {}
        self.recursive: dict[FunctionType, bool] = {}
        self.views: dict[int, GlobalsView] = {}
        self.displaced: set[Function] = set()

    def inline_one(self, function: Function, call: Instruction, callee: object) -> Function:
        builder, site = Builder(function), _Site(function, self.written)
        builder.position(before=call)
        if call.op != "call":
            raise ArgumentError(f"only a `call` can be inlined, not `{call.op}`")
        found, lookups = site.callee(call)
        found = found if callee is None else callee
        if reason := _why_exposed(function) or self.place(builder, function, call, found):
            raise ArgumentError(f"the call on line {call.span.line} cannot be inlined: {reason}")
        site.drop(builder, lookups)
        return builder.finish()

    def inline_all(self, function: Function) -> Function:
        if (self.displaced and function in self.displaced) or _why_exposed(function):
            return function
        builder, site, room = Builder(function), _Site(function, self.written), self.room
        live = function.graph.live_nodes()
        for call in (it for it in function.instructions if it.op == "call" and it.block in live):
            callee, lookups = site.callee(call)
            plain = _unbound(callee)
            is_wanted = plain and self.size(plain) <= self.room and not self.is_recursive(plain)
            if is_wanted and not self.place(builder, function, call, callee):
                site.drop(builder, lookups)
        return builder.finish() if self.room < room else function

    def place(self, builder: Builder, host: Function, call: Instruction, callee: object) -> str:
        """Inlines a call, or else gives the reason."""
        plain = _unbound(callee)
        code = plain and self.lift(plain)
        if not plain or not code:
            return "its callee does not resolve to a plain Python function"
        namespace = plain.__globals__
        is_foreign = namespace is not host._globals
        if is_foreign and type(namespace) is not dict:
            return "the callee's globals are not a plain dict"
        if reason := code._why_not_inlinable(is_foreign):
            return reason
        count = len(call.operands) - len(call.keywords)
        receiver = [callee.__self__] if isinstance(callee, MethodType) else []
        positional = [*receiver, *map(_Passed, call.operands[1:count])]
        keywords = dict(zip(call.keywords, map(_Passed, call.operands[count:]), strict=True))
        try:
            bound = _signature(plain).bind(*positional, **keywords)
        except TypeError as error:
            return str(error)
        bound.apply_defaults()

        builder.position(before=call)
        arguments = [_argument(builder, it, bound.arguments[it.name]) for it in code.parameters]
        cells = dict(zip(plain.__code__.co_freevars, plain.__closure__ or (), strict=True))
        shared = [(it.name, cells[it.name]) for it in code.free_variables]
        view = self.views.setdefault(id(namespace), GlobalsView(namespace)) if is_foreign else None
        builder._inline(call, code, arguments, shared, view)
        self.room -= self.size(plain)
        self.written |= _written_names(code)
        return ""

    def lift(self, function: FunctionType) -> Function | None:
        if function not in self.lifted:
            try:
                self.lifted[function] = lift(function)
            except InputError:
                self.lifted[function] = None
        return self.lifted[function]

    def size(self, function: FunctionType) -> int:
        code = self.lift(function)
        return len(code.instructions) if code else 0

    def is_recursive(self, function: FunctionType) -> bool:
        if function not in self.recursive:
            seen: set[FunctionType] = set()
            pending = [function]
            while pending and function not in seen:
                fresh = self.called_by(pending.pop()) - seen
                seen |= fresh
                pending += fresh
            self.recursive[function] = function in seen
        return self.recursive[function]

    def called_by(self, function: FunctionType) -> set[FunctionType]:
        if function not in self.callees:
            code = self.lift(function)
            found = (
                _unbound(site.callee(it)[0])
                for site in (_Site(each, set()) for each in (code.walk() if code else ()))
                for it in site.function.instructions
                if it.op in ("call", "call_spread")
            )
            self.callees[function] = {it for it in found if it}
        return self.callees[function]


class _Passed:
    """An operand of the call, unlike a default, which is an object."""

    def __init__(self, value: Value) -> None:
        self.value = value


def _argument(builder: Builder, parameter: Variable, given: Any) -> Value | ValueRef:
    def value(item: object) -> Value | ValueRef:
        return item.value if type(item) is _Passed else builder._object(item)

    if parameter.parameter == "var_positional":
        return builder.value("tuple", *map(value, given))
    if parameter.parameter == "var_keyword":
        pairs = ((builder.constant(key), value(item)) for key, item in given.items())
        return builder.value("dict", *itertools.chain(*pairs))
    return value(given)


def _ends_a_call(store: Instruction, cleared: set[Variable | None]) -> bool:
    """Whether it empties a variable of inlined code. The slots of `out-of-ssa` are `cleared`."""
    is_none = getattr(store.operands[0].definition, "constant", ...) is None
    is_hidden = store.variable is not None and store.variable.visibility == "hidden"
    return is_none and is_hidden and store.role == "implicit" and store.variable not in cleared


def _unbound(callee: object) -> FunctionType | None:
    plain = callee.__func__ if type(callee) is MethodType else callee
    return plain if type(plain) is FunctionType else None


def _signature(function: FunctionType) -> inspect.Signature:
    """That of its code. A wrapper would claim that of the function which it wraps."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare)


def _why_exposed(host: Function) -> str:
    """How a function would see a callee's variables, which only a plain call has hidden."""
    passed = {it for block in host.blocks for edge in block.edges for it in edge.arguments}
    for it in (it for it in host.instructions if it.op not in ("keep", "release")):
        passed.update(it.operands[it.op in ("call", "call_spread") :])
    for it in host.instructions:
        if it.op == "load_global":
            sees = it.name in _FRAME_READERS and it.result in passed
        else:
            sees = it.op in ("get_attr", "import_from") and it.name in ("f_locals", "locals")
        if sees:
            return f"`{it.name}` would see the callee's variables"
    return ""


def _displaced(root: Function) -> set[Function]:
    """The functions in emitted code that get other globals when they are made."""
    holders = (it for it in root.walk() if it.name.lstrip("_").startswith("foreign_scope"))
    return {it for holder in holders for it in holder.walk()}


def _written_names(root: Function) -> set[str | None]:
    """The names whose meaning the code itself may change."""
    return {
        it.name
        for function in root.walk()
        for it in function.instructions
        if it.op in _WRITES or (it.op == "store" and it.variable and it.variable.storage == "free")
    }
