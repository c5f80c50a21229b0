import enum
import os
import sys
import typing
from typing import TYPE_CHECKING

MODES = ("r", "w")
LEVELS = {"low": 1, "high": 2}
ALLOWED = frozenset({1, 2})
LIMIT = 2
ENABLED = True
GROWING = []
COMPUTED = [n for n in range(2)]
MISSING = object()
switch = False


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


def flip():
    global switch
    switch = not switch


def grow():
    GROWING.append("x")


def case_de_morgan(a, b):
    if not (a and b):
        return None
    if a or b:
        value = 1
    return value


def case_either_then_each(a, b):
    if a or b:
        value = 1
    if a:
        print(value)
    if b:
        print(value)


def case_both_then_one(a, b):
    if a and b:
        value = 1
    if b:
        return value  # unbound: value


def case_all_four_corners(a, b):
    if a and b:
        value = 1
    elif a and not b:
        value = 2
    elif not a:
        value = 3
    return value


def case_two_variables_one_mistake(a):
    if a:
        first = second = 1
    print(first)  # unbound: first
    return second


def case_saved_test(x):
    absent = x is None
    if not absent:
        value = x
    if x is not None:
        return value


def case_saved_conjunction(a, n):
    wanted = a and n > 0
    if wanted:
        value = 1
    if n > 0 and a:
        return value


def case_saved_test_outlives_its_input(n):
    was_positive = n > 0
    if was_positive:
        value = 1
    n = 0
    if was_positive:
        return value


def case_saved_test_goes_stale(n, i):
    was_positive = n > 0
    n = i
    if was_positive:
        value = 1
    if n > 0:
        return value  # unbound: value


def case_saved_emptiness_goes_stale(items):
    had_items = bool(items)
    items.clear()
    if items:
        value = 1
    if had_items:
        return value  # unbound: value


def case_copy_of_a_variable(x):
    same = x
    if x:
        value = 1
    if same:
        return value


def case_swapped(a, b):
    if a:
        value = 1
    a, b = b, a
    if b:
        print(value)
    if a:
        print(value)  # unbound: value


def case_equal_and_unequal(text):
    if text == "x":
        value = 1
    if text != "x":
        return None
    return value


def case_mirrored_operands(n):
    if 0 < n:
        value = 1
    if n > 0:
        return value


def case_one_constant_excludes_another(text):
    if text == "x":
        left = 1
    elif text == "1":
        right = 2
    if text == "1":
        return right
    if text == "x":
        return left


def case_validated_choice(text):
    if text not in ("x", "1"):
        raise ValueError(text)
    if text == "x":
        value = 1
    elif text == "1":
        value = 2
    return value


def case_validated_choice_with_a_gap(text):
    if text not in ["x", "1", ""]:
        raise ValueError(text)
    if text == "x":
        value = 1
    elif text == "1":
        value = 2
    return value  # unbound: value


def case_asserted_choice(n):
    assert n in {0, 1}
    if n == 0:
        value = "zero"
    if n == 1:
        value = "one"
    return value


def case_constants_of_the_module(text, n):
    if text in MODES:
        mode = text
    if text in LEVELS:
        level = 1
    if n in ALLOWED:
        number = n
    if text == "w":
        print(mode)
    if text == "low":
        print(level)
    if n == LIMIT:
        print(number)
    if ENABLED:
        always = 1
    return always


def case_list_of_the_module_that_changes(text):
    grow()
    if text in GROWING:
        return value  # unbound: value
    value = 1
    return value


def case_comprehension_of_the_module(n):
    if n not in COMPUTED:
        value = 1
    return value  # unbound: value


def case_members_of_an_enumeration(a):
    colour = Colour.RED
    if a:
        colour = Colour.BLUE
        value = 1
    if colour is Colour.BLUE:
        return value


def case_named_constants_in_another_order(x):
    if x == Colour.RED:
        red = 1
    elif x == Colour.BLUE:
        blue = 1
    if x == Colour.BLUE:
        return blue
    if x in (Colour.RED, Colour.BLUE):
        return red


def case_stronger_bound(n):
    if n > 0:
        value = 1
    if n >= 2:
        return value


def case_weaker_bound(n):
    if n > 1:
        value = 1
    if n > 0:
        return value  # unbound: value


def case_chained_comparison(n):
    if 0 < n < 3:
        value = 1
    if n == 2:
        return value


def case_nan_is_neither(x):
    if x < 0:
        value = 1
    elif x >= 0:
        value = 2
    return value  # unbound: value


def case_a_length_is_one_or_the_other(items):
    if len(items) < 2:
        value = 1
    elif len(items) >= 2:
        value = 2
    return value


def case_length_and_truth(items):
    if len(items) > 0:
        value = items[0]
    if items:
        return value


def case_two_unknowns(n, i):
    if n < i:
        value = 1
    if i > n:
        print(value)
    if n <= i:
        print(value)  # unbound: value


def case_truth_implies_not_none(x):
    if x is not None:
        value = 1
    if x:
        return value


def case_false_is_not_only_false(x):
    if x is True:
        value = 1
    elif x is False:
        value = 0
    return value  # unbound: value


def case_equal_to_one_is_not_true(x):
    if x is True:
        value = 1
    if x == 1:
        return value  # unbound: value


def case_classes(x):
    if not isinstance(x, (int, str)):
        return None
    if isinstance(x, int):
        value = 1
    elif isinstance(x, str):
        value = 2
    return value


def case_a_bool_is_an_int(x):
    if isinstance(x, bool):
        pass
    elif isinstance(x, int):
        value = 1
    if isinstance(x, int):
        return value  # unbound: value


