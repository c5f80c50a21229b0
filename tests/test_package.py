"""The package's public surface: its names, and the stubs that describe them."""

import inspect
import subprocess
import sys
from pathlib import Path

import anabranch

ROOT = Path(__file__).parent.parent


def public_names():
    """One line for each name of the package, with the members that it defines."""
    for name in anabranch.__all__:
        item = getattr(anabranch, name)
        members = vars(item) if inspect.isclass(item) else ()
        yield " ".join([name, *sorted(each for each in members if not each.startswith("_"))])


def test_the_public_names_are_those_promised():
    promised = (ROOT / "tests" / "samples" / "public-names.txt").read_text().splitlines()
    assert list(public_names()) == promised


def test_no_other_name_looks_public():
    names = {name for name, item in vars(anabranch).items() if not inspect.ismodule(item)}
    assert {name for name in names if not name.startswith("_")} <= set(anabranch.__all__)


def test_every_error_is_an_anabranch_error():
    errors = [getattr(anabranch, name) for name in anabranch.__all__ if name.endswith("Error")]
    assert len(errors) > 1
    assert all(issubclass(error, anabranch.Error) for error in errors)


def test_the_stubs_match_the_extension():
    command = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file", "pyproject.toml"]
    result = subprocess.run(
        [*command, "anabranch._native"], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_command_starts_without_importing_the_package():
    script = Path(sys.executable).with_name("anabranch")
    line = [sys.executable, "-X", "importtime", script, "--version"]
    result = subprocess.run(line, capture_output=True, text=True)
    assert result.stdout == f"anabranch {anabranch.__version__}\n"
    imported = [it.split("|")[-1].strip() for it in result.stderr.splitlines()]
    assert [it for it in imported if "anabranch" in it] == ["_anabranch_command"]
