import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data, InMemoryDataset

from graphward.core.errors import InputError
from graphward.datasets import load


@pytest.mark.parametrize("names", [(4, 2, 6), ("b", (1, 2), frozenset("a"))])
def test_nodes_named_by_anything_hashable(names):
    graph = nx.Graph()
    graph.add_nodes_from((name, {"size": size}) for size, name in enumerate(names))
    graph.add_edge(names[2], names[0])
    graphs = load([graph], ["a"])
    assert (graphs.edges.tolist(), graphs.node_features.values.ravel().tolist()) == ([[0, 2]], [0, 1, 2])


def test_attributes_of_any_key_and_kind():
    graph = nx.Graph(y="toxic")
    graph.add_node(0, **{"kind": "C", "edge_index": 2.5, "weight": np.float32(1)}, vector=np.array([1, 2]))
    graph.add_node(1, weight=3, vector=torch.tensor([3.0, 4.0]), style={"color": "red"})
    graph.nodes[1][7] = True
    graph.add_edge(0, 1, weight=9, kind="double")
    graphs = load([graph])
    nodes, edges = graphs.node_features, graphs.edge_features
    assert nodes.names == ("kind", "7", "edge_index", "vector[0]", "vector[1]", "weight")
    assert (nodes.codes.tolist(), nodes.values.tolist()) == ([[0], [-1]], [[0, 2.5, 1, 2, 1], [1, 0, 3, 4, 3]])
    assert (edges.categories[0].vocabulary, edges.values.tolist()) == (("double",), [[9]])
    assert graphs.labels == ["toxic"]
    assert "'edge_index' is missing on 1 nodes" in " ".join(graphs.origin.notes)
    assert "'style'" in " ".join(graphs.origin.notes)


def test_direction_is_the_users_choice():
    source = [nx.DiGraph([(0, 1), (1, 0), (2, 1)]), nx.Graph([(0, 1)]), nx.DiGraph()]
    merged, kept = load(source, [0, 1, 1]), load(source, [0, 1, 1], directed=True)
    assert (merged.num_edges.tolist(), kept.num_edges.tolist()) == ([2, 1], [3, 2])
    assert "1 of 3 edges run in one direction only" in merged.origin.notes[0]
    assert [entry.id for entry in kept.origin.skipped] == [3]


def pyg_list():
    edge = torch.tensor([[0, 1], [1, 0]])
    return [
        Data(torch.tensor([[1, 5], [2, 6]]), edge, torch.tensor([0.5, 0.5]), y=torch.tensor([[-1.0]]), site="a"),
        Data(torch.tensor([[3, 7]]), edge[:, :0], torch.empty(0), y=torch.tensor([[1.0]]), site="b"),
        Data(torch.tensor([[4, 8]]), edge[:, :0], torch.empty(0), y=torch.tensor([[np.nan]]), site="b"),
    ]


def in_memory(items):
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate(items)
    return dataset


@pytest.mark.parametrize("container", [list, iter, in_memory, Batch.from_data_list])
def test_pyg_tensors_pass_through(container):
    graphs = load(container(pyg_list()), columns=["site"])
    assert graphs.node_features.values.tolist() == [[1, 5], [2, 6], [3, 7]]
    assert graphs.edge_features.values.tolist() == [[0.5]]
    assert (graphs.node_features.is_integer, graphs.edge_features.is_integer) == (True, False)
    assert load(graphs.to_networkx()).to_pyg()[0].x.dtype == torch.int64
    assert (repr(graphs.labels), graphs.columns["site"].tolist()) == ("[-1.0, 1.0]", ["a", "b"])
    assert graphs.origin.skipped[0].reason == "the label is empty"


def test_one_of_several_tasks():
    items = [Data(num_nodes=1, y=torch.tensor([[i % 2, i // 2]])) for i in range(4)]
    with pytest.raises(InputError, match=r"y\[0\], y\[1\]"):
        load(items)
    assert load(items, "y[1]").labels == [0, 0, 1, 1]


@pytest.mark.parametrize("labels", [np.array([1, 0, 1]), torch.tensor([[1], [0], [1]]), (1, 0, 1)])
def test_labels_in_any_sequence(labels):
    graphs = load(np.array(["CC", "bad", "CO"]), labels)
    assert (repr(graphs.labels), graphs.ids.tolist()) == ("[1, 1]", [1, 3])


def with_attribute(*values):
    graph = nx.Graph()
    graph.add_nodes_from(enumerate({"v": value} for value in values))
    return [graph]


def test_numbers_stored_as_text():
    assert load(with_attribute("0.5", "n/a", 2), [0]).node_features.values.tolist() == [[0.5], [0], [2]]
    assert load(with_attribute([1, "n/a"], ["2", 3]), [0]).node_features.values.tolist() == [[1, 0], [2, 3]]
    assert load(with_attribute("6", "10"), [0]).node_features.categories[0].vocabulary == ("6", "10")


@pytest.mark.parametrize(
    ("source", "labels", "message"),
    [
        ([], None, "no graphs"),
        (3, None, "Cannot load a int"),
        (["CC", nx.Graph()], [0, 1], "Item 2"),
        (["CC"], None, "no labels"),
        (["CC"], [0, 1], "2 labels for 1 graphs"),
        (["CC"] * 4, [0.1, 0.2, 0.3, 0.4], "continuous"),
        (with_attribute([1], [1, 2]), [0], "vectors of 1 to 2"),
        (with_attribute(np.inf), [0], "infinite"),
        ([Data(torch.ones(1, 1), torch.tensor([[0], [1]]))], [0], "node that does not exist"),
        ([Data(torch.ones(1, 1)), Data(torch.ones(1, 2))], [0, 1], "2 columns, not 1"),
        ([Data(num_nodes=n, y=torch.zeros(n)) for n in (2, 3)], None, "one label a graph"),
    ],
)
def test_bad_objects_name_the_cause(source, labels, message):
    with pytest.raises(InputError, match=message):
        load(source, labels)
