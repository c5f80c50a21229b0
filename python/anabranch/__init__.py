"""Control flow and data flow of Python."""

from anabranch._analysis import Analysis, GenKill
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
    Chains,
    Edge,
    Facts,
    Function,
    Graph,
    Instruction,
    Loop,
    NodeFacts,
    Span,
    Value,
    Variable,
    __version__,
    parse_ir,
)
from anabranch._records import Definition, LoopVariables, Name

__all__ = [
    "Analysis",
    "ArgumentError",
    "Block",
    "Chains",
    "ConvergenceError",
    "Definition",
    "Edge",
    "Error",
    "Facts",
    "Function",
    "GenKill",
    "Graph",
    "InputError",
    "Instruction",
    "InternalError",
    "Loop",
    "LoopVariables",
    "Name",
    "NodeFacts",
    "Span",
    "UnknownNameError",
    "Value",
    "Variable",
    "VerifyError",
    "__version__",
    "parse_ir",
]
