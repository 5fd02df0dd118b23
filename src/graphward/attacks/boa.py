"""The bandit attack (Wang, Li and Zhou 2022)."""

from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from graphward.attacks.base import Access, Perturbation
from graphward.attacks.contest import Contest, Trials
from graphward.attacks.pair_table import PairTable, by_like_size
from graphward.attacks.threat import Scene
from graphward.graphs import Edits, GraphSet
from graphward.training.classifier import Classifier

_MOST_PAIRS = 10_000


class BOA(Perturbation):
    """Bandit optimisation of the flips, from the victim's scores alone (Wang, Li and Zhou 2022).

    It keeps a vector v over the N pairs. Each round flips the B largest entries of v + delta u, for a random
    unit vector u, queries the hinge margin L, steps v by -eta (N / delta) L u, and shrinks it to an L1 norm of
    (1 - alpha) B. Unlike the authors' code, it queries once a round, flips whole undirected pairs, and returns
    the best flips seen. In a graph of over 10,000 pairs it works on a random 10,000 of them.
    """

    queries: PositiveInt = 100
    """For each graph. It stops at the first success."""
    eta: PositiveFloat = 0.01
    delta: PositiveFloat = 1e-4
    alpha: float = Field(0.7, ge=0, lt=1)

    access: ClassVar[Access] = "scores"

    def propose(self, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        entries = np.minimum(graphs.num_pairs, _MOST_PAIRS)
        return by_like_size(graphs, entries, lambda group: self._optimize(group, victim, scene))

    def _optimize(self, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        width = min(graphs.num_pairs.max(), _MOST_PAIRS)
        numbers = np.array([scene.rng.choice(max(count, width), width, replace=False) for count in graphs.num_pairs])
        table, contest = PairTable.of(graphs, scene.threat.constraints, numbers), Contest(graphs, victim)
        holding, v = contest.holding, np.zeros(numbers.shape, np.float32)
        for _ in range(self.queries):
            budget = self.allowance(table.graphs)
            u = scene.rng.standard_normal(v.shape, np.float32) * table.allowed
            u /= np.maximum(np.linalg.norm(u, axis=1, keepdims=True), 1e-12)
            margins = contest.offer(Trials(holding, table.highest(v + self.delta * u, budget)))
            step = self.eta * table.allowed.sum(axis=1) / self.delta * margins.clip(0, 1e6)
            v -= step[:, None].astype(np.float32) * u
            v /= np.maximum(np.abs(v).sum(axis=1) / ((1 - self.alpha) * budget), 1)[:, None]
            if not (rows := np.flatnonzero(margins >= 0)).size:
                break
            if len(rows) < len(holding):
                holding, table, v = holding[rows], table[rows], v[rows]
        return contest.best.edits
