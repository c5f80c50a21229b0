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


def test_except_star_is_plain_where_cpython_has_copied_its_last_append():
    function = anabranch.parse_ir("""
        function g @ 2 {
          python 3.14
          front bytecode
        block0:
          nop @ 3:4-6:11 offset 2
          jump -> block1 @ 3:4-6:11 offset 2 implicit
        block1 handler block4:
          v0 = load_global a -> block2, unwind block4 @ 4:8-9 offset 4
        block2 handler block4:
          v1 = call v0 -> block3, unwind block4 @ 4:8-11 offset 14
        block3 handler block4:
          jump -> block15 @ 4:8-11 offset 22 implicit
        block4 handler block17:
          v2 = catch @ offset 28 implicit
          v3 = push_handled v2 @ offset 28
          v4 = list @ 5:4-6:11 offset 30
          v5 = load_global ValueError -> block5, unwind block17 @ 5:12-22 offset 34
        block5 handler block17:
          v6, v7 = split_group v2, v5 -> block6, unwind block17 @ 5:4-6:11 offset 44
        block6 handler block17:
          v8 = const None @ 5:4-6:11 offset 48
          v9 = is v7, v8 @ 5:4-6:11 offset 48
          branch v9 -> true block7, false block8 @ 5:4-6:11 offset 48
        block7 handler block17:
          list_append v4, v6 @ 5:4-6:11 offset 90
          jump -> block12 @ 5:4-6:11 offset 90 implicit
        block8 handler block11:
          v10 = load_global b -> block9, unwind block11 @ 6:8-9 offset 56
        block9 handler block11:
          v11 = call v10 -> block10, unwind block11 @ 6:8-11 offset 66
        block10 handler block17:
          list_append v4, v6 @ 6:8-11 offset 76
          jump -> block12 @ 6:8-11 offset 78 implicit
        block11 handler block17:
          v12 = catch @ offset 80 implicit
          list_append v4, v12 @ offset 80
          list_append v4, v6 @ offset 84
          jump -> block12 @ offset 86 implicit
        block12 handler block17:
          v13 = merge_groups v2, v4 -> block13, unwind block17 @ offset 92
        block13 handler block17:
          v14 = const None @ offset 96
          v15 = is v13, v14 @ offset 96
          branch v15 -> true block14, false block16 @ offset 96
        block14:
          pop_handled v3 @ offset 104
          jump -> block15 @ offset 106 implicit
        block15:
          v16 = const None @ 4:8-11 offset 24
          return v16 @ 4:8-11 offset 26 implicit
        block16:
          pop_handled v3 @ offset 112
          reraise v13 @ offset 114
        block17:
          v17 = catch @ offset 116 implicit
          pop_handled v3 @ offset 118
          reraise v17 @ offset 120
        }""")
    expected = "def g():\n    try:\n        a()\n    except* ValueError:\n        b()\n"
    assert function.to_source() == expected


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