def case_pure_builtin(x):
    if callable(x) and hasattr(x, "real"):
        value = 1
    if hasattr(x, "real") and callable(x):
        return value


def case_pure_builtin_on_an_iterator(items):
    rest = iter(items)
    if not any(rest):
        value = 1
    if not any(rest):
        return value  # unbound: value


def case_arithmetic(n):
    if n % 2:
        value = 1
    if n % 2:
        return value


def case_attribute_survives_other_calls(box, f):
    if box.flag:
        value = 1
    f("1")
    if box.flag:
        return value  # doubt: value


def case_attribute_assigned(box, a):
    if box.flag:
        value = 1
    box.flag = a
    if box.flag:
        return value  # unbound: value


def case_other_attribute_assigned(box):
    if box.flag:
        value = 1
    box.count = 0
    if box.flag:
        return value


def case_attribute_assigned_through_an_alias(box, a):
    if box.flag:
        value = 1
    box.itself().flag = a
    if box.flag:
        return value  # unbound: value


def case_attribute_changed_by_a_method(box):
    if box.flag:
        value = 1
    box.toggle()
    if box.flag:
        return value  # unbound: value


def case_attribute_changed_by_setattr(box):
    if box.flag:
        value = 1
    setattr(box, "flag", True)
    if box.flag:
        return value  # unbound: value


def case_attribute_as_a_flag(box, a):
    box.flag = False
    if a:
        value = 1
        box.flag = True
    if box.flag:
        return value


def case_list_in_an_attribute(box):
    queue = box.items
    if box.items:
        value = 1
    queue.append(1)
    if box.items:
        return value  # unbound: value


def case_item_tested_twice(items):
    if items[0]:
        value = 1
    if items[0]:
        return value


def case_item_assigned(items):
    if items[0]:
        value = 1
    items[0] = 1
    if items[0]:
        return value  # unbound: value


def case_changed_through_an_alias(items):
    alias = items
    if items:
        value = 1
    alias.append(1)
    if items:
        return value  # unbound: value


def case_changed_through_a_bound_method(items):
    add = items.append
    if items:
        value = 1
    add(1)
    if items:
        return value  # unbound: value


def case_changed_by_a_callee(items):
    if items:
        value = 1
    list.append(items, 1)
    if items:
        return value  # unbound: value


def case_changed_through_spread_arguments(items):
    if items:
        value = 1
    list.append(*(items, 1))
    if items:
        return value  # unbound: value


def case_changed_in_place(items):
    alias = items
    if items:
        value = 1
    alias += [1]
    if items:
        return value  # unbound: value


def case_changed_in_a_loop_over_a_tuple(items):
    if items:
        value = 1
    for each in ([], items):
        each.append(1)
    if items:
        return value  # unbound: value


def case_identity_survives_a_change(items):
    if items is not None:
        value = 1
        items.append(1)
    if items is not None:
        return value


def case_a_flag_by_its_default(f, a=False):
    if a:
        value = 1
    f(a)
    if a:
        return value


def case_global_changed_by_a_call():
    if switch:
        value = 1
    flip()
    if switch:
        return value  # unbound: value


def case_sentinel(a):
    result = MISSING
    if a:
        result = 5
    else:
        reason = "none"
    if result is MISSING:
        return reason


def case_local_sentinel(items):
    last = nothing = object()
    for item in items:
        last, count = item, 1
    if last is not nothing:
        return count


def case_none_until_found(items):
    best = None
    for item in items:
        if best is None or item > best:
            best, score = item, 1
    if best is not None:
        return score


def case_state_in_a_string(a, b):
    state = "idle"
    if a:
        state, job = "busy", 1
    elif b:
        state = "off"
    if state == "busy":
        print(job)
    if state != "idle":
        print(job)  # unbound: job


def case_flag_from_a_conditional_expression(a):
    sign = 1 if a else -1
    if sign > 0:
        value = 1
    if a:
        return value


def case_default_by_or(x):
    x = x or []
    if x is not None:
        value = 1
    return value


def case_flag_in_a_dict(a):
    state = {}
    state["ready"] = False
    if a:
        value = 1
        state["ready"] = True
    if state["ready"]:
        return value


def case_platform():
    if sys.platform.startswith("win") or os.name == "nt":
        value = 1
    os.getcwd()
    if os.name == "nt":
        return value


def case_version():
    if sys.version_info >= (3, 8):
        value = 1
    if sys.version_info >= (3, 10):
        return value


def case_asks_locals(a):
    if a:
        value = 1
    if "value" in locals():
        return value


def case_deleted_under_the_same_test(a):
    value = 1
    if a:
        del value
    if not a:
        return value


def case_match_after_a_test(text):
    if text not in ("x", "1"):
        return None
    match text:
        case "x":
            value = 1
        case "1":
            value = 2
    return value


def case_match_none(x):
    match x:
        case None:
            value = 1
    if x is None:
        return value


def case_match_twice_on_a_class(x):
    match x:
        case int():
            value = 1
    match x:
        case int():
            return value


def case_match_on_a_pair(a, b):
    match bool(a), bool(b):
        case True, _:
            value = 1
        case False, True:
            value = 2
        case False, False:
            value = 3
    return value


def case_only_at_run_time(a):
    if not typing.TYPE_CHECKING:
        first = a
    if not TYPE_CHECKING:
        second = a
    return first, second


def case_only_for_type_checkers(a):
    if TYPE_CHECKING:
        value = 1
    if a:
        return value  # unbound: value


def case_never_bound_on_a_path_that_cannot_be_taken(x):
    if x is None:
        value = 1
    else:
        value = 2 if x is not None else value
    return value
