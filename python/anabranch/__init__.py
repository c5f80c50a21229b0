"""Control flow and data flow of Python."""

from anabranch._errors import (
    ArgumentError,
    ConvergenceError,
    Error,
    InputError,
    InternalError,
    UnknownNameError,
    VerifyError,
)
from anabranch._native import (
    Block,
    Edge,
    Function,
    Instruction,
    Span,
    Value,
    Variable,
    __version__,
)

__all__ = [
    "ArgumentError",
    "Block",
    "ConvergenceError",
    "Edge",
    "Error",
    "Function",
    "InputError",
    "Instruction",
    "InternalError",
    "Span",
    "UnknownNameError",
    "Value",
    "Variable",
    "VerifyError",
    "__version__",
]
