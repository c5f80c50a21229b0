"""Tracebacks, which the runtime must stay out of."""

import functools
import os
import sys
from collections.abc import Callable
from types import TracebackType
from typing import ParamSpec, TypeVar

from anabranch._native import _set_handled

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_FOLDER = os.path.dirname(__file__) + os.sep

set_handled = _set_handled

# An exception's class can override attributes, which the interpreter would not consult.
traceback_of: Callable[[BaseException], TracebackType | None]
traceback_of = vars(BaseException)["__traceback__"].__get__


def exit_arguments(error: BaseException) -> tuple[object, ...]:
    return type(error), error, traceback_of(error)


def restore_traceback(result: _Result) -> _Result:
    """Gives the handled exception the traceback that Python 3.10 noted when it was caught."""
    _, error, trace = sys.exc_info()
    if error is not None:
        BaseException.with_traceback(error, trace)
    return result


def frameless(helper: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Makes what a helper raises look as if an instruction of its caller had raised it."""

    @functools.wraps(helper)
    def wrapper(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        try:
            return helper(*args, **kwargs)
        except BaseException as error:
            trace = traceback_of(error)
            while trace and trace.tb_frame.f_code.co_filename.startswith(_FOLDER):
                trace = trace.tb_next
            # Python 3.10 keeps a handled exception's traceback in a second place.
            set_handled(BaseException.with_traceback(error, trace))
            raise

    return wrapper


def traceback_of_caller() -> TracebackType:
    """One entry, for the instruction that called into the runtime."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_FOLDER):
        frame = frame.f_back
    return TracebackType(None, frame, frame.f_lasti, frame.f_lineno)
