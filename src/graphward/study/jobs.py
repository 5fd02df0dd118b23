"""Units of work. Each is a pure function of its settings and its inputs, and has a key that hashes them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from graphward.analysis.records import FORMAT
from graphward.attacks import runner
from graphward.attacks.base import Backdoor
from graphward.graphs import GraphSet
from graphward.study.arrays import pack_outcome
from graphward.study.floors import measure_floors
from graphward.study.partition import Division, Partition
from graphward.study.pipeline import Pipeline, pack_model


def key_of(*settings: Any) -> str:
    return hashlib.sha256(json.dumps([FORMAT, *settings], sort_keys=True).encode()).hexdigest()[:24]


@dataclass
class Materials:
    """What is too large to travel with every job, and goes to each worker once. All of it is by key."""

    data: dict[str, GraphSet] = field(default_factory=dict)
    pipelines: dict[str, Pipeline] = field(default_factory=dict)
    trained: dict[str, bytes] = field(default_factory=dict)
    """The packed model of each pipeline that the user trained already."""


@dataclass(frozen=True)
class Setting:
    data: str
    division: Division
    device: str

    @cached_property
    def key(self) -> str:
        return key_of(self.data, vars(self.division), self.device.partition(":")[0])

    @property
    def seed(self) -> int:
        return self.division.seed

    def partition(self, materials: Materials) -> Partition:
        return Partition(materials.data[self.data], self.division)


@dataclass(frozen=True)
class Job:
    setting: Setting

    is_record: ClassVar[bool] = False
    """Records are JSON that reports read. The rest is shared work, as safetensors."""

    @cached_property
    def key(self) -> str:
        return key_of(type(self).__name__, self.setting.key, [need.key for need in self.needs], self.identity())

    @property
    def needs(self) -> tuple[Job, ...]:
        return ()

    def identity(self) -> Any:
        return None

    def effort(self, materials: Materials) -> float:
        """Roughly its cost, in plain trainings."""
        raise NotImplementedError

    def run(self, materials: Materials, inputs: Sequence[bytes]) -> bytes:
        """`inputs` are the results of `needs`."""
        raise NotImplementedError


@dataclass(frozen=True)
class FloorsJob(Job):
    is_record: ClassVar[bool] = True

    def effort(self, materials: Materials) -> float:
        return 0.1

    def run(self, materials: Materials, inputs: Sequence[bytes]) -> bytes:
        partition = self.setting.partition(materials)
        return measure_floors(partition.for_training()[0], partition.test, self.setting.seed).model_dump_json().encode()


@dataclass(frozen=True)
class CleanModelJob(Job):
    pipeline: str

    def identity(self) -> Any:
        return self.pipeline

    def effort(self, materials: Materials) -> float:
        return 0.01 if self.pipeline in materials.trained else materials.pipelines[self.pipeline].effort

    def run(self, materials: Materials, inputs: Sequence[bytes]) -> bytes:
        if self.pipeline in materials.trained:
            return materials.trained[self.pipeline]
        graphs, validation = self.setting.partition(materials).for_training()
        pipeline = materials.pipelines[self.pipeline]
        return pack_model(pipeline.train(graphs, validation, self.setting.seed, self.setting.device))


@dataclass(frozen=True)
class PoisonJob(Job):
    """A backdoor sees no victim, so every model and defense faces the same poison."""

    attack: Backdoor
    target: int
    rate: float

    def identity(self) -> Any:
        return self.attack.identity(), self.target, self.rate

    def effort(self, materials: Materials) -> float:
        return self.attack.effort

    def held_out(self, partition: Partition) -> tuple[GraphSet, int]:
        """The graphs that get the trigger, and how many others could not hold it."""
        graphs = partition.held_out(self.target)
        fits = self.attack.fits(graphs)
        return graphs[fits], int((~fits).sum())

    def run(self, materials: Materials, inputs: Sequence[bytes]) -> bytes:
        partition, setting = self.setting.partition(materials), self.setting
        donors = partition.donors(self.attack.fits(partition.known), self.target, self.rate)
        held_out, _ = self.held_out(partition)
        outcome = runner.poison(
            self.attack, partition.known, donors, held_out, self.target, setting.seed, setting.device
        )
        return pack_outcome(outcome)
