"""Draws every function of the standard library, and writes and opens explorers."""

import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

from measuring import ANABRANCH, LIBRARY, library_copy, library_files, print_table, race
from playwright.sync_api import Browser, sync_playwright

import anabranch

ROUNDS = 3
NOTE_FIRST_GRAPH = """(function look() {
    if (document.querySelector(".node")) setTimeout(() => { window.paintedAt = performance.now() });
    else requestAnimationFrame(look);
})()"""


def seconds_to_draw(function: anabranch.Function, view: str) -> float:
    start = perf_counter()
    function.show(view).render("svg")
    return perf_counter() - start


def library() -> list[tuple[Path, anabranch.Function]]:
    functions = []
    for path in library_files():
        try:
            functions += [(path, function) for function in anabranch.load(path).walk()]
        except anabranch.InputError:
            continue  # Test data that is not Python 3.
    return functions


def draw_all(folder: Path) -> None:
    """The slowest function is then drawn by the command, and by Graphviz from our DOT."""
    functions = library()
    rows = []
    for view in ["source", "ir"]:
        times = [seconds_to_draw(function, view) for _, function in functions]
        path, slowest = functions[times.index(max(times))]
        target = f"{path}::{slowest.qualname}@{slowest.first_line}"
        command = [ANABRANCH, "cfg", target, "--view", view]
        subprocess.run([*command, "-o", folder / "a.dot"], check=True)
        ours, graphviz = race([command, ["dot", "-Tsvg", folder / "a.dot"]], ROUNDS)
        name = f"`{path.relative_to(LIBRARY)}::{slowest.qualname}`"
        median = f"{statistics.median(times) * 1000:.2f} ms"
        rows.append(
            [view, len(times), median, name, f"{ours.wall:.2f} s", f"{graphviz.wall:.2f} s"]
        )
    print_table(["View", "Functions", "Median", "Slowest", "`cfg` on it", "`dot` on it"], rows)


def long_try(statements: int) -> str:
    body = "".join(f"        x{n} = g(x)\n" for n in range(statements))
    return f"def f(g, x):\n    try:\n{body}    except ValueError:\n        return x\n"


def seconds_to_open(browser: Browser, page: Path) -> float:
    """From asking for the page until it has been painted with its graph."""
    tab = browser.new_page()
    tab.add_init_script(NOTE_FIRST_GRAPH)
    tab.goto(page.as_uri())
    milliseconds: float = tab.wait_for_function("window.paintedAt").json_value()
    tab.close()
    return milliseconds / 1000


def explore(folder: Path, browser: Browser) -> None:
    page = folder / "page.html"
    (folder / "small.py").write_text("def f(): pass\n")
    (folder / "try.py").write_text(long_try(1000))
    rows = []
    with library_copy() as library:
        count = len(anabranch.check_paths(library, level="hint"))
        for title, *target in [
            ("One empty function", folder / "small.py"),
            ("`argparse.py`", LIBRARY / "argparse.py"),
            ("1,000 statements under one `try`", folder / "try.py"),
            (f"The library's {count:,} findings of every level", library, "--level=hint"),
        ]:
            [cost] = race([[ANABRANCH, "explore", *target, "-o", page]], ROUNDS)
            opening = min(seconds_to_open(browser, page) for _ in range(ROUNDS))
            size = f"{page.stat().st_size / 1e6:.1f} MB"
            rows.append(
                [title, f"{cost.cpu:.2f} s", f"{cost.memory:.0f} MiB", size, f"{opening:.2f} s"]
            )
    print_table(["`explore`", "CPU time", "Memory", "Page", "Opens in Chromium"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        draw_all(Path(temporary))
        with sync_playwright() as driver:
            explore(
                Path(temporary), driver.chromium.launch(executable_path=shutil.which("chromium"))
            )
