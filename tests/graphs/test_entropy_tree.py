import networkx as nx
import numpy as np
import pytest
from samples import from_networkx, random_graphs

from graphward.graphs.entropy_tree import entropy_tree


def entropy(graph, levels):
    total, nodes = 2 * graph.number_of_edges(), np.arange(len(graph))
    chain = [nodes, *levels, np.zeros_like(nodes)]
    bits = 0
    for level, above in nx.utils.pairwise(chain):
        for name in np.unique(level):
            members = nodes[level == name]
            parent = nodes[above == above[members[0]]]
            if cut := nx.cut_size(graph, members.tolist()):
                bits -= cut / total * np.log2(nx.volume(graph, members.tolist()) / nx.volume(graph, parent.tolist()))
    return bits


def test_two_triangles():
    graph = nx.barbell_graph(3, 0)
    tree = entropy_tree(from_networkx([graph]), 1)
    assert entropy(graph, []) == pytest.approx(2.5567, abs=1e-4)
    assert entropy(graph, [np.repeat([0, 3], 3)]) == pytest.approx(1.6995, abs=1e-4)
    # Greedy merging joins the bridge before either triangle closes, and so stops short of the best tree.
    assert entropy(graph, tree.T) == pytest.approx(1.8656, abs=1e-4)


def test_cliques_in_a_ring_are_found():
    tree = entropy_tree(from_networkx([nx.ring_of_cliques(6, 5)]), 1)
    assert tree[:, 0].tolist() == np.repeat(np.arange(0, 30, 5), 5).tolist()


@pytest.mark.parametrize("graph", [nx.path_graph(200), nx.karate_club_graph(), nx.ladder_graph(30)])
def test_each_level_lowers_the_entropy(graph):
    levels = entropy_tree(from_networkx([graph]), 2).T
    assert entropy(graph, []) > entropy(graph, levels[:1]) > entropy(graph, levels)


@pytest.mark.parametrize("directed", [False, True])
def test_levels_nest_and_ignore_other_graphs(directed):
    graphs = random_graphs(directed=directed)
    tree = entropy_tree(graphs, 3)
    parents = tree[tree[:, 0] + graphs.node_ptr[graphs.node_graph], 1]
    assert (parents == tree[:, 1]).all()
    assert (np.vstack([entropy_tree(graphs[position], 3) for position in range(len(graphs))]) == tree).all()
