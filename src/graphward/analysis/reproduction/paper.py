"""What a paper published, and which result of its study each value corresponds to."""

import tomllib
from importlib import resources
from typing import Literal

from graphward.core.errors import unknown
from graphward.core.methods import Options

Where = dict[str, str | float]
"""Names one number: a cell's settings, and a `metric`, a `statistic` of the data, or a key of the `history`."""
Axis = str | dict[str, Where]
"""Labels with the settings that each adds, or the name of one of `Paper.axes`."""


class StandIn(Options):
    """Data that takes the place of the paper's, and how to tell it from the original."""

    note: str
    source: str | None = None
    lacks_numeric_features: bool = False


class PublishedTable(Options):
    title: str
    where: Where
    rows: list[Axis]
    columns: list[Axis]
    published: tuple[list[float], ...] = ()
    """By row. Rows past the last are ours alone."""
    spread: tuple[list[float], ...] = ()
    """The ± that the paper prints."""
    note: str = ""


class PublishedFigure(Options):
    title: str
    caption: str
    kind: Literal["lines", "points", "history", "confidence"] = "lines"
    where: Where
    panels: list[Axis]
    series: list[Axis]
    x: list[Axis]
    x_label: str
    y_label: str = "Accuracy"


class PublishedClaim(Options):
    """That `value` minus each of `versus` is `above` or `below` a bound, in `each` case, averaged `over` others."""

    text: str
    measure: str
    """What the numbers in the evidence are."""
    where: Where
    value: Where
    versus: Axis | None = None
    each: tuple[Axis, ...] = ()
    over: tuple[Axis, ...] = ()
    above: float = 0.0
    below: float | None = None


class Paper(Options):
    citation: str
    notes: list[str]
    where: Where
    """The settings that hold unless a table, figure or claim says otherwise."""
    stated_options: dict[str, list[str]]
    """The options of each method that a smaller scale may cut down, and that a report must therefore state."""
    stand_ins: dict[str, StandIn]
    axes: dict[str, dict[str, Where]]
    table: list[PublishedTable]
    figure: tuple[PublishedFigure, ...] = ()
    claim: tuple[PublishedClaim, ...] = ()


def read_paper(name: str) -> Paper:
    files = {file.name.removesuffix(".toml"): file for file in resources.files(__package__).iterdir()}
    papers = {stem: file for stem, file in files.items() if stem != file.name}
    if name not in papers:
        raise unknown("paper", name, sorted(papers))
    return Paper.model_validate(tomllib.loads(papers[name].read_text(encoding="utf-8")))
