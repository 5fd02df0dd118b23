"""Turning a study's names into data, models and attacks, each once."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from graphward import io
from graphward.analysis.records import DataSummary
from graphward.attacks.ata import ATA
from graphward.attacks.base import Attack
from graphward.attacks.registry import ATTACKS, create_attack
from graphward.core.errors import InputError, unknown
from graphward.datasets import load
from graphward.defenses.registry import create_defenses
from graphward.graphs import GraphSet, splits
from graphward.study.config import Grid, Study
from graphward.study.jobs import Materials
from graphward.study.victims import Victim, create_victim
from graphward.training.loop import check_trainable
from graphward.training.protocols import protocol_named
from graphward.training.specs import GAT, MODELS

T = TypeVar("T")


class Resolver:
    """It gathers what workers need, and what the manifest says of the data and the methods."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._memory: dict[Any, Any] = {}
        self.materials = Materials()
        self.data: dict[str, DataSummary] = {}
        self.methods: dict[str, dict[str, Any]] = {}

    def once(self, key: Any, compute: Callable[..., T], *arguments: Any) -> T:
        if key not in self._memory:
            self._memory[key] = compute(*arguments)
        return self._memory[key]

    def graphs(self, name: str, grid: Grid) -> GraphSet:
        graphs = self._load(name, grid)
        check_trainable(graphs)
        self.materials.data[graphs.fingerprint] = graphs
        if name not in self.data:
            source = self._study.named.get(name, name)
            self.data[name] = DataSummary(
                source=source if isinstance(source, str) else name,
                fingerprint=graphs.fingerprint,
                classes=list(graphs.classes),
                class_counts=graphs.class_counts.tolist(),
                molecular=graphs.molecular,
                info=io.describe(graphs),
            )
        elif self.data[name].class_counts != graphs.class_counts.tolist():
            raise InputError(f"Two grids read '{name}' with different labels. Give each its own name under [sources].")
        return graphs

    def shifted(self, attack: ATA, graphs: GraphSet, grid: Grid) -> str | None:
        """The key of the other data that `attack` tests on."""
        if attack.to is None:
            return None
        other = self.once(
            ("shift", graphs.fingerprint, attack), attack.test_graphs, graphs, self._load(attack.to, grid)
        )
        self.materials.data[other.fingerprint] = other
        return other.fingerprint

    def victim(self, name: str, graphs: GraphSet, grid: Grid) -> Victim:
        for option, value in grid.options.items():
            known = [*MODELS, *ATTACKS] if isinstance(value, dict) else list(GAT.model_fields)
            if option not in known:
                raise unknown("model or attack" if isinstance(value, dict) else "model option", option, known)
        defaults = protocol_named(grid.protocol).model | grid.options
        trainer, weights = (value and self._study.resolve(value) for value in (grid.train, grid.weights))
        key = "model", name, graphs.fingerprint, repr(defaults), grid.train, grid.weights
        victim = self.once(key, create_victim, self._study.resolve(name), graphs, defaults, trainer, weights)
        self.methods[name] = {} if victim.trained else victim.pipeline.spec.model_dump(mode="json")
        return victim

    def attack(self, name: str, budget: str, grid: Grid) -> Attack:
        tables = {key: value for key, value in grid.options.items() if isinstance(value, dict)}
        attack = self.once(("attack", name, budget, repr(tables)), create_attack, name, tables | {"budget": budget})
        self.methods.setdefault(name, attack.model_dump(mode="json"))
        return attack

    def pipeline(self, victim: Victim, defense: str, graphs: GraphSet) -> str:
        """The key of the victim under this defense."""
        return self.once(("pipeline", id(victim), defense), self._register, victim, defense, graphs)

    def _register(self, victim: Victim, defense: str, graphs: GraphSet) -> str:
        defenses = create_defenses(defense)
        pipeline = victim.defended_by(defenses)
        key = victim.key(pipeline)
        if victim.trained:
            self.materials.trained[key] = victim.trained
        else:
            pipeline.check(graphs)
        if defenses:
            self.methods[defense] = {k: v for part in defenses for k, v in part.model_dump(mode="json").items()}
        self.materials.pipelines[key] = pipeline
        return key

    def _load(self, name: str, grid: Grid) -> GraphSet:
        columns = needed_columns(grid.split, grid.defense)
        read = partial(load, self._study.resolve(name), grid.label, directed=grid.directed, columns=columns)
        return self.once(("data", name, grid.label, grid.directed, columns), read)


def needed_columns(split: str | None, defenses: tuple[str, ...]) -> tuple[str, ...]:
    """The columns of the user's data that the split and the defenses read."""
    columns = {column for name in defenses for defense in create_defenses(name) for column in defense.columns()}
    return tuple(sorted(columns | {splits.group_column(split) or ""} - {""}))
