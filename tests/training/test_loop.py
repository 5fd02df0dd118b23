import copy
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from samples import planted, random_graphs

from graphward.core.errors import GraphwardError, InputError
from graphward.training.adam import Adam
from graphward.training.loop import Objective, Training, train
from graphward.training.runtime import seeded
from graphward.training.specs import MODELS

LAYERS = ["gcn", "gin", "sage", "gat", "gine"]


@pytest.mark.parametrize("options", ["norm=false:pool=max", "norm=true:pool=mean-sum"])
@pytest.mark.parametrize("layer", LAYERS)
def test_training_without_autograd_takes_the_same_steps(layer, options):
    graphs = random_graphs(24, numbers=2, edge_kinds=2).relabelled(np.arange(24) // 21)
    spec = MODELS.create(f"{layer}:hidden=16x8:epochs=2:batch_size=8:weight_decay=0.1:{options}")
    traced, plain = (train(Training(graphs, spec, objective=objective)) for objective in (None, lambda _: Objective()))
    assert traced.network.is_traceable
    # A bias before batch normalisation has only rounding for a gradient, so the outputs are compared.
    batch = traced.encode(graphs).batch()
    torch.testing.assert_close(traced.network.train()(batch), plain.network.train()(batch), atol=1e-3, rtol=1e-3)
    assert traced.history[-1]["loss"] == pytest.approx(plain.history[-1]["loss"], abs=1e-4)


@pytest.mark.parametrize("name", [*MODELS, "gat:heads=6", "gin:dropout=0.2"])
def test_every_model_learns_a_task_that_only_structure_solves(name):
    model = train(Training(planted(kinds=0), MODELS.create(name, {"hidden": (16, 16), "epochs": 15, "batch_size": 25})))
    test = planted(40, seed=1, kinds=0)
    assert (model.predict(test) == test.labels).mean() > 0.95


def test_a_seed_decides_the_model_and_global_state_is_untouched():
    training = Training(planted(40), MODELS.create("gin:hidden=8:epochs=2:dropout=0.5"))
    before = torch.get_rng_state(), random.getstate(), torch.get_num_threads()
    first, again, other = (train(replace(training, seed=seed)).logits(training.graphs) for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.allclose(first, other)
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1:] == (random.getstate(), torch.get_num_threads())


def test_validation_picks_the_best_late_epoch():
    graphs, validation = random_graphs(60), random_graphs(40, seed=100)
    model = train(Training(graphs, MODELS.create("gin:hidden=16:epochs=12:batch_size=8"), validation=validation))
    best = max(epoch["validation_accuracy"] for epoch in model.history[6:])
    assert (model.logits(validation).argmax(axis=1) == validation.y).mean() == pytest.approx(best)


def test_a_single_class_and_divergence_are_named():
    with pytest.raises(InputError, match="single class"):
        train(Training(planted(10).relabelled(0), MODELS.create("gcn")))
    with pytest.raises(GraphwardError, match="diverged"):
        train(Training(planted(10), MODELS.create("gin:lr=1e30:norm=false")))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_adam_matches_torch(dtype):
    with seeded(0):
        ours, x = torch.nn.Linear(5, 3, dtype=dtype), torch.randn(7, 5, dtype=dtype)
    theirs = copy.deepcopy(ours)
    optimizer, reference = (
        Adam(ours.parameters(), 0.05, 0.01),
        torch.optim.Adam(theirs.parameters(), 0.05, weight_decay=0.01),
    )
    for _ in range(10):
        optimizer.minimize(ours(x).sin().sum())
        reference.zero_grad()
        theirs(x).sin().sum().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
