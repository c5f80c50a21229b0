"""`explore FOLDER` gives one page of a project's findings."""

import json

import pytest
from playwright.sync_api import expect

from drawn import command

from .reading import is_within, lines, press, texts

PROJECT = {
    "shop/__init__.py": "",
    "shop/rates.py": """\
def rate(steps):
    for step in steps:
        value = step
    return value


def untouched():
    return "a secret of rates"
""",
    "shop/orders.py": """\
from shop.rates import rate

KEY = "a secret of orders"


def order():
    return rate([])
""",
    "shop/typo.py": """\
def total(rows):
    for row in rows:
        pass
    return row


def wrong():
    return totl


def silenced():
    return totl  # anabranch: ignore[undefined-name]
""",
    "clean.py": "print('a secret of its own')\n",
}


@pytest.fixture
def project(tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / "src" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "src" / name).write_text(text)
    return tmp_path


def write(project, *options, status=0):
    result = command("explore", project / "src", "-o", project / "report.html", *options)
    assert result.returncode == status, result.stderr
    return project / "report.html"


@pytest.mark.parametrize("options", [[], ["--level", "hint"]])
def test_it_has_the_findings_of_check_and_no_other_code(project, options):
    html = write(project, *options).read_text()
    index = json.loads(html.split('type="application/json">')[1].partition("\n")[0])
    found = command("check", "src", "--output-format", "json", *options, cwd=project)
    expected = [(it["rule"], it["level"], it["line"]) for it in json.loads(found.stdout)]
    assert [
        (it["rule"], it["level"], it["steps"][-1]["line"]) for it in index["findings"]
    ] == expected
    assert len(expected) == 2 + len(options) // 2
    assert "a secret" not in html
    assert str(project) not in html


def test_findings_are_filtered_by_rule_level_and_file(page, project):
    page.goto(write(project, "--level", "hint").as_uri())
    assert texts(page, "#findings h3") == ["shop/rates.py", "shop/typo.py"]
    page.select_option("#rule-filter", "possibly-unbound")
    expect(page.locator("#finding-count")).to_have_text("2 of 3")
    page.select_option("#level-filter", "hint")
    assert texts(page, "#findings .summary code") == ["row"]
    page.select_option("#file-filter", "shop/rates.py")
    expect(page.locator("#finding-count")).to_have_text("0 of 3")


def test_a_witness_is_followed_across_files(page, project):
    page.goto(write(project).as_uri())
    expect(page.locator("#title")).to_have_text("shop/rates.py::rate")
    expect(page.locator("#finding")).to_contain_text("shop/orders.py:7, in order")
    press(page, ".")
    expect(page.locator("#title")).to_have_text("shop/orders.py::order")
    assert lines(page, "#source .selected") == {7}
    assert texts(page, "#graph .pin text") == ["1"]
    page.reload()
    expect(page.locator("#title")).to_have_text("shop/orders.py::order")
    press(page, ".")
    expect(page.locator("#title")).to_have_text("shop/rates.py::rate")


def test_a_long_list_is_whole_and_its_last_finding_can_be_addressed(page, project):
    (project / "src" / "zoo.py").write_text("".join(f"def f{n}(): return x\n" for n in range(200)))
    address = write(project).as_uri()
    page.goto(address)
    expect(page.locator("#findings .item")).to_have_count(202)
    page.goto("about:blank")
    page.goto(f"{address}#?finding=202")
    expect(page.locator("#title")).to_have_text("zoo.py::f199")
    assert is_within(page, "#findings [aria-current]", "#findings")


def test_a_broken_file_is_a_finding_and_an_unreadable_one_an_error(page, project):
    (project / "src" / "broken.py").write_text("def f(:\n    pass\n")
    page.goto(write(project).as_uri())
    expect(page.locator("#finding")).to_contain_text("syntax-error")
    assert lines(page, "#source .selected") == {1}
    (project / "src" / "binary.py").write_bytes(b"\xff\xfe\x00")
    assert "`totl`" in write(project, status=2).read_text()


def test_a_project_without_findings_says_so(page, project):
    (project / "pyproject.toml").write_text("[tool.anabranch]\nselect = ['dead-store']\n")
    page.goto(write(project).as_uri())
    expect(page.locator("#notice")).to_have_text("No findings.")


def test_no_input_is_overwritten(project):
    result = command("explore", "src", "-o", "src/clean.py", cwd=project)
    assert (result.returncode, (project / "src/clean.py").read_text()) == (2, PROJECT["clean.py"])
