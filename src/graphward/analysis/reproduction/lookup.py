"""Finding, in a run, the numbers that a paper's tables, figures and claims name."""

from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from graphward.analysis.folder import Run
from graphward.analysis.intervals import Observation, Series
from graphward.analysis.metrics import finished, observe
from graphward.analysis.records import DataSummary, Record
from graphward.analysis.reproduction.paper import Axis, Paper, Where
from graphward.analysis.results import SETTINGS, Result

STAND_IN, REDUCED = "†", "‡"
_PHASES = {"early": (0.0, 0.1), "middle": (0.1, 0.5), "late": (0.8, 1.0)}
"""Parts of training, as shares of its epochs."""


class Lookup:
    def __init__(self, paper: Paper, run: Run, results: Sequence[Result]) -> None:
        self.paper, self.run, self.results = paper, run, results
        self._observed: dict[int, dict[str, Series]] = {}

    def matches(self, where: Where) -> list[int]:
        """Positions of cells. A setting that does not apply to a cell's attack matches any value."""
        wanted = [(key, value) for key, value in (self.paper.where | where).items() if key in SETTINGS]
        cells = enumerate(self.run.manifest.cells)
        return [index for index, cell in cells if all(getattr(cell, key) in (value, None) for key, value in wanted)]

    def result(self, where: Where) -> Result | None:
        return next((self.results[index] for index in self.matches(where)), None)

    def records(self, where: Where) -> dict[int, Record]:
        return next((finished(self.run, self.run.manifest.cells[index]) for index in self.matches(where)), {})

    def has_collapsed(self, where: Where) -> bool:
        return bool((result := self.result(where)) and result.collapsed_seeds)

    def histories(self, where: Where) -> dict[int, dict[int, float]]:
        """By seed and then by epoch, counted from 1."""
        key = str(where["history"])
        logs = {seed: enumerate(record.history, 1) for seed, record in self.records(where).items()}
        values = {seed: {epoch: log[key] for epoch, log in epochs if key in log} for seed, epochs in logs.items()}
        return {seed: by_epoch for seed, by_epoch in values.items() if by_epoch}

    def series(self, where: Where) -> Series:
        """A `metric`, or the mean of a `history` over a `phase` of training. Empty where it was not measured."""
        if not (found := self.matches(where)):
            return {}
        if found[0] not in self._observed:
            self._observed[found[0]] = observe(self.run, self.run.manifest.cells[found[0]])
        observed = self._observed[found[0]]
        if "history" not in where:
            return observed.get(str(where["metric"]), {})
        series = {}
        for seed, by_epoch in self.histories(where).items():
            start, stop = (int(share * len(by_epoch)) for share in _PHASES[str(where["phase"])])
            ids = observed["accuracy"][seed].ids
            series[seed] = Observation(fmean([*by_epoch.values()][start : stop + 1]), ids, np.zeros(len(ids)))
        return series

    def statistic(self, where: Where) -> float | None:
        if (data := self.run.manifest.data.get(str(where["data"]))) is None:
            return None
        graphs = data.info["graphs"]
        return {
            "graphs": graphs,
            "nodes": data.info["nodes"] / graphs,
            "edges": data.info["edges"] / graphs,
            "classes": len(data.classes),
            "smallest_class": min(data.class_counts),
        }[str(where["statistic"])]

    def labelled(self, axes: Sequence[Axis]) -> list[tuple[str, Where]]:
        """Every combination of the axes, with a mark on each label whose data is not the paper's."""
        combinations: list[tuple[str, Where]] = [("", {})]
        for axis in axes:
            entries = (self.paper.axes[axis] if isinstance(axis, str) else axis).items()
            marked = [
                (label and label + "".join(self._marks(str(where.get("data")))), where) for label, where in entries
            ]
            combinations = [
                (f"{before}, {label}".strip(", "), settings | where)
                for before, settings in combinations
                for label, where in marked
            ]
        return combinations

    def notes(self, wheres: Iterable[Where]) -> list[str]:
        """What the marks on these numbers' data mean."""
        names = dict.fromkeys(str((self.paper.where | where).get("data")) for where in wheres)
        marks = {name: self._marks(name) for name in names}
        notes = [f"{STAND_IN} {marked[STAND_IN]}" for marked in marks.values() if STAND_IN in marked]
        reduced = [marked[REDUCED] for marked in marks.values() if REDUCED in marked]
        return notes + [f"{REDUCED} Reduced to save time: {'; '.join(reduced)}."] * bool(reduced)

    def _marks(self, name: str) -> dict[str, str]:
        if (data := self.run.manifest.data.get(name)) is None:
            return {}
        marks = {}
        if self._is_stand_in(name, data):
            marks[STAND_IN] = f"A stand-in for {name}: {self.paper.stand_ins[name].note}"
        if ":sample=" in data.source or "_graphs=" in data.source:
            marks[REDUCED] = f"{name} to {data.info['graphs']:,} graphs"
        return marks

    def _is_stand_in(self, name: str, data: DataSummary) -> bool:
        if (stand_in := self.paper.stand_ins.get(name)) is None:
            return False
        if stand_in.lacks_numeric_features:
            return not data.info.get("node_features", {}).get("numeric")
        return str(stand_in.source).lower() in data.source.lower()
