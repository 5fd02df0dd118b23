"""From a study to its trials. Everything that can be refused is refused here, before any training."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from graphward import io
from graphward.analysis.records import AttackSummary, Cell, DataSummary, Kind, Manifest
from graphward.attacks.ata import ATA
from graphward.attacks.base import Attack, Backdoor, Perturbation
from graphward.attacks.registry import create_attack
from graphward.attacks.threat import Budget
from graphward.core.errors import InputError, UnsupportedError, unknown
from graphward.core.methods import parse_name
from graphward.core.version import VERSION
from graphward.datasets import load
from graphward.defenses.registry import create_defenses
from graphward.graphs import GraphSet, splits
from graphward.study.adversary import perturbation_named
from graphward.study.config import Grid, Study
from graphward.study.jobs import CleanModelJob, FloorsJob, Job, Materials, PoisonJob, Setting, key_of
from graphward.study.partition import PAPER_SHARE, Division, Partition, default_rule, target_class
from graphward.study.trials import BackdoorTrial, PerturbationTrial, Trial
from graphward.study.victims import Victim, create_victim
from graphward.training.loop import check_trainable
from graphward.training.protocols import protocol_named
from graphward.training.runtime import check_device
from graphward.training.specs import GAT

T = TypeVar("T")


@dataclass
class Plan:
    manifest: Manifest
    materials: Materials = field(default_factory=Materials)
    jobs: dict[str, Job] = field(default_factory=dict)
    """The jobs that give records, by key. Shared work is reached through their `needs`."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each trial that cannot run, by key."""


def default_attacks(graphs: GraphSet, victim: Victim) -> tuple[str, ...]:
    """The strongest attack of each kind, beside its control. On molecules, all of them make valid edits."""
    backdoors = ("adaptive", "trap", "fragment" if graphs.molecular else "subgraph")
    return (*(() if victim.trained else backdoors), "auto", "rpa")


def plan(study: Study, device: str = "cpu", check_locally: bool = True) -> Plan:
    """A cluster's driver need not have the device of its workers, and so leaves `check_locally` off."""
    if check_locally:
        check_device(device)
    planner = _Planner(study, device)
    for grid in study.grids:
        planner.add(grid)
    if not planner.plan.jobs:
        raise InputError(f"No trial can run. {next(iter(planner.plan.skipped.values()))}")
    return planner.plan


