#!/usr/bin/env python3
"""Has each CPython compile and run random programs, then runs their bytecode from its IR here.

So each version, 3.8 and 3.9 included, is the judge of its own bytecode. `anabranch` must be
importable, by an interpreter that is at least as new as those compared.
"""

from __future__ import annotations

import argparse
import inspect
import json
import marshal
import subprocess
import sys
import tempfile
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "helpers"))

import random_programs  # noqa: E402

DESCRIBE = random_programs.World.describe


def describe_without_context(world, value):
    if isinstance(value, BaseException):
        value.__context__ = None
    return DESCRIBE(world, value)


def behaviour(function, version: str):
    # 3.8's `throw()` sets no `__context__`. That is the interpreter's doing, not the bytecode's.
    suspends = inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function)
    describe = describe_without_context if suspends and version == "3.8" else DESCRIBE
    with mock.patch.object(random_programs.World, "describe", describe):
        return random_programs.behaviour(function)


def record(version: str, count: int, folder: Path) -> None:
    """Runs in the interpreter that is compared."""
    for seed in range(count):
        function = random_programs.load(random_programs.source(seed))
        pyc = MAGIC_NUMBER + bytes(12) + marshal.dumps(function.__code__)
        (folder / f"{seed}.pyc").write_bytes(pyc)
        (folder / f"{seed}.json").write_text(json.dumps(behaviour(function, version)))


def differing_seeds(version: str, count: int, folder: Path) -> list[int]:
    import anabranch

    python = subprocess.check_output([ROOT / "scripts/python-for", version], text=True).strip()
    command = [python, "-W", "ignore", __file__, version, f"--count={count}", f"--record={folder}"]
    subprocess.run(command, check=True)

    def differs(seed: int) -> bool:
        lifted = anabranch.load(folder / f"{seed}.pyc").to_function({"__name__": "random_program"})
        return behaviour(lifted, version) != json.loads((folder / f"{seed}.json").read_text())

    return list(filter(differs, range(count)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    older = [f"3.{minor}" for minor in range(8, sys.version_info.minor + 1)]
    parser.add_argument("versions", nargs="*", default=older)
    parser.add_argument("--count", type=int, default=1000, help="programs for each version")
    parser.add_argument("--record", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.record:
        record(*options.versions, options.count, options.record)
        return 0
    failed = False
    for version in options.versions:
        with tempfile.TemporaryDirectory() as folder:
            seeds = differing_seeds(version, options.count, Path(folder))
        print(f"Python {version}: {len(seeds)} of {options.count} differ", *seeds[:20], flush=True)
        failed |= bool(seeds)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
