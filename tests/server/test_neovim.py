"""Headless Neovim drives the server, with the set-up that the docs give."""

import json
import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def test_a_user_reads_follows_and_silences_a_finding(tmp_path):
    page = (HERE.parent.parent / "docs" / "editors.md").read_text("utf-8")
    (tmp_path / "init.lua").write_text(re.search(r"```lua\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "pyproject.toml").touch()
    source = "def f(x):\n    if x:\n        y = 1\n    return '😀', y\n"
    (tmp_path / "a.py").write_text(source, "utf-8")
    homes = {f"XDG_{kind}_HOME": str(tmp_path / "home") for kind in ("CONFIG", "STATE", "DATA")}
    command = ["nvim", "--headless", "-n", "-u", "init.lua", "-l", HERE / "neovim.lua"]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | homes, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    assert json.loads(run.stdout) == {
        "opened": ["`y` may be unbound when it is read"],
        "definition": [3, 8],
        "silenced": "    return '😀', y  # anabranch: ignore[possibly-unbound]",
        "typed": ["`typo` is not defined", 14],
    }
