"""Trials: one model, attack, defense and seed, which give one record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from graphward.analysis.records import Record
from graphward.attacks import runner
from graphward.attacks.base import Perturbation
from graphward.graphs import Edits, GraphSet
from graphward.study import outcomes
from graphward.study.arrays import unpack_outcome
from graphward.study.jobs import CleanModelJob, Job, Materials, PoisonJob
from graphward.study.partition import Partition
from graphward.study.pipeline import Pipeline
from graphward.training.classifier import Model


@dataclass(frozen=True)
class Trial(Job):
    """With no attack, it measures the clean model."""

    clean: CleanModelJob

    is_record: ClassVar[bool] = True

    @property
    def needs(self) -> tuple[Job, ...]:
        return (self.clean,)

    def effort(self, materials: Materials) -> float:
        return 0.02

    def run(self, materials: Materials, inputs: Sequence[bytes]) -> bytes:
        pipeline, partition = materials.pipelines[self.clean.pipeline], self.setting.partition(materials)
        clean = pipeline.unpack(inputs[0], self.setting.device)
        record = self.measure(_Bench(self, materials, pipeline, partition, clean), inputs)
        if self.clean.pipeline in materials.trained and self.setting.division.test_ids is None:
            record.facts["may_have_seen_test_graphs"] = True
        return record.model_dump_json(exclude_none=True).encode()

    def measure(self, bench: _Bench, inputs: Sequence[bytes]) -> Record:
        return bench.record()


@dataclass(frozen=True)
class BackdoorTrial(Trial):
    poison: PoisonJob

    @property
    def needs(self) -> tuple[Job, ...]:
        return self.clean, self.poison

    def effort(self, materials: Materials) -> float:
        return self.clean.effort(materials)

    def measure(self, bench: _Bench, inputs: Sequence[bytes]) -> Record:
        outcome = unpack_outcome(inputs[1])
        held_out, too_small = self.poison.held_out(bench.partition)
        poisoned = runner.mislabelled(bench.partition.known, outcome, self.poison.target)
        attacked = bench.retrain(*bench.partition.for_training(poisoned, outcome.attacked))
        record = bench.record(attacked, outcome, (held_out, outcome.triggers))
        record.facts |= {"too_small": too_small} if too_small else {}
        return record


@dataclass(frozen=True)
class PerturbationTrial(Trial):
    """A perturbation of the test graphs or the training graphs, a test on other data, or both."""

    attack: Perturbation | None
    shifted: str | None = None
    """The key of other data to test on."""

    def identity(self) -> Any:
        return self.attack and self.attack.identity(), self.shifted

    def effort(self, materials: Materials) -> float:
        if self.attack is None:
            return 0.02
        if self.attack.stage == "test":
            return self.attack.effort * self.attack.share
        return 4 * self.attack.effort * self.attack.share + self.clean.effort(materials)

    def measure(self, bench: _Bench, inputs: Sequence[bytes]) -> Record:
        partition, setting = bench.partition, self.setting
        test = bench.materials.data[self.shifted] if self.shifted else partition.test
        if self.attack is None:
            return bench.record(edited=(test, Edits()))
        if self.attack.stage == "test":
            outcome = runner.perturb(self.attack, test, bench.clean, partition.known, setting.seed, setting.device)
            record = bench.record(edited=(test, outcome.edits))
            record.facts |= outcome.facts
            return record
        outcome = runner.perturb(
            self.attack, partition.known, bench.clean, partition.known, setting.seed, setting.device
        )
        return bench.record(bench.retrain(*partition.for_training(partition.known.apply(outcome.edits))), outcome)


@dataclass(frozen=True)
class _Bench:
    """What every trial has at hand."""

    trial: Trial
    materials: Materials
    pipeline: Pipeline
    partition: Partition
    clean: Model

    def retrain(self, graphs: GraphSet, validation: GraphSet) -> Model:
        return self.pipeline.train(graphs, validation, self.trial.setting.seed, self.trial.setting.device)

    def record(
        self,
        attacked: Model | None = None,
        poison: runner.Outcome | None = None,
        edited: tuple[GraphSet, Edits] | None = None,
    ) -> Record:
        model, test, known = attacked or self.clean, self.partition.test, self.partition.known
        record = Record(
            status="ok",
            test=outcomes.test_outcome(test, self.clean, attacked),
            training_graphs=len(known),
            history=model.history,
            measures=self.pipeline.measure(model, test),
            facts=model.facts | outcomes.diagnose(model, test),
        )
        if poison is not None:
            record.poisoned_ids = known.ids[poison.attacked].tolist()
            record.poison_flips = poison.edits.flips_per_graph(len(known))[poison.attacked].tolist()
            record.facts |= poison.facts
        if edited is not None:
            record.attack = outcomes.attack_outcome(*edited, self.clean, attacked)
            record.examples = outcomes.examples(*edited, record.attack)
            record.measures |= _validity(*edited)
        return record


def _validity(graphs: GraphSet, edits: Edits) -> dict[str, float]:
    changed = np.unique(edits.flips[:, 0])
    if not graphs.molecular or not len(changed):
        return {}
    from graphward.graphs import molecules

    return {"valid_molecules": float(molecules.is_valid(graphs.apply(edits)[changed]).mean())}
