import tempfile


def plain(f):
    result = f()  # unused-variable: result


def once_for_two_assignments(f):
    result = f()  # unused-variable: result
    result = f()


def other_targets(f):
    with f() as handle:  # unused-variable: handle
        pass
    try:
        f()
    except ValueError as error:  # unused-variable: error
        pass
    if match := f():  # unused-variable: match
        f()


def excused_by_name_or_form(f):
    _result = f()
    first, second = f()
    for item in f():
        f()
    match f():
        case [head, *rest]:
            f()


def read_by_a_closure(f):
    result = f()
    return lambda: result


def read_by_locals(f):
    result = f()
    return locals()


def held_until_deleted(f):
    file = tempfile.NamedTemporaryFile()
    f()
    del file


def held_until_dropped(f):
    file = tempfile.NamedTemporaryFile()
    f()
    file = None


def declared_elsewhere(f):
    global shared
    shared = f()


class Settings:
    retries = 3
