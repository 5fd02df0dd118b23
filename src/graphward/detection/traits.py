"""The traits that a trigger could give its graphs, and the evidence against each.

There are three families: edges that look added, nodes that look altered, and a shared substructure. A trigger that
differs from graph to graph is implausible. One that never differs may pass for normal, but it is then shared.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.preprocessing import normalize

from graphward.detection.case import Case, Oddness, highest
from graphward.detection.evidence import log_evidence, odds
from graphward.detection.expectation import Expectation, View, doubted
from graphward.graphs import GraphSet, segments, topology

Family = Literal["edges", "nodes", "substructure"]

TOLERANCES: dict[Family, float] = {"edges": 1.5, "nodes": 2.0, "substructure": 3.0}
"""By how much a trait may multiply the odds of a label in clean data. Substructures often do cause labels."""
_SLACK = 1.5
"""The same allowance for a model's own errors."""
_SHARES: dict[Family, float] = {"edges": 0.5, "nodes": 0.25, "substructure": 0.25}
_FEWEST = 8
LARGEST_SHARE = 0.2
"""A trait of a greater share of the set is part of the task."""
_FEW_OF_CLASS, _MOST_OF_CLASS = 0.15, 0.8
_REPEATS = (1, 2, 3, 5)
_NODE_KINDS = 12
_HIDDEN_NODES = 12
_SCREENED = 40
_TESTED = 3
_MAX_WITNESSES = 400
_RELATED, _ANALOGS = 0.3, 0.6
"""From these similarities on, graphs count once. Odd edges stay in view and add to it, so they get the second."""
_OWN_LIKENESS: dict[Family, float] = {"nodes": 2.0, "substructure": 1.0}
"""Scattered altered nodes leave traces in their neighbors, which make unrelated hosts look this much more alike."""
_VARIANT = 0.4
_NO_NODES = np.empty(0, np.int64)


@dataclass(frozen=True)
class Trait:
    family: Family
    carriers: np.ndarray
    """A mask of the graphs that have it."""
    nodes: np.ndarray
    """The rows of the nodes that make it up."""
    strength: np.ndarray
    """How much of it each graph has."""


@dataclass(frozen=True)
class Finding:
    trait: Trait
    target: int
    expected: np.ndarray
    """`[graphs, classes]`: the probabilities of the labels, apart from the trait."""
    log_evidence: float
    """Its part of the set's e-value, after the correction for all that was tried."""
    doubtful: np.ndarray
    """A mask of the graphs that would teach a model the trigger, if the trait is one."""


def edge_strengths(graphs: GraphSet, scores: np.ndarray) -> dict[str, np.ndarray]:
    """The expected number of added edges: at each graph's worst node, and in all, discounted by its size."""
    at_nodes = np.bincount(graphs.global_edges.ravel(), np.repeat(scores, 2), graphs.node_ptr[-1])
    return {
        "implausible_edges": np.bincount(graphs.edge_graph, scores, len(graphs)) / np.sqrt(graphs.num_edges + 10),
        "implausible_hub": np.maximum.reduceat(at_nodes, graphs.node_ptr[:-1]),
    }


def node_strengths(graphs: GraphSet, scores: np.ndarray) -> dict[str, np.ndarray]:
    """The scores of each graph's five worst nodes, and the pieces that removed edges would have broken off."""
    rows = highest(scores, graphs.node_graph, 5, 0)
    return {
        "altered_nodes": np.bincount(graphs.node_graph[rows], scores[rows], len(graphs)),
        "loose_pieces": topology.count_components(graphs) - 1.0,
    }


def examine_edges(case: Case, oddness: Oddness, repaired: View) -> Finding:
    """A model of the plausible graphs tells what label to expect of the others, once they are repaired."""
    strengths = edge_strengths(case.graphs, oddness.edges).values()
    traits = [Trait("edges", tail, _NO_NODES, strength) for strength in strengths for tail in _tails(strength)]
    is_odd = np.any([trait.carriers for trait in traits], axis=0)
    model = Expectation.fit(case.whole, case.lesson(~is_odd), case.rng)
    # Where it gives the unrepaired graphs their label too, the odd edges are an ordinary cause in an unusual place.
    expected, taught = model(repaired), odds(model(case.whole))
    groups = [_witnesses(case, trait, _ANALOGS)[0] for trait in traits]
    nulls = ((case.y[group], np.maximum(_tolerated(expected[group], "edges"), taught[group])) for group in groups)
    evidence = np.array([log_evidence(np.ones(len(y)), y, null_odds) for y, null_odds in nulls])
    best, target = np.unravel_index(evidence.argmax(), evidence.shape)
    corrected = logsumexp(evidence) + np.log(_SHARES["edges"] / evidence.size)
    return Finding(traits[best], int(target), expected, corrected, traits[best].carriers)


