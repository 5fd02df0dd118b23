import inputs
import numpy as np
import pytest

from graphward import io
from graphward.core.errors import InputError
from graphward.datasets import load
from graphward.graphs import Edits, export

BARE = {"node_labels": None, "node_attributes": None, "edge_labels": None}
TWO = BARE | {"A": "1, 2\n2, 1\n", "graph_indicator": "1\n1\n2\n", "graph_labels": "0\n1\n"}


@pytest.mark.parametrize(
    ("parts", "x"),
    [
        ({}, [[], [], []]),
        ({"node_attributes": "0.5\n1\n-2e1"}, [[0.5], [1], [-20]]),
        ({"node_attributes": "0,5;1\n2;3\n4;-1,5"}, [[0.5, 1], [2, 3], [4, -1.5]]),
        ({"node_labels": "1\n4\n1\n"}, [[1, 0, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0]]),
        ({"node_labels": "0, 5\n1, 5\n0, 6\n"}, [[1, 0, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]]),
        ({"node_labels": "0\n1\n0\n", "node_attributes": "7\n8\n9\n"}, [[7, 1, 0], [8, 0, 1], [9, 1, 0]]),
        ({"node_labels": "0\n1000000000\n0\n"}, [[1, 0], [0, 1], [1, 0]]),
    ],
)
def test_features_and_a_last_graph_with_no_edge(parts, x, tmp_path):
    graphs = load(inputs.tu(tmp_path, **TWO | parts))
    assert export.as_matrix(graphs.node_features).tolist() == x
    assert graphs.num_edges.tolist() == [1, 0]


@pytest.mark.parametrize(
    "change",
    [
        str.rstrip,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(", ", ";"),
        lambda text: text.replace(", ", "\t"),
        lambda text: "\n" + text.replace("\n", " \n\n "),
    ],
)
def test_files_as_people_save_them(change, tmp_path):
    folder = inputs.tu(tmp_path)
    clean = load(folder)
    for file in folder.iterdir():
        file.write_bytes(change(file.read_text()).encode())
    assert load(folder).fingerprint == clean.fingerprint


def test_nodes_need_not_be_grouped_by_graph(tmp_path):
    parts = {"A": "1, 3\n3, 1\n", "graph_indicator": "2\n1\n2\n", "node_attributes": "1\n2\n3\n"}
    graphs = load(inputs.tu(tmp_path, **TWO | parts))
    assert graphs.node_features.values.ravel().tolist() == [2, 1, 3]
    assert graphs.num_edges.tolist() == [0, 1]
    assert inputs.content(load(io.write(graphs, graphs, tmp_path / "out"))) == inputs.content(graphs)


def test_direction_loops_and_skipped_graphs_are_reported_and_survive_a_copy(tmp_path):
    parts = {"A": "1, 2\n2, 2\n3, 4\n3, 4\n", "graph_indicator": "1\n1\n3\n3\n3\n", "graph_labels": "0\n5\n1\n"}
    graphs = load(inputs.tu(tmp_path, **BARE | parts))
    facts = io.describe(graphs)
    assert (facts["edges"], facts["self_loops"], facts["classes"]) == (3, 1, {"0": 1, "1": 1})
    assert facts["skipped"] == [{"id": 2, "reason": "the graph has no nodes"}]
    assert all(word in " ".join(facts["notes"]) for word in ("symmetrised", "1 repeated", "1 self-loops"))
    assert "Edges keep their direction." in load(tmp_path / "TOY", directed=True).origin.notes
    copy = io.write(graphs.apply(Edits([(1, 0, 1), (1, 1, 2)])), graphs, tmp_path / "out")
    assert (copy / "TOY_A.txt").read_text() == "1, 2\n2, 2\n4, 5\n5, 4\n"
    assert (copy / "TOY_graph_labels.txt").read_text() == "0\n5\n1\n"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"A": "1, 2\n2, 9\n"}, "edge 2 names node 9, which does not exist"),
        ({"A": "0, 1\n"}, "Nodes run from 1"),
        ({"A": "1, 3\n"}, "two graphs"),
        ({"A": "1, 2\n2, "}, "line 2.*cut off"),
        ({"A": "1, 2\nx, 1\n"}, "line 2: expected whole numbers"),
        ({"A": None}, "TOY_A.txt is missing"),
        ({"graph_labels": "0\n"}, "1 labels for 2 graphs"),
        ({"graph_labels": "label\n0\n1\n"}, "starts with a line that is not a label"),
        ({"graph_labels": None, "graph_attributes": "0.3\n0.7\n"}, "continuous"),
        ({"node_labels": "0\n1\n"}, "2 lines, and should have 3"),
        ({"node_attributes": "1\nnan\n2\n"}, "line 2: expected finite"),
        ({"graph_indicator": "1\n1\n90000000000\n"}, "limit"),
    ],
)
def test_bad_files_name_the_cause(parts, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(inputs.tu(tmp_path, **TWO | parts))


def test_edge_file_cut_at_the_end_of_a_line(tmp_path):
    arcs = [(u, v) for graph in range(13) for u, v in ((2 * graph + 1, 2 * graph + 2), (2 * graph + 2, 2 * graph + 1))]
    parts = {"graph_indicator": inputs.lines(np.repeat(range(1, 14), 2)), "graph_labels": "1\n" * 13}
    with pytest.raises(InputError, match="middle of graph 12"):
        load(inputs.tu(tmp_path, **BARE | parts, A=inputs.lines(arcs[:-3])))


def test_matches_pyg(tmp_path):
    from torch_geometric.io import read_tu_data

    folder = inputs.tu(tmp_path)
    theirs, ours = read_tu_data(str(folder), "TOY")[0], load(folder).to_pyg()
    assert np.array_equal(theirs.x, np.vstack([data.x for data in ours]))
    assert np.array_equal(theirs.edge_index, np.hstack([data.edge_index for data in ours]))
    assert np.array_equal(theirs.edge_attr, np.vstack([data.edge_attr for data in ours]))
    assert np.array_equal(theirs.y, np.hstack([data.y for data in ours]))
