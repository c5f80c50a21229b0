"""Tries each fact that the checker states of a library on the real library."""

import argparse
import asyncio
import codecs
import collections
import contextlib
import copy
import importlib
import inspect
import io
import logging
import operator
import optparse
import pathlib
import pkgutil
import subprocess
import sys
import unittest
from dataclasses import dataclass
from decimal import localcontext
from functools import partial
from os import scandir
from sqlite3 import connect
from tempfile import NamedTemporaryFile
from threading import Lock, RLock
from unittest.mock import patch

import pytest

TABLE = (
    pathlib.Path(__file__).parent.parent / "crates/anabranch-check/src/summaries/library/stated.txt"
)


@dataclass
class Fact:
    module: str
    owner: str
    name: str
    sign: str
    words: list

    @property
    def path(self):
        return ".".join(filter(None, [self.module, self.owner, self.name]))

    def option(self, key):
        return next((it.partition("=")[2] for it in self.words if it.startswith(f"{key}=")), None)


def read_facts():
    module = owner = ""
    for line in TABLE.read_text("utf-8").splitlines():
        words = line.replace("(", " ( ").replace(")", " ) ").split()
        if not words or words[0] in ("#", "from"):
            continue
        if line.startswith("["):
            module = words[0].strip("[]")
            yield Fact(module, "", "", "module", words[1:])
        elif words[0] == "class":
            end = words.index("(") if "(" in words else len(words)
            yield from (Fact(module, "", it, "class", words[end:]) for it in words[1:end])
            owner = words[end - 1]
        else:
            end = next(index for index, it in enumerate(words) if it in ("->", "=", ":"))
            inside = owner if line.startswith(" ") else ""
            yield from (
                Fact(module, inside, it, words[end], words[end + 1 :]) for it in words[:end]
            )


FACTS = list(read_facts())


def facts(test):
    chosen = [it for it in FACTS if test(it)]
    return pytest.mark.parametrize("fact", chosen, ids=lambda it: it.path)


class Case(unittest.TestCase):
    def runTest(self):
        pass


def instances(path):
    """Fresh instances of the classes that have facts about their members."""
    makers = {
        "builtins.str": lambda: "a b",
        "builtins.bytes": lambda: b"a b",
        "builtins.tuple": lambda: (1, "a"),
        "builtins.list": lambda: [2, 1],
        "builtins.set": lambda: {1, 2},
        "builtins.dict": lambda: {1: 2},
        "builtins.memoryview": lambda: memoryview(b"a"),
        "_thread.RLock": RLock,
        "_thread.LockType": Lock,
        "argparse._SubParsersAction": lambda: argparse.ArgumentParser().add_subparsers(),
        "codecs._Stream": partial(codecs.open, __file__, encoding="utf-8"),
        "collections.deque": lambda: collections.deque([1]),
        "contextlib.suppress": lambda: contextlib.suppress(KeyError),
        "decimal._ContextManager": localcontext,
        "io.IOBase": io.BytesIO,
        "logging.Logger": lambda: logging.getLogger("facts"),
        "optparse.OptionParser": optparse.OptionParser,
        "os._ScandirIterator": scandir,
        "pathlib.Path": lambda: pathlib.Path("a"),
        "pytest.RaisesExc": lambda: pytest.raises(KeyError),
        "pytest.RaisesGroup": lambda: pytest.RaisesGroup(KeyError, allow_unwrapped=True),
        "pytest._Warns": lambda: pytest.WarningsRecorder(_ispytest=True),
        "sqlite3.Connection": lambda: connect(":memory:"),
        "tempfile._File": NamedTemporaryFile,
        "unittest.TestCase": Case,
        "unittest._Raises": lambda: Case().assertRaises(KeyError),
        "unittest._Watches": lambda: Case().assertWarns(UserWarning),
        "unittest.mock.patch": lambda: patch("os.curdir"),
    }
    return makers[path]() if path in makers else pkgutil.resolve_name(path)()


def resolve(name, module):
    """A name as the table sees it. One with `_` may stand for a class that has no name."""
    for path in (name, f"{module}.{name}", f"builtins.{name}"):
        with contextlib.suppress(ImportError, AttributeError, ValueError):
            if not inspect.ismodule(found := pkgutil.resolve_name(path)):
                return found
    assert name.startswith("_"), name
    return object


