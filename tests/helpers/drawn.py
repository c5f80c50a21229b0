"""Reads pictures back, and has the programs that the tests of pictures share."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"

MARKUP = [
    "</script><script>window.broken = 1</script>",
    "<!-- <img src=x onerror='window.broken = 1'> ]]>",
    '"]; n0 -> n0 [label="',
    r"\N \l \\ &amp; &#65; #quot;",
    "`**x**` %% $$y$$ | {a|b} /* script */",
    "data goes here",
    "direction LR",
]
"""Texts that mean something to HTML, XML, DOT or Mermaid."""

AWKWARD = "".join(
    [
        "def 函数(x):\n",
        *(f"    x.say(r'''{text} ''')\n" for text in MARKUP),
        "    return '\x01\x1b[31m\x7f\x85\u2028\u202e\ufffe'\n",
    ]
)
ESCAPED_CONTROLS = r"'\x01\x1b[31m\x7f\x85\u2028\u202e\ufffe'"


def ladder(name, arms):
    """A function whose layout grows with the square of `arms`."""
    rest = "".join(f"    elif x == {n}:\n        y = {n}\n" for n in range(arms))
    return f"def {name}(x):\n    if x < 0:\n        y = 0\n{rest}    return x\n"


def command(*arguments, cwd=None):
    line = [Path(sys.executable).with_name("anabranch"), *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8", cwd=cwd)


def graph_of(picture):
    return json.loads(picture.render("json"))["graphs"][0]


def svg_texts(svg):
    """Each row and label. Parsing fails unless the SVG is well formed."""
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def graphviz(dot, output="svg"):
    result = subprocess.run(
        ["dot", f"-T{output}"], input=dot, capture_output=True, encoding="utf-8"
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other, by=0):
        across = self.left + by < other.right and other.left + by < self.right
        return across and self.top + by < other.bottom and other.top + by < self.bottom


def geometry(svg):
    """The boxes, the labels, and the straight runs of the edges."""
    boxes, labels, runs = [], [], []
    for group in ElementTree.fromstring(svg).iterfind(f"{SVG}g/{SVG}g"):
        kinds, shape = group.get("class").split(), group[0]
        if "edge" in kinds and "label" not in kinds:
            numbers = [float(number) for number in re.findall(r"[-\d.]+", shape.get("d"))]
            xs, ys = numbers[::2], numbers[1::2]
            for a, b, c, d in zip(xs, ys, xs[1:], ys[1:], strict=False):
                runs.append(Rect(min(a, c), min(b, d), max(a, c), max(b, d)))
            continue
        corner = re.findall(r"[-\d.]+", group.get("transform", "")) or map(shape.get, "xy")
        x, y = map(float, corner)
        rect = Rect(x, y, x + float(shape.get("width")), y + float(shape.get("height")))
        (labels if "label" in kinds else boxes).append(rect)
    return boxes, labels, runs
