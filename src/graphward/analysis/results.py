"""`Result`: one cell of a study, summed up over its seeds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import BaseModel

from graphward.analysis.floors import FloorEstimates, estimate_floors
from graphward.analysis.folder import Run
from graphward.analysis.intervals import Estimate, Series, estimate_difference, minus
from graphward.analysis.metrics import SHARES, estimate_metric, finished, is_collapsed, leading, observe
from graphward.analysis.records import Cell, Kind, Record
from graphward.analysis.wording import percentage
from graphward.core.methods import parse_name, split_outside_brackets
from graphward.graphs import Label
from graphward.graphs.splits import is_imbalanced

SETTINGS = ("data", "model", "attack", "defense", "budget", "poison_rate", "protocol", "split")
"""What tells one result from another."""


class Trials(BaseModel):
    ok: int = 0
    failed: int = 0
    skipped: int = 0
    unfinished: int = 0


class Effort(BaseModel):
    """What the attack really did, whatever its budget allowed. Counts are means over seeds."""

    flips_mean: float
    """Over the graphs that it edited."""
    flips_max: int
    poisoned_graphs: float
    training_graphs: float
    queries: float | None


class Result(BaseModel):
    data: str
    model: str
    attack: str
    defense: str
    budget: str | None
    poison_rate: float | None
    protocol: str
    split: str
    target: Label | None
    kind: Kind
    extent: str
    is_control: bool
    keeps_molecules_valid: bool | None
    imbalanced: bool
    seeds: int
    """The seeds that finished, and that the metrics cover."""
    trials: Trials
    failed_reasons: list[str]
    skipped_reasons: list[str]
    collapsed_seeds: int
    """Seeds in which the clean or the attacked model gave one answer to nearly everything."""
    measured_graphs: int
    """The graphs behind the attack's metrics in one seed, on average."""
    metrics: dict[str, Estimate]
    versus_undefended: dict[str, Estimate] = {}
    """Each metric minus that of the same trial with no defense, paired by seed."""
    edits: Effort | None
    floors: FloorEstimates | None

    def leading(self, metric: str) -> Estimate | None:
        """A metric, in its balanced form where the classes are imbalanced."""
        return self.metrics.get(leading(metric, self.imbalanced))

    @property
    def under_attack(self) -> str:
        """The metric that says how the attack went."""
        name = {"backdoor": "asr", "perturbation": "robust_accuracy", "shift": "robust_accuracy"}
        return leading(name.get(self.kind, "accuracy"), self.imbalanced)

    @property
    def method(self) -> str:
        """The attack's name without its options. Empty for a hybrid."""
        return parse_name(self.attack)[0].lower() if len(split_outside_brackets(self.attack, "+")) == 1 else ""

    @property
    def is_defended(self) -> bool:
        return self.defense.lower() != "none"

    @property
    def is_under_floor(self) -> bool:
        accuracy = self.leading("clean_accuracy")
        return bool(accuracy and self.floors and accuracy.mean < max(self.floors.leading(self.imbalanced)))


class Namer:
    """Names results by the settings that differ within one study, so that no name says more than it must."""

    def __init__(self, results: Sequence[Result]) -> None:
        def kinds(*keys: str) -> int:
            return len({tuple(getattr(result, key) for key in keys) for result in results})

        # A setting is left out where it follows from the names that are always given.
        given: dict[str, tuple[str, ...]] = {"data": (), "protocol": ("data",), "split": ("data", "protocol")}
        given |= dict.fromkeys(("budget", "poison_rate"), ("data", "protocol", "attack"))
        self.varying = {key for key, others in given.items() if kinds(key, *others) > kinds(*others)}

    def victim(self, result: Result) -> str:
        """Such as `gcn with casr on NCI1`."""
        setting = [f"{key} {getattr(result, key)}" for key in ("protocol", "split") if key in self.varying]
        return (
            result.model
            + f" with {result.defense}" * result.is_defended
            + f" on {result.data}" * ("data" in self.varying)
            + f" ({', '.join(setting)})" * bool(setting)
        )

    def attack(self, result: Result) -> str:
        """Such as `trap (3 flips)`."""
        setting = [result.extent] if "budget" in self.varying and result.budget else []
        if "poison_rate" in self.varying and result.poison_rate is not None:
            setting.append(f"{percentage(result.poison_rate)} poison")
        return result.attack + f" ({', '.join(setting)})" * bool(setting)

    def __call__(self, result: Result) -> str:
        return self.victim(result) if result.kind == "none" else f"{self.attack(result)} against {self.victim(result)}"


