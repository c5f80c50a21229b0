#!/usr/bin/env python3
"""Runs CPython's and NetworkX's own tests through the IR, and prints a row for each setting.

    language   the language tests, on every host, from both front ends, with and without passes
    library    the library tests, likewise, on 3.12
    old-pyc    the language tests of 3.10, compiled by 3.8 and by 3.9, run on 3.10
    networkx   NetworkX's tests on this interpreter, with all of NetworkX run from its IR

`anabranch` must be importable by each interpreter: put a built `python` folder in PYTHONPATH.
The exit status is 1 if a test fails that `tests/conformance/expected_failures.txt` does not list.
"""

import argparse
import itertools
import os
import subprocess
import sys
from collections.abc import Container, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from conformance import judge  # noqa: E402

HOSTS = {"language": [f"3.{minor}" for minor in range(10, 16)], "library": ["3.12"]}

# These tests of 3.10 fail on the older versions themselves, whose behaviour the IR keeps.
CHANGED_SINCE = {
    "test_exceptions.ExceptionTests.test_assert_shadowing": ["3.8"],
    "test_contextlib.TestExitStack.test_exit_exception_traceback": ["3.8", "3.9"],
}


def python_for(version: str) -> str:
    return subprocess.check_output([ROOT / "scripts/python-for", version], text=True).strip()


def row(
    title: str,
    python: str,
    modules: list[str],
    route: dict[str, str],
    verbose: bool,
    excused: Container[str] = (),
) -> bool:
    if not judge.notices_failure(python):
        sys.exit(f"{python} passes tests that cannot have run through the IR")
    verdict = sum((judge.judge(python, module, route) for module in modules), judge.Verdict())
    failures = verdict.unexpected(route.get("passes"), route.get("form"))
    unexpected = {name: why for name, why in failures.items() if name not in excused}
    passed = verdict.counted - len(verdict.failed)
    print(
        f"{title:40} {passed:5} of {verdict.counted:5} {passed / max(verdict.counted, 1):8.2%}"
        f"   {verdict.ran_strings:3} run strings, {len(unexpected)} unexpected",
        flush=True,
    )
    for name, problem in (verdict.failed if verbose else unexpected).items():
        print(f"    {name}: {problem if verbose else problem.strip().splitlines()[-1][:140]}")
    return verdict.counted > 0 and not unexpected


def routes(options: argparse.Namespace) -> Iterator[tuple[str, dict[str, str]]]:
    for front, passes, form in itertools.product(options.fronts, options.pipelines, options.forms):
        title = f"{front}{' passes' * bool(passes)} {form}"
        yield title, {"front": front, "passes": passes, "form": form}


def cpython(group: str, options: argparse.Namespace) -> list[bool]:
    modules = options.modules or judge.modules(group)
    return [
        row(f"{group} {host} {title}", python_for(host), modules, route, options.verbose)
        for host in options.hosts or HOSTS[group]
        for title, route in routes(options)
    ]


def old_pyc(options: argparse.Namespace) -> list[bool]:
    host, results = python_for("3.10"), []
    for version in ("3.8", "3.9"):
        compiler = python_for(version)
        script = "import sys; compile(open(sys.argv[1], 'rb').read(), '', 'exec')"

        def compiles(module: str, compiler: str = compiler, script: str = script) -> bool:
            command = [compiler, "-c", script, judge.source_folder(host) / f"{module}.py"]
            return subprocess.run(command, capture_output=True).returncode == 0

        modules = list(filter(compiles, options.modules or judge.modules("language")))
        title = f"{version} .pyc on 3.10, {len(modules)} modules"
        excused = [name for name, versions in CHANGED_SINCE.items() if version in versions]
        results.append(row(title, host, modules, {"compiler": compiler}, options.verbose, excused))
    return results


def networkx(options: argparse.Namespace) -> list[bool]:
    path = os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])
    results = []
    for title, route in routes(options):
        print(f"networkx {title}", flush=True)
        command = [sys.executable, "-m", "conformance.package", "networkx", *route.values()]
        run = subprocess.run(command + options.modules, env=dict(os.environ, PYTHONPATH=path))
        results.append(run.returncode == 0)
    return results


def main() -> int:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    groups = ["language", "library", "old-pyc", "networkx"]
    about_pipelines = "'' is no pass, and `count` puts a counter in every block"
    add = parser.add_argument
    add("--groups", nargs="+", choices=groups, default=groups)
    add("--hosts", nargs="+", metavar="3.N")
    add("--fronts", nargs="+", choices=["bytecode", "source"], default=["bytecode", "source"])
    add("--pipelines", nargs="+", default=["", judge.PIPELINE], help=about_pipelines)
    add("--forms", nargs="+", choices=judge.FORMS, default=judge.FORMS[:1], help="what is run")
    add("--modules", nargs="+", default=[], help="in place of a group's own")
    add("--verbose", action="store_true", help="show every failure in full")
    options = parser.parse_args()

    results = []
    for group in options.groups:
        special = {"old-pyc": old_pyc, "networkx": networkx}.get(group)
        results += special(options) if special else cpython(group, options)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
