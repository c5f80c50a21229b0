"""`check_paths` gives what the command line gives."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import anabranch

PROJECT = {
    "pyproject.toml": '[tool.anabranch]\nignore = ["unused-variable"]\n',
    "shop/__init__.py": "",
    "shop/prices.py": """\
def rate(kind):
    spare = kind
    if kind == "low":
        percent = 5
    elif kind == "high":
        percent = 20
    return percent

def last(items):
    for item in items:
        pass
    return item

def quiet():
    return misspelt  # anabranch: ignore[undefined-name]
""",
    "shop/till.py": "from shop.prices import rate\n\ndef total():\n    return rate('none')\n",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for name, text in PROJECT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)


def summary(findings):
    return [(it.rule, it.level, it.name) for it in findings]


@pytest.mark.parametrize("level", ["error", "warning", "hint"])
def test_the_findings_are_those_of_the_command(level):
    command = [sys.executable, "-m", "anabranch", "check", "--output-format=json", "--level", level]
    listed = json.loads(subprocess.run(command, capture_output=True).stdout)
    found = anabranch.check_paths(".", level=level)
    assert [(it.rule, it.level, it.message) for it in found] == [
        (it["rule"], it["level"], it["message"]) for it in listed
    ]
    assert len(found) == ["error", "warning", "hint"].index(level)


def test_a_witness_starts_in_the_file_of_the_call():
    (finding,) = anabranch.check_paths([Path("shop")])
    assert Path(finding.witness[0].path) == Path("shop/till.py")
    assert finding.witness[-1].path is None


def test_fewer_files_show_less():
    assert anabranch.check_paths("shop/prices.py") == []


def test_arguments_override_the_configuration():
    assert summary(anabranch.check_paths("shop/prices.py", isolated=True)) == [
        ("unused-variable", "warning", "spare")
    ]


def test_a_path_that_is_missing_is_an_error():
    with pytest.raises((OSError, anabranch.Error), match="nowhere"):
        anabranch.check_paths("nowhere")


def test_a_finding_keeps_its_level_and_paths_in_a_pickle():
    found = anabranch.check_paths(".", level="hint")
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_finding_pickled_before_there_were_levels_opens():
    (finding,) = anabranch.check_paths("shop")
    old = object.__new__(anabranch.Finding)
    old.__setstate__(finding.__getstate__()[:8])
    assert (old.level, old.cell, old.witness) == ("warning", None, finding.witness)


def test_a_special_name_that_the_package_injects_is_a_hint():
    Path("shop/loader.py").write_text('def load(namespace):\n    namespace["__till__"] = 1\n')
    Path("shop/plugin.py").write_text("def run():\n    return __till__, __tlil__\n")
    findings = anabranch.check_paths("shop/plugin.py", level="hint")
    assert [(it.name, it.level) for it in findings] == [("__till__", "hint"), ("__tlil__", "error")]
