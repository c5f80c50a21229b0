"""`check` and the language server in a large project, beside Ruff and ty."""

import importlib.util
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from measuring import ANABRANCH, ROOT, Command, measure, print_table, race, tool

sys.path.insert(0, str(ROOT / "tests"))
from server.client import PULLS, Client

PACKAGES = ("scipy", "sympy", "numba", "numpy", "networkx")
RUFF: Command = [tool("ruff"), "check", "-q", "--isolated", "--no-cache", "--select=F821,F841"]
CHECK: Command = [ANABRANCH, "check", "--isolated", "--threads=1"]
ONE_THREAD = {"RAYON_NUM_THREADS": "1"}
SERVERS: dict[str, Command] = {
    "Anabranch": [ANABRANCH, "server"],
    "ty": [tool("ty"), "server"],
    "Ruff": [tool("ruff"), "server"],
}


def copy_packages(folder: Path) -> dict[Path, int]:
    """Copies their source, and gives the number of lines of each file."""
    for name in PACKAGES:
        spec = importlib.util.find_spec(name)
        assert spec and spec.origin
        package = Path(spec.origin).parent
        for source in package.rglob("*.py"):
            copy = folder / source.relative_to(package.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)
    (folder / "pyproject.toml").touch()
    return {path: path.read_bytes().count(b"\n") for path in sorted(folder.rglob("*.py"))}


def nearest(lines: dict[Path, int], length: int, count: int) -> list[Path]:
    """The files of about this length that are no tests."""
    modules = [path for path in lines if "tests" not in path.parts]
    return sorted(modules, key=lambda path: abs(lines[path] - length))[:count]


def check(folder: Path, lines: dict[Path, int]) -> None:
    races = [race([[*RUFF, it], [*CHECK, it]], 5, ONE_THREAD) for it in nearest(lines, 500, 21)]
    ratios = sorted(ours.cpu / peer.cpu for peer, ours in races)
    peer, ours = (measure([*it, folder], ONE_THREAD) for it in (RUFF, CHECK))
    print_table(
        ["`check`", "Of Ruff's CPU time", "Memory"],
        [
            (
                "One file of 500 lines: the median of 21, and the worst",
                f"{statistics.median(ratios):.1f}x, {ratios[-1]:.1f}x",
                f"{max(it.memory for _, it in races):.0f} MiB",
            ),
            (
                f"All {sum(lines.values()):,} lines, in {ours.cpu:.1f} s",
                f"{ours.cpu / peer.cpu:.1f}x",
                f"{ours.memory:.0f} MiB",
            ),
        ],
    )


def resident_mib(client: Client) -> float:
    status = Path(f"/proc/{client.process.pid}/status").read_text("utf-8")
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def edit_times(client: Client, path: Path, count: int) -> list[float]:
    """Each edit changes the file's first line, and lasts until its diagnostics have come."""
    times = []
    for index in range(count):
        start = perf_counter()
        client.edit(path, f"edited = {index}\n", (0, 0), (min(index, 1), 0))
        client.pull(path)
        times.append(perf_counter() - start)
    return times


def serve(command: Command, folder: Path, path: Path) -> tuple[float, float]:
    """The time from the start to the first diagnostics, and the 95th percentile of the edits."""
    start = perf_counter()
    with Client(command, folder, capabilities=PULLS) as client:
        client.open(path, path.read_text("utf-8"))
        client.pull(path)
        first = perf_counter() - start
        return first, statistics.quantiles(edit_times(client, path, 40), n=20)[-1]


def servers(folder: Path, lines: dict[Path, int]) -> None:
    files, rows = nearest(lines, 3000, 5), []
    for name, command in SERVERS.items():
        times = zip(*(serve(command, folder, path) for path in files), strict=True)
        rows.append([name, *(f"{statistics.median(it) * 1000:.0f} ms" for it in times)])
    print_table(["Server", "First diagnostics", "An edit, 95th percentile"], rows)
    (path,) = nearest(lines, 500, 1)
    with Client(SERVERS["Anabranch"], folder, capabilities=PULLS) as client:
        client.open(path, path.read_text("utf-8"))
        sizes = [edit_times(client, path, count) and resident_mib(client) for count in (100, 9900)]
    print(f"Memory after 100 edits: {sizes[0]:.0f} MiB. After 10,000: {sizes[1]:.0f} MiB.\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        lines = copy_packages(Path(name))
        check(Path(name), lines)
        servers(Path(name), lines)


if __name__ == "__main__":
    main()
