"""Data flow on a plain `anabranch.Graph`."""

import math
import operator
import pickle
import random

import pytest

import anabranch
from anabranch import Graph
from test_graph import random_graph

FACTS = frozenset(["x", "y", 3, None])
WHILE_LOOP = Graph(
    [("start", "test"), ("test", "body", 10), ("body", "test"), ("test", "end")], "start"
)


def iterate(graph, gen, kill, direction, paths, boundary):
    """The sets before and after each live node, straight from the equations."""
    forward = direction == "forward"
    start, meet = (
        (frozenset(), frozenset.union) if paths == "may" else (FACTS, frozenset.intersection)
    )
    outside = {graph.entry} if forward else graph.exits()
    inputs, outputs, previous = {}, dict.fromkeys(graph.live_nodes(), start), None
    while outputs != previous:
        previous = dict(outputs)
        for node in outputs:
            sources = graph.predecessors(node) if forward else graph.successors(node)
            arriving = [outputs[source] for source in sources if source in outputs]
            inputs[node] = meet(start, *arriving, *[boundary] * (node in outside))
            outputs[node] = inputs[node] - kill[node] | gen[node]
    return (inputs, outputs) if forward else (outputs, inputs)


def problems():
    for seed in range(200):
        rng, graph = random.Random(seed), random_graph(seed)
        choices = sorted(FACTS, key=repr)
        gen, kill = ({node: set(rng.sample(choices, 2)) for node in graph} for _ in "gk")
        # A must problem knows only the facts that it is told of.
        kill[graph.entry] |= FACTS
        yield graph, gen, kill, frozenset(rng.sample(choices, 2))


def sides(facts, nodes):
    return tuple({node: side(node) for node in nodes} for side in (facts.before, facts.after))


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("paths", ["may", "must"])
def test_both_solvers_satisfy_the_equations(direction, paths):
    for graph, gen, kill, boundary in problems():
        expected = iterate(graph, gen, kill, direction, paths, boundary)
        native = graph.solve_gen_kill(
            gen, kill, direction=direction, paths=paths, boundary=boundary
        )
        assert sides(native, graph.live_nodes()) == expected
        assert not any(native.before(node) | native.after(node) for node in graph.dead_nodes())
        general = graph.solve(
            lambda node, state, gen=gen, kill=kill: state - kill[node] | gen[node],
            join=operator.or_ if paths == "may" else operator.and_,
            bottom=frozenset() if paths == "may" else FACTS,
            boundary=boundary,
            direction=direction,
        )
        assert sides(general, graph.live_nodes()) == expected


def test_one_result_can_be_cut_down_to_another():
    for graph, gen, kill, _ in problems():
        limit, whole = (
            graph.solve_gen_kill(kill, gen),
            graph.solve_gen_kill(gen, direction="backward"),
        )
        cut = graph.solve_gen_kill(gen, direction="backward", within=limit)
        for node in graph:
            assert cut.before(node) == whole.before(node) & limit.before(node)
            assert cut.after(node) == whole.after(node) & limit.after(node)
    with pytest.raises(anabranch.ArgumentError, match="this graph's"):
        WHILE_LOOP.solve_gen_kill({}, within=limit)


def count(**options):
    """An upper bound on a counter that starts at 0 and goes up in the loop's body."""
    options = {"join": max, "bottom": -math.inf, "boundary": 0, **options}
    return WHILE_LOOP.solve(lambda node, most: most + (node == "body"), **options)


def test_an_endless_chain_is_an_error_that_names_the_node():
    with pytest.raises(anabranch.ConvergenceError, match=r"node 'test' .* after 50 visits"):
        count(visit_limit=50)


def test_widening_ends_an_endless_chain():
    facts = count(widen=lambda old, new: math.inf if new > old else old)
    assert (facts.after("start"), facts.before("end")) == (0, math.inf)


def test_an_edge_can_refine_the_state():
    facts = count(transfer_edge=lambda edge, most: min(most, edge[2] or most))
    assert (facts.before("body"), facts.before("end")) == (10, 11)


def test_a_callback_may_change_the_set_that_it_is_given():
    facts = WHILE_LOOP.solve(
        lambda node, seen: seen.add(node) or seen, join=operator.ior, bottom=set(), boundary=set()
    )
    assert (facts.before("start"), facts.before("end")) == (set(), {"start", "test", "body"})


@pytest.mark.parametrize("callback", ["join", "widen", "transfer_edge"])
def test_an_error_in_a_callback_ends_the_solver(callback):
    calls = []

    def fail(*arguments):
        calls.append(arguments)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        count(**{callback: fail})
    assert len(calls) == 1


def test_results_compare_hash_and_pickle():
    results = [WHILE_LOOP.solve_gen_kill({"body": "x"}), count(widen=lambda old, new: math.inf)]
    assert results[0] != results[1]
    for facts in results:
        twin = pickle.loads(pickle.dumps(facts))
        assert (twin, hash(twin)) == (facts, hash(facts))
        assert sides(twin, WHILE_LOOP) == sides(facts, WHILE_LOOP)


def test_an_unknown_option_lists_the_choices():
    with pytest.raises(anabranch.ArgumentError, match="'forward' or 'backward', not 'up'"):
        WHILE_LOOP.solve_gen_kill({}, direction="up")
    with pytest.raises(anabranch.ArgumentError, match="'may' or 'must', not 'all'"):
        WHILE_LOOP.solve_gen_kill({}, paths="all")