def results_of(run: Run) -> list[Result]:
    """One result for each of the manifest's cells, in their order."""
    cells = run.manifest.cells
    # Cells that differ only in their defense are worked on together, and then their arrays are let go.
    rivals = defaultdict(list)
    for index, cell in enumerate(cells):
        rivals[cell.target, *(getattr(cell, key) for key in SETTINGS if key != "defense")].append(index)
    floors: dict[Any, FloorEstimates | None] = {}
    results = {}
    for indices in rivals.values():
        observed = {index: observe(run, cells[index]) for index in indices}
        plain = next((observed[index] for index in indices if cells[index].defense.lower() == "none"), {})
        for index, series in observed.items():
            keys = tuple(cells[index].floors.items())
            if keys not in floors:
                floors[keys] = estimate_floors({seed: run.floors[key] for seed, key in keys if key in run.floors})
            results[index] = _result(run, cells[index], series, {} if series is plain else plain, floors[keys])
    return [results[index] for index in range(len(cells))]


def _result(
    run: Run, cell: Cell, series: dict[str, Series], undefended: dict[str, Series], floors: FloorEstimates | None
) -> Result:
    data = run.manifest.data[cell.data]
    stored = [run.records[key] for key in cell.trials.values() if key in run.records]
    records = list(finished(run, cell).values())
    paired = {name: minus(series[name], undefended[name]) for name in SHARES if name in series and name in undefended}
    measured = [len(outcome.ids) for record in records if (outcome := record.attack or record.test)]

    def reasons(status: str) -> list[str]:
        return list(dict.fromkeys(one.reason or "No reason was recorded." for one in stored if one.status == status))

    return Result(
        **cell.model_dump(include=set(SETTINGS)),
        **cell.about.model_dump(),
        target=None if cell.target is None else data.classes[cell.target],
        imbalanced=is_imbalanced(np.array(data.class_counts)),
        seeds=len(records),
        trials=Trials(**Counter(str(record.status) for record in stored), unfinished=len(cell.trials) - len(stored)),
        failed_reasons=reasons("failed"),
        skipped_reasons=reasons("skipped"),
        collapsed_seeds=sum(map(_has_collapsed, records)),
        measured_graphs=round(fmean(measured or [0])),
        metrics={name: estimate_metric(name, values) for name, values in series.items()},
        versus_undefended={name: estimate_difference(values) for name, values in paired.items() if values},
        edits=_effort(records) if records and cell.about.kind != "none" else None,
        floors=floors,
    )


def _has_collapsed(record: Record) -> bool:
    test = record.test
    return bool(
        test and any(model and is_collapsed(model, test.y) for model in (test.clean_model, test.attacked_model))
    )


def _effort(records: list[Record]) -> Effort:
    flips = np.concatenate([record.poison_flips + (record.attack.flips if record.attack else []) for record in records])
    queries = [record.facts["queries"] for record in records if "queries" in record.facts]
    return Effort(
        flips_mean=flips.sum() / max(np.count_nonzero(flips), 1),
        flips_max=int(flips.max(initial=0)),
        poisoned_graphs=fmean(len(record.poisoned_ids) for record in records),
        training_graphs=fmean(record.training_graphs for record in records),
        queries=fmean(queries) if queries else None,
    )
