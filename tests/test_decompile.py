"""`anabranch decompile`, `to_source` and `to_ast`."""

import argparse
import ast
import asyncio.base_events
import contextlib
import dataclasses
import marshal
import py_compile
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

import pytest

import anabranch
import random_programs
import same_code

FIXTURES = Path(__file__).parent.parent / "crates/anabranch-bytecode/tests/fixtures"

PLAIN = '''\
"""A module."""
import os.path
from json import dumps as show, loads
LIMIT: int = 10


@register(1)
class Cart(Base, metaclass=Meta):
    def total(self, items, /, rate=2, *more, key: str = None, **rest) -> float:
        global LIMIT
        first, *others = items
        for item in others:
            if 0 < item.price <= LIMIT and not item.is_free:
                continue
            self.sum[item] += rate if item else first or -1
            if (size := len(item)) == 3:
                break
        else:
            LIMIT = f"{first!r:>{rate}} left"
        return sum(x * size for x in {y: 1 for y in more if y})


async def fetch(source):
    while source.is_open:
        try:
            async with source as a, lock():
                yield await a.read(*source, **source.options)
        except (KeyError, OSError) as error:
            raise Failed(source) from error
        except Ignored as error:
            pass
        finally:
            del source.buffer
    assert source, "closed"


def area(shape):
    match shape:
        case Circle(r) | Ring(r, 0):
            show(lambda k=2: k * r)
        case [1 | 2 as first, *rest] if rest:
            show(first)
        case {"side": side, **others}:
            show(others)


def gather(tasks):
    try:
        tasks.run()
    except* ValueError as group:
        show(group)
    except* OSError:
        raise
'''


@pytest.mark.parametrize("front", ["bytecode", "source"])
def test_plain_python_comes_back_as_it_was_written(front):
    if front == "source":
        module = anabranch.parse(PLAIN, python_version=sys.version_info[:2])
    else:
        module = anabranch.lift(compile(PLAIN, "plain.py", "exec", dont_inherit=True))
    assert module.to_source() == PLAIN
    assert ast.unparse(module.to_ast()) == ast.unparse(ast.parse(PLAIN))


@pytest.mark.parametrize("front", ["bytecode", "source"])
@pytest.mark.parametrize(
    "pattern", ["(0 as y) | (1 as y)", "(0 as y) | [y]", "[y] | (0 as y) | ((1 as y) | {0: y})"]
)
def test_alternatives_capture_their_own_parts(front, pattern):
    text = f"def f(x):\n match x:\n  case {pattern}: return y\n  case [{pattern}, _]: return -y"
    original = random_programs.load(text)
    again = anabranch.rebuild(original, front=front)
    for subject in (0, 1, 2, [3], {0: 4}, [1, 0], [[5], 0], [{0: 6}, 0]):
        assert again(subject) == original(subject)


def test_items_that_nothing_stores_get_the_next_target():
    function = anabranch.parse_ir("""
        function f {
          parameter row
          local _
          local last
        block0:
          v0 = load row
          v1, v2, v3 = unpack 3 v0
          store _ v2
          store last v3
          v4 = load last
          return v4
        }""")
    assert function.to_source() == "def f(row):\n    _, _, last = row\n    return last\n"


@pytest.mark.parametrize("minor", range(11, 16))
def test_except_star_is_plain_from_every_version(minor):
    function = anabranch.load(FIXTURES / f"sample-3.{minor}.pyc").find("case_except_star")
    text = function.to_source()
    assert "except* KeyError as keys:" in text and "except* ValueError:" in text
    assert "runtime" not in text


@pytest.mark.parametrize("minor", range(8, 16))
def test_async_for_is_one_loop_from_every_version(minor):
    module = anabranch.load(FIXTURES / f"sample-3.{minor}.pyc")
    text = module.find("case_coroutines.main").to_source()
    assert "async for number in numbers():" in text
    assert "while" not in text


@pytest.mark.parametrize("minor", range(8, 16))
def test_what_a_compiler_copies_comes_back_once(minor):
    text = anabranch.load(FIXTURES / f"copies-3.{minor}.pyc").to_source()
    expected = (FIXTURES / "copies.py").read_text()
    if minor == 8:
        # Its `assert` loads that global by name.
        expected = expected.replace("Checked:\n", "Checked:\n    global AssertionError\n")
    assert text == expected


