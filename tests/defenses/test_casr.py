import math
from itertools import permutations

import networkx as nx
import numpy as np
import pytest
import torch
from samples import from_networkx, planted, random_graphs
from sklearn.metrics import roc_auc_score

import graphward
from graphward.core.errors import InputError
from graphward.datasets import load
from graphward.defenses.base import defended
from graphward.defenses.casr.feedback import information_gain, interrogate
from graphward.defenses.casr.objective import intervention_risks
from graphward.defenses.casr.regulators import Regulators, draw_in_order
from graphward.defenses.registry import DEFENSES, create_defenses
from graphward.nn.networks import Network
from graphward.training.loop import Run, Training, train
from graphward.training.runtime import seeded
from graphward.training.specs import MODELS

SMALL = {"hidden": (8, 8), "epochs": 2, "batch_size": 16}


def training(name, graphs, model="gin"):
    return defended(Training(graphs, MODELS.create(model, SMALL)), create_defenses(name), None)


def test_finds_the_motif_and_ignores_the_base():
    graphs = load("spurious-motif:bias=0.9:train_graphs=900:validation_graphs=0:test_graphs=150")
    known, larger = (graphs[graphs.columns["split"] == part] for part in ("train", "test"))
    model = train(training("casr", known, "gin:hidden=32x32:epochs=20:batch_size=64:lr=0.01"))
    assert (model.logits(larger).argmax(axis=1) == larger.y).mean() > 0.7
    assert roc_auc_score(larger.edge_truth, model.explain(larger)) > 0.8
    assert model.history[-1]["intervention_risk"] < model.history[0]["intervention_risk"]


def test_edges_are_ranked_even_where_every_gate_stays_open():
    graphs = random_graphs(32)
    model = train(training("casr:sparsity=0", graphs))
    gradient = np.concatenate(list(model.map(lambda batch: Network.rationale(model.network, batch), graphs)))
    assert np.ptp(gradient) > 0 and np.allclose(model.explain(graphs), gradient)


@pytest.mark.parametrize("form", ["gated", "paper"])
@pytest.mark.parametrize("model", list(MODELS))
def test_runs_on_every_backbone(model, form):
    graphs = random_graphs(32, edge_kinds=2)
    assert np.isfinite(train(training(f"casr:form={form}", graphs, model)).logits(graphs)).all()


@pytest.mark.parametrize("setting", ["regulators=0", "rationale=false", "feedback=0", "beta=9", "shortcut=0.5"])
def test_each_setting_has_an_effect(setting):
    graphs = planted(160)
    models = (train(training(name, graphs, "gin:epochs=4")) for name in ("casr", f"casr:{setting}"))
    usual, changed = (model.logits(graphs) for model in models)
    assert not np.allclose(usual, changed)


def test_with_every_stage_off_it_is_plain_training_of_its_backbone():
    graphs = planted(32)
    off = train(training("casr:regulators=0:rationale=false", graphs))
    plain = train(training("none", graphs, "gin:counts=cycles"))
    np.testing.assert_allclose(off.logits(graphs), plain.logits(graphs), atol=0.02)


def test_the_backbone_gains_counts_and_a_maximum():
    casr, paper = DEFENSES.create("casr"), DEFENSES.create("casr:form=paper")
    spec = MODELS.create("gcn:pool=mean")
    assert (casr.adapt(spec).counts, casr.adapt(spec).pool) == ("cycles", ("mean", "max"))
    assert casr.adapt(MODELS.create("gcn:counts=none")).counts is None
    assert paper.adapt(spec) == spec


def test_a_shortcut_needs_a_rationale():
    with pytest.raises(InputError, match="needs rationale=true"):
        DEFENSES.create("casr:rationale=false:shortcut=0.5")


