"""The Numba adapter: the same answers as Numba's own code, and a clean way in and out."""

import copy
import pickle
import random
import subprocess
import sys
from contextlib import contextmanager

import numba
import numpy as np
import pytest
from numba.core import analysis, controlflow, ir, ssa
from numba.core.compiler import run_frontend

import anabranch
import anabranch.numba


@contextmanager
def installed():
    anabranch.numba.install()
    try:
        yield
    finally:
        anabranch.numba.uninstall()


@pytest.fixture
def adapter():
    with installed():
        yield


def define(lines):
    namespace = {}
    exec("\n".join(lines), namespace)
    return namespace["f"]


def random_statements(rng, depth, in_loop):
    """Some of the variables that they read may be unbound."""
    for _ in range(rng.randint(1, 3)):
        a, b, c = rng.choices("xyzw", k=3)
        kind = rng.choice(["set", "set", "add", "if", "else", "for", "while", "leave"])
        if kind == "leave":
            yield f"if {a} > {b}:"
            yield "    " + rng.choice(["break", "continue"] if in_loop else [f"return {c}"])
        elif kind == "add":
            yield f"{a} += {b}"
        elif kind == "set" or depth == 0:
            yield f"{a} = {b} - ({c} if x else 1)"
        else:
            heads = {"for": [f"for {a} in range({b}):"], "while": [f"while {a} < {b}:"]}
            for head in heads.get(kind, [f"if {a}:", "else:"][: 1 + (kind == "else")]):
                yield head
                inner = random_statements(rng, depth - 1, in_loop or kind in heads)
                yield from (f"    {line}" for line in inner)


def random_function(seed):
    statements = random_statements(random.Random(seed), 3, False)
    body = ["y = 0", "if x > 1: z = w = 1", *statements, "return y + z"]
    return define(["def f(x):", *(f"    {line}" for line in body)])


def text(blocks):
    return {label: list(map(str, block.body)) for label, block in blocks.items()}


def everything_about(func_ir):
    blocks = func_ir.blocks
    cfg = analysis.compute_cfg_from_blocks(blocks)
    uses, definitions = analysis.compute_use_defs(blocks)
    live = analysis.compute_live_map(cfg, blocks, uses, definitions)
    dead = analysis.compute_dead_maps(cfg, blocks, live, definitions)
    held = analysis.compute_live_variables(cfg, blocks, definitions, dead.combined)
    return {
        "exits": cfg.exit_points(),
        "dominators": dict(cfg.dominators()),
        "post-dominators": dict(cfg.post_dominators()),
        "frontiers": cfg.dominance_frontier(),
        "loops": {header: tuple(loop) for header, loop in cfg.loops().items()},
        "in loops": [[loop.header for loop in cfg.in_loops(label)] for label in blocks],
        "live": live,
        "dead": [[part[label] for label in blocks] for part in dead],
        "held": [held[label] for label in blocks],
        "ssa": text(ssa.reconstruct_ssa(func_ir).blocks),
    }


def test_the_answers_are_numbas_own_down_to_the_names_of_versions():
    # Numba's SSA changes its input, so each side gets its own.
    functions = [random_function(seed) for seed in range(100)]
    expected = [everything_about(run_frontend(function)) for function in functions]
    inputs = [run_frontend(function) for function in functions]
    with installed():
        for func_ir, answers in zip(inputs, expected, strict=True):
            assert everything_about(func_ir) == answers


def cfg_of(edges):
    cfg = controlflow.CFGraph()
    for source, target in edges:
        cfg.add_node(source)
        cfg.add_node(target)
        cfg.add_edge(source, target)
    cfg.set_entry_point(0)
    cfg.process()
    return cfg


def test_order_and_descendants_are_right_where_numbas_are_not(adapter):
    cfg = cfg_of([(0, 1), (0, 2), (2, 1), (1, 3)])
    assert cfg.topo_order() == [0, 2, 1, 3]
    assert cfg.descendents(2) == {1, 3}


def test_a_graph_may_grow_after_it_was_processed(adapter):
    cfg = cfg_of([(0, 1), (1, 2)])
    cfg.add_edge(0, 2)
    assert cfg.immediate_dominators() == {0: 0, 1: 0, 2: 0}


def test_returned_sets_are_real_and_keep_changes(adapter):
    cfg = cfg_of([(0, 1), (1, 1), (1, 2)])
    cfg.dominators()[2].remove(0)
    cfg.loops()[1].body.add(2)
    assert (cfg.dominators()[2], cfg.loops()[1].body) == ({1, 2}, {1, 2})
    assert 3 not in cfg.dominators()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda cfg: pickle.loads(pickle.dumps(cfg))])
