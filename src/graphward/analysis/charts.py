"""What the charts show, as plain numbers. `graphward.report` draws them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from graphward.analysis.folder import Run
from graphward.analysis.intervals import Estimate, estimate
from graphward.analysis.metrics import balanced_share, finished, share
from graphward.analysis.records import Cell
from graphward.analysis.results import SETTINGS, Namer, Result
from graphward.analysis.wording import percentage

_CURVE_POINTS = 16
_MOST_LINES = 9
ItemT = TypeVar("ItemT")


class Point(NamedTuple):
    x: float
    y: float
    y_span: tuple[float, float] | None = None
    x_span: tuple[float, float] | None = None
    is_hollow: bool = False

    @classmethod
    def at(cls, x: float, y: Estimate, is_hollow: bool = False) -> "Point":
        return cls(x, y.mean, (y.low, y.high), is_hollow=is_hollow)


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: dict[str, list[Point]]
    joined: bool = True
    ticks: Sequence[str] = ()
    """Names for the places 0, 1, 2 and so on of an axis that is no number line."""
    y_range: tuple[float, float] | None = (0, 1)
    floors: tuple[float, float] | None = None
    """The majority and edge-blind floors on the x axis."""


@dataclass(frozen=True)
class Chart:
    """Panels that share a legend."""

    title: str
    caption: str
    panels: list[Panel] = field(default_factory=list)


def grouped(items: Iterable[ItemT], key: Callable[[ItemT], Hashable]) -> list[list[ItemT]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def accuracy_by_flips(run: Run, cell: Cell, imbalanced: bool) -> list[Point]:
    """Accuracy where only the graphs that took at most so many flips keep their edits."""
    outcomes = {seed: record.attack for seed, record in finished(run, cell).items() if record.attack}
    most = max(max(outcome.flips, default=0) for outcome in outcomes.values())
    if cell.budget and cell.budget.isdigit():
        most = int(cell.budget)
    points = []
    for flips in np.unique(np.linspace(0, most, _CURVE_POINTS).round()):
        series = {}
        for seed, outcome in outcomes.items():
            ids, y, is_edited = np.array(outcome.ids), np.array(outcome.y), np.array(outcome.flips) <= flips
            hits = np.where(is_edited, outcome.clean_model.predicted, outcome.clean_model_unedited.predicted) == y
            series[seed] = balanced_share(hits, y, ids) if imbalanced else share(hits, ids)
        points.append(Point.at(flips, estimate(series)))
    return points


def budget_chart(run: Run, results: Sequence[Result], most: int) -> Chart:
    """The curve that `auto` gives for each model, with the other perturbations as points at their budgets."""
    name = Namer(results)
    panels: list[Panel] = []
    pairs = zip(results, run.manifest.cells, strict=True)
    measured = [(one, cell) for one, cell in pairs if one.kind == "perturbation" and "robust_accuracy" in one.metrics]
    for group in grouped(measured, lambda pair: name.victim(pair[0])):
        if len(panels) == most or not any(result.method == "auto" for result, _ in group):
            continue
        series: dict[str, list[Point]] = {}
        for result, cell in sorted(group, key=lambda pair: (pair[0].method != "auto", _budget_size(pair[0]))):
            if result.method == "auto":
                series[result.attack] = accuracy_by_flips(run, cell, result.imbalanced)
            elif result.edits:
                point = Point.at(result.edits.flips_max, result.metrics[result.under_attack])
                series.setdefault(result.attack, []).append(point)
        first = group[0][0]
        panels.append(Panel(name.victim(first), "Most flips in a graph", _axis_name(first), series))
    caption = (
        "The auto attack keeps the fewest flips that it found for each graph, so one run gives the whole curve. "
        "Other attacks are single points. A stronger attack could only lower the curve."
    )
    return Chart("Accuracy against budget", caption, panels)


def sweep_chart(results: Sequence[Result], setting: Literal["budget", "poison_rate"]) -> Chart:
    """Each attack's outcome along one setting, where the study varies it."""
    name, panels, words = Namer(results), [], setting.replace("_", " ")
    name.varying -= {setting, "data"}
    measured = [one for one in results if getattr(one, setting) is not None and one.under_attack in one.metrics]
    for group in grouped(measured, lambda one: (one.data, name.attack(one))):
        ticks = sorted({_tick(one, setting) for one in group})
        if len(ticks) == 1:
            continue
        series: dict[str, list[Point]] = {}
        for one in sorted(group, key=lambda one: _tick(one, setting)):
            point = Point.at(ticks.index(_tick(one, setting)), one.metrics[one.under_attack], one.collapsed_seeds > 0)
            series.setdefault(name.victim(one), []).append(point)
        heading, labels = f"{name.attack(group[0])} on {group[0].data}", [text for _, text in ticks]
        if len(series) > _MOST_LINES:
            heading += f", the first {_MOST_LINES} of {len(series)} models"
            series = dict(list(series.items())[:_MOST_LINES])
        panels.append(Panel(heading, words.capitalize(), _axis_name(group[0]), series, ticks=labels))
    return Chart(f"By {words}", "A hollow mark is a model that collapsed in some seed.", panels)


def tradeoff_chart(results: Sequence[Result]) -> Chart:
    """Protection against the accuracy paid, for each attack that met more than one defense."""
    name, panels = Namer(results), []
    measured = [one for one in results if one.kind != "none" and one.under_attack in one.metrics]
    for group in grouped(measured, lambda one: tuple(getattr(one, key) for key in SETTINGS if key != "defense")):
        if not any(result.is_defended for result in group):
            continue
        first = group[0]
        panels.append(
            Panel(
                name(first.model_copy(update={"defense": "none"})),
                "Balanced accuracy, clean graphs" if first.imbalanced else "Accuracy on clean graphs",
                "Protection (1 - success)" if first.kind == "backdoor" else _axis_name(first),
                {result.defense: [_tradeoff(result)] for result in group},
                joined=False,
                floors=first.floors.leading(first.imbalanced) if first.floors else None,
            )
        )
    caption = (
        "Up and to the right is better. In the shaded area a model that reads no edges is more accurate, and no edge "
        "attack can touch it. A hollow mark is a model that collapsed in some seed."
    )
    return Chart("Protection against the accuracy paid", caption, panels)


def _tradeoff(result: Result) -> Point:
    x, y = (
        result.leading("accuracy" if result.kind == "backdoor" else "clean_accuracy"),
        result.metrics[result.under_attack],
    )
    assert x is not None
    if result.kind == "backdoor":
        y = Estimate(mean=1 - y.mean, low=1 - y.high, high=1 - y.low)
    return Point(x.mean, y.mean, (y.low, y.high), (x.low, x.high), result.collapsed_seeds > 0)


def _budget_size(result: Result) -> tuple[bool, float]:
    budget = result.budget or "0"
    return budget.endswith("%"), float(budget.rstrip("%"))


def _tick(result: Result, setting: str) -> tuple[tuple[bool, float], str]:
    if setting == "budget":
        return _budget_size(result), str(result.budget)
    return (True, result.poison_rate or 0), percentage(result.poison_rate or 0)


def _axis_name(result: Result) -> str:
    if result.kind == "backdoor":
        return "Attack success"
    return "Balanced accuracy under attack" if result.imbalanced else "Accuracy under attack"
