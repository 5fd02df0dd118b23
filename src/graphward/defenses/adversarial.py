"""Adversarial training."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field

from graphward.core.seeds import draw_seed, stream
from graphward.defenses.base import Adversary, Defense
from graphward.graphs import GraphSet
from graphward.training.loop import Run, Training


class Adversarial(Defense):
    """Train on graphs that a perturbation attack has edited against the current model (Madry et al. 2018).

    It minimises `max_edits loss(graph + edits)` on a share of the graphs, and the plain loss on the others. The
    attack runs once an epoch and not once a step, and never on its own earlier edits.
    """

    attack: str = "gradient"
    """Any perturbation with its options, as in `attack=[rpa:budget=10%]`."""
    share: float = Field(0.5, gt=0, le=1)
    """The share of the graphs that is attacked in each epoch."""
    warm_up: float = Field(0.1, ge=0, lt=1)
    """The share of training that is clean, so that the attack has a model to aim at."""

    effort: ClassVar[float] = 15.0

    def attacks(self) -> tuple[str, ...]:
        return (self.attack,)

    def prepare(self, training: Training, adversary: Adversary) -> Training:
        return replace(training, resamplers=(*training.resamplers, partial(self._attacked, adversary)))

    def _attacked(self, adversary: Adversary, graphs: GraphSet, run: Run) -> GraphSet:
        if run.epoch < int(self.warm_up * run.training.spec.epochs):
            return graphs
        rng = stream(run.training.seed, f"adversarial epoch {run.epoch}")
        chosen = np.sort(rng.permutation(len(graphs))[: max(1, round(self.share * len(graphs)))])
        return graphs.apply(adversary(self.attack, graphs[chosen], run.model, draw_seed(rng)).moved(chosen))
