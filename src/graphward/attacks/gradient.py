"""The greedy gradient attack."""

from functools import partial
from typing import ClassVar

from pydantic import PositiveInt

from graphward.attacks import search
from graphward.attacks.base import Access, Perturbation
from graphward.attacks.climbing import Climb, gradient_guide
from graphward.attacks.contest import Contest
from graphward.attacks.threat import Scene
from graphward.graphs import Edits, GraphSet
from graphward.training.classifier import Classifier


class Gradient(Perturbation):
    """Greedy flips by the victim's own gradient, checked on the really edited graph.

    Each step ranks every pair by (1 - 2A) dL/dA, with L minus the log-odds of the true class, makes each of the
    best few flips, and keeps the one that hurts most. It is GRBCD (Geisler et al. 2021) with all pairs as the
    block, many graphs at once, and that check.
    """

    steps: PositiveInt = 10
    """At most this many gradients. A larger budget is spent several flips at a time."""
    tries: PositiveInt = 4
    """Candidates that are really made in each step. 1 trusts the gradient."""
    stop: bool = True
    """Stop at a graph's first success, and leave wrong graphs alone. `false` spends the whole budget on all."""

    access: ClassVar[Access] = "gradients"

    def propose(self, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        if self.tries == 1 and not self.stop:
            return search.ascend(graphs, partial(victim.pair_gradient, loss=search.error), scene.threat, self.steps)
        contest = Contest(graphs, victim, thrifty=self.stop)
        if self.stop:
            contest.offer(contest.best)
        climb = Climb(gradient_guide(victim), scene.threat.constraints, self.steps, self.tries)
        climb.run(contest, self.allowance(graphs) * ~contest.is_done)
        return contest.best.edits
