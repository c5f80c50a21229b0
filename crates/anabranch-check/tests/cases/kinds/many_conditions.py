"""Functions with more paths than the search could follow one by one."""


def case_a_saved_conjunction_across_a_ladder(a, b, n, i):
    wanted = a and (b or i)
    if wanted:
        value = 1
    total = 0
    for turn in range(n):
        if turn == 1 and b:
            total += 1
        elif turn == 2 and not b:
            total += 2
        elif turn == 3 and a:
            total += 3
        elif turn == 4 and not a:
            total += 4
        if wanted:
            total += value
    return total


def case_a_flag_across_many_others(a, n, i):
    low = middle = high = odd = even = zero = small = large = False
    if n < 1:
        low = True
    if n == 3:
        middle = True
    if n > 4:
        high = True
    if n % 2:
        odd = True
    if i % 2 == 0:
        even = True
    if i == 0:
        zero = True
    if n + i < 2:
        small = True
    if n * i > 6:
        large = True
    if a:
        value = 1
    if (low or middle) and (high or odd) or (even or zero) and (small or large):
        if a:
            return value
        return value + 1  # unbound: value


def case_an_attribute_across_a_long_loop(box, items, a, b):
    if box.flag:
        total = 0
    for item in items:
        first = second = third = fourth = None
        if item == 0:
            first = 1
        if item > 1 or a:
            second = 1
        if first is None and b:
            third = 1
        if second is not None and third is None:
            fourth = 1
        if first is not None and fourth is None:
            continue
        if second is None and third is not None:
            continue
        if box.flag:
            total += item
    if box.flag:
        return total


def case_a_flag_after_comprehensions(a, b, items):
    if a:
        masks = []
    rows = [[item for item in items if item] for _ in items] if b else []
    widths = [len(row) for row in rows if row and b]
    if widths and b:
        rows = [row for row in rows if row]
    for row in rows:
        if not row:
            continue
        if a:
            masks.append([item > 1 for item in row])
    if a:
        return [mask for mask in masks if mask]
    return masks  # unbound: masks
