"""`anabranch.Graph`: its answers beside NetworkX's, and its manners as a Python object."""

import copy
import gc
import pickle
import random
import sys
import threading
import weakref

import networkx as nx
import pytest

import anabranch
from anabranch import Graph

OUTSIDE = object()


def random_graph(seed):
    """Nodes of mixed types, with dead ones, parallel edges and irreducible loops."""
    rng = random.Random(seed)
    count = rng.randint(1, 14)
    nodes = [rng.choice([index, f"n{index}", (index, "t")]) for index in range(count)]
    spine = rng.randrange(count)
    edges = [(nodes[index], nodes[index + 1]) for index in range(spine)]
    edges += [tuple(rng.choices(nodes, k=2)) for _ in range(rng.randrange(2 * count))]
    rng.shuffle(edges)
    return Graph(edges, entry=nodes[0], nodes=nodes)


@pytest.fixture(scope="module")
def samples():
    """Each graph, the same in NetworkX, and its live part there."""
    found = []
    for seed in range(400):
        graph = random_graph(seed)
        peer = nx.DiGraph(edge[:2] for edge in graph.edges)
        peer.add_nodes_from(graph.nodes)
        live = peer.subgraph(nx.descendants(peer, graph.entry) | {graph.entry}).copy()
        found.append((graph, peer, live))
    return found


def children(parents, nodes):
    return {node: {child for child in parents if parents[child] == node} for node in nodes}


def test_structure_agrees_with_networkx(samples):
    for graph, peer, live in samples:
        assert graph.live_nodes() == set(live)
        assert graph.dead_nodes() == set(peer) - set(live)
        assert graph.exits() == {node for node in live if not live.out_degree(node)}
        assert set(map(frozenset, graph.strongly_connected_components())) == set(
            map(frozenset, nx.strongly_connected_components(peer))
        )
        for node in graph:
            assert set(graph.successors(node)) == set(peer.successors(node))
            assert set(graph.predecessors(node)) == set(peer.predecessors(node))
            assert graph.descendants(node) == nx.descendants(peer, node)


def test_dominance_agrees_with_networkx(samples):
    for graph, _, live in samples:
        parents = nx.immediate_dominators(live, graph.entry)
        frontiers = nx.dominance_frontiers(live, graph.entry)
        assert graph.immediate_dominators() == parents
        assert graph.dominator_tree() == children(parents, live)
        assert graph.dominance_frontiers() == frontiers
        for node in live:
            chain = [node]
            while chain[-1] in parents:
                chain.append(parents[chain[-1]])
            assert graph.dominators(node) == chain
            assert {other for other in graph if graph.dominates(other, node)} == set(chain)
            closure = set(frontiers[node])
            for _ in live:
                closure = closure.union(*(frontiers[member] for member in closure))
            assert graph.iterated_dominance_frontier([node]) == closure


def test_post_dominance_agrees_with_networkx_on_the_reversed_graph(samples):
    for graph, _, live in samples:
        graph = graph.with_exits(graph.nodes[5::4])
        endless = [
            loop.header
            for loop in graph.loops()
            if not loop.exits and not loop.body & graph.exits()
        ]
        backwards = live.reverse()
        backwards.add_edges_from((OUTSIDE, node) for node in [*graph.exits(), *endless])
        parents = nx.immediate_dominators(backwards, OUTSIDE)
        parents = {node: parent for node, parent in parents.items() if parent is not OUTSIDE}
        frontiers = nx.dominance_frontiers(backwards, OUTSIDE)
        assert graph.immediate_post_dominators() == parents
        assert graph.post_dominator_tree() == children(parents, live)
        assert graph.control_dependence() == {node: frontiers[node] for node in live}
        assert graph.backbone() == graph.post_dominators(graph.entry)
        for node in live:
            later = {other for other in graph if graph.post_dominates(other, node)}
            assert set(graph.post_dominators(node)) == later


