"""`show`, and what the formats make of real and of awkward code."""

import argparse
import html
import itertools
import json
import linecache
import re
import shutil
import subprocess
import tarfile

import pytest

import anabranch
from drawn import (
    AWKWARD,
    ESCAPED_CONTROLS,
    MARKUP,
    geometry,
    graph_of,
    graphviz,
    ladder,
    svg_texts,
)


def total(items, limit):
    result = 0
    for item in items:
        if item is None or not item.count:
            continue
        while result > limit:
            result //= 2
        result += item.count
    return result


def rows(picture):
    return [row["text"] for node in graph_of(picture)["nodes"] for row in node["rows"]]


def outline(picture):
    graph = graph_of(picture)
    text = ["; ".join(row["text"] for row in node["rows"]) for node in graph["nodes"]]
    return {(text[e["from"]], text[e["to"]], e["label"], e["back"]) for e in graph["edges"]}


def test_both_front_ends_give_one_picture():
    from_source = outline(anabranch.lift(total, front="source").show())
    assert outline(anabranch.lift(total).show()) == from_source
    assert ("while result > limit:", "result //= 2", "true", False) in from_source


def test_jupyter_displays_functions_graphs_and_pictures():
    function = anabranch.lift(total)
    assert "for item in items:" in svg_texts(function._repr_svg_())
    assert "block0:" in svg_texts(function.graph._repr_svg_())
    assert "block0:" in svg_texts(function.show("ir")._repr_svg_())
    assert svg_texts(anabranch.Graph([("a", "b", 7)], entry="a")._repr_svg_()) == ["a", "b", "7"]
    assert "RETURN_VALUE" in svg_texts(anabranch.bytecode_graphs(total)[0]._repr_svg_())


def test_a_notebook_cell_is_source_until_it_changes(monkeypatch):
    def remember(text):
        entry = (len(text), None, text.splitlines(keepends=True), "<cell 1>")
        monkeypatch.setitem(linecache.cache, "<cell 1>", entry)

    cell, namespace = "def f(x):\n    return x + 1\n", {}
    exec(compile(cell, "<cell 1>", "exec"), namespace)
    function = anabranch.lift(namespace["f"])
    assert graph_of(function.show())["view"] == "ir"
    assert rows(function.show(source=cell)) == ["def f(x):", "return x + 1"]
    remember(cell)
    assert rows(function.show()) == ["def f(x):", "return x + 1"]
    remember("def g(y):\n    pass\n")
    assert graph_of(function.show())["view"] == "ir"


def test_show_takes_the_options_of_the_command():
    function = anabranch.lift(total)
    assert graph_of(function.show(overlay="live"))["nodes"][0]["facts"] == ["items", "limit"]
    assert any("argument items" in row for row in rows(function.show("ir", passes="cleanup,ssa")))
    assert any(row.startswith("FOR_ITER") for row in rows(function.show("bytecode")))
    tree = graph_of(function.show("dominators"))
    assert len(tree["edges"]) == len(tree["nodes"]) - 1
    guarded = anabranch.parse("try:\n    a()\nexcept E:\n    b()\n")
    assert "b()" in rows(guarded.show())
    assert "b()" not in rows(guarded.show(exceptions=False))


def test_a_graph_takes_labels_and_views():
    graph = anabranch.Graph([(1, 2, "x"), (1, 3), (2, 4, {}), (3, 4, {"weight": 2})], entry=1)
    assert {edge["label"] for edge in graph_of(graph.show())["edges"]} == {"x", None, "weight=2"}
    picture = graph.show(node_label=lambda node: f"<{node}>\nbox", edge_label=len)
    assert ("<1>; box", "<2>; box", "1", False) in outline(picture)
    assert {edge[:2] for edge in outline(graph.show("dominators"))} == {("1", n) for n in "234"}
    assert ("4", "1", None, False) in outline(graph.show("post-dominators"))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda f: f.show("sauce"), anabranch.UnknownNameError, "`sauce`.*source, ir"),
        (lambda f: f.show(overlay="alive"), anabranch.UnknownNameError, "`alive`"),
        (lambda f: f.show().render("png"), anabranch.UnknownNameError, "`png`.*svg, dot"),
        (lambda f: f.graph.show("ir"), anabranch.UnknownNameError, "`ir`"),
        (lambda f: f.show().save("a.png"), anabranch.ArgumentError, r"a\.png"),
        (lambda f: f.show("bytecode"), anabranch.ArgumentError, "bytecode_graphs"),
        (lambda f: f.show("bytecode", passes="ssa"), anabranch.ArgumentError, "no passes"),
        (lambda f: anabranch.parse_ir(str(f)).show("source"), anabranch.ArgumentError, "source"),
    ],
)
def test_a_wrong_choice_names_itself(call, error, words):
    with pytest.raises(error, match=words):
        call(anabranch.parse("x = 1\n"))


