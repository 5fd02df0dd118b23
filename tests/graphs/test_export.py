import inputs
import numpy as np
import pytest
import samples
from torch_geometric.data import Batch

from graphward import io
from graphward.datasets import load
from graphward.graphs import Edits

SETS = {
    "features": lambda: samples.random_graphs(kinds=8, edge_kinds=2, numbers=2),
    "bare": lambda: samples.random_graphs(kinds=0),
    "directed": lambda: samples.random_graphs(directed=True),
    "motif": lambda: load("spurious-motif:train_graphs=4:validation_graphs=0:test_graphs=1"),
    "molecules": lambda: load(inputs.SMILES, inputs.LABELS),
}


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("form", ["networkx", "pyg", "file"])
def test_round_trip(name, form, tmp_path):
    graphs = SETS[name]()
    exported = io.write(graphs, graphs, tmp_path) if form == "file" else getattr(graphs, f"to_{form}")()
    back = load(exported, directed=graphs.directed)
    assert back.fingerprint == graphs.fingerprint
    assert np.array_equal(back.edge_truth, graphs.edge_truth)


def test_pyg_graphs_batch():
    graphs = SETS["features"]()
    batch = Batch.from_data_list(graphs.to_pyg())
    assert batch.x.shape == (graphs.node_ptr[-1], 10)
    assert batch.edge_attr.shape == (2 * len(graphs.edges), 2)
    assert (batch.y.tolist(), batch.is_undirected()) == (graphs.y.tolist(), True)


def test_changed_pyg_features_are_taken_as_they_are():
    items = samples.random_graphs().to_pyg()
    for item in items:
        item.x = item.x * 0.5
    assert load(items).node_features.values.max() == 0.5


def test_written_set_keeps_its_schema_through_an_edited_copy(tmp_path):
    generated = SETS["motif"]()
    graphs = load(io.write(generated, generated, tmp_path / "first"))
    edited = graphs.apply(Edits([(1, 0, 1)]))[1:]
    copy = load(io.write(edited, graphs, tmp_path / "second"))
    assert (copy.classes, copy.columns["base"].tolist()) == (graphs.classes, edited.columns["base"].tolist())
    assert inputs.content(copy) == inputs.content(edited)


def test_skipped_graphs_keep_their_places_in_a_written_list(tmp_path):
    graphs = load(["CC", "bad", "CO"], ["a", "a", "b"])
    assert load(io.write(graphs, graphs, tmp_path)).ids.tolist() == [1, 3]
