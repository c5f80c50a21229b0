"""`check` beside Ruff, and `verify` beside CPython's compiler, on the standard library."""

import compileall
import subprocess
import sys
import time
import warnings
from pathlib import Path

from measuring import ANABRANCH, Command, library_copy, measure, print_table, race, tool

WHEEL = tool("anabranch")
ONE_THREAD = {"RAYON_NUM_THREADS": "1"}
ROUNDS = 15
TWO_RULES_OFF = "--ignore=none-dereference,changed-while-iterating"


def check(
    folder: Path, *flags: str, threads: int = 1, program: str | Path = WHEEL
) -> list[str | Path]:
    return [program, "check", "--isolated", f"--threads={threads}", *flags, folder]


def check_beside_ruff(folder: Path) -> None:
    ruff = [tool("ruff"), "check", "-q", "--isolated", "--no-cache", "--select=F821,F841", folder]
    commands = [check(folder), check(folder, TWO_RULES_OFF), check(folder, threads=2)]
    peer, ours, fewer_rules, threaded, binary = race(
        [ruff, *commands, check(folder, program=ANABRANCH)], ROUNDS, ONE_THREAD
    )
    with library_copy(10) as larger:
        tenfold = measure(check(larger))
    rows = [
        ("Ruff, F821 and F841", peer, ""),
        ("`check`, from the wheel", ours, f"{ours.cpu / peer.cpu:.2f}x Ruff's CPU"),
        ("without two rules", fewer_rules, f"they add {ours.cpu / fewer_rules.cpu - 1:.0%}"),
        ("on two threads", threaded, f"{ours.wall / threaded.wall:.2f}x the speed of one"),
        ("on ten copies", tenfold, f"{tenfold.memory / ours.memory:.2f}x the memory of one"),
        ("`check`, from Cargo", binary, f"{binary.cpu / peer.cpu:.2f}x Ruff's CPU"),
    ]
    print_table(
        ["Job", "CPU", "Wall", "Memory", "Ratio"],
        [
            (job, f"{cost.cpu:.3f} s", f"{cost.wall:.3f} s", f"{cost.memory:.0f} MiB", ratio)
            for job, cost, ratio in rows
        ],
    )


def compile_time(sources: list[bytes]) -> float:
    start = time.process_time()
    for source in sources:
        compile(source, "<library>", "exec", dont_inherit=True)
    return time.process_time() - start


def verify_beside_cpython(folder: Path) -> None:
    warnings.simplefilter("ignore", SyntaxWarning)
    compileall.compile_dir(folder, quiet=1, legacy=True)
    sources = [path.read_bytes() for path in folder.glob("*.py")]
    version = f"--python-version=3.{sys.version_info.minor}"
    verify = ["verify", "--threads=1", "--passes=ssa", folder]
    commands = [
        [program, *verify, flag]
        for program in (WHEEL, ANABRANCH)
        for flag in (version, "--bytecode")
    ]
    # They take turns, as in `race`.
    rounds = [
        (compile_time(sources), *(measure(command).cpu for command in commands))
        for _ in range(ROUNDS)
    ]
    peer, *ours = map(min, zip(*rounds, strict=True))
    jobs = [
        f"`verify --passes ssa` of {files}, from {build}"
        for build in ("the wheel", "Cargo")
        for files in ("source", "`.pyc`")
    ]
    rows = [("CPython's `compile()`", peer), *zip(jobs, ours, strict=True)]
    print_table(
        ["Job", "CPU", "Share of `compile()`"],
        [(job, f"{cpu:.3f} s", f"{cpu / peer:.2f}") for job, cpu in rows],
    )


def wall_time(command: Command) -> float:
    """Without `measure`'s second process, which would be much of so short a run."""
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def start_up() -> None:
    with_nothing = ["check", "--isolated", "/dev/null"]
    commands = {
        "Anabranch, from Cargo": [ANABRANCH, *with_nothing],
        "From the wheel, which starts Python": [WHEEL, *with_nothing],
        "Ruff": [tool("ruff"), *with_nothing, "--no-cache"],
        "`true`, which only starts": ["true"],
    }
    rounds = [[wall_time(command) for command in commands.values()] for _ in range(50)]
    least = map(min, zip(*rounds, strict=True))
    print_table(
        ["Checking an empty file", "Wall"],
        [(name, f"{wall * 1000:.1f} ms") for name, wall in zip(commands, least, strict=True)],
    )


def main() -> None:
    with library_copy() as folder:
        lines = [path.read_bytes().count(b"\n") for path in folder.iterdir()]
        print(f"Python {sys.version.split()[0]}: {len(lines)} files, {sum(lines):,} lines\n")
        check_beside_ruff(folder)
        verify_beside_cpython(folder)
    start_up()


if __name__ == "__main__":
    main()
