import itertools
import shlex

STEPS = (1, 2)
NAMES = ["a", "b"]


def case_index_past_the_first(items):
    for index, item in enumerate(items):
        if index > 0:
            print(previous)
        previous = item


def case_index_as_a_truth_value(items):
    for index, item in enumerate(items):
        if not index:
            best = item
        best = max(best, item)


def case_counting_from_one(items):
    for number, item in enumerate(items, start=1):
        if number == 1:
            first = item
        print(first)


def case_counting_from_one_but_testing_zero(items):
    for number, item in enumerate(items, 1):
        if number == 0:
            first = item
        print(first)  # unbound: first


def case_third_round(n):
    for index in range(n):
        if index >= 2:
            print(before_last)
        if index >= 1:
            before_last = last
        last = index


def case_one_round_too_early(n):
    for index in range(n):
        if index >= 1:
            print(before_last)  # unbound: before_last
            before_last = index


def case_counter(items):
    count = 0
    for item in items:
        if count:
            print(previous)
        previous = item
        count += 1
    if count > 0:
        return previous


def case_counter_raised_too_early(items):
    count = 0
    for item in items:
        count += 1
        if count > 0:
            print(previous)  # unbound: previous
        previous = item


def case_counter_skips_the_assignment(items):
    count = 0
    for item in items:
        count += 1
        if item:
            kept = item
    if count:
        return kept  # unbound: kept


def case_counter_reaches_a_large_number():
    count = 0
    while count < 50:
        count += 1
        if count == 40:
            return early  # unbound: early
    early = 1
    return early


def case_while_with_a_counter():
    attempts = 0
    while attempts < 10:
        result = attempts
        attempts = attempts + 1
    return result


def case_countdown():
    left = 5
    while left:
        result = left
        left -= 1
    return result


def case_while_with_a_flag(f):
    done = False
    while not done:
        result = f("1")
        done = True
    return result


def case_while_after_the_same_test(n):
    if n <= 0:
        return None
    while not n <= 0:
        last = n
        n -= 1
    return last


def case_while_on_a_new_list():
    pending = [1]
    while pending:
        last = pending.pop()
    return last


def case_while_on_none():
    answer = None
    while answer is None:
        answer = question = 1
    return question


def case_literals():
    for letter in "ab":
        pass
    for key in {"a": 1}:
        pass
    for member in {1, 2}:
        pass
    for step in STEPS:
        pass
    for name in NAMES:
        pass
    for down in range(3, 0, -1):
        pass
    for big in range(1000):
        pass
    return letter, key, member, step, name, down, big


def case_empty_range():
    for index in range(3, 3):
        pass
    return index  # unbound: index


def case_range_in_the_wrong_direction():
    for index in range(0, 3, -1):
        pass
    return index  # unbound: index


def case_only_a_starred_item(items):
    for item in [*items]:
        pass
    return item  # unbound: item


def case_an_item_and_a_starred_one(items):
    for item in [0, *items]:
        pass
    for other in [0] + items:
        pass
    return item, other


def case_wrapped_literals():
    for index, item in enumerate(reversed(sorted([1, 2]))):
        pass
    for left, right in zip("ab", range(2)):
        pass
    for key, value in {"a": 1}.items():
        pass
    return index, item, left, right, key, value


def case_zip_with_an_unknown(items):
    for left, right in zip("ab", items):
        pass
    return left  # unbound: left


def case_tested_count(n):
    if n < 1:
        raise ValueError(n)
    for index in range(n):
        pass
    return index


def case_tested_count_off_by_one(n):
    if n < 0:
        raise ValueError(n)
    for index in range(n):
        pass
    return index  # unbound: index


def case_tested_length(items):
    assert len(items) >= 2
    for index in range(1, len(items)):
        pass
    for position, item in enumerate(items):
        pass
    return index, item


def case_tested_afterwards(items):
    for item in items:
        pass
    if items:
        return item  # doubt: item


def case_emptied_after_the_test(items):
    if not items:
        return None
    items.clear()
    for item in items:
        pass
    return item  # unbound: item


def case_sliced_after_the_test(items):
    if not items:
        return None
    for item in items[1:]:
        pass
    return item  # unbound: item


def case_an_iterator_is_always_true(items):
    positive = (item for item in items if item > 0)
    if not positive:
        return None
    for item in positive:
        pass
    return item  # unbound: item


def case_a_filter_is_always_true(items):
    kept = filter(None, items)
    if kept:
        for item in kept:
            pass
        return item  # unbound: item


def case_second_loop_over_the_same_list(items):
    for item in items:
        width = item
    for item in items:
        print(width)


def case_second_loop_over_the_same_range(n):
    for index in range(n):
        width = index
    for index in range(n):
        print(width)


def case_second_loop_over_an_iterator(stream):
    for header in stream:
        break
    else:
        return None
    for row in stream:
        pass
    return row  # unbound: row


def case_stored_enumeration():
    pairs = enumerate("a")
    next(pairs)
    for pair in pairs:
        pass
    return pair  # unbound: pair


def case_split_on_a_separator(text):
    for part in text.split(","):
        pass
    return part  # doubt: part


def case_split_on_whitespace(text):
    for word in text.split():
        pass
    return word  # unbound: word


def case_split_on_none(text):
    for word in text.split(None, 1):
        pass
    return word  # unbound: word


def case_split_of_another_module(text):
    for word in shlex.split(text):
        pass
    return word  # unbound: word


def case_endless_counting():
    for attempt in itertools.count():
        if attempt > 3:
            result = attempt
            break
    return result


def case_appended_before_the_loop(items):
    parts = []
    parts.append(1)
    parts.extend(items)
    for part in parts:
        pass
    return part


def case_collected_in_the_loop(items):
    found = []
    for item in items:
        if item:
            found.append(item)
            last = item
    if found:
        return last


def case_first_of_the_collected(items):
    rows = []
    for item in items:
        if not rows:
            width = item
        rows.append(width)


def case_last_round_assigns():
    for index in range(5):
        if index == 4:
            last = index
    return last


def case_round_that_never_comes():
    for index in range(5):
        if index == 5:
            last = index
    return last  # unbound: last


def case_retry_raises_in_the_last_round(f):
    for attempt in range(3):
        try:
            result = f("x")
            break
        except ValueError:
            if attempt == 2:
                raise
    return result


def case_retry_with_a_parameter(f, n):
    for attempt in range(n):
        try:
            result = f("x")
            break
        except ValueError:
            if attempt == n - 1:
                raise
    return result  # unbound: result


def case_retry_gives_up_silently(f):
    for attempt in range(3):
        try:
            result = f("x")
            break
        except ValueError:
            pass
    return result  # unbound: result


def case_pairs_of_a_literal(a):
    for name, wanted in (("x", True), ("y", a)):
        if wanted:
            chosen = name
    return chosen


def case_nested_loop_may_be_empty(items):
    for row in (1, 2):
        for item in items:
            pass
    return row, item  # unbound: item


def case_previous_is_none_at_first(items):
    previous = None
    for item in items:
        if previous is not None:
            print(gap)
        previous = gap = item


def case_flag_reset_in_each_round(items):
    for item in items:
        found = False
        if item:
            found, value = True, item
        if found:
            print(value)
            del value


def case_test_on_an_earlier_item(items):
    for item in items:
        if item:
            break
        previous = item
    else:
        return None
    return previous  # unbound: previous


def case_walks_a_chain(box):
    node = box
    while node is not None:
        last = node
        node = node.next
    if box is not None:
        return last