def test_graphs_compare_and_copy(clone):
    edges = [(0, 1), (1, 1), (1, 2), (3, 2)]
    stock = cfg_of(edges)
    with installed():
        cfg = cfg_of(edges)
        answers = (cfg.dominators(), cfg.backbone(), cfg.descendents(0), cfg.dead_nodes())
        assert cfg == stock
        assert cfg != cfg_of([*edges[1:], (0, 2)])
    twin = clone(cfg)
    assert twin == cfg
    assert (twin.dominators(), twin.backbone(), twin.descendents(0), twin.dead_nodes()) == answers


def test_a_graph_from_before_the_installation_still_serves():
    blocks = run_frontend(random_function(1)).blocks
    arguments = (
        analysis.compute_cfg_from_blocks(blocks),
        blocks,
        *analysis.compute_use_defs(blocks),
    )
    expected = analysis.compute_live_map(*arguments)
    with installed():
        assert analysis.compute_live_map(*arguments) == expected


def test_ssa_leaves_the_old_blocks_alone(adapter):
    func_ir = run_frontend(random_function(2))
    blocks, before = func_ir.blocks, text(func_ir.blocks)
    assert text(ssa.reconstruct_ssa(func_ir).blocks) != before
    assert text(blocks) == before
    targets = [it.target.name for b in func_ir.blocks.values() for it in b.find_insts(ir.Assign)]
    assert len(targets) == len(set(targets))


def test_500_sequential_ifs_compile(adapter):
    # Numba's own search for the definitions of `y` recurses once for each `if`, and overflows.
    tests = (f"    if x > {at}:\n        z = {at}" for at in range(500))
    function = define(["def f(x):", "    y = 0", "    if x > 9: y = 2", *tests, "    return y"])
    assert numba.njit(function)(321) == function(321) == 2


def test_a_variable_that_never_dies_is_no_error(adapter):
    def spin(flag):
        if flag:
            return 1
        value = flag + 2
        while True:
            print(value)

    assert numba.njit(spin)(1) == 1


def test_parallel_loops_reenter_the_analyses(adapter):
    def positive_sum(values):
        total = 0.0
        for at in numba.prange(len(values)):
            if values[at] > 0:
                total += values[at]
        return total

    assert numba.njit(parallel=True)(positive_sum)(np.arange(-5.0, 5.0)) == 10


def bindings():
    return {
        (name, key): value
        for name, module in list(sys.modules.items())
        if name.startswith("numba.")
        for key, value in vars(module).items()
        if callable(value)
    }


def changed(before):
    now = bindings()
    return {place for place, value in before.items() if now[place] is not value}


def test_both_calls_can_be_repeated_and_everything_comes_back():
    numba.njit(lambda: 1)()
    before = bindings()
    for _ in range(2):
        anabranch.numba.install()
        anabranch.numba.install()
        assert anabranch.numba.is_installed()
        replaced = {id(before[place]) for place in changed(before)}
        assert len(replaced) >= 7
        assert not replaced & set(map(id, bindings().values()))
        anabranch.numba.uninstall()
        anabranch.numba.uninstall()
        assert not anabranch.numba.is_installed()
        assert not changed(before)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda patch: patch.setattr(numba, "__version__", "0.680.0"), "not 0.680.0"),
        (lambda patch: patch.delattr(ssa, "reconstruct_ssa"), "reconstruct_ssa is missing"),
        (lambda patch: patch.setattr(analysis, "compute_dead_maps", len), "takes ..obj"),
        (lambda patch: patch.delattr(controlflow.CFGraph, "_find_loops"), "no _find_loops"),
    ],
)
def test_other_internals_are_refused_and_left_alone(monkeypatch, damage, message):
    damage(monkeypatch)
    before = bindings()
    with pytest.raises(anabranch.Error, match=message):
        anabranch.numba.install()
    assert not changed(before)
    assert not anabranch.numba.is_installed()


def run_python(script):
    subprocess.run([sys.executable, "-c", script], check=True)


def test_numba_is_needed_only_by_install():
    run_python("""if True:
        import sys, anabranch.numba, pytest
        assert "numba" not in sys.modules
        sys.modules["numba"] = None
        anabranch.numba.uninstall()
        with pytest.raises(anabranch.numba.UnsupportedNumbaError, match="pip install 'numba=="):
            anabranch.numba.install()
    """)


def test_a_module_imported_meanwhile_is_restored_too():
    run_python("""if True:
        import anabranch.numba
        from numba.core.controlflow import CFGraph
        anabranch.numba.install()
        from numba.tests import test_controlflow
        assert test_controlflow.CFGraph is not CFGraph
        anabranch.numba.uninstall()
        assert test_controlflow.CFGraph is CFGraph
    """)
