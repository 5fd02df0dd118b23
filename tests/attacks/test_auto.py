import json
from dataclasses import replace

import numpy as np
import pytest
from victims import accuracy, perturb, planted_task

from graphward.core.errors import UnsupportedError
from graphward.graphs import Edits


class Masked:
    """A model whose gradient is scaled by `factor`, or refused where that is None."""

    def __init__(self, model, factor):
        self.model, self.logits, self.factor = model, model.logits, factor

    def pair_gradient(self, graphs, loss):
        if self.factor is None:
            raise UnsupportedError("No gradients.")
        gradient = self.model.pair_gradient(graphs, loss)
        return replace(gradient, receiving=gradient.receiving * self.factor, present=gradient.present * self.factor)


class Noisy:
    def __init__(self, model, scale):
        self.model, self.pair_gradient, self.scale = model, model.pair_gradient, scale

    def logits(self, graphs):
        logits = self.model.logits(graphs)
        return logits + np.random.default_rng(len(graphs)).normal(0, self.scale, logits.shape)


@pytest.mark.parametrize("model", ["gin", "gcn"])
def test_no_single_attack_does_better_and_the_stages_add_up(model):
    known, test, victim = planted_task(model)
    outcome = perturb("auto:budget=2", test, victim, known)
    left = accuracy(victim, test.apply(outcome.edits))
    for name in ("gradient", "rpa:queries=50", "boa:queries=50", "spac", "rewatt:episodes=0:queries=20"):
        assert left <= accuracy(victim, test.apply(perturb(f"{name}:budget=2", test, victim, known).edits))
    facts = json.loads(json.dumps(outcome.facts))
    after = facts["accuracy_after"]
    assert after["gradient"] >= after["transfer"] >= after["query"] == pytest.approx(left)
    assert not facts["dead_gradients"] and not facts["randomized"]


@pytest.mark.parametrize("budget", ["5", "100%"])
def test_a_success_has_no_flip_to_spare(budget):
    known, test, victim = planted_task()
    edits = perturb(f"auto:budget={budget}", test, victim, known).edits
    is_broken = victim.logits(test.apply(edits)).argmax(axis=1) != test.y
    assert is_broken.mean() > 0.5
    flips = edits.only(is_broken).flips
    undone = Edits(np.column_stack([np.arange(len(flips)), flips[:, 1:]]))
    assert accuracy(victim, test.apply(edits)[flips[:, 0]].apply(undone)) == 1


@pytest.mark.parametrize("factor", [0, np.nan, None, -1], ids=["zero", "nan", "refused", "misleading"])
def test_masked_gradients_protect_nothing(factor):
    known, test, model = planted_task()
    plain, masked = (perturb("auto:budget=2", test, victim, known).facts for victim in (model, Masked(model, factor)))
    assert masked["dead_gradients"] == (factor != -1)
    assert masked["accuracy_after"]["query"] <= plain["accuracy_after"]["query"] + 0.05
    assert factor == -1 or masked["accuracy_after"]["gradient"] == accuracy(model, test)


def test_successes_against_a_randomised_victim_hold_on_fresh_draws():
    known, test, model = planted_task()
    victim = Noisy(model, scale=np.abs(model.logits(test)).mean() / 2)
    outcomes = {name: perturb(name, test, victim, known) for name in ("auto", "gradient", "rpa:queries=100")}
    again = np.tile(np.arange(len(test)), 20)
    fresh = {name: accuracy(victim, test.apply(outcome.edits)[again]) for name, outcome in outcomes.items()}
    facts = outcomes["auto"].facts
    assert facts["randomized"] and facts["accuracy_after"]["query"] == pytest.approx(fresh["auto"], abs=0.05)
    assert fresh["auto"] < min(fresh["gradient"], fresh["rpa:queries=100"]) - 0.1
