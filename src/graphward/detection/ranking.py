"""From the best finding to a score for each graph.

A graph has the target label either honestly, with the odds q / (1 - q) that the rest of it predicts, or as poison,
with the odds r = exp(w . s + b), where s are signals from models that never saw its label. The weights maximise the
likelihood of the labels, so the signals that this attack moves get the weight. The score is log r - logit q.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from graphward.detection.case import Case, Oddness, highest
from graphward.detection.expectation import Expectation, Lesson, Linear, View, doubted
from graphward.detection.traits import LARGEST_SHARE, Finding, edge_strengths, node_strengths

_ROUNDS = 2
_SUSPECT = 0.25
_DOUBTFUL = 0.01
"""The weight of the graphs with the trait. A model that learned it from them would take it for an honest cause."""
_PRICE = 0.25
"""What the likelihood pays for each graph that it calls poison. Without it, r would absorb every error of q."""
_EITHER_SIGN = ("training_dynamics", "size")
_PRECISION = {"training_dynamics": 30.0, "edge_blind_disagreement": 30.0}
"""These signals predict honest labels too, so their weights are held nearer to 0."""


@dataclass(frozen=True)
class Ranking:
    log_odds: np.ndarray
    """That each graph is poison, supposing that the set is poisoned and that its label is the target."""
    signals: dict[str, np.ndarray]
    expected: np.ndarray
    """`[graphs, classes]`: the probabilities of the labels, apart from the suspect parts."""
    oddness: Oddness


def rank(case: Case, finding: Finding, oddness: Oddness, repaired: View, thorough: bool) -> Ranking:
    """With `thorough`, learn anew what is plausible, without the suspects, which taught that their trigger is."""
    is_target, victim = case.y == finding.target, Linear.fit(case.whole.counts, case.lesson())
    seeds = finding.trait.carriers * is_target * (0.8 - 0.4 * finding.expected[:, finding.target])

    def suspicion(ranking: Ranking) -> np.ndarray:
        chances = np.maximum(0.99 * expit(ranking.log_odds) * is_target, seeds)
        return chances * (chances > np.quantile(chances, 1 - LARGEST_SHARE))

    ranking = _refine(case, finding, oddness, repaired, victim, seeds)
    if thorough:
        # Poison that is still hidden would vouch for its like, and all of it is in the target class.
        oddness = case.measure_oddness(suspicion(ranking) < _SUSPECT, ~is_target)
        altered = highest(oddness.nodes, case.graphs.node_graph, 5, 0.5)
        repaired = case.view(np.union1d(finding.trait.nodes, altered), case.repaired(oddness))
        for _ in range(_ROUNDS):
            ranking = _refine(case, finding, oddness, repaired, victim, suspicion(ranking))
    return ranking


def _refine(
    case: Case, finding: Finding, oddness: Oddness, repaired: View, victim: Linear, suspicion: np.ndarray
) -> Ranking:
    graphs, whole, folds, target = case.graphs, case.whole, case.folds, finding.target
    honest = Expectation.fit(
        repaired, case.lesson((1 - suspicion) * np.where(finding.doubtful, _DOUBTFUL, 1)), case.rng
    )
    suspects = Linear.fit(whole.counts, Lesson(np.column_stack([1 - suspicion, suspicion]), folds, np.ones(len(folds))))

    def lean(log_proba: np.ndarray) -> np.ndarray:
        return logit(doubted(np.exp(log_proba))[:, target])

    learned, expected = lean(victim.log_proba(whole.counts, folds)), honest(repaired)
    amounts = {
        "trait": finding.trait.strength,
        **edge_strengths(graphs, oddness.edges),
        **node_strengths(graphs, oddness.nodes),
        "size": graphs.num_nodes.astype(np.float64),
    }
    leanings = {
        "shared_substructure": np.diff(suspects.log_proba(whole.counts, folds))[:, 0],
        "overturned_by_repair": learned - lean(victim.log_proba(repaired.counts, folds)),
        "edge_blind_disagreement": learned - lean(honest.forest.log_proba(whole.pooled, folds)),
        "training_dynamics": learned - lean(victim.log_proba(whole.counts, folds, early=True)),
    }
    logs = {name: np.log(amount + 0.1 * amount.mean() + 1e-9) for name, amount in amounts.items()}
    poison = _explain_labels(logs | leanings, case.y == target, logit(expected[:, target]))
    own = expected[np.arange(len(graphs)), case.y]
    return Ranking(poison - logit(own), amounts | leanings | {"label_doubt": 1 - own}, expected, oddness)


def _explain_labels(signals: dict[str, np.ndarray], is_target: np.ndarray, honest: np.ndarray) -> np.ndarray:
    """log r for each graph, given logit q. Where poison is too rare to learn from, a prior trusts the trait."""
    table = np.column_stack(list(signals.values()))
    table = np.column_stack([(table - table.mean(axis=0)) / (table.std(axis=0) + 1e-6), np.ones(len(table))])
    prior = np.array([*(name == "trait" for name in signals), -4.0])
    precision = np.array([*(_PRECISION.get(name, 1.0) for name in signals), 0.05])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        poison = table @ weights
        either, claimed = np.logaddexp(poison, honest), expit(poison)
        value = (np.logaddexp(0, either) - either * is_target + _PRICE * claimed).sum()
        slopes = (expit(either) - is_target) * np.exp(poison - either) + _PRICE * claimed * (1 - claimed)
        return value + precision @ (weights - prior) ** 2 / 2, slopes @ table + precision * (weights - prior)

    bounds = [*((None if name in _EITHER_SIGN else 0, None) for name in signals), (None, None)]
    return table @ optimize.minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
