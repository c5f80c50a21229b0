"""What emitted code calls `rt_`.

Builtins come from here too, so that a program which rebinds `len` does not change its patterns.
"""

# ruff: noqa: F401

import operator
import sys
from builtins import (  # noqa: UP029
    BaseException,
    ascii,
    format,
    getattr,
    globals,
    iter,
    len,
    locals,
    next,
    repr,
    set,
    slice,
    str,
    type,
)
from sys import exc_info
from types import CellType as Cell

from .definitions import (
    annotations_of,
    class_builder,
    evaluate_annotations,
    interpolation,
    set_annotate,
    setup_annotations,
    template,
    typing,
)
from .exceptions import Entering, exception_matches, merge_groups, split_group, unreachable
from .frames import restore_traceback, set_handled, traceback_of
from .imports import import_from, import_star, importer, lazy_importer
from .patterns import is_mapping, is_sequence, match_class, match_keys, match_rest
from .protocols import DONE, UNINTERRUPTED, Same, async_iter, awaitable, get_special, merge_keywords
from .variables import (
    EMPTY,
    UNBOUND,
    contents,
    delete_name,
    find,
    reflect,
    unbound_free,
    unbound_local,
)

set_add = set.add
set_update = set.update
