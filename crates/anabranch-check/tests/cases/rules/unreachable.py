import sys


def once_for_a_region(f):
    return f()
    f()  # unreachable
    if f():
        f()


def two_regions(f):
    for item in f():
        if item:
            continue
            f()  # unreachable
        break
        f()  # unreachable


def after_an_endless_loop(f):
    while True:
        f()
    f()  # unreachable


def after_a_loop_that_is_left(f):
    while True:
        if f():
            break
    f()


def after_an_exit(f):
    sys.exit(1)
    f()  # unreachable


def after_a_swallowed_exception(f):
    with f():
        raise ValueError
    f()


def switched_off(f):
    if False:
        f()  # unreachable


def only_a_generator():
    return
    yield


def marked(f):
    while True:
        f()
    raise AssertionError("unreachable")


def handler_of_a_busy_loop():
    try:
        while True:
            pass
    except KeyboardInterrupt:
        return 1
