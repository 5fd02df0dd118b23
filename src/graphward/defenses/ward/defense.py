"""`ward`: scan, repair, and train on drills."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import expit

from graphward.core.seeds import stream
from graphward.defenses.base import Adversary, Defense, part_of
from graphward.defenses.ward.drills import ATTACK, Drills
from graphward.defenses.ward.repair import Repair, Repairing
from graphward.detection import scanner
from graphward.graphs import GraphSet
from graphward.nn.encoding import Encoder
from graphward.nn.networks import Network
from graphward.training.loop import Run, Training
from graphward.training.runtime import one_thread


class Ward(Defense):
    """Drops what a scan suspects, repairs every graph, and trains on trigger-like edits under their true labels.

    Dropping the poison is not enough, because most triggers also fool a model that never saw them. So:

    1. `scan` reads the training and validation graphs together. Flagged ones go, and each of the others sits
       out an epoch as often as it is likely to be poison.
    2. A `Repair`, learned on what remains, stands before the network in training and in use. It also takes
       the trigger out of any poison that the scan missed.
    3. In each epoch a `share` of the graphs is edited and then repaired, so the network learns to read what a
       repair leaves behind.
    """

    scan: bool = True
    repair: bool = True
    share: float = Field(0.5, ge=0, le=1)
    rounds: PositiveInt = 5
    """How often the edits are made anew."""
    budget: str = "5"
    """The flips of the edits that a gradient chooses."""

    wraps_predictor: ClassVar[bool] = True
    effort: ClassVar[float] = 3.5

    def attacks(self) -> tuple[str, ...]:
        return (f"{ATTACK}:budget={self.budget}",)

    def wrap(self, network: Network, encoder: Encoder, num_classes: int) -> Network:
        return Repairing(network) if self.repair else network

    def prepare(self, training: Training, adversary: Adversary) -> Training:
        with one_thread():
            training, trust = _screened(training) if self.scan else (training, np.ones(len(training.graphs)))
            drills = Drills.prepare(training, adversary, self.attacks()[0], stream(training.seed, "ward"))
            repair = Repair.fit(training.graphs, drills.tamper, training.seed) if self.repair else None
            course = _Course(self, training.graphs, trust, drills, repair)
        return replace(training, resamplers=(course, *training.resamplers))


def _screened(training: Training) -> tuple[Training, np.ndarray]:
    """The training without its flagged graphs, and how likely each that stays is to be clean."""
    size, validation = len(training.graphs), training.validation
    graphs = GraphSet.concatenate([training.graphs, validation]) if validation else training.graphs
    if len(graphs) < scanner.MIN_GRAPHS or len(graphs.classes) > scanner.MAX_CLASSES:
        unscanned = training.facts | {"scan_verdict": "not run: too few graphs a class"}
        return replace(training, facts=unscanned), np.ones(size)
    found = scanner.scan(graphs, seed=training.seed)
    facts: dict[str, Any] = {"scan_verdict": found.verdict, "dropped_graphs": int(found.flagged.sum())}
    if found.target is not None:
        facts |= {
            "likely_target": graphs.classes[found.target],
            "dropped_ids": np.sort(graphs.ids[found.flagged]).tolist(),
        }
    is_kept = ~found.flagged
    kept = training.graphs[is_kept[:size]]
    validation = validation[is_kept[size:]] if validation else None
    screened = replace(training, graphs=kept, validation=validation, facts=training.facts | facts)
    # Scores give the set the benefit of the doubt, as a verdict must. Leaving out a clean graph costs far less.
    benefit = np.log(min(found.false_alarm_rate / found.p_value, 1))
    return screened, expit(benefit - found.scores[:size][is_kept[:size]])


class _Course:
    """Deals out each epoch's graphs: repaired ones, and a share of edited and then repaired ones."""

    def __init__(self, settings: Ward, graphs: GraphSet, trust: np.ndarray, drills: Drills, repair: Repair | None):
        self._settings, self._graphs, self._trust, self._drills, self._repair = settings, graphs, trust, drills, repair
        self._clean = repair(graphs) if repair else graphs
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
        ways.append(drills.with_altered_nodes)
        ways.append(drills.transferred if run.epoch == 0 else lambda some: some.apply(drills.against(run.model, some)))
        order = drills.rng.permutation(len(self._graphs))
        hands = zip(ways, np.array_split(order, len(ways)), strict=True)
        edited = GraphSet.concatenate([way(self._graphs[hand]) for way, hand in hands if len(hand)])[np.argsort(order)]
        return self._repair(edited) if self._repair else edited