def test_the_papers_form_keeps_each_graphs_best_edges():
    graphs = random_graphs()
    with seeded(0):
        model = training("casr:form=paper:share=0.25", graphs).untrained()
    split = model.network.split(model.encode(graphs).batch())
    kept, scores = split.kept.numpy() > 0, split.scores.detach().numpy()
    assert np.array_equal(np.bincount(graphs.edge_graph, kept, len(graphs)), np.ceil(graphs.num_edges / 4))
    for own in (graphs.edge_graph == position for position in np.flatnonzero(graphs.num_edges > 1)):
        assert scores[own & kept].min() >= scores[own & ~kept].max()


def test_interventions_teach_the_shortcut_head_nothing_and_equal_complements_do_not_vary():
    logits, y = torch.tensor([[2.0, -1], [0, 1]], requires_grad=True), torch.tensor([0, 1])
    shortcuts = torch.tensor([[1.0, 0], [1, 0], [-2, 2]], requires_grad=True)
    risks = intervention_risks(logits, shortcuts, y, Run(None, None, None))
    risks.sum().backward()
    assert risks[0] == risks[1] != risks[2]
    assert shortcuts.grad is None
    assert logits.grad.all()


def test_information_gain():
    agreeing, opposed = [[0.3, 0.7], [0.3, 0.7]], [[1.0, 0], [0, 1]]
    gains = information_gain(np.array([[agreeing, opposed]]), np.array([[0.5, 0.5]]))
    np.testing.assert_allclose(gains, [[0, math.log(2)]], atol=1e-12)


def test_the_posterior_follows_bayes_on_the_most_informative_interventions():
    predictions = np.array([[[[0.5, 0.5], [0.5, 0.5]], [[0.9, 0.1], [0.1, 0.9]], [[0.6, 0.4], [0.3, 0.7]]]])
    posterior, best = interrogate(predictions, np.array([0]), rounds=2)
    assert best.tolist() == [1]
    np.testing.assert_allclose(posterior, np.array([[0.9 * 0.6, 0.1 * 0.3]]) / 0.57)


def test_draws_have_the_probability_that_reinforce_is_told():
    logits = torch.tensor([1.0, 0.0, -0.5])
    with seeded(0):
        order, log_probabilities = draw_in_order(logits.expand(20_000, 3))
    for sequence in permutations(range(3)):
        drawn = (order == torch.tensor(sequence)).all(dim=1)
        told = log_probabilities[drawn][0].sum().exp()
        assert drawn.float().mean().item() == pytest.approx(told.item(), abs=0.01)


def test_regulators_spend_their_budget_outside_the_spared_nodes():
    shape = nx.ladder_graph(14)
    graphs = from_networkx([shape] * 10)
    with seeded(0):
        spared = torch.arange(280) % 28 < 14
        views, _ = Regulators(3, 4, 0.05)(graphs, torch.randn(280, 4), spared, np.random.default_rng(0))
    assert len(views) == 30
    for edges in np.split(views.edges, views.edge_ptr[1:-1]):
        flipped = set(map(tuple, edges.tolist())) ^ {tuple(sorted(edge)) for edge in shape.edges}
        assert len(flipped) == 2
        assert all(v >= 14 for _, v in flipped)


def test_regulators_learn_what_is_rewarded():
    graphs, rng = from_networkx([nx.cycle_graph(12)] * 8), np.random.default_rng(0)
    with seeded(0):
        regulators, removed = Regulators(2, 1, 0.05), []
        optimizer = torch.optim.Adam(regulators.parameters(), 0.05)
        for _ in range(60):
            views, log_probability = regulators(graphs, torch.zeros(96, 1), None, rng)
            removed.append((views.num_edges < 12).mean())
            optimizer.zero_grad()
            regulators.loss(torch.tensor(removed[-1]), log_probability).backward()
            optimizer.step()
    assert np.mean(removed[:3]) < 0.7 < 0.9 < np.mean(removed[-10:])


def test_an_audit_measures_the_rationale_where_the_data_knows_it():
    data = "spurious-motif:train_graphs=90:validation_graphs=9:test_graphs=30"
    result = graphward.audit(data, attack="none", defense="none,casr", seeds=1, epochs=2, jobs=1)
    assert ["rationale_auc" in row.metrics for row in result.summary.results] == [False, True]
