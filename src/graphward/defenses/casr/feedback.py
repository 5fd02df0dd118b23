"""Equations 13 to 20: ask which rationale is right, by the interventions that tell the most."""

from typing import NamedTuple

import numpy as np
import scipy.special
import torch
from torch import Tensor

from graphward.defenses.casr.rationale import Rationalizer, observing
from graphward.graphs import Edits, GraphSet, segments
from graphward.nn.batch import Batch, EncodedSet

_HYPOTHESES, _TARGETS, _VALUES = 8, 4, 4


class Answer(NamedTuple):
    belief: Tensor
    """The posterior probability that each scored node or edge is in the rationale."""
    graphs: GraphSet
    """Each graph under its most informative intervention, the paper's G*."""


def probe(network: Rationalizer, batch: Batch, rounds: int, rng: np.random.Generator) -> Answer:
    """Draw rationales for each graph, and weigh them by how well they keep its label under interventions."""
    graphs, count = batch.graphs, len(batch)
    with observing(network):
        scores = network.scores(batch)
        drawn = [network.draw(scores, batch) for _ in range(_HYPOTHESES)]
        usual = network.part(network.keep(scores, batch), scores, batch)
        edited, edge_rows = _interventions(graphs, usual.nodes.cpu().numpy(), rng)
        trials = EncodedSet(edited, batch.source.encoder, batch.source.device).batch()
        node_rows = batch.tensor(np.tile(np.arange(graphs.node_ptr[-1]), _TARGETS * _VALUES))
        outcomes = []
        for kept in drawn:
            part = network.part(kept, scores, batch)
            part = part._replace(nodes=part.nodes[node_rows], edges=part.edges[batch.tensor(edge_rows)])
            outcomes.append(network.backbone.classify(network.encode(trials, part)[1]).softmax(dim=1))
    predictions = torch.stack(outcomes).view(_HYPOTHESES, _TARGETS * _VALUES, count, -1).permute(2, 1, 0, 3)
    posterior, best = interrogate(predictions.double().cpu().numpy(), graphs.y, rounds)
    weights = scores.new_tensor(posterior[segments.owners(network.scored_ptr(batch))])
    return Answer((torch.stack(drawn, dim=1) * weights).sum(dim=1).clamp(0, 1), edited[best * count + np.arange(count)])


def interrogate(predictions: np.ndarray, y: np.ndarray, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Each graph's posterior over hypotheses, and its most informative intervention.

    `predictions` is `[graphs, interventions, hypotheses, classes]`. An intervention outside the true rationale
    keeps the label, so the label is what each round observes (15), and Bayes' rule does the rest (16 to 18).
    """
    count, choices, hypotheses, _ = predictions.shape
    each, evidence = np.arange(count), np.zeros((count, hypotheses))
    used_gains = np.full((count, choices), -np.inf)
    for _ in range(min(rounds, choices)):
        gains = information_gain(predictions, scipy.special.softmax(evidence, axis=1))
        chosen = np.where(np.isfinite(used_gains), -np.inf, gains).argmax(axis=1)
        used_gains[each, chosen] = gains[each, chosen]
        evidence += np.log(predictions[each, chosen, :, y] + 1e-12)
    return scipy.special.softmax(evidence, axis=1), used_gains.argmax(axis=1)


def information_gain(predictions: np.ndarray, belief: np.ndarray) -> np.ndarray:
    """Equation 14 for each graph and intervention: `H(sum_p w_p q_p) - sum_p w_p H(q_p)`."""
    weights = belief[:, None, :, None]
    mixed = scipy.special.entr((weights * predictions).sum(axis=2)).sum(axis=2)
    return mixed - (weights * scipy.special.entr(predictions)).sum(axis=(2, 3))


def _interventions(graphs: GraphSet, in_rationale: np.ndarray, rng: np.random.Generator) -> tuple[GraphSet, np.ndarray]:
    """Copies of all the graphs, and the row in `graphs.edges` of each edge that is left.

    In each copy, a node outside the rationale takes the features of another such node, and loses half its edges.
    """
    order = np.lexsort([in_rationale + 0.01 * rng.random(len(in_rationale)), graphs.node_graph])
    ranks = np.repeat(np.arange(_TARGETS), _VALUES)[:, None] % graphs.num_nodes
    rows = order[graphs.node_ptr[:-1] + ranks].ravel()
    target = rows - graphs.node_ptr[graphs.node_graph[rows]]
    copies = graphs[graphs.node_graph[rows]]
    lost = (copies.edges == target[copies.edge_graph, None]).any(axis=1) & (rng.random(len(copies.edges)) < 0.5)
    edits = Edits(
        copies.edge_pairs(lost),
        np.column_stack([np.arange(len(copies)), target]),
        graphs.node_features[rng.permutation(rows)],
    )
    return copies.apply(edits), np.tile(np.arange(len(graphs.edges)), _TARGETS * _VALUES)[~lost]
