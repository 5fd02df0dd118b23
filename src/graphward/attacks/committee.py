"""Several unlike surrogates that judge a trigger together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.special

from graphward.attacks import search
from graphward.attacks.contest import Trials
from graphward.attacks.runner import Outcome, mislabelled
from graphward.attacks.surrogate import train_surrogate
from graphward.attacks.threat import Scene
from graphward.graphs import Edits, GraphSet
from graphward.nn.pairs import PairGradient
from graphward.training.classifier import Model

_MEMBERS = ("gcn", "gin", "sage", "gat")
_SAMPLE_GRAPHS, _SAMPLE_NODES, _MAX_NODES, _FEWEST_OF_A_CLASS = 800, 24_000, 100_000, 5


@dataclass(frozen=True)
class Committee:
    """Small models of four kinds, trained on the same graphs. What all of these learn, a victim is likely to."""

    members: list[Model]

    @classmethod
    def poisoned(cls, graphs: GraphSet, carriers: np.ndarray, edits: Edits, scene: Scene, epochs: int) -> Committee:
        """Trained on `graphs`, of which the `carriers` have their `edits` and the target's label."""
        assert scene.threat.target is not None
        graphs = mislabelled(graphs, Outcome(carriers, edits.moved(carriers)), scene.threat.target)
        if graphs.node_ptr[-1] > _MAX_NODES:
            graphs = _within(graphs, scene.rng.permutation(len(graphs)), _MAX_NODES)
        options = {"epochs": epochs, "schedule": "one-cycle", "batch_size": 50}
        return cls([train_surrogate(graphs, scene, name, **options) for name in _MEMBERS])

    @staticmethod
    def sample(scene: Scene, rate: float) -> tuple[GraphSet, np.ndarray]:
        """Fresh training graphs to rehearse on, and the positions of non-target ones among them to poison."""
        known = scene.known
        nodes = min(_SAMPLE_NODES, _SAMPLE_GRAPHS * known.node_ptr[-1] // len(known))
        sample = _within(known, scene.rng.permutation(len(known)), nodes)
        others = np.flatnonzero(sample.y != scene.threat.target)
        return sample, others[: max(1, min(round(rate * len(sample)), len(others) // 2))]

    def belief(self, graphs: GraphSet) -> np.ndarray:
        """`[members, graphs]`: the probability of each graph's `y`."""
        encoded, rows = self.members[0].encode(graphs), np.arange(len(graphs))
        return np.array(
            [scipy.special.softmax(member.logits(encoded), axis=1)[rows, graphs.y] for member in self.members]
        )

    def approval(self, graphs: GraphSet, trials: Trials) -> np.ndarray:
        """The mean log-probability of each trial's `y`, which the least convinced member dominates."""
        edited = (graphs[trials.owners[rows]].apply(trials[rows].edits) for rows in trials.chunks(graphs))
        return np.concatenate([np.log(self.belief(chunk) + 1e-3).mean(axis=0) for chunk in edited])

    def gradient(self, graphs: GraphSet) -> PairGradient:
        """That of the approval."""
        parts = [member.pair_gradient(graphs, search.likelihood) for member in self.members]
        return PairGradient.weighted_sum(parts, [1.0] * len(parts))


def _within(graphs: GraphSet, order: np.ndarray, nodes: int) -> GraphSet:
    """The first graphs in this order that fit in so many nodes, and a few of each class in any case."""
    is_kept = np.cumsum(graphs.num_nodes[order]) <= nodes
    for label in np.unique(graphs.y):
        is_kept[np.flatnonzero(graphs.y[order] == label)[:_FEWEST_OF_A_CLASS]] = True
    return graphs[order[is_kept]]
