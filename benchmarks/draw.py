"""Draws every function of the standard library, and explores argparse.py."""

import statistics
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

from measuring import ANABRANCH, LIBRARY, library_files, print_table, race

import anabranch

ROUNDS = 3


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


def explore(folder: Path) -> None:
    page = folder / "argparse.html"
    [cost] = race([[ANABRANCH, "explore", LIBRARY / "argparse.py", "-o", page]], ROUNDS)
    size = f"{page.stat().st_size / 1e6:.1f} MB"
    row = ["`argparse.py`", f"{cost.wall:.2f} s", f"{cost.memory:.0f} MiB", size]
    print_table(["`explore`", "Time", "Memory", "Page"], [row])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        draw_all(Path(temporary))
        explore(Path(temporary))
