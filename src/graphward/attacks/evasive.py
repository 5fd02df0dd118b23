"""A backdoor that knows `scan` and `ward`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from graphward.attacks.base import Backdoor, Plan
from graphward.attacks.climbing import Climb
from graphward.attacks.committee import Committee
from graphward.attacks.contest import Contest
from graphward.attacks.threat import Scene
from graphward.core.seeds import draw_seed
from graphward.detection.plausibility import EdgeModel, NodeModel
from graphward.graphs import Edits, GraphSet, segments
from graphward.graphs.constraints import Constraints
from graphward.nn.pairs import Loss, PairGradient, RankedFlips


class Evasive(Backdoor):
    """Flips that move surrogates toward the target while looking natural to `scan` and to `ward`'s repair.

    The attacker fits the defense's own edge and node models on the training graphs. A greedy search then
    maximises the surrogates' log-probability of the target, minus `caution` times those models' scores summed
    over the edited graph. As in `adaptive`, later triggers are fitted to surrogates that learned the poison.
    """

    caution: NonNegativeFloat = 0.5
    tries: PositiveInt = 12
    """The flips that are really made and scored in each step."""
    epochs: PositiveInt = 30
    """Of each surrogate."""

    effort: ClassVar[float] = 3.0

    def plant(self, scene: Scene, donors: np.ndarray) -> Plan:
        known, seed = scene.known, draw_seed(scene.rng)
        edges = EdgeModel.fit(known, seed)
        committee = Committee.poisoned(known, donors, Edits(), scene, self.epochs)
        judge = _Judge(committee, edges, NodeModel.fit(known, seed, edges.census), self.caution)
        edits = self._search(judge, known[donors], scene)
        informed = replace(judge, committee=Committee.poisoned(known, donors, edits, scene, self.epochs))
        return Plan(donors, lambda graphs: self._search(informed, graphs, scene), edits)

    def _search(self, judge: _Judge, graphs: GraphSet, scene: Scene) -> Edits:
        assert scene.threat.target is not None
        contest, budget = Contest(graphs.relabelled(scene.threat.target), judge, thrifty=False), self.allowance(graphs)
        Climb(judge.suggest, scene.threat.constraints, min(budget.max(), 10), self.tries).run(contest, budget)
        return contest.best.edits


@dataclass(frozen=True)
class _Judge:
    """The attacker's goal in the form of a classifier, whose margin for the target a search drives down."""

    committee: Committee
    edges: EdgeModel
    nodes: NodeModel
    caution: float

    def logits(self, graphs: GraphSet) -> np.ndarray:
        oddness = np.bincount(graphs.edge_graph, self.edges.scores(graphs), len(graphs))
        oddness = oddness + np.bincount(graphs.node_graph, self.nodes.scores(graphs), len(graphs))
        regret = self.caution * oddness - np.log(self.committee.belief(graphs) + 1e-3).mean(axis=0)
        return np.eye(len(graphs.classes))[graphs.y] * regret[:, None]

    def pair_gradient(self, graphs: GraphSet, loss: Loss) -> PairGradient:
        return self.committee.gradient(graphs)

    def suggest(self, graphs: GraphSet, count: int, constraints: Constraints) -> RankedFlips:
        """The best additions and the best removals in turn, since removals are harder to see."""
        gradient = self.committee.gradient(graphs)
        kinds = [gradient.best(count, replace(constraints, **{other: False})) for other in ("remove", "add")]
        flips, gains = (np.concatenate(parts) for parts in zip(*kinds, strict=True))
        order = np.lexsort([np.concatenate([segments.ranks(kind.flips[:, 0]) for kind in kinds]), flips[:, 0]])
        return RankedFlips(flips[order], gains[order])