def test_loops_and_order_agree_with_networkx(samples):
    for graph, _, live in samples:
        cyclic = {
            frozenset(part)
            for part in nx.strongly_connected_components(live)
            if live.subgraph(part).number_of_edges()
        }
        assert {frozenset(loop.body) for loop in graph.loops() if loop.depth == 1} == cyclic
        for loop in graph.loops():
            assert loop.exits == nx.node_boundary(live, loop.body)
            assert loop.entries == nx.node_boundary(live.reverse(), loop.body)

        back = graph.back_edges()
        assert back == {(latch, loop.header) for loop in graph.loops() for latch in loop.latches}
        assert graph.is_reducible() == all(graph.dominates(head, tail) for tail, head in back)
        forwards = nx.restricted_view(live, [], back)
        order = graph.topological_order()
        assert len(order) == len(live)
        assert all(order.index(a) < order.index(b) for a, b in forwards.edges)
        assert graph.sort_topologically(order[::-2]) == order[::-2][::-1]
        for node in live:
            assert graph.descendants(node, back_edges=False) == nx.descendants(forwards, node)


def test_loops_nest_and_say_when_they_are_irreducible():
    graph = Graph([(0, 1), (1, 2), (1, 3), (2, 3), (3, 2), (3, 1), (1, 4)], entry=0)
    outer, inner = graph.loops()
    assert graph.loops_around(3) == [inner, outer]
    assert (graph.innermost_loop(1), graph.innermost_loop(4)) == (outer, None)
    assert (inner.parent, outer.parent) == (outer, None)
    assert (3 in inner, 1 in inner, "stray" in inner) == (True, False, False)
    assert repr(outer) == "<Loop at 1, size 3, depth 1>"
    assert repr(inner) == "<Loop at 2, size 2, depth 2, irreducible>"
    match inner:
        case anabranch.Loop(header, body):
            assert (header, body) == (2, {2, 3})


def test_edges_keep_their_data_and_order():
    graph = Graph(iter([("a", "b", True), ["a", "b", [1]], ("b", None)]), "a", nodes=["alone"])
    assert graph.nodes == ("alone", "a", "b", None)
    assert graph.outgoing_edges("a") == [("a", "b", True), ("a", "b", [1])]
    assert graph.incoming_edges(None) == [("b", None, None)]
    assert (len(graph), None in graph, 0 in graph) == (4, True, False)
    assert repr(graph) == "<Graph entry='a' nodes=4 edges=3>"
    assert "node 'b'\n  successors: None\n" in graph.dump()


def test_the_entry_is_any_node_and_needs_no_edge():
    assert Graph([(None, 0)], entry=None).immediate_dominators() == {0: None}
    assert Graph([], entry="only").topological_order() == ["only"]
    assert Graph([(1, 0)]).entry == 0
    with pytest.raises(anabranch.ArgumentError, match="needs `entry=`"):
        Graph([("a", "b")])


@pytest.mark.parametrize("edge", ["ab", 7, (1,), (1, 2, 3, 4), iter(int, 1)], ids=type)
def test_a_malformed_edge_is_named(edge):
    with pytest.raises(anabranch.ArgumentError, match="an edge is") as caught:
        Graph([edge], entry=0)
    assert repr(edge) in str(caught.value)


def test_an_unhashable_node_is_named():
    with pytest.raises(anabranch.ArgumentError, match=r"\[1\] is not hashable"):
        Graph([(0, [1])], entry=0)


@pytest.mark.parametrize(
    "ask",
    [
        Graph.successors,
        Graph.predecessors,
        Graph.outgoing_edges,
        Graph.incoming_edges,
        Graph.descendants,
        Graph.dominators,
        Graph.post_dominators,
        Graph.innermost_loop,
        Graph.loops_around,
        lambda graph, node: graph.dominates(0, node),
        lambda graph, node: graph.post_dominates(node, 0),
        lambda graph, node: graph.sort_topologically([node]),
        lambda graph, node: graph.iterated_dominance_frontier([node]),
        lambda graph, node: graph.with_exits([node]),
        lambda graph, node: graph.solve_gen_kill({node: "x"}),
        lambda graph, node: graph.solve_gen_kill({}).before(node),
        lambda graph, node: Graph.from_networkx(graph.to_networkx(), node),
    ],
)
def test_an_unknown_node_is_named(ask):
    with pytest.raises(anabranch.UnknownNameError, match="no node 'stray'"):
        ask(Graph([(0, 1)], entry=0), "stray")


