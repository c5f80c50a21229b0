"""The panes of the explorer, and what joins them."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

import anabranch
from drawn import AWKWARD, ESCAPED_CONTROLS, MARKUP, ladder

from .reading import SHOP, boxes, lines, press, texts


def test_selecting_in_one_pane_marks_the_others(page, explore):
    explore(SHOP, "total")
    page.click("#source [data-line='5']")
    assert lines(page, "#ir .selected") == {5}
    assert boxes(page, "selected") == [5]

    page.locator("#ir .row", has_text="compare lt").click()
    assert lines(page, "#source .selected") == {4}
    assert boxes(page, "selected") == [4]

    page.locator(".node", has_text="return result").locator(".band").click()
    assert lines(page, "#source .selected") == {6}
    assert texts(page, "#ir .selected")[-1].startswith("return")


def test_a_line_of_finally_is_in_each_copy(page, explore):
    explore(SHOP, "Cart.close")
    page.click("#source [data-line='21']")
    assert boxes(page, "selected") == [20, 20]


def test_a_line_has_its_facts_loops_and_dominators(page, explore):
    explore(SHOP, "total")
    page.click("#source [data-line='5']")
    assert set(texts(page, "#live-before .chip")) == {"limit", "result", "item"}
    assert set(texts(page, "#live-after .chip")) == {"limit", "result"}
    assert "result 2 5" in texts(page, "#reaching .chip")
    assert texts(page, "#loops .chip") == ["line 3"]
    assert boxes(page, "in-loop") == [3, 4, 5]
    assert boxes(page, "dominator") == [1, 2, 3, 4]
    page.click("#reaching button:text-is('2')")
    assert lines(page, "#source .selected") == {2}


def test_stages_and_views_keep_the_selection(page, explore):
    explore(SHOP, "total")
    page.click("#source [data-line='5']")
    assert "load result" in page.text_content("#ir")
    page.click("#stages button:text-is('ssa')")
    assert "load result" not in page.text_content("#ir")
    assert 5 in lines(page, "#ir .selected")
    page.click("#views button:text-is('Blocks')")
    assert "in_place add" in page.text_content(".node.selected")
    page.click("#views button:text-is('Dominators')")
    assert page.locator(".edge.tree").count() == page.locator(".node").count() - 1


def test_a_pass_that_refuses_says_so(page, explore):
    explore(SHOP, "total", "--passes", "ssa,ssa")
    press(page, "] ]")
    expect(page.locator("#graph-message")).to_contain_text("SSA form already")


def test_search(page, explore):
    explore(SHOP, "total")
    press(page, "/")
    page.keyboard.type("cart CLO")
    assert texts(page, "#functions .item:visible .name") == ["close"]
    press(page, "Enter")
    expect(page.locator("#title")).to_have_text("Cart.close")
    page.reload()
    expect(page.locator("#title")).to_have_text("Cart.close")


def test_the_witness_is_drawn_on_the_graph(page, explore):
    explore(SHOP, "total")
    page.click("#findings .item")
    expect(page.locator("#title")).to_have_text("Cart.rate")
    expect(page.locator("#finding")).to_contain_text("possibly-unbound")
    assert boxes(page, "witness") == [10, 11, 14, 15]
    assert texts(page, ".label.witness") == ["false"]
    assert texts(page, "#graph .pin text") == ["1", "!"]
    press(page, "Escape")
    assert boxes(page, "witness") == []


def test_annotations_are_listed_only_with_a_finding(page, explore):
    explore("def first(x: int): ...\ndef second(x: Missing): ...\n", "first")
    assert texts(page, "#functions .item .name") == ["<module>", "first", "__annotate__", "second"]
    page.click("#findings .item")
    expect(page.locator("#finding")).to_contain_text("Missing")


def test_findings_are_those_of_check(page, explore):
    explore(SHOP.replace("return rate", "return rate  # anabranch: ignore[possibly-unbound]"))
    expect(page.locator("#finding-count")).to_have_text("none")


def test_keys(page, explore):
    explore(SHOP, "total")
    press(page, "j j j k")
    assert lines(page, "#source .selected") == {3}
    press(page, "Shift+J Shift+J")
    expect(page.locator("#ir .picked")).to_have_count(1)
    press(page, "n n n")
    expect(page.locator("#title")).to_have_text("Cart.close")
    expect(page.locator(".label.exception")).to_be_visible()
    press(page, "e ] v w")
    expect(page.locator(".label.exception").first).to_be_hidden()
    expect(page.locator("#source")).to_be_hidden()
    assert texts(page, ".switch [aria-pressed=true]") == ["cleanup", "Blocks"]
    press(page, "?")
    expect(page.locator("#keys")).to_contain_text("Next finding")


def test_pan_zoom_and_splitters(page, explore):
    explore(SHOP, "total")
    box = page.locator(".node.start")
    start = box.bounding_box()
    page.mouse.move(start["x"] + 20, start["y"] + 10)
    page.mouse.down()
    page.mouse.move(start["x"] + 70, start["y"] + 40, steps=5)
    page.mouse.up()
    press(page, "Shift+ArrowLeft")
    assert box.bounding_box()["x"] == pytest.approx(start["x"] + 50 + 60, abs=1)
    assert boxes(page, "selected") == []
    press(page, "+")
    assert box.bounding_box()["width"] == pytest.approx(start["width"] * 1.25, abs=1)
    page.click("#zoom-fit")
    assert box.bounding_box() == pytest.approx(start, abs=1)

    before = page.locator("#source").bounding_box()
    page.drag_and_drop("#ir-splitter", "#source")
    assert page.locator("#source").bounding_box()["width"] == pytest.approx(
        before["width"] / 2, 0.1
    )


# Playwright cannot change the scheme that Firefox prefers.
@pytest.mark.parametrize("page", ["chromium"], indirect=True)
def test_light_and_dark(page, explore):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    explore(SHOP)
    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    press(page, "t")
    assert brightness() > 200


def test_text_stays_text(page, explore):
    explore(AWKWARD)
    for pane in ["#source", "#graph"]:
        for text in [*MARKUP, ESCAPED_CONTROLS, "函数"]:
            # A box wraps a long row at a space.
            assert "".join(text.split()) in "".join(page.text_content(pane).split())
    assert MARKUP[0] in page.text_content("#ir")
    assert page.evaluate("[window.broken, document.scripts.length]") == [None, 3]


def test_a_graph_that_is_too_large_leaves_the_rest(page, explore):
    explore(ladder("big", 400) + ladder("small", 1), "big", "--passes", "cleanup")
    expect(page.locator("#graph-message")).to_contain_text("DOT or JSON")
    page.click("#source [data-line='3']")
    assert lines(page, "#ir .selected") == {3}
    press(page, "n")
    expect(page.locator("#graph-message")).to_be_hidden()
    expect(page.locator(".node.start")).to_contain_text("def small(x):")


def test_bytecode_has_no_source_but_all_the_rest(page, explore):
    explore(SHOP, name="shop.pyc")
    expect(page.locator("#source")).to_be_hidden()
    press(page, "f")
    assert "load rate" in page.text_content(".node.selected.witness")
    assert "rate unbound 12" in texts(page, "#reaching .chip")


def test_an_empty_file(page, explore):
    explore("")
    press(page, "j Shift+J n f v v ]")
    expect(page.locator("#title")).to_have_text("<module>")


OVERFLOWING = """() => [...document.querySelectorAll(".node text, .label text")].filter((text) => {
    const [inner, outer] = [text, text.parentNode.querySelector("rect")].map((it) => it.getBBox());
    return inner.x < outer.x || inner.x + inner.width > outer.x + outer.width;
}).map((text) => text.textContent)"""


def test_text_fits_its_box(page, explore, tmp_path):
    wide = f"def f():\n    return '{'﷽😀漢' * 9}'\n"
    explore(wide)
    assert page.evaluate(OVERFLOWING) == []
    for function in [anabranch.parse(wide).find("f"), anabranch.lift(subprocess.Popen.__init__)]:
        function.show(overlay="live").save(tmp_path / "a.svg")
        page.goto((tmp_path / "a.svg").as_uri())
        assert page.locator(".node text").count() > 3
        assert page.evaluate(OVERFLOWING) == []


@pytest.mark.parametrize("name", ["shop.py", "shop.pyc"])
def test_regions_are_shown_as_python_that_runs(page, explore, name):
    explore(SHOP, "total", name=name)
    page.click("#views button:text-is('Regions')")
    expect(page.locator("#graph")).to_be_hidden()
    for _ in range(5):
        namespace = {}
        exec("\n".join(page.locator("#regions .row").all_text_contents()), namespace)
        assert namespace["total"]([1, 5, 2], 3) == 3
        press(page, "]")
    page.click("#stages button:text-is('original')")
    page.locator("#regions .row", has_text="result += item").click()
    assert lines(page, "#ir .selected") == lines(page, "#regions .selected") == {5}


def test_regions_show_what_passes_leave_and_no_nested_body(page, explore):
    text = (
        "def f():\n    debug = False\n    if debug:\n        log()\n    def g(): return 'inner'\n"
    )
    explore(text, "f?view=regions")
    assert "log()" in page.text_content("#regions")
    assert texts(page, "#regions .row")[-2:] == ["def g():", "..."]
    page.click("#stages button:text-is('constants')")
    assert "log()" not in page.text_content("#regions")
