import networkx as nx
import numpy as np
from samples import from_networkx, random_graphs

from graphward.analysis.sketch import MAX_EDGES, MAX_NODES, sketch
from graphward.graphs import Edits


def test_it_marks_the_edits_of_its_own_graph_alone():
    graphs = from_networkx([nx.path_graph(3), nx.path_graph(4)])
    edits = Edits(
        np.array([[0, 0, 2], [1, 1, 0], [1, 0, 3], [1, 3, 4]]), np.array([[1, 4]]), graphs.node_features[np.array([0])]
    )
    drawn = sketch(graphs, 1, edits)
    assert (drawn.id, len(drawn.labels), drawn.changed_nodes, drawn.cropped) == (2, 5, [4], None)
    assert (drawn.edges, drawn.added, drawn.removed) == ([(0, 1), (1, 2), (2, 3)], [(0, 3), (3, 4)], [(0, 1)])


def test_a_large_graph_is_cropped_around_its_edits():
    drawn = sketch(from_networkx([nx.path_graph(5000)]), 0, Edits(np.array([[0, 100, 4000], [0, 2000, 2001]])))
    assert len(drawn.labels) == MAX_NODES and len(drawn.added) == len(drawn.removed) == 1
    assert nx.number_connected_components(nx.Graph(drawn.edges)) == 3
    assert "of 5,000 nodes" in drawn.cropped and "around the edits" in drawn.cropped


def test_a_dense_graph_keeps_its_top_edges():
    graphs = from_networkx([nx.path_graph(3), nx.complete_graph(100)])
    scores = np.zeros(len(graphs.edges))
    scores[-1] = 7
    drawn = sketch(graphs, 1, marked=scores)
    assert len(drawn.edges) == len(drawn.scores) == MAX_EDGES and max(drawn.scores) == 1


def test_graphs_with_one_node_or_no_edge_or_no_features():
    graphs = random_graphs(kinds=0)
    for position in (0, len(graphs) - 1):
        drawn = sketch(graphs, position, marked=np.ones(len(graphs.edges)))
        assert drawn.labels == [""] * graphs.num_nodes[position] and drawn.edges == drawn.scores == []
