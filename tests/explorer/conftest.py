"""Drives the explorer from a local file, in headless Chromium and Firefox."""

import os
import py_compile
import shutil

import pytest
from playwright.sync_api import sync_playwright

from drawn import command

OFFLINE_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="package")
def browsers():
    """Starts a browser on demand. Other tests must not find the event loop of Playwright."""
    started = {}

    def start(name):
        path = shutil.which(name)
        assert path, f"these tests need {name} on PATH"
        if name == "firefox":
            # This channel is for a Firefox that Playwright has not patched.
            return driver.firefox.launch(channel="moz-firefox", executable_path=path)
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        return driver.chromium.launch(
            executable_path=path, args=OFFLINE_CHROMIUM, chromium_sandbox=not is_root
        )

    with sync_playwright() as driver:
        yield lambda name: started.get(name) or started.setdefault(name, start(name))
        for browser in started.values():
            browser.close()


@pytest.fixture(params=["chromium", "firefox"])
def page(request, browsers):
    """A page that must log nothing and ask for nothing but local files."""
    page = browsers(request.param).new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(15_000)
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda it: it.url.startswith(("file:", "data:")) or complaints.append(it))
    yield page
    page.close()
    assert complaints == []


@pytest.fixture
def explore(page, tmp_path):
    def explore(text, function="", *options, name="shop.py"):
        (tmp_path / "shop.py").write_text(text, encoding="utf-8")
        if name == "shop.pyc":
            py_compile.compile(tmp_path / "shop.py", tmp_path / name)
        result = command("explore", name, "-o", "out.html", *options, cwd=tmp_path)
        assert (result.returncode, result.stderr) == (0, "")
        page.goto("about:blank")
        page.goto(f"{(tmp_path / 'out.html').as_uri()}#{function}")

    return explore
