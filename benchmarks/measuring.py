"""What the benchmarks share: the corpus, running a command, and printing a table."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import timeit
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter, process_time
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
ANABRANCH = os.environ.get("ANABRANCH", str(ROOT / "target" / "release" / "anabranch"))
LIBRARY = Path(sysconfig.get_path("stdlib"))

Command = Sequence[str | Path]


class Cost(NamedTuple):
    cpu: float
    """Seconds, user and system."""
    wall: float
    memory: float
    """The peak resident size in MiB."""


def library_files() -> list[Path]:
    """The running interpreter's standard library, without `test/`."""
    left_out = {"test", "site-packages"}
    paths = sorted(LIBRARY.rglob("*.py"))
    return [path for path in paths if left_out.isdisjoint(path.relative_to(LIBRARY).parts)]


@contextmanager
def library_copy(copies: int = 1) -> Iterator[Path]:
    """`library_files` in one flat folder, of which no tool's default excludes hide anything."""
    with tempfile.TemporaryDirectory() as folder:
        for path in library_files():
            name = "_".join(path.relative_to(LIBRARY).parts)
            for copy in range(copies):
                shutil.copy(path, Path(folder, f"copy{copy}_{name}"))
        yield Path(folder)


def measure(
    command: Command, environment: Mapping[str, str] | None = None, statuses: Sequence[int] = (0, 1)
) -> Cost:
    """Runs a command, which may report findings but must not fail.

    GNU time reads the peak memory: a child of this process would start from this one's peak.
    """
    with tempfile.NamedTemporaryFile("r") as report:
        start = perf_counter()
        child = subprocess.Popen(
            ["time", "--quiet", "--format=%M", f"--output={report.name}", *command],
            stdout=subprocess.DEVNULL,
            env={**os.environ, **(environment or {})},
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            raise subprocess.CalledProcessError(child.returncode, command)
        return Cost(usage.ru_utime + usage.ru_stime, wall, int(report.read()) / 1024)


def race(
    commands: Sequence[Command], rounds: int, environment: Mapping[str, str] | None = None
) -> list[Cost]:
    """The least times and the greatest memory of each command. They take turns, to share noise."""
    runs = [[measure(command, environment) for command in commands] for _ in range(rounds)]
    return [
        Cost(min(c.cpu for c in costs), min(c.wall for c in costs), max(c.memory for c in costs))
        for costs in zip(*runs, strict=True)
    ]


def best(work: Callable[[], object], rounds: int = 7) -> float:
    """The least CPU time of a call."""
    return min(timeit.repeat(work, timer=process_time, repeat=rounds, number=1))


def tool(name: str) -> Path:
    """A peer that is installed beside the running interpreter."""
    return Path(sys.executable).with_name(name)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, ready for the docs."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print(flush=True)
