class Refused(Exception):
    pass


def case_nothing_raises_before_the_assignment(x, text):
    try:
        copy = x
        parts = []
        table = {}
        pair = (1, x is None)
        low, high = 0, -1
        int(text)
    except ValueError:
        return copy, parts, table, pair, low, high


def case_base_exception_catches_all(f):
    try:
        value = f("x")
    except BaseException:
        value = None
    finally:
        print(value)


def case_exception_does_not(f):
    try:
        value = f("x")
    except Exception:
        value = None
    finally:
        print(value)  # unbound: value


def case_raise_goes_to_its_own_clause(a):
    try:
        if a is None:
            raise KeyError("a")
        value = 1
    except ValueError:
        pass
    except LookupError:
        value = 2
    return value


def case_raise_of_a_class_of_the_file(a):
    try:
        if a:
            raise Refused
        value = 1
    except Refused:
        pass
    return value  # unbound: value


def case_inner_clause_saw_it_first(text):
    try:
        try:
            int(text)
        except ValueError:
            note = "bad"
            raise
    except ValueError:
        return note


def case_stage_in_a_flag(f):
    opened = False
    try:
        resource = f("x")
        opened = True
        print(resource)
    finally:
        if opened:
            print(resource)


def case_none_until_it_works(f):
    first = None
    try:
        first = f("x")
        second = f("1")
    finally:
        if first is not None:
            print(first)
        print(second)  # unbound: second


def case_error_kept_as_a_truth_value(text):
    problem = None
    try:
        number = int(text)
    except ValueError as error:
        problem = error
    if problem:
        return None
    return number


def case_else_sets_the_flag(text):
    try:
        number = int(text)
    except ValueError:
        worked = False
    else:
        worked = True
    return number if worked else None


def case_errors_collected(text):
    errors = []
    try:
        number = int(text)
    except ValueError as error:
        errors.append(error)
    if not errors:
        return number


def case_name_cleared_on_break(text):
    for _ in range(2):
        try:
            int(text)
        except ValueError as error:
            break
    else:
        return None
    return error  # unbound: error


def case_name_cleared_before_finally(text):
    error = None
    try:
        int(text)
    except ValueError as error:
        return 1
    finally:
        print(error)  # unbound: error


def case_finally_deletes(a):
    value = 1
    try:
        if a:
            return value
    finally:
        del value
    return value  # unbound: value


def case_continue_in_finally(text):
    for _ in range(1):
        try:
            number = int(text)
        finally:
            continue
    return number  # unbound: number


def case_unpacking_fails(items):
    try:
        first, second = items
    except ValueError:
        return first  # unbound: first


def case_failed_read_is_caught(a):
    if a:
        value = 1
    try:
        copy = value  # unbound: value
    except Exception:
        pass
    return copy  # unbound: copy


def case_deleted_twice(a):
    value = 1
    if a:
        del value
    del value  # unbound: value


def case_group_with_two_clauses():
    try:
        raise ExceptionGroup("both", [ValueError(), TypeError()])
    except* ValueError:
        value = 1
        del value
    except* TypeError:
        print(value)  # unbound: value
