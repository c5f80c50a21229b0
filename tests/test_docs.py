"""Runs the Python examples of the README and of every page under docs/.

The ``python`` blocks of a page run in order, in one namespace and an empty folder. A block marked
``python title=NAME.py`` is saved there instead, and one marked ``python title=fragment`` is only
compiled. A block that starts with ``>>>`` is a doctest.
"""

import doctest
import linecache
import os
import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

import anabranch

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python(?: title=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def run_page(page):
    """Runs as the main module of a process, so that one page cannot affect another."""
    text = page.read_text(encoding="utf-8")
    linecache.cache[str(page)] = (len(text), None, text.splitlines(keepends=True), str(page))
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.path.insert(0, ".")
    for block in BLOCK.finditer(text):
        title, code = block.groups()
        lines_before = text.count("\n", 0, block.start(2))
        if title and title.endswith(".py"):
            Path(title).write_text(code, encoding="utf-8")
        elif code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), lines_before)
            test.globs = vars(module)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert runner.run(test, clear_globs=False).failed == 0
        else:
            compiled = compile("\n" * lines_before + code, str(page), "exec")
            if title != "fragment":
                exec(compiled, vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    package_folder = Path(anabranch.__file__).resolve().parent.parent
    result = subprocess.run(
        [sys.executable, __file__, page],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(package_folder)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
