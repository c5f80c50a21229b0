"""Uses each part of Anabranch as people do, for the profile with which the wheel is optimised.

The argument is a virtual environment. Its packages below are the input, and no benchmark uses them.
"""

import compileall
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import anabranch

PACKAGES = ("pip", "_pytest", "mypy")
EVERY_PASS = "cleanup,single-latch,ssa,constants,cse,licm,dce,hoist-constants,out-of-ssa,release"


def command(*arguments: str | Path) -> None:
    """Findings are part of the work, but a crash is not."""
    line = [sys.executable, "-m", "anabranch", *arguments]
    process = subprocess.run(line, capture_output=True, text=True)
    if process.returncode not in (0, 1):
        sys.exit(process.stderr)


def use_the_commands(folder: Path) -> None:
    command("check", "--isolated", "--threads=1", folder)
    compileall.compile_dir(folder, quiet=1, legacy=True)
    command("verify", "--threads=1", "--passes=ssa", folder)
    command("verify", "--threads=1", "--passes=ssa", "--bytecode", folder)
    command("verify", "--threads=1", f"--passes={EVERY_PASS}", folder / "_pytest")
    command("explore", folder / "_pytest" / "main.py", "--output", folder / "page.html")


def use_the_library(folder: Path) -> None:
    for path in sorted(folder.glob("_pytest/**/*.py*")):
        module = anabranch.load(path)
        module.to_source()
        for function in module.walk():
            for analysis in ("live", "reaching", "must-defined"):
                function.analyze(analysis)
            function.structure("flags")
            function.graph.loops()
            function.show("source" if path.suffix == ".py" else "ir").render("svg")


def use_a_graph(size: int = 50_000) -> None:
    numbers = random.Random(0)
    edges = [(node, node + step) for node in range(size) for step in (1, numbers.randint(-1, 5))]
    graph = anabranch.Graph(edges, entry=0)
    graph.immediate_dominators()
    graph.immediate_post_dominators()


def main() -> None:
    [site] = Path(sys.argv[1]).glob("lib/*/site-packages")
    others = shutil.ignore_patterns("__pycache__", "typeshed", "*.pyi", "*.so")
    with tempfile.TemporaryDirectory() as name:
        for package in PACKAGES:
            shutil.copytree(site / package, Path(name, package), ignore=others)
        use_the_commands(Path(name))
        use_the_library(Path(name))
    use_a_graph()


if __name__ == "__main__":
    main()