def test_an_empty_try_keeps_its_finally_body():
    function = anabranch.parse_ir("""
        function f {
          local ran
        block0:
          jump -> block1
        block1 handler block3:
          jump -> block2
        block2:
          v0 = const True
          store ran v0
          v1 = load ran
          return v1
        block3 handler block4:
          v2 = catch
          v3 = push_handled v2
          v4 = const True
          store ran v4
          reraise v2 -> unwind block4
        block4:
          v5 = catch
          pop_handled v3
          reraise v5
        }""")
    assert function.to_function({})() is True


@pytest.mark.parametrize(
    "module", [argparse, asyncio.base_events, contextlib, dataclasses, tarfile]
)
def test_a_library_module_compiles_to_nearly_the_same_code(module):
    original = compile(Path(module.__file__).read_bytes(), "module.py", "exec", dont_inherit=True)
    text = anabranch.lift(original).to_source()
    verdicts = same_code.compare(original, compile(text, "again.py", "exec", dont_inherit=True))
    assert "anabranch" not in text
    assert sum(verdicts.values()) >= 0.95 * len(verdicts)


def test_the_comparison_notices_a_difference():
    one, other = (compile(f"def f(): return {it}", "", "exec") for it in ("1", "1.0"))
    assert same_code.compare(one, other) == {"<module>": True, "<module>.f#1": False}


@pytest.mark.parametrize("passes", [None, "cleanup,ssa,constants", "numeric"])
def test_a_rebuilt_function_is_an_ordinary_one(passes):
    def repeat(n):
        text = ""
        for _ in range(n):
            text += "x"
        return text

    rebuilt = anabranch.rebuild(repeat, passes=passes)
    assert marshal.loads(marshal.dumps(rebuilt.__code__)) == rebuilt.__code__
    # Only this form lets CPython extend the string where it lies.
    assert 'text += "x"' in anabranch.lift(rebuilt).to_source()
    assert rebuilt(3) == "xxx"


@pytest.fixture
def run(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "anabranch", "decompile", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/cart.py").write_text(PLAIN)
    py_compile.compile(tmp_path / "shop/cart.py", tmp_path / "cart.pyc", doraise=True)
    return run


def test_a_file_or_one_function_is_printed(run):
    assert run("cart.pyc").stdout == PLAIN
    method = textwrap.dedent(PLAIN[PLAIN.index("    def total") : PLAIN.index("\n\nasync def")])
    result = run("cart.pyc::Cart.total")
    assert (result.stdout, result.stderr, result.returncode) == (method, "", 0)


def test_a_folder_is_written_and_nothing_is_overwritten_unasked(run, tmp_path):
    source = tmp_path / "shop/cart.py"
    py_compile.compile(source, doraise=True)
    assert run("shop", "-o", "out").stdout == "1 file written\n"
    assert (tmp_path / "out/cart.py").read_text() == PLAIN
    source.write_text("# mine\n")
    refused = run("shop", "-o", "shop")
    assert (refused.returncode, source.read_text()) == (2, "# mine\n")
    assert "the file exists: `--force` replaces it" in refused.stderr
    assert run("shop", "-o", "shop", "--force").returncode == 0
    assert source.read_text() == PLAIN
    assert "a folder needs `-o FOLDER`" in run("shop").stderr


def test_what_python_cannot_say_is_an_error_and_the_rest_is_printed(run, tmp_path):
    compiled = tmp_path / "cart.pyc"
    compiled.write_bytes(compiled.read_bytes().replace(b"is_open", b"x;\nexit"))
    result = run("cart.pyc")
    assert result.returncode == 2
    assert "cart.pyc: `fetch`, line 24: " in result.stderr
    assert '(source, "x;\\nexit")' in result.stdout
    assert result.stdout.endswith(PLAIN[PLAIN.index("def area") :])


def test_a_damaged_file_is_named(run, tmp_path):
    compiled = tmp_path / "cart.pyc"
    compiled.write_bytes(compiled.read_bytes()[:100])
    result = run("cart.pyc")
    assert (result.stdout, result.returncode) == ("", 2)
    assert result.stderr.startswith("error: cart.pyc: ")
