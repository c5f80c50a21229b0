"""``anabranch cfg``, and the command line of ``explore``."""

import json
import py_compile
import re
import shlex
from pathlib import Path

import pytest

from drawn import command, graphviz, ladder, svg_texts

ROOT = Path(__file__).parent.parent
SHOP = """\
class Cart:
    def total(self, rate):
        try:
            return self.sum * rate
        except TypeError:
            return 0
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "shop.py").write_text(SHOP, encoding="utf-8")
    py_compile.compile(tmp_path / "shop.py", tmp_path / "shop.pyc")
    return lambda line: command(*line.split(), cwd=tmp_path)


def graphs(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["graphs"]


def test_the_json_is_as_documented(tmp_path):
    page = (ROOT / "docs/pictures.md").read_text(encoding="utf-8")
    (tmp_path / "one.py").write_text("def one(x):\n    return x\n")
    result = command("cfg", "one.py::one", "--format=json", "--overlay=live", cwd=tmp_path)
    assert json.loads(result.stdout) == json.loads(re.search("```json(.*?)```", page, re.S)[1])


def test_the_picture_in_the_docs_is_what_its_command_makes(tmp_path):
    page = (ROOT / "docs/pictures.md").read_text(encoding="utf-8")
    arguments, image = re.search(r"^anabranch (.*) -o (docs/images/\S+)$", page, re.M).groups()
    result = command(*shlex.split(arguments), cwd=ROOT)
    assert result.stdout == (ROOT / image).read_text(encoding="utf-8")


def test_a_file_means_all_its_functions(run):
    names = ["<module>", "Cart", "Cart.total"]
    for file in ["shop.py", "shop.pyc", "shop.pyc --view bytecode"]:
        assert [graph["name"] for graph in graphs(run(f"cfg {file} --format json"))] == names
    assert "Cart.total, line 2" in svg_texts(run("cfg shop.py").stdout)
    assert "Cart.total, line 2" in svg_texts(graphviz(run("cfg shop.py --format dot").stdout))
    assert run("cfg shop.py --format mermaid").stdout.count("subgraph") == len(names)


@pytest.mark.parametrize(
    ("arguments", "view", "words"),
    [
        ("shop.py::Cart.total", "source", "except TypeError:"),
        ("shop.py::Cart.total --view ir --passes ssa", "ir", "argument rate"),
        ("shop.py::Cart.total --view post-dominators", "post-dominators", '"exit"'),
        ("shop.py::Cart.total --overlay reaching", "source", "rate@parameter"),
        ("shop.pyc::Cart.total", "ir", "get_attr sum"),
        ("shop.pyc::Cart.total --view dominators", "dominators", "get_attr sum"),
        ("shop.pyc::Cart.total --view bytecode", "bytecode", "LOAD_ATTR"),
    ],
)
def test_views(run, arguments, view, words):
    result = run(f"cfg {arguments} --format json")
    assert [graph["view"] for graph in graphs(result)] == [view]
    assert words in result.stdout


@pytest.mark.parametrize("target", ["shop.py", "shop.pyc", "shop.pyc --view bytecode"])
def test_exception_edges_can_be_hidden(run, target):
    assert "TypeError" in run(f"cfg {target} --format dot").stdout
    hidden = run(f"cfg {target} --format dot --no-exceptions").stdout
    assert "rate" in hidden
    assert "TypeError" not in hidden
    assert "raises" not in hidden


def test_the_extension_picks_the_format(run, tmp_path):
    for name, kind in {
        "a.svg": "svg",
        "a.dot": "dot",
        "a.mmd": "mermaid",
        "a.json": "json",
    }.items():
        assert run(f"cfg shop.py -o {name}").stdout == ""
        assert (tmp_path / name).read_text("utf-8") == run(f"cfg shop.py --format {kind}").stdout
    run("cfg shop.py -o a.svg --format dot")
    assert (tmp_path / "a.svg").read_text("utf-8").startswith("digraph")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cfg shop.py -o a.png", "name it .svg"),
        ("cfg shop.py::Cart.totl -o a.svg", "Cart.total"),
        ("cfg shop.py --view bytecode -o a.svg", ".pyc"),
        ("cfg shop.pyc --view source -o a.svg", "source text"),
        ("cfg shop.pyc --view bytecode --overlay live -o a.svg", "no overlay"),
        ("cfg shop.py --overlay alive -o a.svg", "maybe-defined"),
        ("cfg shop.py -o missing/a.svg", "cannot write"),
        ("cfg shop.py --format dot -o shop.py", "replace the input"),
        ("explore shop.py -o ./shop.py", "replace the input"),
        ("explore missing.py -o a.html", "missing.py"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(run, tmp_path, line, words):
    result = run(line)
    assert result.returncode == 2
    assert words in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["shop.py", "shop.pyc"]
    assert (tmp_path / "shop.py").read_text() == SHOP


def test_a_function_that_is_too_large_leaves_the_others_drawn(run, tmp_path):
    (tmp_path / "big.py").write_text(ladder("big", 400) + ladder("small", 1))
    result = run("cfg big.py")
    assert result.returncode == 2
    assert re.search("`big`.*too large.*DOT or JSON", result.stderr)
    assert "elif x == 0:" in svg_texts(result.stdout)
    assert len(graphs(run("cfg big.py --format json"))) == 3
