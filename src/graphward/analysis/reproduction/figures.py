"""A paper's figures, from our results alone: the papers print no numbers for them."""

from statistics import fmean

from graphward.analysis.charts import Chart, Panel, Point
from graphward.analysis.reproduction.lookup import Lookup
from graphward.analysis.reproduction.paper import PublishedFigure, Where

_AUXILIARY_GRAPHS = 100


def chart(figure: PublishedFigure, lookup: Lookup) -> Chart:
    xs, panels, used = lookup.labelled(figure.x), [], []
    for title, panel in lookup.labelled(figure.panels):
        own = figure.where | panel
        wheres = {label: [own | series | x for _, x in xs] for label, series in lookup.labelled(figure.series)}
        if figure.kind == "confidence":
            series = _confidences(wheres[""], lookup)
        else:
            draw = _by_epoch if figure.kind == "history" else _by_setting
            series = {label: draw(line, lookup) for label, line in wheres.items()}
        if series := {label: points for label, points in series.items() if points}:
            used += [where for line in wheres.values() for where in line]
            panels.append(
                Panel(
                    title,
                    figure.x_label,
                    str(own.get("y_label", figure.y_label)),
                    series,
                    joined=figure.kind in ("lines", "history"),
                    ticks=[label for label, _ in xs] if figure.kind in ("lines", "points") else (),
                    y_range=(0, 1) if own.get("metric") == "asr" or figure.kind == "confidence" else None,
                )
            )
    return Chart(figure.title, " ".join([figure.caption, *lookup.notes(used)]), panels)


def _by_setting(wheres: list[Where], lookup: Lookup) -> list[Point]:
    return [
        Point.at(x, result.metrics[str(where["metric"])], result.collapsed_seeds > 0)
        for x, where in enumerate(wheres)
        if (result := lookup.result(where)) and where["metric"] in result.metrics
    ]


def _by_epoch(wheres: list[Where], lookup: Lookup) -> list[Point]:
    """The mean over seeds, within their range."""
    histories = lookup.histories(wheres[0]).values()
    epochs = sorted({epoch for history in histories for epoch in history})
    values = {epoch: [history[epoch] for history in histories if epoch in history] for epoch in epochs}
    return [Point(epoch, fmean(seen), (min(seen), max(seen))) for epoch, seen in values.items()]


def _confidences(wheres: list[Where], lookup: Lookup) -> dict[str, list[Point]]:
    """Each test graph of one seed: the true class's probability under evasion, and under poisoning."""
    evaded, poisoned = map(lookup.records, wheres)
    points: dict[str, list[Point]] = {"Right both times": [], "Wrong at least once": []}
    for seed in sorted(evaded.keys() & poisoned.keys())[:1]:
        edited, test = evaded[seed].attack, poisoned[seed].test
        assert edited and test and test.attacked_model
        first, second = edited.clean_model, test.attacked_model
        for i in range(0, len(test.y), -(-len(test.y) // _AUXILIARY_GRAPHS)):
            is_right = first.predicted[i] == second.predicted[i] == test.y[i]
            label = "Right both times" if is_right else "Wrong at least once"
            points[label].append(Point(first.confidence[i], second.confidence[i]))
    return points
