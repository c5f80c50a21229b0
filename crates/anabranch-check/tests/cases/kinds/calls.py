import argparse
import asyncio
import contextlib
import os
import sys as system
import typing
import unittest
from sys import exit as leave


def fail(message):
    raise RuntimeError(message)


def fail_politely(message):
    print(message)
    fail(message)


def fail_either_way(a):
    if a:
        system.exit(1)
    raise ValueError(a)


def fail_and_recover():
    try:
        fail("no")
    except RuntimeError:
        pass


def fail_lazily():
    raise RuntimeError
    yield


async def fail_later():
    raise RuntimeError


def count_down(n):
    if n > 0:
        count_down(n - 1)


def forgiving(function):
    def wrapper():
        with contextlib.suppress(RuntimeError):
            function()

    return wrapper


@forgiving
def fail_decorated():
    raise RuntimeError


def replaced():
    raise RuntimeError


def replace():
    global replaced
    replaced = list


class Strict:
    def refuse(self):
        raise ValueError

    def warn(self):
        raise ValueError

    def hook(self):
        raise NotImplementedError

    @staticmethod
    def reject():
        raise ValueError

    def own_method(self, a):
        if a:
            value = 1
        else:
            self.refuse()
        return value

    def overridden_method(self, a):
        if a:
            value = 1
        else:
            self.warn()
        return value  # unbound: value

    def placeholder(self, a):
        if a:
            value = 1
        else:
            self.hook()
        return value  # unbound: value


class Lenient(Strict):
    def warn(self):
        pass


class Checks(unittest.TestCase):
    def fails(self, text):
        try:
            number = int(text)
        except ValueError:
            self.fail(text)
        return number

    def expects(self, text):
        with self.assertRaises(ValueError):
            number = int(text)
        return number  # unbound: number


class QuietParser(argparse.ArgumentParser):
    def exit(self, status=0, message=None):
        pass


def case_methods(a, text):
    plugin = type("Plugin", (Strict,), {"hook": lambda self: None})()
    for method in (Strict().own_method, Lenient().overridden_method, plugin.placeholder):
        with contextlib.suppress(Exception):
            method(a)
    for method in (Checks().fails, Checks().expects):
        with contextlib.suppress(Exception):
            method(text)


def case_callees_that_never_return(n):
    if n == 0:
        value = 1
    elif n == 1:
        fail_politely("no")
    elif n == 2:
        fail_either_way(n)
    elif n == 3:
        leave(1)
    elif n == 4:
        Strict.reject()
    elif n == 5:
        Strict().refuse()
    else:
        typing.assert_never(n)
    return value


def case_local_function(a):
    def refuse():
        raise ValueError

    if a:
        value = 1
    else:
        refuse()
    return value


def case_import_in_the_function(a):
    import sys

    if a:
        value = 1
    else:
        sys.exit()
    return value


def case_callee_recovers(a):
    if a:
        value = 1
    else:
        fail_and_recover()
    return value  # unbound: value


def case_callee_is_a_generator(a):
    if a:
        value = 1
    else:
        fail_lazily()
    return value  # unbound: value


def case_callee_is_recursive(a):
    if a:
        value = 1
    else:
        count_down(2)
    return value  # unbound: value


def case_callee_is_decorated(a):
    if a:
        value = 1
    else:
        fail_decorated()
    return value  # unbound: value


def case_callee_is_replaced(a):
    replace()
    if a:
        value = 1
    else:
        replaced()
    return value  # unbound: value


def case_callee_is_shadowed(a):
    fail = print
    if a:
        value = 1
    else:
        fail("no")
    return value  # unbound: value


def case_library_method_is_overridden(a):
    parser = QuietParser()
    if a:
        value = 1
    else:
        parser.exit()
    return value  # unbound: value


async def case_awaited(a):
    if a:
        value = 1
    else:
        await fail_later()
    return value


async def case_not_awaited(a):
    if a:
        value = 1
    else:
        fail_later()
    return value  # unbound: value


def case_exit_is_caught(a):
    try:
        if not a:
            system.exit(1)
        value = 1
    except SystemExit:
        pass
    return value  # unbound: value


class Closing:
    def __enter__(self):
        return self

    def __exit__(self, *details):
        print("closed")
        return False


class Swallowing(Closing):
    def __exit__(self, *details):
        return True


class Inheriting(Swallowing):
    pass


class SwallowingLater:
    async def __aenter__(self):
        pass

    async def __aexit__(self, kind, error, trace):
        return kind is ValueError


@contextlib.contextmanager
def cleaning_up():
    try:
        yield
    finally:
        print("clean")


@contextlib.contextmanager
def translating():
    try:
        yield
    except ValueError as error:
        fail(error)


@contextlib.contextmanager
def delegating():
    with contextlib.suppress(ValueError):
        yield


@contextlib.asynccontextmanager
async def ignoring_later():
    try:
        yield
    except ValueError:
        await asyncio.sleep(0)


def make_manager():
    return Swallowing()


SHARED = Swallowing()


def case_managers_that_pass_it_on(text):
    with Closing(), cleaning_up(), translating(), open(os.devnull):
        number = int(text)
    return number


def case_inherited_exit(text):
    with Inheriting():
        number = int(text)
    return number  # unbound: number


def case_delegating_generator(text):
    with delegating():
        number = int(text)
    return number  # unbound: number


def case_manager_from_a_function(text):
    with make_manager():
        number = int(text)
    return number  # unbound: number


def case_manager_of_the_module(text):
    with Closing(), SHARED:
        number = int(text)
    return number  # unbound: number


def case_manager_chosen_by_a_test(a, text):
    manager = contextlib.suppress(ValueError) if a else contextlib.nullcontext()
    with manager:
        number = int(text)
    return number  # unbound: number


def case_manager_on_a_stack(text):
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.suppress(ValueError))
        number = int(text)
    return number  # unbound: number


def case_nothing_to_swallow_before_the_assignment(text):
    with contextlib.suppress(ValueError):
        number = 0
        number = int(text)
    return number


def case_return_inside_a_swallowing_manager(text):
    with contextlib.suppress(ValueError):
        return int(text)
    return number  # unbound: number
    number = 0


async def case_asynchronous_class(text):
    async with SwallowingLater():
        number = int(text)
    return number  # unbound: number


async def case_asynchronous_generator(text):
    async with ignoring_later():
        number = int(text)
    return number  # unbound: number
