"""Long calls let other threads and Ctrl-C in, and deep input is safe on a small stack."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import anabranch

pytestmark = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")


@pytest.fixture
def pipe(tmp_path):
    """A file whose reader waits in native code for as long as the test likes."""
    path = tmp_path / "pipe.py"
    os.mkfifo(path)
    return path


def test_another_thread_runs_during_a_call(pipe):
    writer = threading.Thread(target=pipe.write_text, args=["def f(): pass\n" * 10_000])
    writer.start()
    assert len(anabranch.load(pipe).children) == 10_000
    writer.join()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-c", "import anabranch, sys; anabranch.load(sys.argv[1])"], "KeyboardInterrupt"),
        (["-m", "anabranch", "ir"], ""),
    ],
    ids=["library", "command"],
)
def test_ctrl_c_ends_a_call(pipe, arguments, message):
    process = subprocess.Popen(
        [sys.executable, *arguments, pipe],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # Opening returns once the other end is open, and so the native call is under way.
    with process, open(pipe, "w"):
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGINT
    assert errors.strip().rpartition("\n")[2] == message


ON_A_SMALL_STACK = """
import pickle, sys, threading
import anabranch

def work():
    try:
        module = anabranch.parse(text) if "anabranch-ir" not in text else anabranch.parse_ir(text)
        assert pickle.loads(pickle.dumps(module)) == module
        anabranch.check(module)
        module.transform("cleanup,ssa").verify()
        for function in module.walk()[:2]:
            function.analyze("reaching").after(function.blocks[-1])
            [(repr(each), each.immediates) for each in function.instructions]
        print("read")
    except anabranch.InputError:
        print("refused")

text = sys.stdin.read()
threading.stack_size(128 * 1024)
threading.Thread(target=work).start()
"""


def constant(depth):
    nested = "(" * depth + "1" + ",)" * depth
    return f"anabranch-ir 1\nfunction f {{\nblock0:\n  v0 = const {nested}\n  return v0\n}}\n"


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        pytest.param("x = " + "+".join(["x"] * 5_000), "read", id="long sum"),
        pytest.param("x = " + "[" * 2_000 + "]" * 2_000, "read", id="brackets"),
        pytest.param("x = " + "lambda: " * 500 + "0", "read", id="lambdas"),
        pytest.param(constant(250), "read", id="constant"),
        pytest.param("x = " + "-" * 200_000 + "x", "refused", id="too many signs"),
        pytest.param("x = " + "lambda: " * 4_000 + "0", "refused", id="too many lambdas"),
        pytest.param(constant(100_000), "refused", id="too deep a constant"),
    ],
)
def test_deep_input_on_a_small_stack(text, outcome):
    command = [sys.executable, "-c", ON_A_SMALL_STACK]
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    assert (result.returncode, result.stdout.strip(), result.stderr) == (0, outcome, "")


def test_many_threads_share_one_function():
    """Without the GIL, which `scripts/check-free-threaded` arranges, they really run at once."""
    text = "def f(items):\n    for item in items:\n        last = item\n    return last\n"
    barrier, count = threading.Barrier(8), 20
    shared = [anabranch.parse(text).find("f") for _ in range(count)]

    def work(_):
        results = []
        for function in shared:
            barrier.wait(timeout=60)
            results.append(
                (
                    len(function.graph.loops()),
                    len(function.analyze("live").before(function.blocks[0])),
                    [finding.name for finding in anabranch.check(function)],
                    pickle.loads(pickle.dumps(function.blocks[1])).index,
                    function.instructions[0].node is not None,
                    function.transform("cleanup,ssa").to_function()([1, 2]),
                    "<svg" in function.show()._repr_svg_(),
                )
            )
        return results

    with ThreadPoolExecutor(barrier.parties) as pool:
        everything = list(pool.map(work, range(barrier.parties)))
    assert everything == [[(1, 2, ["last"], 1, True, 2, True)] * count] * barrier.parties
