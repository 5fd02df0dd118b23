"""From a study to its trials. Everything that can be refused is refused here, before any training."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from graphward.analysis.records import AttackSummary, Cell, Kind, Manifest
from graphward.attacks.ata import ATA
from graphward.attacks.base import Attack, Backdoor, Perturbation
from graphward.attacks.threat import Budget
from graphward.core.errors import InputError, UnsupportedError
from graphward.core.methods import parse_name
from graphward.core.version import VERSION
from graphward.graphs import GraphSet
from graphward.study.adversary import as_perturbation
from graphward.study.config import Grid, Study
from graphward.study.jobs import CleanModelJob, FloorsJob, Job, Materials, PoisonJob, Setting, key_of
from graphward.study.partition import PAPER_SHARE, Division, Partition, default_rule, target_class
from graphward.study.resolver import Resolver
from graphward.study.trials import BackdoorTrial, PerturbationTrial, Trial
from graphward.study.victims import Victim
from graphward.training.protocols import protocol_named


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    materials: Materials
    jobs: dict[str, Job]
    """The jobs that give records, by key. Shared work is reached through their `needs`."""
    skipped: dict[str, str]
    """The reason for each trial that cannot run, by key."""


def plan(study: Study, device: str = "cpu") -> Plan:
    planner = _Planner(Resolver(study), device)
    for grid in study.grids:
        planner.add(grid)
    if not planner.jobs:
        raise InputError(f"No trial can run. {next(iter(planner.skipped.values()))}")
    resolver = planner.resolver
    manifest = Manifest(
        graphward=VERSION,
        **{name: getattr(study, name) for name in ("title", "command", "paper", "scale")},
        data=resolver.data,
        cells=list(planner.cells.values()),
        methods=resolver.methods,
    )
    return Plan(manifest, resolver.materials, planner.jobs, planner.skipped)


def default_attacks(graphs: GraphSet, victim: Victim) -> tuple[str, ...]:
    """The strongest attack of each kind, beside simpler ones. On molecules, all of them make valid edits."""
    backdoors = ("adaptive", "trap", "fragment" if graphs.molecular else "subgraph")
    return (*(() if victim.trained else backdoors), "auto", "rpa")


@dataclass(frozen=True)
class _Case:
    """What the names of one cell resolve to."""

    grid: Grid
    graphs: GraphSet
    victim: Victim
    attack: Attack | None


class _Planner:
    def __init__(self, resolver: Resolver, device: str) -> None:
        self.resolver, self._device = resolver, device
        self.cells: dict[tuple, Cell] = {}
        self.jobs: dict[str, Job] = {}
        self.skipped: dict[str, str] = {}

    def add(self, grid: Grid) -> None:
        for data, model in itertools.product(grid.data, grid.model):
            graphs = self.resolver.graphs(data, grid)
            victim = self.resolver.victim(model, graphs, grid)
            for name, defense in itertools.product(grid.attack or default_attacks(graphs, victim), grid.defense):
                for attack, rate in self._variants(name, grid):
                    case = _Case(grid, graphs, victim, attack)
                    self._fill(
                        self._cell(case, data=data, model=model, attack=name, defense=defense, poison_rate=rate), case
                    )

    def _variants(self, name: str, grid: Grid) -> Iterator[tuple[Attack | None, float | None]]:
        budgets = [str(Budget.parse(text)) for text in grid.budget or [protocol_named(grid.protocol).budget]]
        for budget in budgets:
            attack = None if name.lower() == "none" else self.resolver.attack(name, budget, grid)
            yield from ((attack, rate) for rate in (grid.poison_rate if isinstance(attack, Backdoor) else [None]))

    def _cell(self, case: _Case, **names: Any) -> Cell:
        grid, graphs, attack, protocol = case.grid, case.graphs, case.attack, protocol_named(case.grid.protocol)
        has_target = isinstance(attack, Backdoor) or protocol.reserves_candidates or grid.target is not None
        names |= {
            "budget": attack.budget if attack and attack.takes_budget else None,
            "target": target_class(graphs, grid.target) if has_target else None,
            "protocol": grid.protocol.lower(),
            "split": grid.split or default_rule(graphs, protocol.reserves_candidates),
        }
        about = _summary_of(attack, names["attack"], graphs)
        cell = self.cells.setdefault(tuple(names.values()), Cell(**names, about=about, trials={}, floors={}))
        if grid.name and grid.name not in cell.grids:
            cell.grids.append(grid.name)
        return cell

    def _fill(self, cell: Cell, case: _Case) -> None:
        seeds, once = range(case.grid.seed, case.grid.seed + case.grid.seeds), self.resolver.once
        try:
            pipeline = self.resolver.pipeline(case.victim, cell.defense, case.graphs)
            trial_for = self._trial_maker(cell, case)
        except UnsupportedError as error:
            cell.trials |= {seed: key_of("skipped", case.graphs.fingerprint, str(error), seed) for seed in seeds}
            self.skipped |= dict.fromkeys(cell.trials.values(), str(error))
            return
        self._check_partition(cell, case, self._setting(cell, case, seeds[0]))
        for seed in seeds:
            setting = self._setting(cell, case, seed)
            trial = trial_for(once((setting.key, pipeline), CleanModelJob, setting, pipeline))
            floors = once(setting.key, FloorsJob, setting)
            if cell.trials.setdefault(seed, trial.key) != trial.key:
                raise InputError(
                    f"Two grids give '{cell.model}' and '{cell.attack}' different options under the same names. "
                    "Write the options into the names, as in gin:epochs=20."
                )
            cell.floors[seed] = floors.key
            self.jobs |= {floors.key: floors, trial.key: trial}

    def _setting(self, cell: Cell, case: _Case, seed: int) -> Setting:
        protocol, reserved, test_ids = protocol_named(cell.protocol), None, case.victim.test_ids
        if protocol.reserves_candidates and cell.target is not None and test_ids is None:
            reserved = cell.target, max(cell.poison_rate or 0, PAPER_SHARE)
        data, division = case.graphs.fingerprint, Division(cell.split, protocol.shares, seed, reserved, test_ids)
        return self.resolver.once((data, division), Setting, data, division, self._device)

    def _check_partition(self, cell: Cell, case: _Case, setting: Setting) -> None:
        partition = self.resolver.once(("partition", setting.key), Partition, case.graphs, setting.division)
        if cell.poison_rate and cell.target is not None:
            partition.donors(partition.known.y != cell.target, cell.target, cell.poison_rate)

    def _trial_maker(self, cell: Cell, case: _Case) -> Callable[[CleanModelJob], Trial]:
        attack = case.attack
        if attack is None:
            return lambda clean: Trial(clean.setting, clean)
        attack.check(case.graphs)
        if case.victim.trained and cell.about.kind in ("backdoor", "poisoning"):
            raise UnsupportedError(
                "Poisoning judges a training pipeline, and this model is trained already. "
                "No audit tells whether a given checkpoint holds a backdoor."
            )
        if isinstance(attack, Backdoor):
            assert cell.target is not None and cell.poison_rate is not None
            poison = attack, cell.target, cell.poison_rate
            return lambda clean: BackdoorTrial(clean.setting, clean, PoisonJob(clean.setting, *poison))
        shifted = None
        if isinstance(attack, ATA):
            shifted = self.resolver.shifted(attack, case.graphs, case.grid)
            attack = self.resolver.attack(attack.under, attack.budget, case.grid) if attack.under else None
        perturbation = None if attack is None else as_perturbation(attack)
        return lambda clean: PerturbationTrial(clean.setting, clean, perturbation, shifted)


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
