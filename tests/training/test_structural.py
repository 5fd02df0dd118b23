import networkx as nx
import numpy as np
import pytest
from samples import from_networkx, planted, random_graphs

from graphward.graphs import Edits
from graphward.nn.counted import describe_nodes
from graphward.training.loop import Training, train
from graphward.training.specs import MODELS

RECIPE = {"hidden": (16, 16, 16), "epochs": 12, "batch_size": 32, "lr": 0.02}
MODEL_NAMES = ["gsn", "gsn:counts=cliques", "sep", "sep:hidden=8:norm=false", "gine:counts=cycles"]


def fit(name, graphs):
    return train(Training(graphs, MODELS.create(name, RECIPE)))


def test_counts_tell_a_hexagon_from_two_triangles_and_follow_edits():
    triangles = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    graphs = from_networkx([nx.cycle_graph(6), triangles] * 16, kinds=0)
    blind, counting = fit("gin:norm=false", graphs).logits(graphs), fit("gsn:norm=false", graphs)
    np.testing.assert_allclose(blind[0], blind[1], atol=1e-5)
    assert counting.predict(graphs[:2]).tolist() == ["no", "yes"]
    rewired = graphs[0].apply(Edits([[0, 2, 3], [0, 0, 5], [0, 0, 2], [0, 3, 5]]))
    assert counting.predict(rewired).tolist() == ["yes"]


def test_a_node_of_a_clique_of_four():
    described = describe_nodes(from_networkx([nx.complete_graph(4)]), "cliques")
    np.testing.assert_allclose(np.expm1(described[0]), [3, 3, 3, 0, 3, 0, 0, 6, 3, 0], atol=1e-5)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_learns_the_planted_task(name):
    unseen = planted(60, seed=1, kinds=0)
    assert (fit(name, planted(128, kinds=0)).logits(unseen).argmax(axis=1) == unseen.y).mean() >= 0.9


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", MODEL_NAMES)
def test_each_graph_gets_the_same_answer_alone(name, directed):
    graphs = random_graphs(directed=directed, numbers=1)
    model = fit(name, graphs)
    alone = np.vstack([model.logits(graphs[position]) for position in range(len(graphs))])
    np.testing.assert_allclose(alone, model.logits(graphs), atol=1e-3)
    assert np.ptp(model.explain(graphs)) > 0
