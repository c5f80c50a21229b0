"""What the names and the expressions of a kernel mean to Triton."""

import ast
import builtins
import contextlib
from types import FunctionType, ModuleType

from anabranch._errors import EmitError
from anabranch._structured.syntax import Definition, Names, statements

# The functions of `triton.language` that do more than to compute, besides `load` and the atomics.
_EFFECTS = (
    "store",
    "device_",
    "static_",
    "debug_",
    "inline_asm",
    "assume",
    "make_tensor",
    "gather",
)
_PURE_BUILTINS = (abs, float, hasattr, int, isinstance, len, max, min)


def is_tritons(value: object) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else type(value).__module__
    name = value.__module__ if isinstance(value, FunctionType | type) else name
    return isinstance(name, str) and name.partition(".")[0] == "triton"


def stored(*nodes: ast.AST) -> set[str]:
    names = (it for node in nodes for it in ast.walk(node) if isinstance(it, ast.Name))
    return {it.id for it in names if isinstance(it.ctx, ast.Store)}


def called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


class Kernel:
    def __init__(self, function: FunctionType, definition: Definition) -> None:
        self._function = function
        self.names = Names(definition)
        self.own = set(statements(definition.body))
        parameters = [it for it in ast.walk(definition.args) if isinstance(it, ast.arg)]
        self.parameters = {it.arg for it in parameters}
        self._locals = self.parameters | stored(*definition.body)
        self._constants = {it.arg for it in parameters if _says_constexpr(it.annotation)}
        for statement in self.own:
            if (isinstance(statement, ast.AnnAssign) and _says_constexpr(statement.annotation)) or (
                isinstance(statement, ast.For) and self.is_unrolled(statement)
            ):
                self._constants |= stored(statement.target)
        self._outside = vars(builtins) | function.__globals__
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with contextlib.suppress(ValueError):
                self._outside[name] = cell.cell_contents

    def refuse(self, line: int, reason: str) -> EmitError:
        code = self._function.__code__
        place = f"{code.co_filename}:{line or code.co_firstlineno}"
        return EmitError(f"{place}: `{code.co_name}` has no safe form for Triton: {reason}")

    def is_local(self, name: str) -> bool:
        return name in self._locals or name in self.names.made

    def lookup(self, expr: ast.expr) -> object:
        """The object outside the kernel that a name, or a name in a module, stands for."""
        match expr:
            case ast.Name(id=name) if not self.is_local(name):
                return self._outside.get(name)
            case ast.Attribute(value=value) if isinstance(owner := self.lookup(value), ModuleType):
                return getattr(owner, expr.attr, None)
        return None

    def is_unrolled(self, loop: ast.stmt) -> bool:
        iterable = getattr(loop, "iter", None)
        return isinstance(iterable, ast.Call) and called(iterable) == "static_range"

    def is_constant(self, expr: ast.AST) -> bool:
        """Whether it is known as the kernel is compiled."""
        match expr:
            case ast.Name(id=name):
                return name in self._constants or not self.is_local(name)
            case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
                return True
            case ast.Attribute(attr=name):
                return name != "T"
            case ast.Call(func=ast.Attribute(value=owner)) if self.lookup(expr.func) is None:
                return self.is_constant(owner)
            case ast.Call() if self.lookup(expr.func) in (hasattr, isinstance, len):
                return True
            case ast.Call() if self.lookup(expr.func) not in _PURE_BUILTINS:
                return called(expr) == "constexpr"
        return all(map(self.is_constant, ast.iter_child_nodes(expr)))

    def is_dynamic(self, statement: ast.stmt) -> bool:
        """Whether it becomes a region of the compiled code."""
        if isinstance(statement, ast.If):
            return not self.is_constant(statement.test)
        return isinstance(statement, ast.While | ast.For) and not self.is_unrolled(statement)

    def only_computes(self, call: ast.Call) -> bool:
        name, callee = called(call), self.lookup(call.func)
        if name.startswith(("load", "atomic_", *_EFFECTS)):
            return False
        if callee is None:
            return isinstance(call.func, ast.Attribute)
        module = getattr(callee, "__module__", None) or ""
        return callee in _PURE_BUILTINS or module.partition(".")[0] == "triton"


def _says_constexpr(annotation: ast.expr | None) -> bool:
    return annotation is not None and "constexpr" in ast.unparse(annotation)