def arguments_for(fact):
    """What a function is tried with. One of them at least must suit it."""
    special = {
        "builtins.BaseExceptionGroup.__init__": [("a", [KeyError()])],
        "builtins.UnicodeDecodeError.__init__": [("a", b"a", 0, 1, "a")],
        "builtins.UnicodeEncodeError.__init__": [("a", "a", 0, 1, "a")],
        "builtins.UnicodeTranslateError.__init__": [("a", 0, 1, "a")],
        "builtins.super.__init__": [(int, 1)],
        "builtins.getattr": [(1, "real")],
        "builtins.hasattr": [(1, "real")],
        "builtins.isinstance": [(1, int)],
        "builtins.issubclass": [(int, int)],
        "builtins.next": [(iter([1]),)],
        "builtins.eval": [("1",)],
        "builtins.__import__": [("os",)],
        "builtins.input": [()],
        "builtins.dir": [(1,)],
        "builtins.vars": [(Case,)],
        "functools.wraps": [(len,)],
        "logging.log": [(0, "a")],
        "logging.Logger.log": [(0, "a")],
        "os.fdopen": [(open_descriptor,)],
        "pytest.deprecated_call": [()],
        "pytest.raises": [(KeyError,)],
        "pytest.warns": [(UserWarning,)],
        "tarfile.open": [("a", "w")],
        "typing.get_type_hints": [(Case,)],
        "unittest.mock.patch.object": [(Case, "runTest")],
        "unittest.mock.patch.dict": [({},)],
        "unittest.mock.patch.multiple": [],
        "unittest.TestCase.assertRaises": [(KeyError,)],
        "unittest.TestCase.assertRaisesRegex": [(KeyError, "a")],
        "unittest.TestCase.assertWarns": [(UserWarning,)],
        "unittest.TestCase.assertWarnsRegex": [(UserWarning, "a")],
        "urllib.request.urlopen": [("data:,a",)],
    }
    if fact.path in special:
        return [[it() if it is open_descriptor else it for it in row] for row in special[fact.path]]
    if fact.name == "open" or fact.module in ("os", "pathlib", "sqlite3", "tempfile"):
        return [[], ["a"], ["."]] if fact.module != "sqlite3" else [[":memory:"]]
    values = [1, "a", b"a", [2, 1], ["a"], {1: 2}]
    pairs = [[value, value] for value in values] + [[0, 1], [1, [3]]]
    return copy.deepcopy([[], *([it] for it in values), *pairs])


def open_descriptor():
    return importlib.import_module("os").open("a", 0)


def function_of(fact):
    """The function, and the instance that it is a method of."""
    if fact.name == "__init__" or fact.path.startswith("unittest.mock"):
        return pkgutil.resolve_name(fact.path.removesuffix(".__init__")), None
    if fact.owner:
        receiver = instances(f"{fact.module}.{fact.owner}")
        return getattr(receiver, fact.name), receiver
    return pkgutil.resolve_name(fact.path), None


def contents(values):
    return [copy.copy(it) for it in values if isinstance(it, list | dict | set | collections.deque)]


@facts(lambda it: it.sign == "module")
def test_a_module_imports_and_is_standard_if_it_is_everywhere(fact):
    assert importlib.import_module(fact.module)
    assert not fact.words or fact.module.partition(".")[0] in sys.stdlib_module_names


@facts(lambda it: it.sign in ("=", ":") and it.name != "WindowsError")
def test_a_value_is_as_stated(fact):
    value, (stated,) = pkgutil.resolve_name(fact.path), fact.words
    if fact.sign == ":":
        assert isinstance(value, resolve(stated, fact.module))
    elif stated in ("True", "False"):
        assert str(value) == stated
    else:
        assert getattr(value, "__origin__", value) is resolve(stated, fact.module)


@facts(lambda it: it.sign == "class" and it.name[0] != "_" and it.name not in ("patch", "RLock"))
def test_a_class_has_its_bases_and_traits(fact):
    cls = pkgutil.resolve_name(fact.path)
    bases = fact.words[1 : fact.words.index(")")] if fact.words else []
    assert inspect.isclass(cls)
    assert all(issubclass(cls, resolve(it, fact.module)) for it in bases)
    assert "sized" not in fact.words or hasattr(cls, "__len__")
    assert "immutable" not in fact.words or (cls.__hash__ and not hasattr(cls, "__setitem__"))
    assert "stack" not in fact.words or hasattr(cls, "enter_context")


def is_plain_function(fact):
    is_special = fact.name in ("?", "__exit__", "__aexit__") or fact.owner == "Subtests"
    return fact.sign == "->" and fact.words[0] != "never" and not is_special


