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
    Graph,
    Instruction,
    Loop,
    NodeFacts,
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
    "Graph",
    "InputError",
    "Instruction",
    "InternalError",
    "Loop",
    "NodeFacts",
    "Span",
    "UnknownNameError",
    "Value",
    "Variable",
    "VerifyError",
    "__version__",
]
