"""What every defense must do. These run over the registry, so that no new defense can skip them."""

import random
from functools import cache

import numpy as np
import pytest
import torch
from samples import planted, random_graphs
from torch.nn import functional

from graphward.core.errors import UnsupportedError
from graphward.defenses.base import adapted, check_defenses, defended
from graphward.defenses.registry import DEFENSES, create_defenses
from graphward.study.adversary import adversary
from graphward.training.classifier import Model
from graphward.training.loop import Training, assemble, train
from graphward.training.specs import MODELS
from graphward.training.user_model import UserModel

# Their defaults would erase a motif of four edges.
GENTLER = {"subsampling": "subsampling:keep=0.9:votes=3", "adversarial": "adversarial:attack=[gradient:budget=1]"}
NAMES = [GENTLER.get(name, name) for name in DEFENSES]
NAMES += ["casr:form=paper:shortcut=0.2", "casr+adversarial:attack=[rpa:budget=1]", f"{GENTLER['subsampling']}+casr"]
SHORT, LONG = "gin:hidden=8x8:epochs=2:batch_size=8", "gin:hidden=16x16:epochs=12:batch_size=32:lr=0.02"


def fit(name, graphs, model=SHORT, seed=0):
    spec, defenses = MODELS.create(model) if isinstance(model, str) else model, create_defenses(name)
    check_defenses(defenses, spec, graphs)
    return train(defended(Training(graphs, spec, seed), defenses, adversary))


@cache
def planted_model(name):
    return fit(name, planted(128, kinds=0), LONG)


def users_factory(in_channels, num_classes):
    gnn = pytest.importorskip("torch_geometric.nn")

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.head = gnn.GCNConv(in_channels, 8), torch.nn.Linear(8, num_classes)

        def forward(self, x, edge_index, batch):
            return self.head(gnn.global_max_pool(self.conv(x, edge_index).relu(), batch))

    return Net()


def global_state():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002


@pytest.mark.parametrize("name", NAMES)
class TestEveryDefense:
    def test_learns_the_planted_task(self, name):
        unseen = planted(60, seed=1, kinds=0)
        assert (planted_model(name).logits(unseen).argmax(axis=1) == unseen.y).mean() >= 0.9

    def test_the_seed_decides_the_model_and_nothing_else_changes(self, name):
        graphs, state = planted(32), global_state()
        first, again, other = (fit(name, graphs, seed=seed).logits(graphs) for seed in (0, 0, 1))
        assert np.array_equal(first, again)
        assert not np.array_equal(first, other)
        assert graphs.fingerprint == planted(32).fingerprint
        assert global_state() == state

    @pytest.mark.parametrize("directed", [False, True])
    def test_edgeless_and_one_node_graphs(self, name, directed):
        graphs = random_graphs(24, directed=directed, numbers=2)
        model = fit(name, graphs)
        for some in (graphs, graphs[0], graphs[-1]):
            assert np.isfinite(model.logits(some)).all()
            assert model.explain(some).shape == (len(some.edges),)

    def test_trains_on_graphs_with_no_edge_at_all(self, name):
        graphs = random_graphs()[[0, -1] * 12]
        assert np.isfinite(fit(name, graphs).logits(graphs)).all()

    def test_an_answer_does_not_depend_on_other_graphs(self, name):
        model, graphs = planted_model(name), planted(6, seed=2, kinds=0)
        np.testing.assert_allclose(model.logits(graphs[4]), model.logits(graphs)[4:5], atol=1e-4)

    def test_attacks_get_gradients_and_users_get_reasons(self, name):
        model, graphs = planted_model(name), planted(8, seed=2, kinds=0)
        gradient = model.pair_gradient(graphs, lambda logits, y: functional.cross_entropy(logits, y, reduction="none"))
        np.testing.assert_allclose(gradient.logits, model.logits(graphs), atol=1e-3)
        for values in (gradient.present, gradient.receiving, gradient.sending, model.explain(graphs)):
            assert np.isfinite(values).all()
            assert np.ptp(values) > 0

    def test_takes_a_users_model_or_says_why_not(self, name):
        graphs, spec = planted(32), UserModel.of(users_factory, None, {"epochs": 2, "batch_size": 8})
        if any(defense.needs_backbone for defense in create_defenses(name)):
            with pytest.raises(UnsupportedError, match="built-in model"):
                fit(name, graphs, spec)
        else:
            assert np.ptp(fit(name, graphs, spec).explain(graphs)) > 0

    def test_the_state_rebuilds_the_model(self, name):
        model, defenses, graphs = planted_model(name), create_defenses(name), planted(20, seed=3, kinds=0)
        spec, wrappers = adapted(MODELS.create(LONG), defenses), tuple(defense.wrap for defense in defenses)
        network = assemble(spec, wrappers, model.encoder, len(model.classes))
        network.load_state_dict(model.network.state_dict())
        assert np.array_equal(Model(network, model.encoder, model.classes).logits(graphs), model.logits(graphs))


def test_two_objectives_cannot_combine():
    with pytest.raises(UnsupportedError, match="cannot combine"):
        fit("casr+vrex", planted(8))
