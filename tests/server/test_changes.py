"""The findings follow all that the server has read, on disk and in the editor."""

import shutil
import subprocess

import pytest

from .client import WATCHES, Client
from .test_protocol import COMMAND, FAULTY, HALTS, RETURNS, SERVER, UNITS, USER, codes

SITE = ".venv/lib/python3.12/site-packages"
CALLER = "from units import size\nsize('h')\n"
WARNING, HINT = 2, 4


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").touch()
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def severities(found):
    return [it["severity"] for it in found]


def report(client, path, kind):
    client.tell("workspace/didChangeWatchedFiles", changes=[{"uri": path.as_uri(), "type": kind}])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"src/README": ""}, {"src/lib.py": HALTS}),
        ({".gitignore": "lib\n", "lib/__init__.py": RETURNS}, {"lib/__init__.py": HALTS}),
        ({}, {f"{SITE}/lib/__init__.py": HALTS}),
        ({f"{SITE}/other.py": ""}, {f"{SITE}/lib/__init__.py": HALTS}),
        ({f"{SITE}/lib/__init__.py": RETURNS}, {f"{SITE}/lib/__init__.py": HALTS}),
        ({f"{SITE}/other.py": "", "far/lib.py": HALTS}, {f"{SITE}/a.pth": "../../../../far\n"}),
    ],
)
def test_wherever_an_import_is_sought_is_watched(tmp_path, before, after):
    write(tmp_path, before)
    with Client(SERVER, tmp_path, capabilities={}) as client:
        client.open(user := tmp_path / "user.py", USER)
        assert codes(client.pushed(user)) == ["possibly-unbound"]
        write(tmp_path, after)
        client.pushed(user, lambda found: not found)


@pytest.mark.parametrize("capabilities", [{}, WATCHES])
@pytest.mark.parametrize("folders", [["app"], []])
def test_what_is_outside_the_clients_folders_is_watched(tmp_path, capabilities, folders):
    write(tmp_path, {"app/user.py": USER, "lib.py": RETURNS})
    with Client(SERVER, *(tmp_path / it for it in folders), capabilities=capabilities) as client:
        client.open(user := tmp_path / "app/user.py", USER + "print(z)\n")
        assert len(client.pushed(user)) == 2
        write(tmp_path, {"lib.py": HALTS})
        client.pushed(user, lambda found: codes(found) == ["undefined-name"])
        write(tmp_path, {"pyproject.toml": "[tool.anabranch]\nbuiltins = ['z']\n"})
        client.pushed(user, lambda found: not found)


def test_a_baseline_in_another_folder_is_watched(tmp_path):
    table = "[tool.anabranch]\nbaseline = 'ci/known'\n"
    write(tmp_path, {"pyproject.toml": table, "ci/known": "", "a.py": FAULTY})
    with Client(SERVER, tmp_path, capabilities={}) as client:
        client.open(path := tmp_path / "a.py", FAULTY)
        assert severities(client.pushed(path)) == [WARNING]
        subprocess.run([*COMMAND, "check", "--update-baseline"], cwd=tmp_path, check=True)
        client.pushed(path, lambda found: severities(found) == [HINT])


def test_a_folder_with_a_dot_in_its_name_can_go(tmp_path):
    write(tmp_path, {"units.py": UNITS, "v1.0/main.py": CALLER, f"{SITE}/lib.py": HALTS})
    with Client(SERVER, tmp_path) as client:
        client.open(units := tmp_path / "units.py", UNITS)
        client.open(user := tmp_path / "user.py", USER)
        for name, path, before, after in [
            ("v1.0", units, [WARNING], [HINT]),
            (".venv", user, [], [WARNING]),
        ]:
            assert severities(client.pull(path)) == before
            shutil.rmtree(tmp_path / name)
            report(client, tmp_path / name, 3)
            assert severities(client.pull(path)) == after


def test_a_module_follows_the_file_that_it_links_to(tmp_path):
    write(tmp_path, {"shared/real.py": RETURNS})
    (tmp_path / "lib.py").symlink_to("shared/real.py")
    with Client(SERVER, tmp_path) as client:
        client.open(user := tmp_path / "user.py", USER)
        assert codes(client.pull(user)) == ["possibly-unbound"]
        write(tmp_path, {"shared/real.py": HALTS})
        report(client, tmp_path / "shared/real.py", 2)
        assert client.pull(user) == []


@pytest.mark.parametrize("name", ["lib.py", "lib/__init__.py", "src/lib.py"])
def test_a_file_that_was_never_saved_is_imported_while_it_is_open(tmp_path, name):
    with Client(SERVER, tmp_path) as client:
        client.open(user := tmp_path / "user.py", USER)
        assert codes(client.pull(user)) == ["possibly-unbound"]
        client.open(lib := tmp_path / name, HALTS)
        assert client.pull(user) == []
        client.tell("textDocument/didClose", textDocument={"uri": lib.as_uri()})
        assert codes(client.pull(user)) == ["possibly-unbound"]


def test_a_file_that_was_never_saved_is_a_caller_if_it_has_a_path(tmp_path):
    write(tmp_path, {"units.py": UNITS})
    with Client(SERVER, tmp_path) as client:
        client.open(units := tmp_path / "units.py", UNITS)
        client.open("untitled:1", CALLER)
        assert severities(client.pull(units)) == [HINT]
        client.open(tmp_path / "main.py", CALLER)
        assert severities(client.pull(units)) == [WARNING]