def test_save_follows_the_extension(tmp_path):
    picture = anabranch.lift(total).show()
    for name, kind in {"a.svg": "svg", "a.GV": "dot", "a.mmd": "mermaid", "a.json": "json"}.items():
        picture.save(tmp_path / name)
        assert (tmp_path / name).read_text(encoding="utf-8") == picture.render(kind)
    picture.save(tmp_path / "a.txt", "dot")
    assert (tmp_path / "a.txt").read_text(encoding="utf-8") == picture.render("dot")


def test_a_graph_that_is_too_large_points_to_other_formats():
    function = anabranch.parse(ladder("big", 400)).find("big")
    with pytest.raises(anabranch.ArgumentError, match="DOT or JSON"):
        function.show().render("svg")
    with pytest.warns(UserWarning, match="DOT or JSON"):
        assert function._repr_svg_() is None
    assert "y = 399" in rows(function.show())


def mermaid_texts(text):
    labels = re.findall(r'^ +n\d+[\[(]"([^"]*)"[\])]$', text, re.MULTILINE)
    lines = [row for label in labels for row in label.split("<br>")]
    assert not any(re.search(r"[<>&`*_$%\\|]|direction\s", row) for row in lines)
    return [html.unescape(re.sub(r"#(\d+;)", r"&#\1", row)) for row in lines]


@pytest.mark.parametrize(
    ("kind", "read"),
    [
        ("svg", svg_texts),
        ("dot", lambda text: svg_texts(graphviz(text))),
        ("mermaid", mermaid_texts),
    ],
)
def test_text_stays_text(kind, read):
    function = anabranch.parse(AWKWARD).find("函数")
    shown = "\n".join(read(function.show().render(kind)))
    for text in [*MARKUP, ESCAPED_CONTROLS, "函数"]:
        assert text in shown

    graph = anabranch.Graph([(a, b, b[:20]) for a, b in itertools.pairwise(MARKUP)], MARKUP[0])
    assert set(MARKUP) <= set(read(graph.show().render(kind)))


def test_long_text_is_wrapped_and_then_cut():
    body = f"    a = '{'word ' * 30}'\n    b = '{'x' * 100_000}'\n" + "    call(a, b)\n" * 2000
    picture = anabranch.parse(f"def f():\n{body}").find("f").show()
    texts = svg_texts(picture.render("svg"))
    assert max(map(len, texts)) <= 80
    assert "".join(texts).count("word") == 30
    assert sum(text.endswith("…") for text in texts) == 1
    assert "call(a, b)" in graphviz(picture.render("dot"), "canon")


@pytest.mark.parametrize(
    "module", [argparse, shutil, subprocess, tarfile], ids=lambda m: m.__name__
)
def test_nothing_overlaps_in_real_code(module):
    functions = [f for f in anabranch.load(module.__file__).walk() if len(f.blocks) > 6]
    assert len(functions) > 10
    for function in functions:
        boxes, labels, runs = geometry(function.show().render("svg"))
        pairs = itertools.combinations(boxes + labels, 2)
        assert not any(a.overlaps(b) for a, b in pairs), function
        assert not any(run.overlaps(box, by=2) for run in runs for box in boxes), function


@pytest.mark.parametrize("view", ["source", "ir", "bytecode", "dominators", "post-dominators"])
def test_graphviz_reads_the_same_graph(view):
    picture = anabranch.lift(shutil.copyfile).show(view)
    theirs, ours = json.loads(graphviz(picture.render("dot"), "dot_json")), graph_of(picture)
    assert len(theirs["objects"]) == len(ours["nodes"])
    assert sorted((edge["tail"], edge["head"]) for edge in theirs["edges"]) == sorted(
        (edge["from"], edge["to"]) for edge in ours["edges"]
    )
