"""`anabranch server`, driven message by message."""

import json
import random
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from .client import PULLS, WATCHES, Client, at

COMMAND = [sys.executable, "-m", "anabranch"]
SERVER = [*COMMAND, "server"]
FAULTY = "def f(x):\n    if x:\n        y = 1\n    return y\n"
USER = "from lib import halt\n" + FAULTY.replace(
    "    return", "    else:\n        halt()\n    return"
)
HALTS, RETURNS = "def halt():\n    raise SystemExit\n", "def halt():\n    print()\n"
UNITS = """\
def size(unit):
    if unit == 's':
        n = 1
    elif unit == 'm':
        n = 60
    return n
"""


@pytest.fixture
def client(tmp_path):
    with Client(SERVER, tmp_path) as client:
        yield client


def codes(diagnostics):
    return [item.get("code") for item in diagnostics]


def starts(items):
    return [tuple(item["range"]["start"][key] for key in ("line", "character")) for item in items]


def test_unsaved_text_is_checked_as_it_is_typed(client, tmp_path):
    client.open(path := tmp_path / "a.py", FAULTY)
    (found,) = client.pushed(path)
    assert (found["code"], found["severity"], starts([found])) == ("possibly-unbound", 2, [(3, 11)])
    notes = [note["message"] for note in found["relatedInformation"]]
    assert notes == ["1. `x` is false", "assigned here"]
    client.edit(path, "def g(:\n", (4, 0))
    assert codes(client.pushed(path)) == ["possibly-unbound", "syntax-error"]
    client.tell("textDocument/didClose", textDocument={"uri": path.as_uri()})
    assert client.pushed(path) == []


def test_hints_and_known_findings_are_hints_and_dead_code_fades(tmp_path):
    (path := tmp_path / "a.py").write_text(FAULTY)
    (tmp_path / "pyproject.toml").write_text("[tool.anabranch]\nbaseline = 'known'\n")
    subprocess.run([*COMMAND, "check", "--update-baseline"], cwd=tmp_path, check=True)
    with Client(SERVER, tmp_path) as client:
        client.open(path, FAULTY + UNITS + "def g():\n    unused = missing\n")
        shown = [(item["severity"], item["tags"]) for item in client.pull(path)]
    assert shown == [(4, []), (4, []), (2, [1]), (1, [])]


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 16), ("utf-16", 13)])
def test_columns_are_in_the_agreed_units(tmp_path, encoding, column):
    capabilities = {"general": {"positionEncodings": [encoding]}, **WATCHES}
    with Client(SERVER, tmp_path, capabilities=capabilities) as client:
        assert client.server["capabilities"]["positionEncoding"] == encoding
        client.open(path := tmp_path / "a.py", "a = 1\r\nb = 2\rprint('é😀', z)\n")
        assert starts(client.pull(path)) == [(2, column)]
        client.edit(path, "a", (2, column), (2, column + 1))
        assert client.pull(path) == []


def test_an_edit_updates_the_files_that_depend_on_it(tmp_path):
    (lib := tmp_path / "lib.py").write_text(HALTS)
    with Client(SERVER, tmp_path, capabilities=PULLS) as client:
        client.open(user := tmp_path / "user.py", USER)
        assert client.pull(user) == []
        client.open(lib, RETURNS)
        client.wait(lambda it: it.get("method") == "workspace/diagnostic/refresh")
        assert codes(client.pull(user)) == ["possibly-unbound"]


def test_a_witness_leads_into_another_folder(tmp_path):
    for name in ("units", "app"):
        (tmp_path / name).mkdir()
    (tmp_path / "pyproject.toml").touch()
    (units := tmp_path / "units/__init__.py").write_text(UNITS)
    (caller := tmp_path / "app/main.py").write_text("from units import size\nsize('h')\n")
    with Client(SERVER, units.parent) as client:
        client.open(units, UNITS)
        assert client.pushed(units)[0]["severity"] == 4
        added = [{"uri": caller.parent.as_uri(), "name": "app"}]
        client.tell("workspace/didChangeWorkspaceFolders", event={"added": added, "removed": []})
        (found,) = client.pushed(units)
    assert found["relatedInformation"][0]["location"]["uri"] == caller.as_uri()


