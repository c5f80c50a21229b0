import enum
import logging
from typing import Literal


def _describe(member):
    return member.name


class Mode(enum.StrEnum):
    READ = "r"
    WRITE = enum.auto()


class Status(enum.IntEnum):
    OK = 0
    BAD = 1


class Level(enum.Enum):
    LOW = enum.auto()
    DEFAULT = LOW
    HIGH = TOP = enum.auto()
    LIMIT = enum.nonmember(5)
    label = property(_describe)
    describe = _describe

    def through_self(self):
        if self is self.LOW:
            x = 1
        elif self == Level.TOP:
            x = 2
        return x

    @classmethod
    def through_cls(cls, value):
        level = cls(value)
        if level is cls.DEFAULT:
            x = 1
        elif level is cls.HIGH:
            x = 2
        return x


class Severity(enum.Enum):
    WARN = logging.WARN
    ALSO = logging.WARN


class Odd(enum.Enum):
    PLAIN = 1
    _3D = 2
    ANNOTATED: int = 3
    HOLDS_CODE = ("+", lambda: 0)


class Open(enum.IntEnum):
    KNOWN = 0

    @classmethod
    def _missing_(cls, value):
        return int.__new__(cls, value)


def case_member_equals_its_text(a):
    mode: Literal["r", "write"] = "r" if a else "write"
    if mode == Mode.READ:
        x = 1
    elif mode == Mode.WRITE:
        x = 2
    return x


def case_text_matches_a_member(a):
    match Mode("r" if a else "write"):
        case "r":
            x = 1
        case "write":
            x = 2
    return x


def case_guard_by_text_and_chain_by_member(a):
    if a not in ("r", "write"):
        return None
    if a == Mode.READ:
        x = 1
    elif a == Mode.WRITE:
        x = 2
    return x


def case_member_is_not_its_text(a):
    mode = "r" if a else "write"
    if mode == Mode.READ:
        x = 1
    return x  # unbound: x


def case_members_are_ordered_and_tested_by_value(a):
    status = Status(int(bool(a)))
    if not status:
        x = 1
    elif status >= Status.BAD:
        x = 2
    return x


def case_aliases_and_other_attributes_are_no_members(a):
    level = Level(2 if a else 1)
    if level is Level.LOW:
        x = 1
    elif level is Level.HIGH:
        x = 2
    return x, level.through_self(), Level.through_cls(1)


def case_equal_values_make_an_alias():
    if Severity(logging.WARN) is Severity.WARN:
        x = 1
    return x


def case_name_with_an_underscore_is_a_member():
    odd = Odd(2)
    if odd in (Odd.PLAIN, Odd.ANNOTATED, Odd.HOLDS_CODE):
        x = 1
    return x  # unbound: x


def case_annotated_name_is_a_member():
    odd = Odd(3)
    if odd in (Odd.PLAIN, Odd._3D, Odd.HOLDS_CODE):
        x = 1
    return x  # unbound: x


def case_tuple_with_a_lambda_is_a_member():
    odd = Odd(Odd.HOLDS_CODE.value)
    if odd in (Odd.PLAIN, Odd._3D, Odd.ANNOTATED):
        x = 1
    return x  # unbound: x


def case_missing_makes_more_members():
    if Open(7) is Open.KNOWN:
        x = 1
    return x  # unbound: x
