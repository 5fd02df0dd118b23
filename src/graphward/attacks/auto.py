"""The worst case over gradient, transfer and query attacks."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from graphward.attacks import refining, sampling, search
from graphward.attacks.base import Access, Perturbation
from graphward.attacks.climbing import Climb, Guide, gradient_guide
from graphward.attacks.contest import Contest, NoisyContest
from graphward.attacks.surrogate import train_surrogate
from graphward.attacks.threat import Scene
from graphward.core.errors import UnsupportedError
from graphward.graphs import Edits, GraphSet, segments
from graphward.graphs.constraints import Constraints
from graphward.nn.batch import NODES_PER_CHUNK
from graphward.nn.pairs import RankedFlips
from graphward.training.classifier import Classifier

_STEPS = 10
_GENERATIONS = 16
_MOST_EFFORT = 8
_SHORTLIST = 3
_SURROGATE_NODES = 40_000
_SURROGATE = {"hidden": (32, 32), "pool": "mean-max", "norm": True, "features": "all", "balance": True}
_SURROGATE_RECIPE = {"epochs": 15, "batch_size": 64, "lr": 0.01, "schedule": "one-cycle"}


class Auto(Perturbation):
    """Each graph's worst case over gradient, transfer and query attacks, with the fewest flips found.

    In the manner of AutoAttack (Croce and Hein 2020), each stage takes only the graphs that still hold, and
    spends more on each the fewer they are. Every candidate is judged by the victim on the really edited graph,
    and by repeated answers where the victim is randomised.
    """

    access: ClassVar[Access] = "gradients"

    def propose(self, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        probe = graphs[segments.chunks(graphs.node_ptr, NODES_PER_CHUNK)[0]]
        is_randomized, alive = _is_randomized(victim, probe), _share_with_gradient(victim, probe)
        contest = (NoisyContest if is_randomized else Contest)(graphs, victim)
        contest.offer(contest.best)
        siege = _Siege(contest, self.allowance(graphs), scene, [_varied(victim)] if alive else [])
        accuracy_after = {}
        for name, stage in (("gradient", siege.gradient), ("transfer", siege.transfer), ("query", siege.query)):
            if len(contest.holding):
                stage()
            accuracy_after[name] = contest.accuracy()
        siege.economize()
        scene.facts.update(accuracy_after=accuracy_after, dead_gradients=alive < 0.5, randomized=is_randomized)
        return contest.best.edits


@dataclass
class _Siege:
    contest: Contest
    budget: np.ndarray
    scene: Scene
    guides: list[Guide]
    """The victim's gradient if it has one, and then each surrogate's."""

    def gradient(self) -> None:
        for guide in self.guides:
            self._climb(gradient_guide(self.contest.victim), tries=4)
            self._climb(guide, tries=12, width=2 * self._effort())

    def transfer(self) -> None:
        known = self.scene.known
        order = self.scene.rng.permutation(len(known))
        known = known[order[segments.chunks(segments.pointers(known.num_nodes[order]), _SURROGATE_NODES)[0]]]
        for model in ("gin", "gcn"):
            if len(self.contest.holding) and np.count_nonzero(known.class_counts) > 1:
                self.guides.append(
                    _varied(train_surrogate(known, self.scene, model, **_SURROGATE, **_SURROGATE_RECIPE))
                )
                self._climb(self.guides[-1], tries=4 + 2 * self._effort(), width=(self._effort() + 1) // 2)

    def query(self) -> None:
        self._climb(self._random_guide, tries=8 * self._effort())
        for _ in range(_GENERATIONS):
            refining.evolve(self.contest, self.budget, self._constraints, 6 * self._effort(), self.scene.rng)

    def economize(self) -> None:
        """Look for successes with fewer flips."""
        refining.prune(self.contest, self._constraints)
        for guide in [*self.guides[:1], self._random_guide]:
            limit = (self.contest.best.sizes - 1) * self.contest.is_done
            Climb(guide, self._constraints, _STEPS, tries=12, width=3).run(self.contest, limit)

    @property
    def _constraints(self) -> Constraints:
        return self.scene.threat.constraints

    def _effort(self) -> int:
        """What the broken graphs no longer need goes to the others."""
        graphs, holding = self.contest.graphs, self.contest.holding
        return int(np.clip(graphs.node_ptr[-1] / (2 * graphs.num_nodes[holding].sum() + 1), 1, _MOST_EFFORT))

    def _climb(self, guide: Guide, tries: int, width: int = 1) -> None:
        Climb(guide, self._constraints, _STEPS, tries, width).run(self.contest, self.budget * ~self.contest.is_done)

    def _random_guide(self, graphs: GraphSet, count: int, constraints: Constraints) -> RankedFlips:
        flips = sampling.random_flips(graphs, np.full(len(graphs), count), constraints, self.scene.rng)
        return RankedFlips(flips, -segments.ranks(flips[:, 0]))


def _varied(model: Classifier) -> Guide:
    """Additions and removals in turn, at ever new nodes. A first-order estimate errs alike for flips that are alike."""

    def guide(graphs: GraphSet, count: int, constraints: Constraints) -> RankedFlips:
        gradient = model.pair_gradient(graphs, search.error)
        kinds = [gradient.best(_SHORTLIST * count, replace(constraints, **{kind: False})) for kind in ("add", "remove")]
        kinds = [_spread(graphs, kind) for kind in kinds]
        flips, gains = (np.concatenate(parts) for parts in zip(*kinds, strict=True))
        turns = np.concatenate([segments.ranks(kind.flips[:, 0]) for kind in kinds])
        order = np.lexsort((-gains, turns, flips[:, 0]))
        order = order[turns[order] < count]
        return RankedFlips(flips[order], gains[order])

    return guide


def _spread(graphs: GraphSet, ranked: RankedFlips) -> RankedFlips:
    """Reordered by how many better flips touch the less used of each flip's two nodes."""
    ends = (ranked.flips[:, 1:] + graphs.node_ptr[ranked.flips[:, :1]]).ravel()
    by_node, uses = np.argsort(ends, kind="stable"), np.empty_like(ends)
    uses[by_node] = segments.ranks(ends[by_node])
    order = np.lexsort((uses.reshape(-1, 2).min(axis=1), ranked.flips[:, 0]))
    return RankedFlips(ranked.flips[order], ranked.gains[order])


def _is_randomized(victim: Classifier, graphs: GraphSet) -> bool:
    first, second = np.split(victim.logits(graphs[np.tile(np.arange(len(graphs)), 2)]), 2)
    return not np.allclose(first, second, rtol=1e-3, atol=1e-3)


def _share_with_gradient(victim: Classifier, graphs: GraphSet) -> float:
    """Of the graphs that have a pair to flip."""
    try:
        gains = victim.pair_gradient(graphs, search.error).best(1).gains
    except UnsupportedError:
        return 0.0
    flippable = np.count_nonzero(graphs.num_pairs)
    return float(np.count_nonzero(gains) / flippable) if flippable else 1.0
