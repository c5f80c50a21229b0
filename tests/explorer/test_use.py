"""The explorer is usable: what matters is in sight, at any width, and the browser's habits hold."""

import pytest
from playwright.sync_api import expect

from .reading import SHOP, click_line, is_within, lines, press, texts

FILLER = "".join(f"    if x == {n}:\n        print({n})\n" for n in range(20))
LONG = (
    f"def f(x, flag):\n    if flag:\n        y = 1\n    else:\n        x()\n{FILLER}    return y\n"
)
MANY = "".join(
    f"class AVeryLongNameOfAClassThatParses{n}:\n    def parse_more(self): ...\n" for n in range(60)
)


def scale(page):
    return page.evaluate("document.getElementById('scene').getCTM().a")


def test_a_witness_opens_with_its_pins_in_sight_and_keys_step_through_it(page, explore):
    explore(LONG)
    press(page, "f")
    marks = texts(page, "#finding .pin")
    assert texts(page, "#source .pin") == texts(page, "#graph .pin text") == marks
    assert is_within(page, "#graph .pin circle", "#viewport")
    assert is_within(page, "#graph .band.selected", "#viewport")
    press(page, ".")
    assert lines(page, "#source .selected") == {2}
    assert texts(page, "#source .pin.current") == ["1"]
    assert is_within(page, "#graph .band.selected", "#viewport")
    assert is_within(page, "#source .selected", "#source")
    press(page, ",")
    assert lines(page, "#source .selected") == {46}


def test_another_stage_keeps_the_finding_and_the_zoom(page, explore):
    explore(SHOP)
    press(page, "f + +")
    before = scale(page)
    press(page, "] ]")
    expect(page.locator("#finding")).to_be_visible()
    assert texts(page, "#graph .pin text") == ["1", "!"]
    assert scale(page) == pytest.approx(before)


def test_a_tall_graph_opens_with_text_that_can_be_read(page, explore):
    explore(LONG, "f")
    size = page.evaluate("getComputedStyle(document.querySelector('.node text')).fontSize")
    assert float(size.removesuffix("px")) * scale(page) >= 10.9
    assert is_within(page, ".node.start", "#viewport")


@pytest.mark.parametrize("width", [1000, 683, 500, 360])
def test_a_narrow_window_cuts_nothing_off(page, explore, width):
    page.set_viewport_size({"width": width, "height": 800})
    explore(SHOP, "total")
    assert is_within(page, "#bar button", "#bar")
    assert is_within(page, ".tools button", "#graph-pane")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("#source [data-line='4']").bounding_box()["height"] < 20
    assert page.locator("#sidebar").is_visible() == (width == 1000)


def test_a_collapsed_sidebar_opens_for_one_choice(page, explore):
    page.set_viewport_size({"width": 500, "height": 800})
    explore(SHOP, "total")
    source, graph = (page.locator(it).bounding_box() for it in ["#source", "#viewport"])
    assert source["width"] > 450
    assert graph["y"] >= source["y"] + source["height"]
    page.click("#menu")
    page.click("#functions .item:has-text('close')")
    expect(page.locator("#title")).to_have_text("Cart.close")
    expect(page.locator("#sidebar")).to_be_hidden()


def test_search_shows_the_exact_match_first_whole_and_from_the_top(page, explore):
    explore(f"{MANY}class Z:\n    def parse(self): ...\n", "Z.parse")
    assert page.evaluate("document.getElementById('functions').scrollTop") > 0
    press(page, "/")
    page.keyboard.type("parse")
    assert texts(page, "#functions .name")[:2] == ["parse", "parse_more"]
    assert page.evaluate("document.getElementById('functions').scrollTop") == 0
    assert is_within(page, "#functions .item:nth-child(-n+5) mark", "#functions")


def test_back_returns_to_the_last_function_and_its_line(page, explore):
    explore(SHOP, "total")
    click_line(page, 5)
    page.click("#functions .item:has-text('close')")
    page.click("#findings .item")
    page.evaluate("history.back()")
    expect(page.locator("#title")).to_have_text("Cart.close")
    page.evaluate("history.back()")
    expect(page.locator("#title")).to_have_text("total")
    assert lines(page, "#source .selected") == {5}


def test_the_theme_lasts_over_a_reload(page, explore):
    background = "getComputedStyle(document.body).backgroundColor"
    explore(SHOP)
    light = page.evaluate(background)
    press(page, "t")
    dark = page.evaluate(background)
    page.reload()
    assert page.evaluate(background) == dark != light


def test_the_details_can_be_resized(page, explore):
    explore(SHOP)
    before = page.locator("#details").bounding_box()
    page.mouse.move(700, before["y"] - 1)
    page.mouse.down()
    page.mouse.move(700, before["y"] - 151, steps=3)
    page.mouse.up()
    after = page.locator("#details").bounding_box()
    assert after["height"] == pytest.approx(before["height"] + 150, abs=3)


# WCAG 2's ratio, for each text against the nearest opaque background.
CONTRASTS = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const luminance = (colour) => [0.2126, 0.7152, 0.0722].reduce(
        (sum, weight, at) => sum + weight * linear(channels(colour)[at] / 255), 0.05);
    const behind = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return (channels(colour)[3] ?? 1) === 1 ? colour : behind(element.parentElement);
    };
    const hasText = (it) => [...it.childNodes].some((node) => node.data?.trim());
    return [...document.querySelectorAll("body :not(svg *)")]
        .filter((it) => hasText(it) && it.checkVisibility())
        .map((it) => {
            const { color, opacity } = getComputedStyle(it);
            const [a, b] = [luminance(color), luminance(behind(it))];
            return [it.textContent, opacity * Math.max(a / b, b / a)];
        });
}"""


@pytest.mark.parametrize("keys", ["f", "f t"])
def test_all_text_has_enough_contrast(page, explore, keys):
    explore(SHOP)
    press(page, keys)
    contrasts = page.evaluate(CONTRASTS)
    assert len(contrasts) > 50
    assert [it for it in contrasts if it[1] < 4.5] == []
