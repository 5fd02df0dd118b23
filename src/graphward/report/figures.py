"""Drawing charts with matplotlib, as SVG."""

import io
import math
import warnings
from collections.abc import Sequence
from textwrap import fill
from typing import Any, NamedTuple

from graphward.analysis.charts import Chart, Panel, Point

_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#555555", "#8c6d31")
"""Okabe and Ito's palette for color-blind readers, and three more."""
_MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "P": "✚", "X": "✖"}
_GREY = "#5b6572"
_SIZE = (3.5, 2.7)
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "graphward",
    "text.parse_math": False,
    "font.size": 8.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c4cad3",
    "axes.labelcolor": _GREY,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e9ecf0",
    "xtick.color": _GREY,
    "ytick.color": _GREY,
}


class Look(NamedTuple):
    color: str
    marker: str

    @property
    def symbol(self) -> str:
        return _MARKERS[self.marker]


def looks(panels: Sequence[Panel]) -> dict[str, Look]:
    """One color and marker for each series, the same in every panel."""
    labels = dict.fromkeys(label for panel in panels for label in panel.series)
    markers = list(_MARKERS)
    return {label: Look(_COLORS[i % len(_COLORS)], markers[i % len(markers)]) for i, label in enumerate(labels)}


def panel_svg(panel: Panel, legend: dict[str, Look]) -> str:
    """One panel with no title or legend, which a page writes as text that can wrap."""
    return _svg([panel], legend, stands_alone=False)


def chart_svg(chart: Chart) -> str:
    return _svg(chart.panels, looks(chart.panels), stands_alone=True)


def _svg(panels: Sequence[Panel], legend: dict[str, Look], stands_alone: bool) -> str:
    import matplotlib as mpl
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    columns = min(len(panels), 3 if len(panels) in (3, 6) else 4 if len(panels) > 4 else 2)
    rows = math.ceil(len(panels) / columns)
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # The reader's browser picks the font, so a glyph that ours lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        size = (_SIZE[0] * columns, _SIZE[1] * rows + 0.5 * stands_alone)
        figure = Figure(figsize=size, layout="constrained" if stands_alone else None)
        for index, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, index)
            _draw(axes, panel, legend)
            if stands_alone:
                axes.set_title(fill(panel.title, 44))
        if stands_alone:
            handles = [Line2D([], [], color=look.color, marker=look.marker) for look in legend.values()]
            figure.legend(handles, list(legend), loc="outside lower center", ncols=3 * columns, frameon=False)
        else:
            figure.subplots_adjust(left=0.17, right=0.97, bottom=0.17, top=0.96)
        output = io.StringIO()
        figure.savefig(output, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return output.getvalue()


def _draw(axes: Any, panel: Panel, legend: dict[str, Look]) -> None:
    for index, (label, points) in enumerate(panel.series.items()):
        # Series that share a tick stand side by side, so that their intervals can be told apart.
        shift = (index - (len(panel.series) - 1) / 2) * min(0.07, 0.4 / len(panel.series)) if panel.ticks else 0
        _draw_series(axes, [point._replace(x=point.x + shift) for point in points], legend[label], panel)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    if panel.y_range:
        axes.set_ylim(panel.y_range[0] - 0.02, panel.y_range[1] + 0.02)
    if panel.ticks:
        axes.set_xticks(range(len(panel.ticks)), panel.ticks)
        axes.set_xlim(-0.5, len(panel.ticks) - 0.5)
    else:
        axes.locator_params(axis="x", nbins=6, integer=panel.joined)
    if panel.floors:
        left, right = axes.get_xlim()
        left, right = min(left, min(panel.floors) - 0.04), max(right, max(panel.floors) + 0.04)
        axes.axvspan(left, max(panel.floors), color="#000000", alpha=0.05, linewidth=0)
        for floor, word, style, height in zip(
            panel.floors, ("majority", "edge-blind"), (":", "--"), (0.02, 0.3), strict=True
        ):
            axes.axvline(floor, color=_GREY, linestyle=style, linewidth=0.8)
            axes.text(floor, height, word, rotation=90, ha="right", va="bottom", color=_GREY, fontsize=7.5)
        axes.set_xlim(left, right)


def _draw_series(axes: Any, points: list[Point], look: Look, panel: Panel) -> None:
    x, y = [point.x for point in points], [point.y for point in points]
    is_curve = panel.joined and not panel.ticks and len(points) > 3
    if panel.joined:
        axes.plot(x, y, color=look.color, linewidth=1.4)
    if spans := [(point.x, *point.y_span) for point in points if point.y_span]:
        if is_curve:
            axes.fill_between(*zip(*spans, strict=True), color=look.color, alpha=0.13, linewidth=0)
        else:
            axes.vlines(*zip(*spans, strict=True), color=look.color, linewidth=0.9, alpha=0.6)
    if spans := [(point.y, *point.x_span) for point in points if point.x_span]:
        axes.hlines(*zip(*spans, strict=True), color=look.color, linewidth=0.9, alpha=0.6)
    if not is_curve or len(points) <= 16:
        faces = ["white" if point.is_hollow else look.color for point in points]
        size = 26 if len(points) < 10 else 10
        axes.scatter(
            x, y, s=size, marker=look.marker, facecolors=faces, edgecolors=look.color, linewidths=0.9, zorder=3
        )
