"""``anabranch flow``."""

import json
import py_compile
import subprocess
import sys
import textwrap

import pytest

SHOP = """\
def total(items, rate):
    total = 0

    for item in items:
        total += item
    del items
    return total * rate
"""


@pytest.fixture
def run(tmp_path):
    def run(text, *arguments, target="shop.py"):
        (tmp_path / "shop.py").write_text(textwrap.dedent(text), encoding="utf-8")
        if ".pyc" in target:
            py_compile.compile(tmp_path / "shop.py", tmp_path / "shop.pyc")
        command = [sys.executable, "-m", "anabranch", "flow", tmp_path / target, *arguments]
        result = subprocess.run(command, capture_output=True, encoding="utf-8")
        result.stdout = result.stdout.replace(f"{tmp_path}/", "")
        return result

    return run


def facts_by_line(result):
    assert (result.returncode, result.stderr) == (0, "")
    rows = (row.split("|") for row in result.stdout.splitlines()[1:])
    return {int(row[0]): row[-1].strip() for row in rows if row[-1].strip()}


def test_text(run):
    assert run(SHOP, "--analysis", "live", target="shop.py::total").stdout == (
        "shop.py::total: live\n"
        "    1 | def total(items, rate): |\n"
        "    2 |     total = 0           | items rate -> items rate total\n"
        "    4 |     for item in items:  | items rate total -> item items rate total\n"
        "    5 |         total += item   | item items rate total -> items rate total\n"
        "    6 |     del items           | items rate total -> rate total\n"
        "    7 |     return total * rate | rate total -> -\n"
    )


def test_definitions_show_their_lines(run):
    facts = facts_by_line(run(SHOP, "--analysis", "reaching", target="shop.py::total"))
    assert facts[7] == "item@unbound item@4 items@del6 rate@parameter total@2 total@5"


def test_json(run):
    report = json.loads(run(SHOP, "--analysis", "reaching", "--format", "json").stdout)
    module, function = report.pop("functions")
    assert report == {"version": 1, "analysis": "reaching", "path": "shop.py"}
    assert module == {
        "name": "<module>",
        "line": 1,
        "lines": [
            {
                "line": 1,
                "reachable": True,
                "before": [{"name": "total", "line": None, "kind": "unbound", "in_place": False}],
                "after": [{"name": "total", "line": 1, "kind": "assignment", "in_place": False}],
            }
        ],
    }
    update = {"name": "total", "line": 5, "kind": "assignment", "in_place": True}
    assert update in function["lines"][-1]["before"]


def test_bytecode_has_the_same_facts(run):
    source, bytecode = (
        facts_by_line(run(SHOP, "--analysis", "borrowed", target=f"{file}::total"))
        for file in ("shop.py", "shop.pyc")
    )
    assert source[6] == "items rate -> rate"
    assert source.items() <= bytecode.items()


@pytest.mark.parametrize("keyword", ["with", "async with"])
def test_each_line_under_a_with_in_bytecode_has_its_own_facts(run, keyword):
    text = (
        f"async def f(m, y):\n    {keyword} m as a:\n        x = a\n        del y\n        g(x)\n"
    )
    facts = facts_by_line(run(text, "--analysis", "must-defined", target="shop.pyc::f"))
    assert (facts[4], facts[5]) == ("a m x y -> a m x", "a m x")


def test_lines_that_run_in_several_places(run):
    text = """\
        def f(path):
            try:
                with open(path) as file:
                    size = len([
                        row for row in file
                    ])
            finally:
                print(path)
            return size
            print(size)
    """
    facts = facts_by_line(run(text, "--analysis", "must-defined", target="shop.py::f"))
    assert facts[3] == "path -> file path"
    assert facts[4] == "file path -> file path size"
    assert facts[8] == "path"
    assert facts[10] == "(unreachable)"
    facts = facts_by_line(run(text, "--analysis", "maybe-undefined", target="shop.py::f"))
    assert facts[8] == "file size"


@pytest.mark.parametrize("file", ["shop.py", "shop.pyc"])
def test_each_line_of_a_statement_has_the_facts_of_the_whole(run, file):
    text = """\
        def f(x, c):
            y = (x +
                 c)
            return y
    """
    facts = facts_by_line(run(text, "--analysis", "live", target=f"{file}::f"))
    assert facts[2] == facts[3] == "c x -> y"


@pytest.mark.parametrize("file", ["shop.py", "shop.pyc"])
def test_a_for_line_is_reached_from_its_body_too(run, file):
    facts = facts_by_line(run(SHOP, "--analysis", "reaching", target=f"{file}::total"))
    assert facts[4] == "item@unbound item@4 items@parameter rate@parameter total@2 total@5"


def test_control_characters_stay_text(run):
    assert "\x1b" not in run("x = '\x1b[31m'\n", "--analysis", "live").stdout


def test_unknown_names(run):
    analysis = run(SHOP, "--analysis", "alive")
    function = run(SHOP, "--analysis", "live", target="shop.py::totl")
    assert (analysis.returncode, function.returncode) == (2, 2)
    assert "must-defined" in analysis.stderr
    assert "total" in function.stderr
