"""Dominators beside NetworkX from Python, and beside petgraph from Rust."""

import subprocess
from collections.abc import Callable
from time import process_time

import networkx
from measuring import ROOT, print_table

import anabranch

NODES = 100_000
ROUNDS = 5

Edges = list[tuple[object, object]]

# NetworkX is quadratic on the Rust benchmark's other two shapes, as petgraph is.
UNITS = {
    "diamonds": [(0, 1), (0, 2), (1, 3), (2, 3)],
    "loops": [(0, 1), (1, 2), (2, 3), (3, 2), (3, 4), (4, 1), (1, 5)],
    "irreducible": [(0, 1), (0, 2), (1, 2), (2, 1), (1, 3), (2, 3)],
}


def repeated(unit: list[tuple[int, int]], name: Callable[[int], object]) -> Edges:
    """Copies of `unit` in sequence: the last node of each is the first of the next."""
    step = max(target for _, target in unit)
    return [(name(start + a), name(start + b)) for start in range(0, NODES, step) for a, b in unit]


def ours(edges: Edges) -> object:
    return anabranch.Graph(edges, entry=edges[0][0]).immediate_dominators()


def theirs(edges: Edges) -> object:
    return networkx.immediate_dominators(networkx.DiGraph(edges), edges[0][0])


def seconds(job: Callable[[Edges], object], edges: Edges) -> float:
    start = process_time()
    job(edges)
    return process_time() - start


def beside_networkx() -> None:
    rows = []
    for shape, unit in UNITS.items():
        for name in (int, str):
            edges = repeated(unit, name)
            assert ours(edges) == theirs(edges)
            rounds = [(seconds(ours, edges), seconds(theirs, edges)) for _ in range(ROUNDS)]
            mine, peer = map(min, zip(*rounds, strict=True))
            times = (f"{mine * 1000:.0f} ms", f"{peer * 1000:.0f} ms", f"{peer / mine:.1f}x")
            rows.append((shape, name.__name__, *times))
    print(f"Building a graph of {NODES:,} nodes and finding its immediate dominators\n")
    print_table(["Shape", "Nodes", "Anabranch", f"NetworkX {networkx.__version__}", "Ratio"], rows)


def beside_petgraph() -> None:
    print("Dominators of a graph that is already built\n", flush=True)
    command = ["cargo", "bench", "--quiet", "--package=anabranch-graph", "--bench=dominators"]
    subprocess.run(command, cwd=ROOT, check=True)


if __name__ == "__main__":
    beside_networkx()
    beside_petgraph()
