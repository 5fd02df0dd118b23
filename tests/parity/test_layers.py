from dataclasses import replace

import numpy as np
import pytest
import torch
from plain_pyg import PlainNetwork, pyg_name
from samples import random_graphs
from torch.nn import functional

from graphward.graphs import Edits
from graphward.nn.batch import EncodedSet
from graphward.nn.cpu import dense
from graphward.nn.encoding import Encoder
from graphward.nn.pairs import PairGradient
from graphward.training.runtime import seeded
from graphward.training.specs import MODELS

LAYERS = ["gcn", "gin", "sage", "gat", "gine"]
SHAPES = ["hidden=16x8:pool=max:norm=false", "hidden=37x5x20:pool=mean-sum"]


def setup(name, directed=False):
    graphs = random_graphs(directed=directed, edge_kinds=2, numbers=2)
    spec, encoder = MODELS.create(name), Encoder.fit(graphs)
    with seeded(1):
        return graphs, spec, encoder, spec.build(encoder, 2)


def gradients(network, logits, y):
    parameters = dict(network.named_parameters())
    values = torch.autograd.grad(functional.cross_entropy(logits, y), list(parameters.values()))
    return {pyg_name(name): value for name, value in zip(parameters, values, strict=True)}


@pytest.mark.parametrize("path", ["kernels", "torch", "weighted"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("layer", LAYERS)
def test_outputs_and_gradients_match_pyg(layer, shape, directed, path):
    graphs, spec, encoder, ours = setup(f"{layer}:{shape}", directed)
    theirs = PlainNetwork(spec, encoder, 2).copy_from(ours)
    batch = replace(EncodedSet(graphs, encoder).batch(np.arange(len(graphs))[::-1]), use_kernels=path != "torch")
    if path == "weighted":
        batch = batch.weighted(torch.ones(len(graphs.edges)))
    edges = torch.tensor(batch.graphs.global_edges.T)
    edge_attr = batch.edge_attr
    if not directed:
        edges, edge_attr = torch.cat([edges, edges.flip(0)], dim=1), edge_attr.repeat(2, 1)
    for is_training in (True, False):
        expected = theirs.train(is_training)(batch.dense_x, edges, batch.structure.node_graph, edge_attr)
        logits = ours.train(is_training)(batch)
        torch.testing.assert_close(logits, expected, atol=1e-5, rtol=1e-5)
        torch.testing.assert_close(
            gradients(ours, logits, batch.y), gradients(theirs, expected, batch.y), atol=1e-5, rtol=1e-4
        )


@pytest.mark.parametrize("density", [0.05, 1])
def test_a_sparse_gradient_gives_the_dense_result(density):
    rng = np.random.default_rng(0)
    x, weight, grad = (rng.normal(size=shape).astype(np.float32) for shape in ((90, 53), (21, 53), (90, 21)))
    grad *= rng.random(grad.shape) < density
    d_x, d_weight, _ = dense.linear(x, weight, None, None, False)[1](grad, [True, True, False])
    np.testing.assert_allclose(d_x, grad @ weight, atol=1e-4)
    np.testing.assert_allclose(d_weight, grad.T @ x, atol=1e-4)


@pytest.mark.parametrize("use_kernels", [True, False])
@pytest.mark.parametrize("layer", LAYERS)
def test_an_edge_of_weight_zero_is_absent(layer, use_kernels):
    graphs, _, encoder, network = setup(layer)
    dropped = np.random.default_rng(0).random(len(graphs.edges)) < 0.4
    thinned = graphs.apply(Edits(np.column_stack([graphs.edge_graph, graphs.edges])[dropped]))
    batch = replace(EncodedSet(graphs, encoder).batch(), use_kernels=use_kernels)
    weighted = network.eval()(batch.weighted(torch.tensor(~dropped).float()))
    torch.testing.assert_close(weighted, network(EncodedSet(thinned, encoder).batch()), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("layer", LAYERS)
def test_pair_gradient_equals_the_gradient_on_the_complete_graph(layer, directed):
    graphs, _, encoder, network = setup(f"{layer}:hidden=16x8:pool=mean", directed)
    pairs = np.array(
        [
            (g, u, v)
            for g, size in enumerate(graphs.num_nodes)
            for u in range(size)
            for v in range(size)
            if u < v or (directed and u != v)
        ]
    )
    is_edge = graphs.edge_rows(pairs) >= 0
    complete = EncodedSet(graphs.apply(Edits(pairs[~is_edge])), encoder).batch()
    weight = torch.tensor(is_edge).float().requires_grad_()
    loss = functional.cross_entropy(network.eval()(complete.weighted(weight)), complete.y, reduction="sum")
    expected = torch.autograd.grad(loss, weight)[0].numpy() * np.where(is_edge, -1, 1)

    def per_graph(logits, y):
        return functional.cross_entropy(logits, y, reduction="none")

    gradient = PairGradient.of(network, EncodedSet(graphs, encoder).batch(), per_graph)
    gains = gradient.gains(pairs)
    exact = is_edge if layer == "gat" else slice(None)
    np.testing.assert_allclose(gains[exact], expected[exact], atol=1e-6, rtol=1e-3)
    assert np.corrcoef(gains, expected)[0, 1] > 0.8
    best = gradient.best(3)
    np.testing.assert_allclose(gradient.gains(best.flips), best.gains, atol=1e-6)
    for g in range(len(graphs)):
        top = np.sort(gains[pairs[:, 0] == g])[::-1][:3]
        np.testing.assert_allclose(best.gains[best.flips[:, 0] == g], top, atol=1e-6)
