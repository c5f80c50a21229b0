"""Seeded random functions whose paths depend on what their callees return, raise and change."""

import contextlib
import itertools
import random
import re
import sys
import types
from unittest import mock

VALUES = [None, 0, 1, 2, "a", ()]
CONSTANTS = ["None", "0", "1", "2", "'a'", "True", "False"]
NAMES = ("x", "y", "r")
CALLERS = 8
PRELUDE = """\
import contextlib, functools, sys
STATE = 0
SEEN = []
def set_up(state, seen):
    global STATE
    STATE, SEEN[:] = state, seen
class Box:
    def __init__(self, flag):
        self.flag = flag
        self.rows = []
def passing(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper
def forgiving(function):
    def wrapper(*args, **kwargs):
        try:
            return function(*args, **kwargs)
        except ValueError:
            return 0
    return wrapper"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = PRELUDE.splitlines()
        self.callees, self.managers = [], []

    def choice(self, *options):
        return self.random.choice(options)

    def add(self, depth, line):
        self.lines.append("    " * depth + line)

    def call(self, names):
        value = self.choice(*names, *names, self.choice(*CONSTANTS))
        other = self.choice(*names, *CONSTANTS[:3])
        extra = self.choice("", "", f", {other}", f", b={other}")
        return f"{self.choice(*self.callees)}({value}, items, box{extra})"

    def test(self, names, depth=0):
        name, constant = self.choice(*names), self.choice(*CONSTANTS)
        tests = [name, f"{name} is None", f"{name} == {constant}", f"{name} in (1, {constant})"]
        tests += [f"isinstance({name}, {self.choice('int', 'str', 'bool', '(str, tuple)')})"]
        tests += [self.choice("items", "box.flag", "box.rows", "STATE", "SEEN", "len(items) > 1")]
        tests += [self.call(names)] if self.callees else []
        if depth == 0 and self.random.random() < 0.2:
            return f"{self.test(names, 1)} {self.choice('and', 'or')} {self.test(names, 1)}"
        return self.choice("", "", "not ") + self.choice(*tests)

    def change(self):
        return self.choice(
            *("items.append(1)", "items.clear()", "del items[:1]", "items += [1]"),
            *("box.flag = True", "box.flag = not box.flag", "setattr(box, 'flag', 0)"),
            *("box.rows.append(1)", "box.rows = []", "SEEN.append(1)", "SEEN.clear()"),
            *("alias = items; alias.clear()", "[items.pop() for _ in items[:1]]"),
        )

    def callee_block(self, depth):
        for _ in range(self.random.randint(1, 3 if depth < 3 else 1)):
            roll, names = self.random.random(), ("a", "a", "b")
            if depth < 4 and roll < 0.35:
                self.compound(depth, self.test(names), self.callee_block)
            elif roll < 0.5:
                results = [*names, *CONSTANTS, self.test(names), "(a, 1)", "items", ""]
                return self.add(depth, f"return {self.choice(*results)}")
            elif roll < 0.62:
                return self.add(depth, self.choice("raise ValueError", "sys.exit()", "assert 0"))
            else:
                steps = [self.change(), "STATE = a", f"a = {self.choice('b', 'a or 1', '0')}"]
                steps += [f"assert {self.test(names)}"]
                steps += [self.call(names), f"a = {self.call(names)}"] if self.callees else []
                self.add(depth, self.choice(*steps))
        return None

    def compound(self, depth, test, block):
        headers = self.choice(
            *[[f"if {test}"], [f"if {test}", "else"]] * 4,
            ["try", self.choice("except ValueError", "except BaseException", "finally")],
            [self.choice("for _ in items[:]", "for _ in (1, 2)", "for _ in box.rows[:]")],
            [f"with {self.choice('contextlib.suppress(ValueError)', *self.managers)}"],
        )
        for header in headers:
            self.add(depth, f"{header}:")
            block(depth + 1)

    def function(self, depth, name, receiver=""):
        if self.random.random() < 0.15:
            self.add(depth, self.choice("@passing", "@forgiving"))
        self.add(depth, f"def {name}({receiver}a, items, box, b={self.choice(*CONSTANTS)}):")
        self.add(depth + 1, "global STATE")
        self.callee_block(depth + 1)

    def callee(self, index):
        if self.random.random() < 0.7:
            self.function(0, f"h{index}")
            return self.callees.append(f"h{index}")
        self.add(0, f"class Base{index}:")
        self.function(1, "step", "self, ")
        self.add(1, "def run(self, *args, **kwargs): return self.step(*args, **kwargs)")
        self.add(1, "def go(self, a, items, box, b=0): return self.step(a, items, box, b)")
        self.add(0, f"class Heir{index}(Base{index}):")
        self.function(1, self.choice("step", "step", "other"), "self, ")
        self.add(0, f"tool{index} = {self.choice('Base', 'Heir')}{index}()")
        return self.callees.append(f"tool{index}.{self.choice('step', 'run', 'go')}")

    def manager(self):
        answer = self.choice("True", "False", "None", "kind is ValueError", "self.quiet")
        clause = self.choice("except ValueError: pass", "except ValueError: raise", "finally: pass")
        self.lines += ["class Guard:", "    def __init__(self, quiet): self.quiet = quiet"]
        self.lines += ["    def __enter__(self): return self"]
        self.lines += [f"    def __exit__(self, kind, *rest): return {answer}"]
        self.lines += ["@contextlib.contextmanager", "def guard():", "    try: yield"]
        self.lines += [f"    {clause}"]
        self.managers += ["Guard(True)", "Guard(box.flag)", "guard()"]

    def steps(self, depth):
        for _ in range(self.random.randint(1, 2)):
            call = self.call(NAMES)
            if depth < 2 and self.random.random() < 0.2:
                self.compound(depth, self.test(NAMES), self.steps)
            else:
                self.add(depth, self.choice(call, call, f"r = {call}", self.change(), "r.real"))

    def caller(self, name):
        """A function whose read is safe if a test and some calls agree, as they often do."""
        self.lines += [f"def {name}(x, y, items, box):", "    len(items), len(box.rows), len(SEEN)"]
        self.add(1, f"r = {self.choice('y', self.call(('x', 'y')))}")
        test, call = self.test(NAMES), self.call(NAMES)
        guard = f"with {self.choice(*self.managers)}:"
        self.lines += self.choice(
            *[[f"    if {test}:", "        v = 1"]] * 3,
            [f"    if {test}:", "        v = 1", "    else:", f"        {call}"],
            ["    try:", f"        v = {call}", "    except ValueError:", f"        {call}"],
            [f"    {guard}", f"        v = {call}"],
            [f"    {call}", "    for v in items:", "        pass"],
        )
        if self.random.random() < 0.7:
            self.steps(1)
        self.add(1, f"if {self.choice(test, test, self.test(NAMES), 'True')}:")
        self.add(2, "str(v)")

    def write(self):
        """The callees, and the functions that use them."""
        self.manager()
        for index in range(self.random.randint(1, 3)):
            self.callee(index)
        library, self.lines = self.lines, []
        for index in range(CALLERS):
            self.caller(f"f{index}")
        return "\n".join(library) + "\n", "\n".join(self.lines) + "\n"


def generate(seed):
    """The files of a program, by the names of their modules. The last has the callers."""
    library, caller = Writer(seed).write()
    if seed % 2:
        return {f"seed_{seed}": library + caller}
    name = f"library_{seed}"
    header = f"import contextlib, {name}\nfrom {name} import *\n"
    return {name: library, f"seed_{seed}": header + caller.replace("STATE", f"{name}.STATE")}


def failures(files):
    """The lines of the last file at which some call raises `UnboundLocalError`."""
    modules, failed = [types.ModuleType(name) for name in files], set()
    with mock.patch.dict(sys.modules, zip(files, modules, strict=True)):
        for module, source in zip(modules, files.values(), strict=True):
            exec(compile(source, "<module>", "exec"), vars(module))
    callers = [it for name, it in vars(modules[-1]).items() if re.fullmatch(r"f\d", name)]
    inputs = itertools.product(callers, VALUES, VALUES[:3], range(3), [False, True])
    for caller, x, y, count, flag in inputs:
        modules[0].set_up(int(flag and count > 0), [1][: count % 2])
        try:
            with contextlib.suppress(ValueError, AssertionError, AttributeError, SystemExit):
                caller(x, y, [1] * count, modules[0].Box(flag))
        except UnboundLocalError as error:
            failed.add(error.__traceback__.tb_next.tb_lineno)
    return failed