def test_the_disk_is_watched_for_a_client_that_does_not(tmp_path):
    with Client(SERVER, tmp_path, capabilities={}) as client:
        client.open(user := tmp_path / "user.py", USER)
        client.pushed(user, bool)
        (tmp_path / "lib.py").write_text(HALTS)
        client.pushed(user, lambda found: not found)
        (tmp_path / "pyproject.toml").write_text("[tool.anabranch]\nselct = []\n")
        assert "selct" in client.pushed(user, lambda found: codes(found) == [None])[0]["message"]


def test_the_cells_of_a_notebook_run_in_order(client, tmp_path):
    notebook = {"uri": (tmp_path / "a.ipynb").as_uri()}
    sources = {"cell:a": "%time 1\nprint(total)", "cell:b": "some text", "cell:c": "total = 1"}
    cells = [{"kind": 1 if name == "cell:b" else 2, "document": name} for name in sources]
    texts = [{"uri": name, "languageId": "python", "text": text} for name, text in sources.items()]
    opened = {"notebookDocument": {**notebook, "cells": cells}, "cellTextDocuments": texts}
    client.tell("notebookDocument/didOpen", **opened)
    (found,) = client.pushed("cell:a")
    assert starts([found]) == [(1, 6)]
    assert found["relatedInformation"][-1]["location"]["uri"] == "cell:c"

    def change(**cells):
        client.tell(
            "notebookDocument/didChange", notebookDocument=notebook, change={"cells": cells}
        )

    change(structure={"array": {"start": 0, "deleteCount": 3, "cells": cells[::-1]}})
    assert client.pushed("cell:a") == []
    assert [it["uri"] for it in client.about("definition", "cell:a", position=at(1, 7))] == [
        "cell:c"
    ]
    change(data=[{"kind": 1, "document": "cell:c"}])
    assert codes(client.pull("cell:a")) == ["undefined-name"]
    change(data=[{"kind": 2, "document": "cell:c"}])
    assert client.pull("cell:a") == []
    client.unread.clear()
    change(textContent=[{"document": {"uri": "cell:c"}, "changes": [{"text": "totl = 1"}]}])
    assert codes(client.pushed("cell:a", bool)) == ["undefined-name"]


CHAINS = """\
LIMIT = 3
def f(x, y):
    if x:
        y = 1
        z = "```"
    print(y, LIMIT, z)  # anabranch: ignore
    y = 2
    return lambda: y
"""


def test_navigation_follows_the_chains(client):
    client.open(name := "untitled:Untitled-1", CHAINS)

    def ask(method, line, column):
        return client.about(method, name, position=at(line, column))

    assert starts(ask("definition", 5, 10)) == [(1, 9), (3, 8)]
    assert starts(ask("definition", 5, 15)) == [(0, 0)]
    assert starts(ask("definition", 7, 19)) == [(1, 9), (3, 8), (6, 4)]
    assert [item["kind"] for item in ask("documentHighlight", 5, 10)] == [2, 3, 3]
    assert starts(ask("documentHighlight", 0, 2)) == [(0, 0), (5, 13)]
    assert ask("hover", 5, 10)["contents"]["value"].startswith("`y` is always bound here.")
    assert ask("hover", 5, 20)["contents"]["value"] == (
        "`z` may be unbound when it is read. Its value can come from:\n\n"
        '````python\nz = "```"  # line 5\n````'
    )
    assert ask("hover", 2, 4) is None and ask("hover", 99, 99) is None


def test_actions_silence_a_finding_and_open_the_graph(client, tmp_path):
    client.open(path := tmp_path / "a.py", FAULTY)
    here = {"start": at(3, 11), "end": at(3, 11)}
    silence, graph = client.about("codeAction", path, range=here, context={"diagnostics": []})
    (edit,) = silence["edit"]["changes"][path.as_uri()]
    client.edit(path, edit["newText"], *starts([edit]))
    assert client.pull(path) == []
    address = client.ask("workspace/executeCommand", **graph["command"])
    assert "anabranch: ignore" in Path(url2pathname(urlparse(address).path)).read_text("utf-8")


