import functools

cache = None


def start():
    global session
    session = 1


def case_reads_under_the_same_test(a):
    if a:
        value = 1

    def show():
        return value if a else None

    return show()


def case_reads_under_its_argument(a):
    def show(wanted):
        return value if wanted else None

    if a:
        value = 1
    return show(a)


def case_called_under_the_same_test(a):
    def show():
        return value

    if a:
        value = 1
    if a:
        return show()


def case_never_called(a):
    def show():
        return value

    if a:
        value = 1


def case_called_through_another():
    def inner():
        return value  # unbound: value

    def outer():
        return inner()

    outer()
    value = 1


def case_nested_twice():
    def outer():
        def inner():
            return value  # unbound: value

        return inner()

    outer()
    value = 1


def case_mutual_recursion(n):
    def even(number):
        return number <= 0 or odd(number - 1)

    print(n)

    def odd(number):
        return number > 0 and even(number - 1)

    return even(n)


def case_writes_only_sometimes(a):
    def prepare():
        nonlocal value
        if a:
            value = 1

    prepare()
    return value  # unbound: value
    value = 0


def case_writer_called_only_sometimes(a):
    value: int

    def prepare():
        nonlocal value
        value = 1

    if a:
        prepare()
    if a:
        print(value)
    return value  # unbound: value


def case_writer_raises_first(text):
    value: int

    def prepare():
        nonlocal value
        value = int(text)

    try:
        prepare()
    except ValueError:
        pass
    return value  # unbound: value


def case_writer_is_a_generator():
    value: int

    def prepare():
        nonlocal value
        value = 1
        yield

    prepare()
    return value  # unbound: value


async def case_writer_is_awaited():
    value: int

    async def prepare():
        nonlocal value
        value = 1

    await prepare()
    return value


def case_writer_sets_a_flag(a, f):
    ready = False
    value: int

    def prepare():
        nonlocal ready, value
        ready, value = True, 1

    if a:
        prepare()
    f("1")
    if ready:
        return value


def case_closure_deletes(a):
    value = 1

    def drop():
        nonlocal value
        del value

    if a:
        drop()
    return value  # unbound: value


def case_closure_changes_the_condition(a):
    def flip():
        nonlocal a
        a = not a

    if a:
        value = 1
    flip()
    if a:
        return value  # unbound: value


def case_callback_changes_the_condition(a):
    def flip():
        nonlocal a
        a = not a

    callbacks = [flip]
    if a:
        value = 1
    callbacks[0]()
    if a:
        return value  # unbound: value


def case_closure_changes_the_list(items):
    def add():
        items.append(1)

    if items:
        value = 1
    add()
    if items:
        return value  # unbound: value


def case_reads_after_del():
    value = 1

    def show():
        return value  # unbound: value

    show()
    del value
    show()


def case_outlives_the_except_clause(text):
    describe = None
    try:
        int(text)
    except ValueError as error:
        describe = lambda: str(error)  # unbound: error
    if describe:
        return describe()


def case_one_of_two_definitions(a):
    if a:
        value = 1

        def show():
            return value

    else:

        def show():
            return None

    return show()


def make_reader(a):
    if a:
        value = 1

    def show():
        return value  # unbound: value

    return show


def case_returned(a):
    return make_reader(a)()


def case_registered_before_the_assignment():
    callbacks = []
    callbacks.append(lambda: value)
    value = 1
    return callbacks[0]()


def case_decorated_and_recursive(n):
    @functools.cache
    def total(number):
        return number + total(number - 1) if number > 0 else 0

    return total(n)


def case_sort_key(items):
    ordered = sorted(items, key=lambda item: item * sign)  # unbound: sign
    sign = 1
    return ordered


def case_generator_consumed_at_once(items):
    total = sum(item * factor for item in items)  # unbound: factor
    factor = 2
    return total


def case_generator_consumed_later(items):
    scaled = (item * factor for item in items)
    factor = 2
    return sum(scaled)


def case_generator_over_the_same_list(items):
    for item in items:
        width = item
    return sum(width for _ in items)


def case_class_body(a):
    if a:
        size = 1

    class Box:
        width = size  # unbound: size

    return Box


def case_class_names_itself():
    class Node:
        def copy(self):
            return Node()

    return Node().copy()


def case_class_deletes_twice():
    class Box:
        width = 1
        del width
        del width  # unbound: width


def case_class_without_a_fallback(a):
    class Box:
        if a:
            depth = 1
        height = depth  # unbound: depth


def case_global_with_a_value(a):
    global cache
    if a:
        cache = 1
    return cache


def case_global_without_a_value(a):
    global latest
    if a:
        latest = 1
    return latest  # unbound: latest


def case_global_deleted():
    global cache
    del cache
    return cache  # unbound: cache


def case_global_from_a_callee():
    start()
    return session


def case_global_from_a_callee_sometimes(a):
    if a:
        start()
    return session  # unbound: session
