"""Which edges look added, and which nodes look altered. Labels play no part."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from graphward.core.seeds import draw_seed, stream
from graphward.detection import tampering
from graphward.detection.census import Census
from graphward.detection.surroundings import Describer, Surroundings
from graphward.detection.trees import Trees
from graphward.graphs import GraphSet

Tamper = Callable[[GraphSet, np.random.Generator], tuple[GraphSet, np.ndarray]]
"""Returns edited graphs, and a mask of their edited parts."""

_TAMPERED_GRAPHS = 1600
_TAMPERED_SIZE = 500_000
"""Bounds the nodes and edges of the tampered graphs."""
_UNTOUCHED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Plausibility:
    """Boosted trees that tell a set's own parts from parts edited at random. They score any graphs like the set's."""

    census: Census
    trees: Trees | None
    """None where the graphs allow no such edit, or have no such part."""

    rounds: ClassVar[int]

    @staticmethod
    def tamper(graphs: GraphSet, rng: np.random.Generator) -> tuple[GraphSet, np.ndarray]:
        raise NotImplementedError

    @staticmethod
    def table(census: Census, around: Surroundings, /) -> np.ndarray:
        raise NotImplementedError

    @classmethod
    def fit(cls, graphs: GraphSet, seed: int = 0, census: Census | None = None, tamper: Tamper | None = None) -> Self:
        """`tamper` makes the examples to learn from, in place of random edits."""
        rng = stream(seed, cls.__name__)
        census = census or Census.fit(graphs, Describer.fit(graphs, rng))
        count = np.clip(_TAMPERED_SIZE // (graphs.num_nodes + graphs.num_edges).mean(), 10, _TAMPERED_GRAPHS)
        edited, is_edited = (tamper or cls.tamper)(
            graphs[np.resize(rng.permutation(len(graphs)), min(int(count), 4 * len(graphs)))], rng
        )
        if is_edited.all() or not is_edited.any():
            return cls(census, None)
        share = min(1.0, _UNTOUCHED_ROWS / np.count_nonzero(~is_edited))
        is_used = is_edited | (rng.random(len(is_edited)) < share)
        table = np.concatenate([cls.table(census, around) for around in census.describe.in_chunks(edited)])
        trees = HistGradientBoostingClassifier(
            learning_rate=0.3,
            max_iter=cls.rounds,
            max_leaf_nodes=24,
            min_samples_leaf=30,
            l2_regularization=5.0,
            max_bins=63,
            early_stopping=False,
            random_state=draw_seed(rng),
        )
        # The offset undoes the sampling of untouched rows.
        return cls(census, Trees.of(trees.fit(table[is_used], is_edited[is_used]), offset=np.log(share)))

    def scores(self, graphs: GraphSet) -> np.ndarray:
        """For each part, the probability that it was edited, supposing that its graph was."""
        scores = [np.empty(0)]
        for around in self.census.describe.in_chunks(graphs):
            table = self.table(self.census, around)
            scores.append(expit(self.trees.log_odds(table)) if self.trees else np.zeros(len(table)))
        return np.concatenate(scores)


class EdgeModel(Plausibility):
    """`EdgeModel.fit(graphs).scores(others)` says, for each row of `others.edges`, how much it looks added."""

    rounds = 40
    tamper = staticmethod(tampering.with_added_edges)
    table = staticmethod(Census.edge_table)


class NodeModel(Plausibility):
    """Says, for each node, how much it looks rewritten or robbed of an edge."""

    rounds = 30
    tamper = staticmethod(tampering.with_altered_nodes)
    table = staticmethod(Census.node_table)
