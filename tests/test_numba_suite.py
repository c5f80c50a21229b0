"""Numba's own tests, run where Numba is installed, with the adapter under them.

For other modules than these, run this file: `python tests/test_numba_suite.py parfors`.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import anabranch

MODULES = """flow_control controlflow dataflow analysis generators ssa looplifting obj_lifetime
    withlifting ir_utils remove_dead ir_inlining try_except ir""".split()  # noqa: SIM905


def run(modules):
    """The finished process, and how many graphs the adapter built for it."""
    search = [Path(__file__).parent / "numba_suite", Path(anabranch.__file__).parent.parent]
    with tempfile.TemporaryDirectory() as folder:
        counts = Path(folder, "counts")
        counts.touch()
        process = subprocess.run(
            [sys.executable, "-m", "unittest", *(f"numba.tests.test_{name}" for name in modules)],
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(str(path.resolve()) for path in search),
                "ANABRANCH_GRAPH_COUNTS": str(counts),
            },
            cwd=folder,
            capture_output=True,
            text=True,
        )
        return process, sum(map(int, counts.read_text().split()))


def test_numbas_own_tests_pass_on_the_adapter():
    process, graphs = run(MODULES)
    assert process.returncode == 0, process.stderr
    assert int(re.search(r"^Ran (\d+) tests", process.stderr, re.MULTILINE)[1]) > 400
    assert graphs > 10_000


if __name__ == "__main__":
    process, graphs = run(sys.argv[1:] or MODULES)
    print(process.stderr, f"The adapter built {graphs} graphs.", sep="")
    sys.exit(process.returncode)