class _Planner:
    def __init__(self, study: Study, device: str) -> None:
        self._study, self._device = study, device
        self._memory: dict[Any, Any] = {}
        self._cells: dict[Any, Cell] = {}
        about = {name: getattr(study, name) for name in ("title", "command", "paper", "scale")}
        self.plan = Plan(Manifest(graphward=VERSION, **about, data={}, cells=[], methods={}))

    def add(self, grid: Grid) -> None:
        for option in grid.options:
            if option not in GAT.model_fields:
                raise unknown("model option", option, GAT.model_fields)
        for data, model in itertools.product(grid.data, grid.model):
            graphs = self._load(data, grid)
            self._describe(data, graphs)
            victim = self._victim(model, graphs, grid)
            for name, defense in itertools.product(grid.attack or default_attacks(graphs, victim), grid.defense):
                for attack, rate in self._variants(name, grid):
                    cell = self._cell(
                        grid, graphs, attack, data=data, model=model, attack=name, defense=defense, poison_rate=rate
                    )
                    self._fill(cell, grid, graphs, victim, attack)

    def _once(self, key: Any, compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    def _load(self, name: str, grid: Grid) -> GraphSet:
        columns = needed_columns(grid.split, grid.defense)
        source = self._study.resolve(name)
        return self._once(
            ("data", name, grid.label, grid.directed, columns),
            lambda: load(source, grid.label, directed=grid.directed, columns=columns),
        )

    def _describe(self, name: str, graphs: GraphSet) -> None:
        if graphs.fingerprint not in self.plan.materials.data:
            check_trainable(graphs)
            self.plan.materials.data[graphs.fingerprint] = graphs
        if name not in self.plan.manifest.data:
            source = self._study.named.get(name, name)
            self.plan.manifest.data[name] = DataSummary(
                source=source if isinstance(source, str) else name,
                fingerprint=graphs.fingerprint,
                classes=list(graphs.classes),
                class_counts=graphs.class_counts.tolist(),
                molecular=graphs.molecular,
                info=io.describe(graphs),
            )
        elif self.plan.manifest.data[name].class_counts != graphs.class_counts.tolist():
            raise InputError(f"Two grids read '{name}' with different labels. Give each its own name under [sources].")

    def _victim(self, name: str, graphs: GraphSet, grid: Grid) -> Victim:
        defaults = protocol_named(grid.protocol).model | grid.options
        trainer, weights = (value and self._study.resolve(value) for value in (grid.train, grid.weights))
        victim = self._once(
            ("model", name, graphs.fingerprint, repr(defaults), grid.train, grid.weights),
            lambda: create_victim(self._study.resolve(name), graphs, defaults, trainer, weights),
        )
        self.plan.manifest.methods[name] = {} if victim.trained else victim.pipeline.spec.model_dump(mode="json")
        return victim

    def _variants(self, name: str, grid: Grid) -> Iterator[tuple[Attack | None, float | None]]:
        """The attack at each budget and poison rate that makes a difference to it."""
        budgets = [str(Budget.parse(text)) for text in grid.budget or [protocol_named(grid.protocol).budget]]
        if name.lower() == "none":
            yield None, None
            return
        attacks = [
            self._once(("attack", name, text), lambda t=text: create_attack(name, {"budget": t})) for text in budgets
        ]  # type: ignore[misc]
        self.plan.manifest.methods[name] = attacks[0].model_dump(mode="json")
        if not _takes_budget(attacks[0]):
            attacks = [create_attack(name)]
        for attack in attacks:
            yield from ((attack, rate) for rate in (grid.poison_rate if isinstance(attack, Backdoor) else [None]))

    def _cell(self, grid: Grid, graphs: GraphSet, method: Attack | None, /, **names: Any) -> Cell:
        protocol = protocol_named(grid.protocol)
        has_target = isinstance(method, Backdoor) or protocol.reserves_candidates
        names |= {
            "budget": method.budget if method and _takes_budget(method) else None,
            "target": target_class(graphs, grid.target) if has_target or grid.target is not None else None,
            "protocol": grid.protocol.lower(),
            "split": grid.split or default_rule(graphs, protocol.reserves_candidates),
        }
        row = (*names.values(), repr(grid.options))
        if row not in self._cells:
            self._cells[row] = Cell(**names, about=_summary_of(method, names["attack"], graphs), trials={}, floors={})
            self.plan.manifest.cells.append(self._cells[row])
        if grid.name and grid.name not in self._cells[row].grids:
            self._cells[row].grids.append(grid.name)
        return self._cells[row]

    def _fill(self, cell: Cell, grid: Grid, graphs: GraphSet, victim: Victim, attack: Attack | None) -> None:
        seeds = range(grid.seed, grid.seed + grid.seeds)
        try:
            pipeline = self._pipeline(cell.defense, victim, graphs)
            trial_for = self._trial_maker(cell, grid, graphs, victim, attack)
        except UnsupportedError as error:
            reason = f"{cell.attack} on {cell.model} with defense {cell.defense}: {error}"
            cell.trials |= {seed: key_of("skipped", graphs.fingerprint, reason, seed) for seed in seeds}
            self.plan.skipped |= dict.fromkeys(cell.trials.values(), reason)
            return
        for seed in seeds:
            setting = self._setting(cell, graphs, victim, seed, is_first=seed == grid.seed)
            trial = trial_for(self._once((setting.key, pipeline), lambda s=setting: CleanModelJob(s, pipeline)))  # type: ignore[misc]
            floors = self._once(setting.key, lambda s=setting: FloorsJob(s))  # type: ignore[misc]
            cell.trials[seed], cell.floors[seed] = trial.key, floors.key
            self.plan.jobs |= {floors.key: floors, trial.key: trial}

    def _pipeline(self, defense: str, victim: Victim, graphs: GraphSet) -> str:
        def register() -> str:
            pipeline = victim.defended_by(create_defenses(defense))
            if victim.trained:
                self.plan.materials.trained[victim.key(pipeline)] = victim.trained
            else:
                pipeline.check(graphs)
            if options := {
                key: value for part in create_defenses(defense) for key, value in part.model_dump(mode="json").items()
            }:
                self.plan.manifest.methods[defense] = options
            self.plan.materials.pipelines[victim.key(pipeline)] = pipeline
            return victim.key(pipeline)

        return self._once(("pipeline", id(victim), defense), register)

    def _setting(self, cell: Cell, graphs: GraphSet, victim: Victim, seed: int, is_first: bool) -> Setting:
        protocol, reserved = protocol_named(cell.protocol), None
        if protocol.reserves_candidates and cell.target is not None and victim.test_ids is None:
            reserved = cell.target, max(cell.poison_rate or 0, PAPER_SHARE)
        division = Division(cell.split, protocol.shares, seed, reserved, victim.test_ids)
        setting = self._once(
            (graphs.fingerprint, division), lambda: Setting(graphs.fingerprint, division, self._device)
        )
        if is_first:
            partition = self._once(("partition", setting.key), lambda: Partition(graphs, division))
            if cell.poison_rate and cell.target is not None:
                partition.donors(partition.known.y != cell.target, cell.target, cell.poison_rate)
        return setting

    def _trial_maker(
        self, cell: Cell, grid: Grid, graphs: GraphSet, victim: Victim, attack: Attack | None
    ) -> Callable[[CleanModelJob], Trial]:
        if attack is None:
            return lambda clean: Trial(clean.setting, clean)
        attack.check(graphs)
        if victim.trained and cell.about.kind in ("backdoor", "poisoning"):
            raise UnsupportedError(
                "Poisoning judges a training pipeline, and this model is trained already. "
                "No audit tells whether a given checkpoint holds a backdoor."
            )
        if isinstance(attack, Backdoor):
            assert cell.target is not None and cell.poison_rate is not None
            poison = attack, cell.target, cell.poison_rate
            return lambda clean: BackdoorTrial(clean.setting, clean, PoisonJob(clean.setting, *poison))
        perturbation, shifted = attack, None
        if isinstance(attack, ATA):
            perturbation = attack.under and perturbation_named(attack.under, {"budget": attack.budget})  # type: ignore[assignment]
            if attack.to:
                other = self._once(
                    ("shift", id(graphs), attack), lambda: attack.test_graphs(graphs, self._load(attack.to or "", grid))
                )
                shifted, self.plan.materials.data[other.fingerprint] = other.fingerprint, other
        assert perturbation is None or isinstance(perturbation, Perturbation)
        return lambda clean: PerturbationTrial(clean.setting, clean, perturbation, shifted)


def needed_columns(split: str | None, defenses: tuple[str, ...]) -> tuple[str, ...]:
    """The columns of the user's data that the split and the defenses read."""
    columns = {column for name in defenses for defense in create_defenses(name) for column in defense.columns()}
    return tuple(sorted(columns | {splits.group_column(split) or ""} - {""}))


def _takes_budget(attack: Attack) -> bool:
    return attack.unit == "flips" or (isinstance(attack, ATA) and attack.under is not None)


def _summary_of(attack: Attack | None, name: str, graphs: GraphSet) -> AttackSummary:
    if attack is None:
        return AttackSummary(kind="none", extent="no attack")
    kind: Kind = "backdoor" if isinstance(attack, Backdoor) else "shift"
    if isinstance(attack, Perturbation):
        kind = "perturbation" if attack.stage == "test" else "poisoning"
    return AttackSummary(
        kind=kind,
        extent=attack.extent(),
        keeps_molecules_valid=attack.threat(graphs).constraints.valid if graphs.molecular else None,
        is_control=parse_name(name)[0].lower() in ("label-flip", "rpa"),
    )
