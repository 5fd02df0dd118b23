"""The HTML pages. Each is one file that works offline and runs no script."""

import base64
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2
import numpy as np

from graphward.analysis import charts, metrics, results, wording
from graphward.analysis.folder import Run
from graphward.analysis.scan_summary import ScanSummary
from graphward.analysis.sketch import sketch
from graphward.analysis.summary import Summary
from graphward.core.version import VERSION
from graphward.graphs import GraphSet, Label
from graphward.report import drawings, figures, rows

MOST_BARS = 64
MOST_PANELS = 16
MOST_TABLE_ROWS = 400
MOST_EXAMPLES = 12
MOST_EXPLAINED = 60


def audit_page(run: Run, summary: Summary) -> str:
    found = summary.results
    present = dict.fromkeys(name for result in found for name in result.metrics)
    return render(
        "audit.html",
        summary=summary,
        manifest=run.manifest,
        name=results.Namer(found),
        backdoors=[result for result in found if result.kind == "backdoor"],
        perturbations=[result for result in found if result.kind not in ("backdoor", "none")],
        unattacked=[result for result in found if result.kind == "none"],
        budget_chart=charts.budget_chart(run, found, MOST_PANELS),
        sweep_charts=[charts.sweep_chart(found, "budget"), charts.sweep_chart(found, "poison_rate")],
        tradeoff_chart=charts.tradeoff_chart(found),
        examples=rows.examples(run, found, MOST_EXAMPLES),
        meanings={name: metrics.METRICS.get(name, "") for name in metrics.METRICS | present if name in present},
    )


def scan_page(summary: ScanSummary) -> str:
    return render("scan.html", summary=summary)


def explanation_page(
    graphs: GraphSet, labels: Sequence[Label], probabilities: np.ndarray, edge_scores: np.ndarray
) -> str:
    """The first graphs with their predicted `labels`, and each row of `graphs.edges` shaded by its score."""
    shown = []
    for position in range(min(len(graphs), MOST_EXPLAINED)):
        drawn = sketch(graphs, position, marked=edge_scores)
        scores = np.array(drawn.scores)
        # What matters in a rationale is which edges lead within the one graph.
        if len(scores) and np.ptp(scores) > 0:
            drawn = drawn.model_copy(update={"scores": ((scores - scores.min()) / np.ptp(scores)).tolist()})
        shown.append((drawn, labels[position], float(np.max(probabilities[position]))))
    return render("explanation.html", source=graphs.origin.name, total=len(graphs), shown=shown)


def reproduction_files(summary: Summary) -> dict[str, str]:
    """`reproduction.md` and the figures that it links to, by file name."""
    if (reproduction := summary.reproduction) is None:
        return {}
    drawn = (chart for chart in reproduction.figures if chart.panels)
    named = {
        re.sub(r"\W+", "-", f"{reproduction.paper} {one.title.split(':')[0]}").lower() + ".svg": one for one in drawn
    }
    text = render("reproduction.md", summary=summary, reproduction=reproduction, figures=named)
    return {name: figures.chart_svg(chart) for name, chart in named.items()} | {"reproduction.md": text}


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("graphward.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": wording.counted,
        "listed": wording.listed,
        "md": wording.markdown_text,
        "entry_text": rows.entry_text,
        "outcome": rows.outcome,
        "most_harmed": rows.most_harmed,
        "looks": figures.looks,
        "panel_svg": figures.panel_svg,
        "sketch_svg": drawings.sketch_svg,
        "embedded": lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}",
        "fixed": "{:z.2f}".format,
        "thousands": "{:,}".format,
        "place": lambda share: f"{share * 100:.1f}%",
    }
    environment.globals |= {
        "version": VERSION,
        "MOST_BARS": MOST_BARS,
        "MOST_PANELS": MOST_PANELS,
        "MOST_TABLE_ROWS": MOST_TABLE_ROWS,
    }
    return environment
