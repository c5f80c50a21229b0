def overwritten(f):
    result = f(1)  # dead-store: result
    result = f(2)
    return result


def dropped(f):
    result = f(1)
    f(result)
    result = f(2)  # dead-store: result


def overwritten_on_every_branch(f):
    result = f(0)  # dead-store: result
    if f():
        result = 1
    else:
        result = 2
    return result


def overwritten_on_one_branch(f):
    result = f(0)
    if f():
        result = 1
    return result


def argument(f, limit):  # dead-store: limit
    limit = f()
    return limit


def counter_that_is_left(f):
    count = len(f())
    f(count)
    count += 1  # dead-store: count


def change_in_place(f, items):
    items += f()


def read_in_the_next_round(f):
    previous = 0
    for item in f():
        f(previous)
        previous = item


def read_by_a_handler(f):
    stage = "first"
    try:
        f()
        stage = "second"
        f()
    except OSError:
        return stage


def read_by_one_copy_of_finally(f):
    try:
        if f():
            return 0
    finally:
        result = f()
    return result


def placeholder_and_release(f):
    result = None
    result = f()
    f(result)
    result = None


def read_by_a_closure(f):
    result = 1
    f(lambda: result)
    result = 2
