from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from samples import from_networkx, random_graphs

from graphward.graphs.counts import SIZES, UNCOUNTED, edge_counts


def by_enumeration(graph, pattern):
    found = Counter()
    if pattern == "cycles":
        for cycle in nx.chordless_cycles(graph, 6):
            found.update((frozenset(pair), len(cycle)) for pair in nx.utils.pairwise(cycle, cyclic=True))
    else:
        for clique in nx.enumerate_all_cliques(graph):
            found.update((frozenset(pair), len(clique)) for pair in combinations(clique, 2))
    return found


@pytest.mark.parametrize("pattern", SIZES)
def test_counts_match_enumeration(pattern):
    shapes = [nx.gnp_random_graph(13, density, seed=seed) for seed in range(3) for density in (0.2, 0.4, 0.7)]
    shapes += [nx.wheel_graph(7), nx.empty_graph(1), nx.complete_graph(6), nx.ladder_graph(4), nx.empty_graph(3)]
    graphs = from_networkx(shapes)
    found = [by_enumeration(shape, pattern) for shape in shapes]
    expected = [
        [found[position][frozenset(edge), size] for size in SIZES[pattern]]
        for position, edge in zip(graphs.edge_graph, graphs.edges.tolist(), strict=True)
    ]
    assert np.all(np.sum(expected, axis=0) > 0)
    assert edge_counts(graphs, pattern).tolist() == expected


def test_opposite_edges_count_once():
    graphs = from_networkx([nx.cycle_graph(4).to_directed()], directed=True)
    assert edge_counts(graphs, "cycles").sum(axis=0).tolist() == [0, 4, 0, 0]


def test_a_large_hub_is_counted_in_full():
    counts = edge_counts(from_networkx([nx.wheel_graph(5000)]), "cycles")
    assert counts.sum(axis=0).tolist() == [3 * 4999, 0, 0, 0]


def test_a_dense_graph_keeps_its_triangles_and_spoils_no_other():
    dense, small = nx.gnp_random_graph(150, 0.5, seed=0), nx.cycle_graph(6)
    counts = edge_counts(from_networkx([dense, small]), "cycles")
    assert counts[:-6, 0].sum() == sum(nx.triangles(dense).values())
    assert (counts[:-6, 1:] == UNCOUNTED).all()
    assert (counts[-6:] == [0, 0, 0, 1]).all()


def test_no_edges():
    assert edge_counts(random_graphs()[0], "cycles").shape == (0, 4)
