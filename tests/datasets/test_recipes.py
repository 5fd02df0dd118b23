import gzip
import struct

import networkx as nx
import numpy as np
import pytest

from graphward.core.errors import InputError
from graphward.datasets import load, mnist
from graphward.graphs import topology

SMALL = "spurious-motif:train_graphs=30:validation_graphs=6:test_graphs=6"


@pytest.mark.parametrize("crane", ["original", "current"])
def test_true_edges_form_the_labelled_motif(crane):
    graphs = load(f"{SMALL}:crane={crane}")
    fan = nx.complete_multipartite_graph(1, 4)
    nx.add_path(fan, [1, 2, 3, 4])
    motifs = {"cycle": nx.cycle_graph(5), "house": nx.house_graph()}
    motifs["crane"] = nx.complete_bipartite_graph(2, 3) if crane == "original" else fan
    for graph in graphs.to_networkx():
        truth = nx.Graph((u, v) for u, v, is_true in graph.edges(data="edge_truth") if is_true)
        assert nx.is_isomorphic(truth, motifs[graph.graph["label"]])
    assert (topology.count_components(graphs) == 1).all()


def test_bias_and_sizes():
    graphs = load("spurious-motif:bias=0.7")
    favoured = graphs.columns["base"] == np.array(["tree", "ladder", "wheel"])[graphs.y]
    for split, count, bias, nodes in (
        ("train", 9000, 0.7, 18.6),
        ("validation", 3000, 1 / 3, 18.6),
        ("test", 6000, 1 / 3, 89.7),
    ):
        chosen = graphs.columns["split"] == split
        assert np.bincount(graphs.y[chosen]).tolist() == [count // 3] * 3
        assert favoured[chosen].mean() == pytest.approx(bias, abs=0.03)
        assert graphs.num_nodes[chosen].mean() == pytest.approx(nodes, rel=0.03)
    places = graphs.edges / (graphs.num_nodes - 1)[graphs.edge_graph, None]
    assert places[graphs.edge_truth].mean() == pytest.approx(0.5, abs=0.01)


def test_options():
    graphs = load(SMALL)
    assert load(SMALL).fingerprint == graphs.fingerprint != load(f"{SMALL}:seed=1").fingerprint
    assert np.array_equal(load(f"{SMALL}:bias=0.5")[30:].edges, graphs[30:].edges)
    assert load(f"{SMALL}:test=same").num_nodes.max() <= 27
    assert len(load(f"{SMALL}:noise=0").edges) < len(graphs.edges)
    with pytest.raises(InputError, match="bias"):
        load("spurious-motif:bias=2")


def test_sample_is_stratified_within_the_split(tmp_path):
    name = "spurious-motif:train_graphs=300:sample=42:validation_graphs=60:test_graphs=60"
    graphs = load(name)
    counts = [graphs[graphs.columns["split"] == split].class_counts.tolist() for split in ("train", "test")]
    assert (len(graphs), counts) == (42, [[10] * 3, [2] * 3])
    assert load(name).fingerprint == graphs.fingerprint
    (tmp_path / "rare.csv").write_text("smiles,y\n" + "CC,0\n" * 99 + "CO,1\n")
    rare = load(f"{tmp_path / 'rare.csv'}:sample=5")
    assert (rare.labels, rare.ids[-1]) == ([0, 0, 0, 0, 1], 100)
    assert "sample of 5 of the 100" in rare.origin.notes[0]


@pytest.fixture(params=["train", "train30k"])
def digits(request, tmp_path, monkeypatch):
    """Idx files of bars, under the publishers' names and under those of a shortened set."""
    images = np.zeros((8, 28, 28), np.uint8)
    for i, image in enumerate(images):
        image[4:24, 4 + 2 * i : 8 + 2 * i] = 255
    (tmp_path / "mnist").mkdir()
    for part in (request.param, "t10k"):
        for kind, header, body in (("images-idx3", (0x803, 8, 28, 28), images), ("labels-idx1", (0x801, 8), range(8))):
            data = struct.pack(f">{len(header)}I", *header) + bytes(body)
            (tmp_path / "mnist" / f"{part}-{kind}-ubyte.gz").write_bytes(gzip.compress(data))
    monkeypatch.setenv("GRAPHWARD_DATA", str(tmp_path))
    return "mnist-75sp:train_graphs=4:validation_graphs=2:test_graphs=8"


def test_mnist_variants_change_only_the_test_intensities(digits, monkeypatch):
    clean = load(digits)
    assert clean.labels[:7] == [0, 1, 2, 3, 7, 6, 0]
    assert clean.num_nodes.max() <= 75
    assert clean.edge_truth.any()
    assert clean[:4].node_features.values.std(axis=0) == pytest.approx(1, abs=1e-3)
    monkeypatch.setattr(mnist, "_superpixels", lambda image: pytest.fail("not cached"))
    shifts = {}
    for variant in ("noise", "color", "noise-color"):
        graphs = load(f"{digits}:variant={variant}")
        shift = graphs.node_features.values - clean.node_features.values
        assert np.array_equal(graphs.edges, clean.edges)
        assert not shift[: clean.node_ptr[6]].any() and not shift[:, 3:].any()
        shifts[variant] = shift[clean.node_ptr[6] :, :3]
    assert np.ptp(shifts["noise"], axis=1).max() == 0 < np.ptp(shifts["color"], axis=1).min()
    assert [shifts["noise"].std(), shifts["color"].std()] == pytest.approx([0.4, 0.6], rel=0.15)
    assert shifts["noise-color"] == pytest.approx(shifts["noise"] + shifts["color"], abs=1e-5)
    with pytest.raises(InputError, match="8 training and validation images"):
        load("mnist-75sp")
