"""A decompiled module does what its bytecode does, or else the command says that it may not."""

import py_compile
import subprocess
import sys
import textwrap

import pytest

import anabranch

# Its values wait in made-up names.
NEEDS_NAMES = "a, a, b = str(1), str(2), (b := str(3))"


def result_of(text):
    namespace = {"__name__": "program"}
    exec(compile(text, "program.py", "exec", dont_inherit=True), namespace)
    return namespace["result"]


def round_trip(text):
    """The decompiled text, and the `result` that both it and the original leave."""
    text = textwrap.dedent(text)
    again = anabranch.lift(compile(text, "program.py", "exec", dont_inherit=True)).to_source()
    assert result_of(again) == result_of(text)
    return again, result_of(again)


@pytest.fixture
def decompile(tmp_path):
    def decompile(text):
        (tmp_path / "program.py").write_text(text)
        py_compile.compile(tmp_path / "program.py", tmp_path / "program.pyc", doraise=True)
        command = [sys.executable, "-m", "anabranch", "decompile", "program.pyc"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return decompile


def test_a_class_keeps_an_attribute_that_it_also_reads_as_a_global():
    module = anabranch.parse_ir("""
        class K {
        block0:
          v0 = const 2
          store_name scale v0
          v1 = load_global scale
          store_name outer v1
          v2 = load_name scale
          store_name own v2
          v3 = const None
          return v3
        }""")
    namespace = {"scale": 10}
    exec(module.to_source(), namespace)
    made = namespace["K"]
    assert (namespace["scale"], made.scale, made.outer, made.own) == (10, 2, 10, 2)


@pytest.mark.parametrize("own", ["pass", "x = 'class'"])
def test_a_global_that_a_function_declares_reaches_through_a_class(own):
    _, result = round_trip(f"""
        x = "global"
        def f(x):
            def g():
                global x
                class C:
                    {own}
                    seen = [x for _ in "a"], (lambda: x)(), list(x for _ in "a")
                return C.seen, vars(C).get("x")
            return g()
        result = *f("enclosing"), x
        """)
    assert result[0] == (["global"], "global", ["global"])


def test_a_class_whose_binding_is_dead_reads_the_global():
    again, result = round_trip("""
        name = other = "global"
        def f(name, other):
            class A:
                if False:
                    name = None
                seen = name, other
            return A.seen
        result = f("enclosing", "enclosing")
        """)
    assert result == ("global", "enclosing")
    assert "runtime" not in again


@pytest.mark.parametrize(
    "binding", ["name = name", "name: str", "import os as name", "name, _ = 1, 2"]
)
def test_a_class_that_binds_a_name_needs_no_dead_binding(binding):
    again, _ = round_trip(f"""
        name = "global"
        def f(name):
            class A:
                seen = name
                {binding}
            return A.seen
        result = f("enclosing")
        """)
    assert "if False" not in again


@pytest.mark.parametrize(
    "text", ['Literal["q"]', "a+b", "(a)", "0x10", "Dict[int,str]", "int | None", "f(a = 1)", "- 1"]
)
def test_a_string_that_the_program_stores_as_an_annotation_keeps_its_spelling(text):
    again, result = round_trip(f"""
        from __future__ import annotations
        x: f(-1, "a")
        __annotations__["w"] = {text!r}
        result = __annotations__
        """)
    assert result == {"x": "f(-1, 'a')", "w": text}
    assert "x: f(-1, 'a')" in again


@pytest.mark.parametrize("text", ["A[int, f(1, gt=0)]", "Literal[-1]", "tuple[()]"])
def test_a_string_that_is_spelled_as_the_compiler_would_becomes_an_annotation(text):
    again, result = round_trip(f"""
        from __future__ import annotations
        x: int
        __annotations__["w"] = {text!r}
        result = __annotations__["w"]
        """)
    assert (result, f"w: {text}" in again) == (text, True)


def test_a_nan_keeps_its_sign():
    _, result = round_trip("""
        from math import copysign
        result = copysign(1, 1e999 * 0), copysign(1, -(1e999 * 0))
        """)
    assert sorted(result) == [-1, 1]


@pytest.mark.parametrize(
    "element", ["(await i) if 0 else i", "(await i) if 0 else (await j for j in i)", "await i"]
)
def test_a_generator_expression_stays_asynchronous(element):
    again, result = round_trip(f"result = type(({element} for i in ())).__name__")
    assert result == "async_generator"
    assert ("if False" in again) == ("if 0" in element)


@pytest.mark.parametrize(
    "statement",
    [
        "a and b or b",
        "(a or b) and b",
        "a < b < b and b",
        "a < b < b or b",
        "not (a and b) or b",
        "a < b < b and b and a",
        "((a and b) if b else a) or b",
    ],
)
@pytest.mark.parametrize("truth", [False, True])
def test_truth_is_tested_as_often(statement, truth):
    _, result = round_trip(f"""
        result = []
        class Value:
            def __lt__(self, other):
                return self
            def __bool__(self):
                result.append("asked")
                return {truth}
        def f(a, b):
            {statement}
            result.append("done")
        f(Value(), Value())
        """)
    assert result[0] == "asked"


def test_made_up_names_are_gone_when_their_statement_ends(decompile):
    text = f"{NEEDS_NAMES}\nresult = sorted(globals())\n"
    done = decompile(text)
    assert (done.returncode, done.stderr) == (0, "")
    assert "__t1__" in done.stdout
    assert result_of(done.stdout) == result_of(text)


@pytest.mark.parametrize("call", ["globals()", "locals()", "vars()", "dir()", "eval('dir()')"])
def test_made_up_names_that_a_module_can_see_are_an_error(decompile, call):
    done = decompile(f"x = 0\nfor key in {call}:\n    {NEEDS_NAMES}\n")
    reason = f"it needs made-up names in its namespace, which `{call.split('(')[0]}()` can see"
    assert done.returncode == 2
    assert done.stderr == f"error: program.pyc: `<module>`, line 2: {reason}\n"
    assert done.stdout.startswith(f"# anabranch: {reason}\n")


@pytest.mark.parametrize("call", ["globals()", "vars(x)", "dir(x)", "eval('x', {})"])
def test_a_call_that_reads_another_namespace_is_no_error(decompile, call):
    done = decompile(f"class K:\n    for key in {call}:\n        {NEEDS_NAMES}\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert "__t1__" in done.stdout


@pytest.mark.parametrize(
    ("bases", "is_seen"), [("metaclass=Meta", True), ("Base", True), ("object", False), ("", False)]
)
def test_made_up_names_that_a_metaclass_can_see_are_an_error(decompile, bases, is_seen):
    done = decompile(f"class K({bases}):\n    {NEEDS_NAMES}\n")
    reason = "it needs made-up names in its namespace, which a metaclass can see"
    expected = (2, f"error: program.pyc: `K`, line 2: {reason}\n") if is_seen else (0, "")
    assert (done.returncode, done.stderr) == expected
    assert "__t1__" in done.stdout
