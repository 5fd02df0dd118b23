"""Small sets that tests share."""

import networkx as nx
import numpy as np

from graphward.graphs import Category, Features, pack


def from_networkx(graphs, y=None, kinds=3, seed=0, directed=False, edge_kinds=0, numbers=0):
    """Graphs on nodes 0..n-1, with random features."""
    rng = np.random.default_rng(seed)
    sizes = np.array([len(graph) for graph in graphs])
    starts = np.cumsum(sizes) - sizes
    arcs = [(u + start, v + start) for graph, start in zip(graphs, starts, strict=True) for u, v in graph.edges]

    def features(rows, kinds, numbers):
        categories = (Category("kind", tuple("abcdefgh"[:kinds])),) if kinds else ()
        codes = rng.integers(max(kinds, 1), size=(rows, len(categories)))
        return Features(codes, rng.normal(size=(rows, numbers)), categories, tuple("xyz"[:numbers]))

    y = np.arange(len(graphs)) % 2 if y is None else np.array(y)
    return pack(
        sizes,
        np.array(arcs),
        y,
        ("no", "yes", "maybe")[: max(y.max() + 1, 2)],
        node_features=features(sizes.sum(), kinds, numbers),
        arc_features=features(len(arcs), edge_kinds, 0),
        directed=directed,
    )


def random_graphs(count=12, seed=0, directed=False, **features):
    """Random graphs, among them one with a single node and one with no edge."""
    rng = np.random.default_rng(seed)
    graphs = [
        nx.gnp_random_graph(int(rng.integers(5, 14)), 0.3, seed=seed + i, directed=directed) for i in range(count - 2)
    ]
    return from_networkx(
        [nx.empty_graph(1), *graphs, nx.empty_graph(6)], None, seed=seed, directed=directed, **features
    )


def planted(count=200, seed=0, **features):
    """A task that only structure solves: "no" graphs are paths, and "yes" graphs are trees with a hub."""
    rng = np.random.default_rng(seed)
    graphs = []
    for i in range(count):
        size = int(rng.integers(12, 18))
        spokes = 4 * (i % 2)
        graph = nx.path_graph(size - spokes)
        graph.add_edges_from((3, leaf) for leaf in range(size - spokes, size))
        graphs.append(graph)
    return from_networkx(graphs, seed=seed, **features)


def chains(count, seed=0):
    """Regular enough for an edit to show, as molecules are: random thin trees, where "yes" ones hold a 6-ring."""
    rng, graphs = np.random.default_rng(seed), []
    for i in range(count):
        graph = nx.cycle_graph(6) if i % 2 else nx.path_graph(6)
        for node in range(6, int(rng.integers(14, 24))):
            graph.add_edge(node, int(rng.choice([other for other, degree in graph.degree if degree < 3])))
        graphs.append(graph)
    return from_networkx(graphs, seed=seed, kinds=6)
