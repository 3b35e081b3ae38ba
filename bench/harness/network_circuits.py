"""The circuits that the race on tensor networks writes for itself."""

import random

from .circuits import Operation
from .wide_circuits import Model


def regular_graph(vertices: int, degree: int, draw: random.Random) -> list[tuple[int, int]]:
    """Pairs the ends of edges at random, until there is no loop and no double edge."""
    ends = list(range(vertices)) * degree
    while True:
        draw.shuffle(ends)
        edges = {(min(a, b), max(a, b)) for a, b in zip(ends[::2], ends[1::2], strict=True) if a != b}
        if 2 * len(edges) == len(ends):
            return sorted(edges)


def qaoa(vertices: int, layers: int) -> Model:
    """MaxCut on a random graph in which each vertex has three edges."""
    draw = random.Random(1)
    edges = regular_graph(vertices, 3, draw)
    gates = [Operation("h", [qubit], []) for qubit in range(vertices)]
    for _ in range(layers):
        cost, mixer = draw.uniform(0.2, 1.2), draw.uniform(0.2, 1.2)
        gates += [Operation("rzz", list(edge), [cost]) for edge in edges]
        gates += [Operation("rx", [qubit], [mixer]) for qubit in range(vertices)]
    return Model(vertices, gates)