@pytest.mark.filterwarnings("ignore")
@facts(lambda it: is_plain_function(it) and not it.option("makes"))
def test_a_function_gives_and_changes_what_is_stated(fact, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("a\n"))
    (tmp_path / "a").touch()
    (stated, *flags), results = fact.words, []
    if fact.name == "multiple":
        results.append(patch.multiple(Case, runTest=None))
    for arguments in arguments_for(fact):
        function, receiver = function_of(fact)
        before = contents([receiver, *arguments])
        try:
            result = function(*arguments)
        except Exception:
            continue
        results.append(result)
        after = contents([receiver, *arguments])
        if {"pure", "reads"} & set(flags):
            assert after == before
        if "pure" in flags and fact.module != "re":
            assert function(*arguments) == result
        for flag, holds in [
            ("adds", operator.ge),
            ("extends", operator.ge),
            ("removes", operator.le),
        ]:
            assert flag not in flags or (
                holds(len(after[0]), len(before[0])) and after[1:] == before[1:]
            )
        if stated in ("first", "second"):
            assert result is [*[receiver][: bool(fact.owner)], *arguments][stated == "second"]
        elif stated == "None":
            assert result is None or fact.name == "__init__"
        elif stated == "=typing.final":
            assert result(marker := lambda: None) is marker
        elif stated == "patch":
            assert hasattr(result, "__exit__")
        elif stated != "?" and fact.module not in ("_thread", "threading", "urllib.request"):
            assert isinstance(result, resolve(stated, fact.module))
    assert results


@facts(lambda it: it.name == "?")
def test_the_other_functions_of_a_module_change_no_argument(fact):
    module = importlib.import_module(fact.module)
    functions = [it for name, it in vars(module).items() if callable(it) and name[0] != "_"]
    for function in functions:
        items = [2, 1]
        with contextlib.suppress(Exception):
            function(items)
        assert items == [2, 1]
    assert functions


@facts(lambda it: it.option("makes"))
def test_a_decorator_makes_what_is_stated(fact):
    def plain(*arguments):
        yield arguments

    kind = fact.option("makes")
    classes = {
        "dataclass": "class It: pass",
        "unique": "import enum\nclass It(enum.Enum): A = 1",
        "total_ordering": "class It: __lt__ = id",
        "runtime_checkable": "import typing\nclass It(typing.Protocol): pass",
    }
    exec(classes.get(fact.name, ""), given := {"It": plain, "__name__": __name__})
    made = pkgutil.resolve_name(fact.path)(given["It"])
    holder = type("Holder", (), {"member": made})()
    checks = {
        "same": lambda: made is given["It"],
        "static": lambda: next(holder.member()) == (),
        "class": lambda: next(holder.member()) == (type(holder),),
        "property": lambda: next(holder.member) == (holder,),
        "cached": lambda: made(1) is made(1),
        "manager": lambda: hasattr(made(), "__exit__") or hasattr(made(), "__aexit__"),
    }
    assert checks[kind]()


@facts(lambda it: it.name in ("__exit__", "__aexit__") and it.owner != "_Subtest")
def test_a_manager_swallows_as_stated(fact):
    async def is_swallowed():
        with contextlib.suppress(KeyError):
            manager = instances(f"{fact.module}.{fact.owner}")
            async with contextlib.AsyncExitStack() as stack:
                if fact.name == "__aexit__":
                    await stack.enter_async_context(manager)
                else:
                    stack.enter_context(manager)
                raise KeyError
            return True
        return False

    assert asyncio.run(is_swallowed()) == (fact.words[0] == "True")


def test_subtests_swallow(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import unittest\n"
        "def test_it(subtests):\n"
        "    with subtests.test(): raise KeyError\n"
        "    open('pytest', 'w').close()\n"
        "class TestIt(unittest.TestCase):\n"
        "    def test_it(self):\n"
        "        with self.subTest(): raise KeyError\n"
        "        open('unittest', 'w').close()\n"
    )
    subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert (tmp_path / "pytest").exists() and (tmp_path / "unittest").exists()


@facts(lambda it: it.words[:1] == ["never"] and it.module != "os")
def test_a_function_never_returns(fact, monkeypatch):
    # `exit` closes the standard input.
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with pytest.raises(BaseException) as caught:
        function_of(fact)[0](*([] if fact.module == "_thread" else ["a"]))
    assert caught.type is not TypeError


@facts(lambda it: it.words[:1] == ["never"] and it.module == "os")
def test_a_function_ends_or_replaces_the_process(fact, tmp_path):
    command = "sys.executable, '-V'" if "execl" in fact.name else "[sys.executable, '-V']"
    environment = ", os.environ" * fact.name.endswith("e")
    arguments = {"_exit": "0", "abort": ""}.get(
        fact.name, f"sys.executable, {command}{environment}"
    )
    program = f"import os, sys; os.{fact.name}({arguments}); print('returned')"
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b"returned" not in ran.stdout and b"Error" not in ran.stderr