def examine_nodes(case: Case, oddness: Oddness, model: Expectation) -> list[Finding]:
    graphs = case.graphs
    sources = [(strength, oddness.nodes) for strength in node_strengths(graphs, oddness.nodes).values()]
    by_kind = case.sum_by_kind(oddness.nodes).T[:_NODE_KINDS]
    sources += [(strength, oddness.nodes * (case.kinds == kind)) for kind, strength in enumerate(by_kind)]
    options = [(tail, strength, scores) for strength, scores in sources for tail in _tails(strength)]
    masks = sparse.csr_array(np.array([tail for tail, _, _ in options]))
    traits = []
    for row in _promising(case, masks, model, _SCREENED // 4):
        tail, strength, scores = options[row]
        traits.append(Trait("nodes", tail, _chosen_nodes(graphs, scores * tail[graphs.node_graph], 0.1), strength))
    return _test_best(case, traits, model, len(options))


def examine_substructures(case: Case, model: Expectation) -> list[Finding]:
    graphs, counts = case.graphs, case.whole.counts
    masks = sparse.vstack([(counts >= repeats).T for repeats in _REPEATS], format="csr")
    sizes = np.diff(masks.indptr)
    rare = np.flatnonzero((sizes >= _FEWEST) & (sizes <= LARGEST_SHARE * len(graphs)))
    traits = []
    for row in rare[_promising(case, masks[rare], model, _SCREENED)]:
        carriers = masks[[row]].toarray()[0]
        scores, rows = np.zeros(len(case.kinds)), np.flatnonzero(carriers[graphs.node_graph])
        scores[rows] = case.bags.nodes[rows] @ _hallmarks(case, carriers)
        traits.append(Trait("substructure", carriers, _chosen_nodes(graphs, scores, 0.5**4), carriers * 1.0))
    return _test_best(case, traits, model, len(rare))


def _tolerated(expected: np.ndarray, family: Family) -> np.ndarray:
    """The null's odds for a group. If most of it looks like a class, the rest are its odd members, and no hosts."""
    typical = np.median(expected, axis=0) if len(expected) else 0.0
    return np.maximum(TOLERANCES[family] * odds(expected), odds(np.asarray(typical)))


def _tails(strength: np.ndarray) -> list[np.ndarray]:
    """Masks of the strongest 8 graphs, 16, and so on. Ties stay together, since order must not matter."""
    ranked, sizes = -np.sort(-strength), _FEWEST * 2 ** np.arange(30)
    return [strength > ranked[size] for size in sizes[sizes <= max(LARGEST_SHARE * len(strength), _FEWEST)]]


def _chosen_nodes(graphs: GraphSet, scores: np.ndarray, floor: float) -> np.ndarray:
    """A trigger is a small part of its graph."""
    counts = np.minimum(graphs.num_nodes // 2, _HIDDEN_NODES)
    return highest(scores, graphs.node_graph, counts[graphs.node_graph], floor)


def _promising(case: Case, masks: sparse.csr_array, model: Expectation, count: int) -> np.ndarray:
    """The rows of the masks that lean most to one label, leaving out near copies of better ones."""
    blind = np.exp(model.forest.log_proba(case.whole.pooled, case.folds))
    # Halfway to the classes' shares, since the forest may have learned the trigger.
    expected = doubted((normalize(blind, "l1") + np.bincount(case.y) / len(case.y)) / 2)
    masks = masks.astype(np.float32)
    evidence = log_evidence(masks @ sparse.diags_array(case.is_counted * 1.0), case.y, _SLACK * odds(expected))
    evidence[_share_of_class(case, masks) > _MOST_OF_CLASS] = -np.inf
    best = evidence.max(axis=1)
    rows = np.argsort(-best, kind="stable")[: min(10 * count, np.count_nonzero(best > 0))]
    shared = (masks[rows] @ masks[rows].T).toarray()
    return rows[_unrelated(shared > 0.8 * np.maximum.outer(shared.diagonal(), shared.diagonal()))][:count]


def _share_of_class(case: Case, masks: np.ndarray | sparse.csr_array) -> np.ndarray:
    return masks @ case.lesson().wanted / np.bincount(case.y)


def _unrelated(is_related: np.ndarray) -> np.ndarray:
    """A mask of the rows that are related to no earlier row of the mask."""
    kept = np.zeros(len(is_related), bool)
    for row, relatives in enumerate(is_related):
        kept[row] = not (relatives & kept).any()
    return kept


def _witnesses(case: Case, trait: Trait, related: float = _RELATED) -> tuple[np.ndarray, sparse.csr_array]:
    """Carriers that are unlike each other apart from the trait, with their substructures apart from it.

    A series of analogs shares a label for one reason, and counts once. An attacker's hosts are unrelated.
    """
    chosen = case.rng.permutation(np.flatnonzero(trait.carriers & case.is_counted))[:_MAX_WITNESSES]
    rows, ptr = segments.select(case.graphs.node_ptr, chosen)
    visible = (~np.isin(rows, trait.nodes)).astype(np.float32)
    counts = sparse.csr_array((visible, np.arange(len(rows)), ptr), (len(chosen), len(rows))) @ case.bags.nodes[rows]
    usual = case.presence.mean(axis=0)
    rarity = -np.log(usual)
    vectors, center = counts.sign() @ sparse.diags_array(rarity), usual * rarity
    along = vectors @ center
    products = (vectors @ vectors.T).toarray() - np.add.outer(along, along) + center @ center
    lengths = np.sqrt(np.maximum(products.diagonal(), 0))
    kept = _unrelated(products >= related * np.outer(lengths, lengths))
    return chosen[kept], counts[kept]


def _test_best(case: Case, traits: list[Trait], model: Expectation, tried: int) -> list[Finding]:
    """Test the best few with models that saw no carrier. The others add nothing to the e-value, which is safe."""
    screened = []
    for trait in traits:
        witnesses, counts = _witnesses(case, trait)
        expected = doubted(np.exp(model.linear.log_proba(counts, case.folds[witnesses])))
        evidence = log_evidence(np.ones(len(witnesses)), case.y[witnesses], _SLACK * odds(expected)).max()
        screened.append((evidence, trait, witnesses))
    screened.sort(key=lambda item: -item[0])
    return [_test(case, trait, witnesses, tried) for evidence, trait, witnesses in screened[:_TESTED] if evidence > 0]


def _test(case: Case, trait: Trait, witnesses: np.ndarray, tried: int) -> Finding:
    """The null grants each witness the highest odds that any innocent explanation gives."""
    doubtful = _with_variants(case, trait)
    without = Expectation.fit(case.whole, case.lesson(~doubtful), case.rng)
    expected, y = without(case.view(trait.nodes)), case.y[witnesses]
    # The more of a class the carriers make up, the likelier it is that they are simply one variety of it.
    allowance = np.clip((1 - _share_of_class(case, trait.carriers)) / (1 - _FEW_OF_CLASS), 1e-3, 1) ** -4
    # Carriers that are more alike than random graphs are a family, whose label needs no trigger.
    strangers, _ = _witnesses(case, replace(trait, carriers=case.rng.permutation(trait.carriers), nodes=_NO_NODES))
    allowance = allowance * max(1.0, len(strangers) / len(witnesses) / _OWN_LIKENESS[trait.family])
    # The trait is a real cause, of bounded strength. Or the other graphs already teach its effect.
    null_odds = np.maximum(_tolerated(expected[witnesses], trait.family), _SLACK * odds(without(case.whole)[witnesses]))
    logs = log_evidence(np.ones(len(y)), y, allowance * null_odds)
    logs += np.log(_SHARES[trait.family] / (tried * len(case.classes)))
    return Finding(trait, int(logs.argmax()), expected, logs.max(), doubtful)


def _with_variants(case: Case, trait: Trait) -> np.ndarray:
    """The carriers and, where those are few too, the graphs with much of what sets them apart.

    A trait may be one form of a trigger, whose other forms must not vouch for it.
    """
    likeness = case.presence @ _hallmarks(case, trait.carriers)
    variants = trait.carriers | (likeness > _VARIANT * np.median(likeness[trait.carriers]))
    is_few = variants.mean() <= LARGEST_SHARE and _share_of_class(case, variants).max() <= _MOST_OF_CLASS
    return variants if is_few else trait.carriers


def _hallmarks(case: Case, carriers: np.ndarray) -> np.ndarray:
    """A weight for each substructure, which is high where most carriers have it and most other graphs lack it."""
    within = case.presence[carriers].sum(axis=0)
    lift = within / carriers.sum() - (case.presence.sum(axis=0) - within) / (~carriers).sum()
    return np.maximum(lift, 0) ** 4
