"""Live code objects."""

import inspect
import marshal
from collections.abc import Iterator
from importlib.util import MAGIC_NUMBER
from types import CodeType

from anabranch._errors import InputError
from anabranch._native import _same_code

# With a header, the magic number tells exactly which bytecode this is.
_HEADER = MAGIC_NUMBER + bytes(12)


def as_pyc(code: CodeType) -> bytes:
    """`marshal` writes code as it was compiled, however it was specialised or instrumented."""
    try:
        return _HEADER + marshal.dumps(code)
    except ValueError as error:
        problem = f"`{code.co_name}` has a constant that no compiler makes ({error})"
        raise InputError(problem) from None


def nested_code(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def walk_code(code: CodeType) -> Iterator[CodeType]:
    pending = [code]
    while pending:
        yield (code := pending.pop())
        pending += nested_code(code)


def does_the_same(live: CodeType, compiled: CodeType) -> bool:
    """Equal source can give other bytecode, since a method call depends on the module's imports."""
    live = live.replace(co_flags=live.co_flags & ~inspect.CO_ITERABLE_COROUTINE)
    return live == compiled or _same_code(as_pyc(live), as_pyc(compiled))