def test_bad_messages_get_errors_and_the_server_goes_on(client, tmp_path):
    for data, code in [
        (b"Content-Length: 3\r\n\r\n{]\xff", -32700),
        (b"Content-Length: 99999999999999\r\n\r\n", -32700),
        (b"Content-Length: 1\r\n\r\n[1, 2]", -32700),
        (b'Content-Length: 13\r\n\r\n{"method": 1}', -32600),
    ]:
        client.write(data)
        assert client.response(None)["error"]["code"] == code
    assert client.ask("textDocument/hover", position="here")["code"] == -32602
    assert client.ask("textDocument/rename")["code"] == -32601
    client.edit(path := tmp_path / "a.py", "not open")
    client.open(path, "z")
    client.edit(path, "é", (7, 7), (0, 9))
    assert codes(client.pull(path)) == ["undefined-name"]
    assert client.ask("shutdown") is None
    client.tell("exit")
    assert client.process.wait() == 0


def test_a_request_that_waits_can_be_cancelled(client, tmp_path):
    client.open(path := tmp_path / "a.py", FAULTY * 3000)
    pull = {"method": "textDocument/diagnostic", "params": {"textDocument": {"uri": path.as_uri()}}}
    cancel = {"method": "$/cancelRequest", "params": {"id": "second"}}
    client.send({"id": "first", **pull}, {"id": "second", **pull}, cancel)
    assert client.response("second")["error"]["code"] == -32800


VERSIONS = {
    "lib.py": [HALTS, RETURNS, "def halt(:\n", "from base import halt\n"],
    "base.py": [HALTS, RETURNS, ""],
    "user.py": [USER, USER.replace("lib", "base"), USER + "def g():\n    return halt().real\n"],
    "units.py": [UNITS, UNITS.replace("size", "_size")],
    "main.py": [
        f"from units import {it}\n{it}({arg!r})\n" for it in ("size", "_size") for arg in "sh"
    ],
    "pyproject.toml": ["", "[tool.anabranch]\nno-return = ['halt']\n"],
}


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_findings_are_those_of_a_fresh_check(tmp_path, seed):
    choice, opened, compared = random.Random(seed).choice, {}, 0
    (root := tmp_path / "edited").mkdir()
    for name, versions in VERSIONS.items():
        (root / name).write_text(versions[0])
    with Client(SERVER, root) as client:
        for step in range(120):
            path = root / (name := choice(list(VERSIONS)))
            text, action = (
                choice(VERSIONS[name]),
                choice(["edit", "edit", "write", "close", "delete"]),
            )
            if action == "edit" and path.suffix == ".py" and path.exists():
                (client.edit if path in opened else client.open)(path, text)
                opened[path] = text
            elif action == "close" and opened.pop(path, None) is not None:
                client.tell("textDocument/didClose", textDocument={"uri": path.as_uri()})
            else:
                is_gone = action == "delete" and path not in opened
                path.unlink(missing_ok=True) if is_gone else path.write_text(text)
                client.tell("workspace/didChangeWatchedFiles", changes=[{"uri": path.as_uri()}])
            served = {path.name: client.pull(path) for path in opened}
            if step % 8 == 7:
                (copy := tmp_path / str(step)).mkdir()
                for path in root.iterdir():
                    (copy / path.name).write_text(opened.get(path, path.read_text()))
                flags = ["check", "--level=hint", "--output-format=json"]
                run = subprocess.run([*COMMAND, *flags], cwd=copy, capture_output=True)
                for name, items in served.items():
                    severities = {"error": 1, "warning": 2, "hint": 4}
                    fresh = [it for it in json.loads(run.stdout) if it["path"] == name]
                    expected = [(it["message"], severities[it["level"]]) for it in fresh]
                    assert [(it["message"], it["severity"]) for it in items] == expected
                    compared += len(expected)
    assert compared


def test_what_a_search_of_the_folder_leaves_out_gets_no_findings(tmp_path):
    table = "[tool.anabranch]\nexclude = ['vendor', 'gen', '!gen/keep.py']\n"
    (tmp_path / "pyproject.toml").write_text(table)
    (tmp_path / "vendor/lib").mkdir(parents=True)
    (tmp_path / "vendor/lib/pyproject.toml").write_text("[tool.anabranch]\n")
    with Client(SERVER, tmp_path) as client:
        for name, count in [("vendor/lib/a.py", 0), ("gen/keep.py", 0), ("a.py", 1)]:
            client.open(tmp_path / name, FAULTY)
            assert len(client.pull(tmp_path / name)) == count
