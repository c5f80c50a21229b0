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


class Wrapped(enum.Enum):
    PLAIN = 1
    CODE = slice(lambda: 0)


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


class Numbered(enum.Enum):
    def __new__(cls):
        member = object.__new__(cls)
        member._value_ = len(cls.__members__)
        return member

    RED = ()
    GREEN = ()


class Counted(enum.IntEnum):
    ONE = enum.auto()
    TWO = enum.auto()


class Backwards(enum.IntEnum):
    ONE = 1

    def __lt__(self, other):
        return int(self) > other


def case_a_constructor_tells_equal_arguments_apart():
    if Numbered(1) is Numbered.RED:
        x = 1
    return x  # unbound: x


def case_members_with_unknown_values_exclude_each_other(n):
    if n in (Counted.ONE, Counted.TWO):
        x = 1
    if n == Counted.TWO:
        return x


def case_a_plain_value_is_not_the_member(text):
    text = "r" if text else text
    if text is Mode.READ:
        x = 1
    if text in (Mode.READ,):
        return x  # unbound: x


def case_a_member_with_its_own_operator():
    if Backwards.ONE < 2:
        x = 1
    return x  # unbound: x


def case_a_plain_member_is_true(a):
    level = Level(2) if a else None
    if level:
        x = 1
    if level is Level.HIGH:
        return x


def case_a_wrapped_lambda_is_a_member():
    if Wrapped(Wrapped.CODE.value) is Wrapped.PLAIN:
        x = 1
    return x  # unbound: x


def case_a_known_member_decides_its_tests(a):
    level = Level.LOW if a else Level.HIGH
    if level and level != "low":
        x = 1
    return x
