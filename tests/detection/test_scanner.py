from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pytest
from samples import chains, from_networkx, random_graphs
from sklearn.metrics import roc_auc_score

import graphward
from graphward.detection import scanner, traits
from graphward.detection.evidence import log_evidence, odds


@cache
def poisoned(attack):
    result = graphward.poison(chains(600), attack, target="yes", poison_rate=0.08)
    return result.graphs, np.isin(result.graphs.ids, result.manifest["poisoned_ids"])


@pytest.mark.parametrize("attack", ["subgraph", "trap:only=add"])
def test_poison_is_ranked_first_and_its_target_named(attack):
    graphs, is_poison = poisoned(attack)
    found = scanner.scan(graphs)
    assert found.verdict == "poisoned" and graphs.classes[found.target] == "yes"
    assert roc_auc_score(is_poison, found.scores) > 0.97
    assert found.flagged[is_poison].mean() > 0.8 and found.flagged[~is_poison].mean() < 0.12
    assert all(found.reasons[position] for position in np.flatnonzero(found.flagged))


def test_the_order_of_the_graphs_tells_nothing():
    graphs, is_poison = poisoned("subgraph")
    order = np.argsort(is_poison, kind="stable")
    assert scanner.scan(graphs[order]).flagged[is_poison[order]].mean() > 0.8


@pytest.mark.parametrize("noise", [0, 0.15])
def test_label_noise_is_no_poison(noise):
    graphs = chains(600)
    found = scanner.scan(graphs.relabelled(graphs.y ^ (np.random.default_rng(0).random(600) < noise)))
    assert found.verdict == "no evidence" and not found.flagged.any() and found.target is None


def test_one_odd_graph_with_many_copies_is_no_poison():
    graphs, is_poison = poisoned("subgraph")
    positions = np.append(np.flatnonzero(~is_poison), np.full(40, is_poison.argmax()))
    assert scanner.scan(graphs[positions]).verdict == "no evidence"


@pytest.mark.parametrize(
    "graphs",
    [
        from_networkx([nx.empty_graph(1)] * 40, kinds=0),
        from_networkx([nx.complete_graph(4)] * 40),
        random_graphs(60, directed=True, kinds=0, numbers=2, edge_kinds=2),
    ],
    ids=["no edges", "no room for an edge", "directed, with numbers"],
)
def test_any_graphs_get_finite_scores(graphs):
    found = scanner.scan(graphs)
    assert found.verdict == "no evidence" and np.isfinite(found.scores).all()
    assert found.edge_scores.shape == (len(graphs.edges),)


def test_a_detector_that_fails_makes_the_scan_fail(monkeypatch):
    examine = traits.examine_edges
    monkeypatch.setattr(traits, "examine_edges", lambda *given: replace(examine(*given), log_evidence=np.nan))
    with pytest.raises(graphward.GraphwardError, match="no verdict"):
        scanner.scan(chains(100))


def test_too_few_graphs_get_no_verdict():
    with pytest.raises(graphward.InputError, match="too few"):
        scanner.scan(chains(20))


@pytest.mark.parametrize("method", ["spectral", "clustering"])
def test_a_baseline_flags_within_the_target_class(method):
    graphs, _ = poisoned("subgraph")
    found = scanner.scan(graphs, method=method)
    assert found.flagged.any() and (graphs.y[found.flagged] == found.target).all()
    assert list(found.signals) == [method]


def test_the_evidence_has_a_mean_of_one_under_the_null():
    chance, outcomes = np.array([0.3, 0.6, 0.8]), np.array(list(np.ndindex(2, 2, 2)))
    null_odds = odds(np.column_stack([1 - chance, chance]))
    values = [np.exp(log_evidence(np.ones(3), y, null_odds)[1]) for y in outcomes]
    assert np.where(outcomes, chance, 1 - chance).prod(axis=1) @ values == pytest.approx(1)
