"""Compares a test module's native run with a run through the IR.

A test counts if it passes natively and its method is a plain function, so doctests do not. It
passes if it succeeds again and makes as many assertions, which catches code that is silently
skipped. A crash or a hang fails only the test at hand: the others go on in a new process.
"""

import dataclasses
import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
PIPELINE = "cleanup,single-latch,ssa,constants,hoist-constants,out-of-ssa"
# What runs: `to_function`, that of either structure, `structured`, or a module's `to_source`.
FORMS = ["function", "keep", "flags", "structured", "text"]

# These count the cells of a `__closure__`, to which the pass `count` adds that of its counter.
SEE_THE_COUNTER = [
    "test_scope.ScopeTests.testCellIsArgAndEscapes",
    "test_scope.ScopeTests.testCellIsLocalAndEscapes",
    "test_super.TestSuper.test___classcell___expected_behaviour",
]

# These compare a traceback's file, line number or text with those of the test's own source.
SEE_THE_SOURCE = [
    "test_contextlib.ContextManagerTestCase.test_contextmanager_traceback",
    "test_contextlib.TestExitStack.test_exit_exception_traceback",
    "test_contextlib_async.AsyncContextManagerTestCase.test_contextmanager_traceback",
    "test_coroutines.OriginTrackingTest.test_origin_tracking_warning",
    "test_exception_group.ExceptionGroupFields.test_basics_ExceptionGroup_fields",
    "test_exception_group.NestedExceptionGroupBasicsTest.test_iteration_full_tracebacks",
    "test_exception_group.NestedExceptionGroupBasicsTest.test_nested_exception_group_tracebacks",
    "test_exceptions.ExceptionTests.testSettingException",
    "test_exceptions.ExceptionTests.test_unhandled",
    "test_exceptions.PEP626Tests.test_lineno_in_finally_normal",
]


class Outcome(NamedTuple):
    """How one test ended. `problem` is None if it passed."""

    problem: str | None
    assertions: int
    ran_strings: bool


@dataclasses.dataclass
class Verdict:
    """The result of one or more modules."""

    counted: int = 0
    # Tests that called `exec` or `eval`.
    ran_strings: int = 0
    failed: dict[str, str] = dataclasses.field(default_factory=dict)

    def __add__(self, other):
        strings = self.ran_strings + other.ran_strings
        return Verdict(self.counted + other.counted, strings, self.failed | other.failed)

    def unexpected(self, passes=None, form=None):
        expected = [*expected_failures(), *SEE_THE_COUNTER * ("count" in (passes or "").split(","))]
        expected += SEE_THE_SOURCE * (form in ("structured", "text"))
        return {name: why for name, why in self.failed.items() if name not in expected}


def modules(group):
    """The test modules of a group, `language` or `library`."""
    return (HERE / f"{group}.txt").read_text().split()


@functools.cache
def expected_failures():
    """The cause of each, by the test's id."""
    lines = (HERE / "expected_failures.txt").read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


def judge(python, module, route):
    """`route` holds the fields of a `through_ir.Route`."""
    native = baseline(python, module)
    if not native:
        return Verdict()
    outcomes = _run(python, {"module": module, "route": route, "only": list(native)})
    verdict = Verdict(len(native), sum(outcome.ran_strings for outcome in outcomes.values()))
    for name, expected in native.items():
        actual = outcomes.get(name, Outcome("never ran", 0, False))
        if actual.problem is not None:
            verdict.failed[name] = actual.problem
        elif actual.assertions != expected.assertions:
            verdict.failed[name] = f"{actual.assertions} assertions, {expected.assertions} natively"
    return verdict


@functools.cache
def notices_failure(python):
    """Whether a route that cannot work fails every test, as it does if the route is in use."""
    verdict = judge(python, "test_augassign", {"passes": "no-such-pass"})
    return len(verdict.failed) == verdict.counted > 0


@functools.cache
def baseline(python, module):
    """The tests that pass natively. There are none if this version lacks the module."""
    path = source_folder(python) / module
    if not (path.is_dir() or path.with_suffix(".py").is_file()):
        return {}
    outcomes = _run(python, {"module": module, "route": None, "only": None})
    return {name: outcome for name, outcome in outcomes.items() if outcome.problem is None}


@functools.cache
def source_folder(python):
    """An interpreter's `test` package, which is fetched if the build leaves it out."""
    script = "import os, sys; print('3.%d' % sys.version_info[1], os.path.dirname(os.__file__))"
    version, library = _output(python, "-c", script).split(maxsplit=1)
    if not Path(library, "test/test_grammar.py").exists():
        library = _output(HERE.parent.parent / "scripts/cpython-tests-for", version)
    return Path(library, "test")


def _output(*command):
    return subprocess.check_output(command, text=True).strip()


def _run(python, job):
    outcomes = {}
    while True:
        new, error = _run_worker(python, {**job, "done": list(outcomes)})
        outcomes.update(new)
        if error is None:
            return outcomes
        if not new:
            raise RuntimeError(f"{job['module']} does not run: {error}")


def _run_worker(python, job):
    """The outcomes of one subprocess and, if it ended badly, the end of its output."""
    path = [HERE.parent, *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    path.append(source_folder(python).parent)
    environment = dict(os.environ, PYTHONHASHSEED="0")
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path))
    with tempfile.TemporaryDirectory(prefix="conformance-") as name:
        folder = Path(name)
        (folder / "job").write_text(json.dumps(job))
        (folder / "log").touch()
        (folder / "cwd").mkdir()
        worker = subprocess.run(
            [python, "-m", "conformance.worker", name],
            cwd=folder / "cwd",
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        entries = map(json.loads, (folder / "log").read_text().split("\n")[:-1])
        outcomes = {test: Outcome(*outcome) for test, *outcome in entries}
    return outcomes, worker.stdout[-2000:].decode(errors="replace") if worker.returncode else None
