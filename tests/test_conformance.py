"""CPython's language tests on this interpreter. `scripts/conformance.py` runs the whole matrix."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from conformance import judge, through_ir


@pytest.mark.parametrize(
    ("front", "passes"), [("source", None), ("bytecode", judge.PIPELINE), ("bytecode", "count")]
)
def test_language_tests_pass_when_rebuilt(front, passes):
    def run(module):
        return judge.judge(sys.executable, module, {"front": front, "passes": passes})

    with ThreadPoolExecutor(2) as pool:
        verdict = sum(pool.map(run, judge.modules("language")), judge.Verdict())
    assert verdict.unexpected(passes) == {}
    assert verdict.counted > 1400
    assert verdict.ran_strings > 50
    assert len(verdict.failed) <= 0.03 * verdict.counted


def test_a_route_that_fails_is_noticed():
    assert judge.notices_failure(sys.executable)


def test_the_counting_route_counts():
    counted = through_ir.Route(passes="count").rebuild(lambda x: 1 if x else 2)
    before = through_ir.count_a_block()
    counted(True)
    assert through_ir.count_a_block() - before > 2
