import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import from_networkx, random_graphs

from graphward.graphs import Edits, GraphSet, topology

SEEDS = st.integers(0, 1000)


def edge_sets(graphs):
    return [set(map(tuple, graphs[position].edges.tolist())) for position in range(len(graphs))]


@given(SEEDS, st.booleans())
def test_flips_toggle_pairs_and_twice_is_no_change(seed, directed):
    graphs, rng = random_graphs(seed=seed, directed=directed, edge_kinds=3), np.random.default_rng(seed)
    flips = [(g, *rng.choice(graphs.num_nodes[g], 2, replace=False)) for g in rng.integers(1, len(graphs), size=60)]
    expected, before = edge_sets(graphs), graphs.fingerprint
    for g, u, v in flips:
        expected[g] ^= {(u, v) if directed else (min(u, v), max(u, v))}
    edited = graphs.apply(Edits(flips))
    assert edge_sets(edited) == expected and graphs[:].fingerprint == before
    assert edge_sets(edited.apply(Edits(flips))) == edge_sets(graphs)
    assert np.array_equal(
        edited.edge_rows(np.column_stack([edited.edge_graph, edited.edges])), range(len(edited.edges))
    )


@given(SEEDS)
def test_an_edit_does_not_depend_on_the_other_graphs(seed):
    graphs = random_graphs(seed=seed, edge_kinds=3)
    assert graphs.apply(Edits([[11, 0, 1]]))[11].fingerprint == graphs[11].apply(Edits([[0, 0, 1]])).fingerprint


@given(SEEDS)
def test_selection_and_concatenation_undo_each_other(seed):
    graphs = random_graphs(seed=seed, numbers=2, edge_kinds=2)
    order = np.random.default_rng(seed).permutation(len(graphs))
    joined = GraphSet.concatenate([graphs[order[:5]], graphs[order[5:]]])
    assert joined[np.argsort(order)].fingerprint == graphs.fingerprint


@given(SEEDS)
def test_topology_agrees_with_networkx(seed):
    originals = [nx.gnp_random_graph(12, 0.18, seed=seed + i) for i in range(4)]
    graphs = from_networkx(originals, kinds=0)
    assert topology.count_components(graphs).tolist() == [nx.number_connected_components(g) for g in originals]
    bridges = {(g, *edge) for g, graph in enumerate(originals) for edge in map(sorted, nx.bridges(graph))}
    assert set(map(tuple, np.column_stack([graphs.edge_graph, graphs.edges])[topology.bridges(graphs)])) == bridges
    renumbered = from_networkx([nx.relabel_nodes(g, lambda node: node * 5 % 12) for g in originals], kinds=0)
    assert np.array_equal(topology.graph_hashes(renumbered), topology.graph_hashes(graphs))


def test_nodes_can_be_added_and_rewritten():
    graphs = random_graphs()
    rows = graphs.node_features[np.array([3, 4])]
    edited = graphs.apply(Edits([[0, 0, 1]], [[0, 0], [0, 1]], rows))
    assert edited.num_nodes[0] == 2 and np.array_equal(edited[0].node_features.codes, rows.codes)
    assert edited[1:].fingerprint == graphs[1:].fingerprint


@pytest.mark.parametrize("flip", [[0, 0, 1], [1, 2, 2], [99, 0, 1], [1, -1, 0]])
def test_an_impossible_flip_is_refused(flip):
    with pytest.raises(ValueError, match="flip"):
        random_graphs().apply(Edits([flip]))


def test_a_set_cannot_be_changed_in_place():
    with pytest.raises(ValueError, match="read-only"):
        random_graphs().edges[0] = 0
