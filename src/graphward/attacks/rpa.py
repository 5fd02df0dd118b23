"""Random perturbation: the control for every other perturbation."""

from pydantic import PositiveInt

from graphward.attacks.base import Access, Perturbation
from graphward.attacks.contest import Contest, Trials
from graphward.attacks.sampling import random_edits
from graphward.attacks.threat import Scene
from graphward.graphs import Edits, GraphSet
from graphward.training.classifier import Classifier


class RPA(Perturbation):
    """Random flips, each an addition or a removal with equal chance.

    CASR's paper says only that edges are added or removed at random. Uniform pairs would nearly all be additions.
    """

    queries: PositiveInt = 1
    """Keep the best of this many draws, by the victim's scores. A single draw needs no victim."""

    @property
    def access(self) -> Access:  # type: ignore[override]
        return "scores" if self.queries > 1 else "none"

    def propose(self, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        def draw(chosen: GraphSet) -> Edits:
            return random_edits(chosen, self.allowance(chosen), scene.threat.constraints, scene.rng)

        if self.queries == 1:
            return draw(graphs)
        contest = Contest(graphs, victim)
        for _ in range(self.queries):
            if len(holding := contest.holding):
                contest.offer(Trials(holding, draw(graphs[holding])))
        return contest.best.edits
