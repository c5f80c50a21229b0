"""`structured`: a function without `break`, `continue`, loop `else` and early `return`.

It works on the function's own statements, because the IR has no comments, local annotations or
spelling. The flags are those of `Function.structure`.
"""

import __future__

import ast
import contextlib
import inspect
import itertools
import linecache
import warnings
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, Literal, TypeVar, cast

from anabranch._code import nested_code
from anabranch._emit import copy_attributes
from anabranch._errors import ArgumentError, EmitError, InputError
from anabranch._lift import lift
from anabranch._structured import exits, triton
from anabranch._structured.frames import find_reader
from anabranch._structured.syntax import Definition, Names, names_in
from anabranch._structured.text import Text

_Callable = TypeVar("_Callable", bound=Callable[..., Any])
_serial = itertools.count(1)


def structured(
    function: _Callable, *, target: Literal["python", "triton"] | None = None
) -> _Callable:
    """An equivalent function with no `break`, `continue` or loop `else`, and one `return`.

    `inspect.getsource` shows its text. For a function that uses Triton, that text follows Triton's
    rules, and what has no safe form there is an `EmitError`. `target` overrides that guess.
    """
    if target not in (None, "python", "triton"):
        raise ArgumentError(f'`target` is "python" or "triton", not {target!r}')
    if isinstance(function, MethodType):
        inner = structured(function.__func__, target=target)
        return cast(_Callable, MethodType(inner, function.__self__))
    if isinstance(function, staticmethod | classmethod):
        return cast(_Callable, type(function)(structured(function.__func__, target=target)))
    if not isinstance(function, FunctionType):
        raise TypeError(
            f"`structured` takes a function, not a {type(function).__name__}: "
            "put it below any other decorator"
        )
    definition, source, private = _read(function)
    used = Names(definition).used
    body = _rewrite(function, definition, target)
    added = names_in(*body) - used
    if reader := find_reader(definition, added):
        code = function.__code__
        raise EmitError(
            f"{code.co_filename}:{code.co_firstlineno}: `{code.co_name}` needs flags, "
            f"which its `{ast.unparse(reader)}` would see"
        )
    return cast(_Callable, _define(function, source.function(body), private))


def _rewrite(function: FunctionType, definition: Definition, target: str | None) -> list[ast.stmt]:
    if target == "triton" or (target is None and triton.is_used_by(function, definition)):
        return triton.rewrite(function, definition)
    if target is None and triton.may_call(function, definition):
        with contextlib.suppress(EmitError):
            return triton.rewrite(function, definition)
    names = Names(definition)
    loops = exits.PythonLoops(names)
    return loops.with_imports(exits.remove(definition.body, names, loops))


def _read(function: FunctionType) -> tuple[Definition, Text, str | None]:
    """The function's definition in its file, or else in the emitter's text for its bytecode.

    With it come that text, and the class whose name its private names are mangled with.
    """
    code = function.__code__
    try:
        line = lift(code, front="source").span.line if code.co_name != "<lambda>" else None
    except InputError:
        line = None
    text = "".join(linecache.getlines(code.co_filename)) if line else lift(function).to_source()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = ast.parse(text)
    nodes = list(ast.walk(module))
    definition = next(
        it for it in nodes if isinstance(it, Definition) and line in (None, it.lineno)
    )
    classes = (it for it in reversed(nodes) if isinstance(it, ast.ClassDef))
    around = (it.name for it in classes if it.lineno < definition.lineno <= (it.end_lineno or 0))
    return definition, Text(text, definition), next(around, None)


def _define(original: FunctionType, text: str, private: str | None) -> FunctionType:
    old = original.__code__
    filename = f"<structured {original.__qualname__} #{next(_serial)}>"
    code = _compile(text, filename, original, private)
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    flags = code.co_flags & ~inspect.CO_NESTED
    flags |= old.co_flags & (inspect.CO_ITERABLE_COROUTINE | inspect.CO_NESTED)
    cells = dict(zip(old.co_freevars, original.__closure__ or (), strict=True))
    closure = tuple(cells[it] if it in cells else CellType() for it in code.co_freevars)
    code = code.replace(co_name=old.co_name, co_flags=flags)
    function = FunctionType(code, original.__globals__, None, None, closure or None)
    copy_attributes(original, function)
    # `inspect` would show the source of what a wrapper wraps.
    if vars(function).pop("__wrapped__", None):
        vars(function)["__signature__"] = inspect.signature(original)
    return function


def _compile(text: str, filename: str, original: FunctionType, private: str | None) -> CodeType:
    old = original.__code__
    flags = old.co_flags & __future__.annotations.compiler_flag
    qualname = getattr(old, "co_qualname", None) or lift(original).qualname
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            [definition] = ast.parse(text).body
            module, depth = _in_scopes(definition, qualname, private, old.co_freevars)
            code: CodeType = compile(module, filename, "exec", flags, dont_inherit=True)
    except (MemoryError, RecursionError, SyntaxError) as error:
        problem = f"with flags, `{qualname}` is more than Python can compile: {error}"
        raise EmitError(f"{old.co_filename}:{old.co_firstlineno}: {problem}") from error
    for _ in range(depth):
        code = nested_code(code)[-1]
    return code


def _in_scopes(
    definition: Any, qualname: str, private: str | None, free: tuple[str, ...]
) -> tuple[ast.Module, int]:
    """A module in which a definition has its cells, its class and its name, and its depth there.

    A tree's names need not be identifiers, and a name that is declared `global` gets no prefix.
    """
    definition.name, definition.type_params = qualname, []
    module = ast.parse("def scope():\n    class Private: pass")
    scope: Any = module.body[0]
    scope.args.args = [ast.copy_location(ast.arg(it), scope) for it in free]
    inner = scope.body[0] if private else scope
    inner.body = [ast.copy_location(ast.Global([qualname]), scope), definition]
    if private:
        inner.name = private
    if private and inner.name not in free:
        scope.body.insert(0, ast.copy_location(ast.Global([inner.name]), scope))
    return module, 2 + bool(private)
