from functools import cache

import numpy as np
from samples import chains

import graphward
from graphward.defenses.ward.screening import screen
from graphward.training.loop import Training
from graphward.training.specs import MODELS

MODEL = "gin:hidden=16x16:epochs=15:counts=cycles"


@cache
def trained(defense):
    poison = graphward.poison(chains(600), "subgraph", target="yes", poison_rate=0.08)
    training = poison.graphs[~np.isin(poison.graphs.ids, poison.triggered.ids)]
    return poison, graphward.fit(training, MODEL, defense=defense)


def success(defense):
    poison, model = trained(defense)
    return np.mean(model.predict(poison.triggered) == "yes")


def test_it_removes_a_backdoor_and_keeps_the_accuracy():
    fresh = chains(200, seed=1)
    assert success("none") > 0.9 and success("ward") < 0.25
    assert np.mean(trained("ward")[1].predict(fresh) == fresh.labels) > 0.9


def test_it_names_the_graphs_that_it_dropped_or_relabelled():
    poison, model = trained("ward")
    relabelled, truth = set(model.facts["relabelled_ids"]), set(poison.manifest["poisoned_ids"])
    suspects = relabelled | set(model.facts["dropped_ids"])
    assert model.facts["likely_target"] == "yes" and len(truth - suspects) < 5 and len(suspects - truth) < 60
    assert len(relabelled & truth) > 0.8 * len(truth)


def test_clean_data_keeps_every_graph_and_label():
    graphs = chains(300)
    screening = screen(Training(graphs[:250], MODELS.create("gin"), validation=graphs[250:]))
    assert np.array_equal(screening.training.graphs.y, graphs.y[:250]) and len(screening.training.validation) == 50


def test_a_graphs_answer_does_not_depend_on_the_others():
    poison, model = trained("ward")
    together = model.predict_proba(poison.triggered)
    np.testing.assert_allclose(model.predict_proba(poison.triggered[3]), together[[3]], atol=1e-5)
