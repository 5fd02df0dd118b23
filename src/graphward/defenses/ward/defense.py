"""`ward`: scan, repair, and train on drills."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from graphward.core.seeds import stream
from graphward.defenses.base import Adversary, Defense, part_of
from graphward.defenses.ward.drills import ATTACK, Drills
from graphward.defenses.ward.repair import Repair, Repairing
from graphward.defenses.ward.screening import Screening, screen
from graphward.defenses.ward.transplants import Transplants
from graphward.graphs import GraphSet
from graphward.nn.encoding import Encoder
from graphward.nn.networks import Network
from graphward.training.loop import Run, Training
from graphward.training.runtime import one_thread
from graphward.training.specs import ModelSpec


class Ward(Defense):
    """Drops what a scan suspects, repairs every graph, and trains on trigger-like edits under their true labels.

    Dropping the poison is not enough, because most triggers also fool a model that never saw them. So:

    1. `scan` reads the training and validation graphs together. Flagged ones go, and each of the others sits
       out an epoch as often as it is likely to be poison.
    2. A `Repair`, learned on the natural graphs, stands before the network in training and in use. It also
       takes the trigger out of any poison that the scan missed.
    3. In each epoch a `share` of the graphs is edited and then repaired, so the network learns to read what a
       repair leaves behind. The triggers that the scan caught are among those edits.
    """

    scan: bool = True
    repair: bool = True
    share: float = Field(0.5, ge=0, le=1)
    rounds: PositiveInt = 10
    """How often the edits are made anew."""
    budget: str = "5"
    """The flips of the edits that a gradient chooses."""
    stretch: PositiveInt = 2
    """Edited graphs are harder to fit, so the model's epochs are multiplied by this, and its rate divided."""

    wraps_predictor: ClassVar[bool] = True
    effort: ClassVar[float] = 5.0

    def attacks(self) -> tuple[str, ...]:
        return (f"{ATTACK}:budget={self.budget}",)

    def adapt(self, spec: ModelSpec) -> ModelSpec:
        return spec.model_copy(update={"epochs": spec.epochs * self.stretch, "lr": spec.lr / self.stretch})

    def wrap(self, network: Network, encoder: Encoder, num_classes: int) -> Network:
        return Repairing(network) if self.repair else network

    def prepare(self, training: Training, adversary: Adversary) -> Training:
        with one_thread():
            screening = screen(training) if self.scan else Screening.skipped(training)
            training = screening.training
            drills = Drills.prepare(training, adversary, self.attacks()[0], stream(training.seed, "ward"))
            repair = None
            if self.repair:
                repair = Repair.fit(screening.natural, drills.tamper, training.seed, screening.target)
            course = _Course(self, screening, drills, repair)
        return replace(training, resamplers=(course, *training.resamplers))


class _Course:
    """Deals out each epoch's graphs: repaired ones, and a share of edited and then repaired ones."""

    def __init__(self, settings: Ward, screening: Screening, drills: Drills, repair: Repair | None) -> None:
        self._settings, self._drills, self._repair = settings, drills, repair
        self._graphs, self._trust = screening.training.graphs, screening.trust
        self._clean = repair(self._graphs) if repair else self._graphs
        self._transplants = [Transplants(screening.caught, repair, drills.rng)] if repair and screening.caught else []
        self._edited: list[GraphSet] = []

    def __call__(self, _: GraphSet, run: Run) -> GraphSet:
        if self._repair and run.epoch == 0:
            part_of(run.model.network, Repairing).repair = self._repair
        if self._settings.share and len(self._edited) <= run.progress * self._settings.rounds:
            self._edited.append(self._drill(run))
        rng, count = self._drills.rng, len(self._graphs)
        is_present, is_edited = rng.random(count) < self._trust, rng.random(count) < self._settings.share
        edition = rng.integers(max(len(self._edited), 1), size=count)
        parts = [edited[is_present & is_edited & (edition == index)] for index, edited in enumerate(self._edited)]
        return GraphSet.concatenate([self._clean[is_present & ~is_edited], *parts])

    def _drill(self, run: Run) -> GraphSet:
        """Every graph, edited in one of the ways. Once the model has learned something, it is a target too."""
        drills = self._drills
        ways: list[Callable[[GraphSet], GraphSet]] = [drills.at_random, drills.with_new_nodes, drills.transferred]
        ways += [drills.with_altered_nodes, *self._transplants]
        ways.append(drills.transferred if run.epoch == 0 else lambda some: some.apply(drills.against(run.model, some)))
        order = drills.rng.permutation(len(self._graphs))
        hands = zip(ways, np.array_split(order, len(ways)), strict=True)
        edited = GraphSet.concatenate([way(self._graphs[hand]) for way, hand in hands if len(hand)])[np.argsort(order)]
        return self._repair(edited) if self._repair else edited
