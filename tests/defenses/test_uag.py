import numpy as np
import torch
from samples import planted

from graphward.defenses.base import defended
from graphward.defenses.registry import create_defenses
from graphward.training.loop import Training, train
from graphward.training.specs import MODELS


def fitted(name):
    graphs = planted(16)
    model = train(defended(Training(graphs, MODELS.create("gcn:hidden=8:epochs=3")), create_defenses(name), None))
    batch = model.encode(graphs).batch()
    return model.network, batch, model.network.uncertainties(batch, model.network.ensemble(batch))


def test_model_uncertainty_comes_from_the_masks():
    assert fitted("uag:dropout=0")[2][:, 0].max() < 1e-12
    assert fitted("uag")[2][:, 0].min() > 1e-8


def test_no_strength_recovers_the_backbone():
    network, batch, _ = fitted("uag")
    assert not torch.allclose(network(batch), network.classifier(batch))
    network.strength.fill_(-50)
    np.testing.assert_allclose(network(batch), network.classifier(batch), atol=1e-5)


def test_an_uncertain_node_weakens_its_own_edges_only():
    network, batch, uncertainties = fitted("uag")
    before = network.edge_trust(batch, uncertainties)
    uncertainties[3] = 2 * uncertainties.amax(dim=0)
    after, own = network.edge_trust(batch, uncertainties), (batch.graphs.global_edges == 3).any(axis=1)
    assert (after[own] < before[own]).all()
    assert torch.equal(after[~own], before[~own])
