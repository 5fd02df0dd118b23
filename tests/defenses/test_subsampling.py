from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from samples import from_networkx, planted

from graphward.core.errors import InputError
from graphward.defenses.base import defended
from graphward.defenses.registry import create_defenses
from graphward.defenses.subsampling import ABSTAINED, certified_flips, certify, draw_survivors, lower_bound
from graphward.training.loop import Training, train
from graphward.training.specs import MODELS


def fit(name, graphs):
    spec = MODELS.create("gin:hidden=16x16:epochs=12:batch_size=32:lr=0.02")
    return train(defended(Training(graphs, spec), create_defenses(name), None))


@pytest.mark.parametrize(
    ("votes", "trials", "bound", "flips"), [(100, 100, 0.9333, 5), (10, 10, 0.5012, 0), (0, 10, 0, ABSTAINED)]
)
def test_worked_certificates(votes, trials, bound, flips):
    found = lower_bound(np.array([votes]), trials, 0.001)
    assert found[0] == pytest.approx(bound, abs=1e-4)
    assert certified_flips(found, np.array([190]), 0.1).tolist() == [flips]


@pytest.mark.parametrize("keep", [0.1, 0.2, 0.3])
def test_no_certified_number_of_flips_changes_the_vote(keep):
    """Every graph on five nodes against every other, with exact probabilities. Graphs are masks of ten pairs."""
    graphs = np.arange(1024)
    samples = np.array([sum(1 << pair for pair in drawn) for drawn in combinations(range(10), round(10 * keep))])
    distance = np.bitwise_count(graphs[:, None] ^ graphs)
    rng, certified, tight = np.random.default_rng(0), 0, 0
    for voter in [graphs > 0, *(rng.random(1024) < bias for bias in np.linspace(0.1, 0.9, 12))]:
        share = voter[graphs[:, None] & samples].mean(axis=1)
        flips = certified_flips(np.maximum(share, 1 - share), np.full(1024, 10), keep)
        differs = np.sign(share - 0.5)[:, None] != np.sign(share - 0.5)
        assert not (differs & (distance <= flips[:, None])).any()
        certified += (flips > 0).sum()
        tight += (differs & (distance == flips[:, None] + 1)).any(axis=1).sum()
    assert certified > 0
    assert tight > 0


def test_edges_survive_as_if_pairs_were_drawn():
    kept = draw_survivors(np.full(20_000, 4), np.full(20_000, 10), 0.3, np.random.default_rng(0)).reshape(-1, 4)
    np.testing.assert_allclose(kept.mean(axis=0), 0.3, atol=0.015)
    assert (kept[:, 0] & kept[:, 3]).mean() == pytest.approx(3 / 10 * 2 / 9, abs=0.01)
    assert kept.sum(axis=1).max() == 3


def test_keeping_every_pair_is_plain_training():
    graphs = planted(32)
    assert np.array_equal(fit("subsampling:keep=1", graphs).predict(graphs), fit("none", graphs).predict(graphs))


def test_only_right_answers_count_as_certified():
    graphs = from_networkx([nx.path_graph(20), nx.complete_graph(20)] * 32, kinds=0)
    model, (defense,) = fit("subsampling", graphs), create_defenses("subsampling")
    some = graphs[:4]
    predicted, flips = certify(model, some)
    assert predicted.tolist() == some.y.tolist()
    assert ((flips >= 3) & (flips <= 5)).all()
    assert defense.measure(model, some) == {"certified_accuracy": 1, "certified_flips": flips.mean()}
    assert defense.measure(model, some.relabelled(1 - some.y)) == {"certified_accuracy": 0, "certified_flips": 0}


def test_other_models_have_no_certificate():
    with pytest.raises(InputError, match="subsampling"):
        certify(fit("none", planted(8)), planted(8))


def test_a_graph_with_too_many_pairs_is_refused_at_planning():
    with pytest.raises(InputError, match="45,000 nodes"):
        create_defenses("subsampling")[0].check(MODELS.create("gin"), from_networkx([nx.empty_graph(50_000)]))
