"""Reads the explorer's page, and has the program that its tests share."""

SHOP = """\
def total(items, limit):
    result = 0
    for item in items:
        if item < limit:
            result += item
    return result


class Cart:
    def rate(self, mode):
        if mode:
            rate = 2
        else:
            print(mode)
        return rate

    def close(self):
        try:
            self.flush()
        finally:
            self.file.close()
"""


def texts(page, selector):
    return [text.strip() for text in page.locator(selector).all_text_contents()]


def lines(page, selector):
    return {int(it.get_attribute("data-line")) for it in page.locator(selector).all()}


def boxes(page, kind):
    """The first line of each box of this class."""
    found = page.locator(f".node.{kind}").all()
    return sorted(int(box.locator(".number").first.text_content()) for box in found)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def click_line(page, line):
    page.click(f"#source [data-line='{line}']", position={"x": 12, "y": 8})


def is_within(page, inner, outer):
    """Whether there are elements of the first selector, and all lie inside that of the second."""
    script = """([inner, outer]) => {
        const room = document.querySelector(outer).getBoundingClientRect();
        const all = [...document.querySelectorAll(inner)].map((it) => it.getBoundingClientRect());
        return all.length > 0 && all.every((it) => it.width > 0 && it.left >= room.left - 1
            && it.right <= room.right + 1 && it.top >= room.top - 1
            && it.bottom <= room.bottom + 1);
    }"""
    return page.evaluate(script, [inner, outer])
