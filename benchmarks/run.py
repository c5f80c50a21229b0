"""Prints every figure beside its peer: `run.py [NAME…]` runs those benchmarks, or else all."""

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path

BENCHMARKS = (
    "check",
    "project",
    "scale",
    "lift",
    "graph",
    "data_flow",
    "draw",
    "structure",
    "emit",
    "numba_compile",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or BENCHMARKS
    if unknown := sorted(set(names).difference(BENCHMARKS)):
        parser.error(f"there is no benchmark `{unknown[0]}`")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    for name in names:
        print(f"## {name}\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)


if __name__ == "__main__":
    main()
