"""Runs one test module, natively or through the IR: ``python -m conformance.worker FOLDER``."""

import collections
import faulthandler
import importlib
import json
import random
import sys
import types
import unittest
from pathlib import Path

SECONDS_PER_TEST = 400


class CountedAssertion:
    """Counts look-ups of an ``assert*`` method without adding a frame to its calls."""

    total = 0

    def __init__(self, function):
        self.function = function

    def __get__(self, instance, owner=None):
        CountedAssertion.total += 1
        return self.function.__get__(instance, owner)

    @classmethod
    def install(cls):
        for name, value in list(vars(unittest.TestCase).items()):
            if name.startswith("assert") and isinstance(value, types.FunctionType):
                setattr(unittest.TestCase, name, cls(value))


class Recorder(unittest.TestResult):
    """Logs each start and end at once, so that the log survives a crash."""

    def __init__(self, log, strings):
        super().__init__()
        self.log, self.strings = log, strings
        self.succeeded = False

    def record(self, name, problem):
        ran_strings = bool(self.strings and self.strings.calls)
        entry = [name, problem, CountedAssertion.total, ran_strings]
        print(json.dumps(entry), file=self.log, flush=True)

    def watch(self, name, test, prepare):
        """Stands in for the test's `run`.

        `startTest` would be too late to prepare: Python 3.12.1 has fetched the method by then.
        """

        def run(result):
            self.record(name, "crashed or timed out")
            faulthandler.dump_traceback_later(SECONDS_PER_TEST, exit=True, file=2)
            prepare(test)
            self.reset()
            type(test).run(test, result)
            faulthandler.cancel_dump_traceback_later()
            traces = [trace for _, trace in self.errors + self.failures]
            self.record(name, None if self.succeeded else (*traces, "did not succeed")[0])

        test.run = run

    def reset(self):
        self.succeeded = False
        self.errors.clear()
        self.failures.clear()
        CountedAssertion.total = 0
        if self.strings:
            self.strings.calls = 0
        random.seed(0)

    def addSuccess(self, test):
        self.succeeded = True


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def find_method(test):
    """The class (perhaps a mixin) and the name that hold the test's plain function."""
    name = test._testMethodName
    for owner in type(test).__mro__:
        if name in vars(owner):
            plain = isinstance(vars(owner)[name], types.FunctionType)
            framework = owner.__module__.partition(".")[0] in ("doctest", "unittest")
            return (owner, name) if plain and not framework else None
    return None


def load_tests(module):
    """The module's tests that can be rebuilt, by id. A repeated id gets a ``#n`` suffix."""
    seen = collections.Counter()
    tests = {}
    for test in filter(find_method, flatten(unittest.TestLoader().loadTestsFromModule(module))):
        name = test.id().removeprefix("test.")
        seen[name] += 1
        tests[name if seen[name] == 1 else f"{name}#{seen[name]}"] = test
    return tests


def rebuild_layers(function, route):
    """Rebuilds a function and, if it is a decorator's wrapper, the real body inside it."""
    inner = getattr(function, "__wrapped__", None)
    if isinstance(inner, types.FunctionType):
        for cell in function.__closure__ or ():
            if cell == types.CellType(inner):
                cell.cell_contents = rebuild_layers(inner, route)
    return route.rebuild(function)


def rebuild_method(owner, name, route):
    try:
        replacement = rebuild_layers(vars(owner)[name], route)
    except Exception as error:
        message = f"rebuilding raised {error!r}"

        def replacement(self):
            raise AssertionError(message)

    setattr(owner, name, replacement)


def work(job, log):
    CountedAssertion.install()
    support = importlib.import_module("test.support")
    support.use_resources = {}  # The default enables everything, even the network.
    support.verbose = 0

    name, route, strings = f"test.{job['module']}", None, None
    if job["route"]:
        from .through_ir import Importer, Route, Strings

        route = Route(**job["route"])
        if route.takes_modules:
            sys.meta_path.insert(0, Importer(route, lambda other: other == name))
        else:
            strings = Strings(route)
    module = importlib.import_module(name)
    if strings:
        strings.install(module)
        strings.install(support)

    tests = load_tests(module)
    wanted = set(tests if job["only"] is None else job["only"]) - set(job["done"])
    tests = {name: test for name, test in tests.items() if name in wanted}
    methods = {id(test): find_method(test) for test in tests.values()}
    waiting = set(methods.values()) if route and not route.takes_modules else set()

    def prepare(test):
        if (method := methods[id(test)]) in waiting:
            waiting.remove(method)
            rebuild_method(*method, route)

    recorder = Recorder(log, strings)
    for name, test in tests.items():
        recorder.watch(name, test, prepare)
    unittest.TestSuite(tests.values()).run(recorder)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with open(folder / "log", "a") as log:
        work(json.loads((folder / "job").read_text()), log)
