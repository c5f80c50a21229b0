"""What emitted code calls, for IR that Python's syntax cannot say. It is for nothing else.

Builtins come from here too, so that a program which rebinds `len` does not change its patterns.
"""

# ruff: noqa: F401

import builtins
import sys
from builtins import (  # noqa: UP029
    BaseException,
    NameError,
    complex,
    delattr,
    dict,
    frozenset,
    getattr,
    globals,
    iter,
    len,
    locals,
    setattr,
    slice,
)
from operator import setitem
from sys import exc_info
from types import CellType as Cell

from .definitions import (
    class_builder,
    close,
    interpolation,
    set_annotate,
    setup_annotations,
    template,
    typing,
)
from .exceptions import Entering, exception_matches, merge_groups, split_group, unreachable
from .frames import exit_arguments, restore_traceback, set_handled
from .imports import import_from, import_star, importer, lazy_importer
from .patterns import is_mapping, is_sequence, match_class, match_keys, match_rest
from .protocols import (
    UNINTERRUPTED,
    Same,
    While,
    async_iter,
    awaitable,
    get_special,
    merge_keywords,
)
from .variables import UNBOUND, check, delete_name, find, load_global, read_cell, reflect
