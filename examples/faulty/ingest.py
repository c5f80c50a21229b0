"""Reads a log of measurements. Deliberately faulty: `anabranch check` finds each fault."""

import sys
from typing import NoReturn, TextIO


def die(message: str) -> NoReturn:
    sys.exit(f"error: {message}")


def open_log(path: str) -> TextIO:
    try:
        log = open(path)
    except OSError as error:
        die(str(error))
    # No finding here: `die` never returns.
    return log


def parse(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        print("not a number:", text, file=sys.stderr)
    return value


def copy(log: TextIO, out: TextIO) -> int:
    for count, line in enumerate(log, 1):
        print(parse(line), file=out)
    return count
    out.flush()
