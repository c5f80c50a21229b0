"""The exceptions. They are written in Python because some have two bases."""


class Error(Exception):
    """The base of every error that Anabranch raises."""

    __module__ = "anabranch"


class InputError(Error):
    """Source, bytecode, IR text or a pickle cannot be read.

    If the fault is at a place in a text, ``line`` and ``column`` give it, counted from 1.
    """

    __module__ = "anabranch"

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


class ArgumentError(Error, ValueError):
    """An argument has the right type, but the call cannot use it."""

    __module__ = "anabranch"


class UnknownNameError(Error, LookupError):
    """There is no such function, node, analysis, pass or rule."""

    __module__ = "anabranch"


class VerifyError(Error):
    """A function breaks a rule of the IR."""

    __module__ = "anabranch"


class ConvergenceError(Error):
    """An analysis does not reach a fixed point."""

    __module__ = "anabranch"


class EmitError(Error):
    """A function cannot be turned into Python for this interpreter."""

    __module__ = "anabranch"


class InternalError(Error):
    """A bug in Anabranch."""

    __module__ = "anabranch"