def test_equality_ignores_order_and_nothing_else():
    edges = [(0, 1, ["x"]), (0, 1, ["y"]), (1, 2)]
    graph = Graph(edges, entry=0)
    same = Graph(edges[::-1], entry=0, exits=[2])
    assert (graph, hash(graph)) == (same, hash(same))
    assert graph != Graph(edges, entry=1)
    assert graph != Graph(edges, entry=0, nodes=[3])
    assert graph != Graph(edges, entry=0, exits=[1])
    assert graph != Graph([edges[0], edges[0], edges[2]], entry=0)
    assert graph != Graph([*edges[:2], (1, 3)], entry=0)
    assert graph != Graph([*edges[:2], (2, 1)], entry=0)
    assert graph != edges


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)
def test_a_copy_gives_the_same_answers(samples, clone):
    for graph, _, _ in samples[:50]:
        graph = graph.with_exits(graph.nodes[2::4])
        twin, loops = clone((graph, graph.loops()))
        assert (twin, twin.dump()) == (graph, graph.dump())
        assert loops == twin.loops() == graph.loops()
        assert set(loops) == set(graph.loops())


def test_a_pickle_of_another_version_is_refused():
    load, (version, state) = Graph([], entry=0).__reduce__()
    with pytest.raises(anabranch.InputError, match=f"format {version + 1}"):
        load(version + 1, state)


def test_networkx_round_trips_keep_everything():
    data = [None, "plain", {"weight": 2}, {}, {"data": 1}]
    graph = Graph([(0, 1 + at, item) for at, item in enumerate(data)], 0, nodes=[9], exits=[0])
    peer = graph.to_networkx()
    assert (type(peer), peer.edges[0, 3]) == (nx.DiGraph, {"weight": 2})
    assert Graph.from_networkx(peer) == graph
    dead_exit = Graph([(0, 1), (2, 1)], 0, exits=[2])
    assert Graph.from_networkx(dead_exit.to_networkx()) == dead_exit
    parallel = Graph([(0, 1, "a"), (0, 1, "b")], entry=0)
    assert type(parallel.to_networkx()) is nx.MultiDiGraph
    assert Graph.from_networkx(parallel.to_networkx()) == parallel


def test_networkx_graphs_need_a_direction_and_an_entry():
    with pytest.raises(anabranch.ArgumentError, match="directed"):
        Graph.from_networkx(nx.path_graph(2), 0)
    with pytest.raises(anabranch.ArgumentError, match="entry"):
        Graph.from_networkx(nx.path_graph(2, nx.DiGraph))


def test_a_node_that_refers_to_its_graph_is_collected():
    class Node:
        pass

    node = Node()
    graph = Graph([(node, node, node)], entry=node)
    node.keeps = (graph, graph.loops(), graph.solve_gen_kill({node: [node]}))
    watch = weakref.ref(node)
    del node, graph
    gc.collect()
    assert watch() is None


def test_a_long_call_lets_other_threads_run():
    graph = Graph(((node, node + 1) for node in range(300_000)), entry=0)
    started, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (started.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    # With this interval a thread runs only when another gives up the GIL of its own accord.
    sys.setswitchinterval(1000)
    try:
        other.start()
        started.set()
        assert any(graph.exits() and ran for _ in range(100))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_function_has_a_graph_with_and_without_exception_edges():
    source = "def f(g):\n    try:\n        g()\n    except OSError:\n        return 1\n"
    function = anabranch.parse(source).find("f")
    graph, calm = function.graph, function.graph_without_exceptions
    edges = [edge for block in function.blocks for edge in block.edges]
    assert graph is function.graph
    assert (graph.nodes, graph.entry) == (function.blocks, function.blocks[0])
    assert list(graph.edges) == [(edge.source, edge.target, edge) for edge in edges]
    assert [edge for _, _, edge in calm.edges] == [it for it in edges if it.kind != "unwind"]
    handler = next(edge.target for edge in edges if edge.kind == "unwind")
    assert handler in graph.live_nodes() & calm.dead_nodes()
