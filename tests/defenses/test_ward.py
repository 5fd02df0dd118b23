from functools import cache

import numpy as np
from samples import chains

import graphward
from graphward.defenses.ward.transplants import Transplants

MODEL = "gin:hidden=16x16:epochs=15:counts=cycles"


@cache
def trained(defense, target="yes"):
    poison = graphward.poison(chains(600), "subgraph", target=target, poison_rate=0.08)
    training = poison.graphs[~np.isin(poison.graphs.ids, poison.triggered.ids)]
    return poison, graphward.fit(training, MODEL, defense=defense)


def success(defense):
    """Toward "no", since a trigger that closes a ring makes a true "yes". One seed gives one trigger in any set."""
    triggered = graphward.poison(chains(4000, seed=3), "subgraph", target="no").triggered
    return np.mean(trained(defense, "no")[1].predict(triggered) == "no")


def test_it_removes_a_backdoor_and_keeps_the_accuracy():
    fresh = chains(200, seed=1)
    assert success("none") > 0.9 and success("ward") < 0.4
    assert np.mean(trained("ward")[1].predict(fresh) == fresh.labels) > 0.9


def test_it_names_the_graphs_that_it_dropped():
    poison, model = trained("ward")
    dropped, truth = set(model.facts["dropped_ids"]), set(poison.manifest["poisoned_ids"])
    assert model.facts["likely_target"] == "yes" and len(truth - dropped) < 5 and len(dropped - truth) < 60


def test_a_caught_trigger_is_copied_into_other_graphs():
    poison, model = trained("ward")
    hosts = chains(100, seed=2)
    edited = Transplants(poison.triggered, model.network.repair, np.random.default_rng(0))(hosts)
    assert np.array_equal(edited.y, hosts.y) and np.median(edited.num_edges - hosts.num_edges) >= 4
    assert np.mean(trained("none")[1].predict(edited) == "yes") > 0.8


def test_a_graphs_answer_does_not_depend_on_the_others():
    poison, model = trained("ward")
    together = model.predict_proba(poison.triggered)
    np.testing.assert_allclose(model.predict_proba(poison.triggered[3]), together[[3]], atol=1e-5)
