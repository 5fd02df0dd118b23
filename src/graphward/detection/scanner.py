"""`scan`: from a data set to a verdict and a score for each graph."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, logsumexp
from threadpoolctl import threadpool_limits

from graphward.core.errors import GraphwardError, InputError, unknown
from graphward.core.seeds import draw_seed, stream
from graphward.detection import traits, wording
from graphward.detection.case import Case
from graphward.detection.census import Census
from graphward.detection.expectation import Expectation
from graphward.detection.plausibility import EdgeModel
from graphward.detection.ranking import rank
from graphward.detection.result import FALSE_ALARM_RATE, METHODS, Scan
from graphward.graphs import GraphSet

MIN_GRAPHS = 40
MAX_CLASSES = 100
_FLAGGED = logit(0.3)
"""Below even odds, since a poisoned graph that stays costs more than a clean one that goes."""
_SET_ASIDE = 0.1
_WORTH_A_SECOND_LOOK = -1.0
"""The log e-value from which the ranking is refined. Most clean sets stay below it."""


def scan(
    graphs: GraphSet,
    *,
    seed: int = 0,
    method: str = "graphward",
    false_alarm_rate: float = FALSE_ALARM_RATE,
    device: str = "cpu",
) -> Scan:
    """Look for a backdoor's poison in labelled graphs, with no clean reference, poison rate or target.

    The baselines `spectral` and `clustering` have no test with a false-alarm rate, so they give the scores and
    choose the flagged graphs, and the verdict stays ours. Only they train a network, on `device`.
    """
    method = method.lower()
    if method not in METHODS:
        raise unknown("scan method", method, METHODS)
    if not 0 < false_alarm_rate < 1:
        raise InputError(f"The false-alarm rate must lie between 0 and 1, and it is {false_alarm_rate}.")
    check_scannable(graphs)
    with threadpool_limits(1):
        result = _examine(Case(graphs, stream(seed, "scan")), false_alarm_rate)
        if method != "graphward":
            result = _with_baseline(result, graphs, method, seed, device)
    if not (np.isfinite(result.scores).all() and np.isfinite(result.p_value)):
        raise GraphwardError("The scan failed, so it gives no verdict: a detector returned no number.")
    return result


def check_scannable(graphs: GraphSet) -> None:
    if (graphs.y < 0).any():
        raise InputError("A scan needs a label for every graph. Name the label column with --label.")
    if len(graphs) < MIN_GRAPHS:
        raise InputError(f"{len(graphs)} graphs are too few to test for poison. A scan needs at least {MIN_GRAPHS}.")
    classes = np.count_nonzero(graphs.class_counts)
    if not 2 <= classes <= MAX_CLASSES:
        raise InputError(f"A scan needs from 2 to {MAX_CLASSES} classes, and these graphs have {classes}.")


def _examine(case: Case, false_alarm_rate: float) -> Scan:
    graphs = case.graphs
    oddness = case.measure_oddness(_ordinary(case))
    repaired = case.view(bags=case.repaired(oddness))
    model = Expectation.fit(repaired, case.lesson(), case.rng)
    findings = [
        traits.examine_edges(case, oddness, repaired),
        *traits.examine_nodes(case, oddness, model),
        *traits.examine_substructures(case, model),
    ]
    evidence = logsumexp([finding.log_evidence for finding in findings])
    p_value = float(np.exp(-np.clip(evidence, 0, 700)))
    is_poisoned, best = p_value <= false_alarm_rate, max(findings, key=lambda finding: finding.log_evidence)
    ranking = rank(case, best, oddness, repaired, thorough=evidence > _WORTH_A_SECOND_LOOK)
    # The stronger the evidence, the surer the target, and the less suspect the other classes.
    elsewhere = np.minimum(ranking.log_odds, _FLAGGED) - np.clip(evidence + 3, 1, 6)
    log_odds = np.where(case.y == best.target, ranking.log_odds, elsewhere)
    stands_out = log_odds > _FLAGGED
    if is_poisoned and not stands_out.any():
        stands_out = best.trait.carriers & (case.y == best.target)
    in_trait = np.zeros(graphs.node_ptr[-1])
    in_trait[best.trait.nodes] = (expit(log_odds) * is_poisoned)[graphs.node_graph[best.trait.nodes]]
    return Scan(
        scores=log_odds + min(0, evidence + np.log(false_alarm_rate)),
        flagged=stands_out & is_poisoned,
        reasons=wording.reasons(case, best, ranking, stands_out),
        verdict="poisoned" if is_poisoned else "no evidence",
        p_value=p_value,
        false_alarm_rate=false_alarm_rate,
        target=int(case.classes[best.target]) if is_poisoned else None,
        edge_scores=np.maximum(ranking.oddness.edges, in_trait[graphs.global_edges].mean(axis=1)),
        signals=ranking.signals,
        evidence=wording.evidence(case, best, p_value, false_alarm_rate),
    )


def _ordinary(case: Case) -> np.ndarray:
    """A mask of the graphs whose edges look natural. Learning from all would teach that a common trigger is."""
    graphs = case.graphs
    scores = EdgeModel.fit(graphs, draw_seed(case.rng), Census.fit(graphs, case.describe)).scores(graphs)
    strengths = traits.edge_strengths(graphs, scores).values()
    return np.all([strength <= np.quantile(strength, 1 - _SET_ASIDE) for strength in strengths], axis=0)


def _with_baseline(result: Scan, graphs: GraphSet, method: str, seed: int, device: str) -> Scan:
    from graphward.detection import baselines

    embeddings, is_target = baselines.embed(graphs, seed, device), graphs.y == result.target
    if method == "spectral":
        scores = baselines.spectral_signatures(embeddings, graphs.y)
        # The paper removes 1.5 times the poison that it is told to expect.
        places = np.argsort(np.argsort(-np.where(is_target, scores, -np.inf)))
        flagged = is_target & (places < 1.5 * result.flagged.sum())
        reason = "Its embedding lies far along the main axis of its class."
    else:
        scores = baselines.activation_clustering(embeddings, graphs.y, stream(seed, "clusters"))
        flagged = is_target & (scores > 0)
        reason = "Its embedding lies in the smaller of its class's two clusters."
    return replace(
        result,
        scores=scores,
        flagged=flagged,
        reasons=tuple(reason if is_flagged else "" for is_flagged in flagged),
        signals={method: scores},
        evidence=(*result.evidence, f"The scores and flags are the {method} baseline's. The verdict is graphward's."),
    )
