"""`Summary`: the content of an audit's `summary.json`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from graphward.analysis.findings import Finding, findings_of
from graphward.analysis.floors import FloorEstimates
from graphward.analysis.folder import Run
from graphward.analysis.metrics import METRICS
from graphward.analysis.records import FORMAT, DataSummary
from graphward.analysis.reproduction import Reproduction, reproduction_of
from graphward.analysis.results import SETTINGS, Namer, Result, Trials, results_of
from graphward.analysis.verdicts import Verdict, backdoor_verdict, perturbation_verdict, status

if TYPE_CHECKING:
    import polars as pl


class Verdicts(BaseModel):
    backdoor: Verdict
    perturbation: Verdict


class Summary(BaseModel):
    format: int = FORMAT
    graphward: str
    title: str
    command: str
    verdicts: Verdicts
    results: list[Result]
    floors: dict[str, float | None]
    """The `majority` and `edge_blind` accuracy of the first data set. None until a trial has finished."""
    floors_by_data: dict[str, FloorEstimates]
    findings: list[Finding]
    trials: Trials
    data: dict[str, DataSummary]
    reproduction: Reproduction | None = None

    def columns(self) -> dict[str, list[Any]]:
        """One row for each result. A metric has three columns, such as `asr`, `asr_low` and `asr_high`."""
        present = dict.fromkeys(name for result in self.results for name in result.metrics)
        rows = [_row(result, [name for name in METRICS | present if name in present]) for result in self.results]
        return {column: [row[column] for row in rows] for column in (rows[0] if rows else SETTINGS)}

    def to_frame(self) -> pl.DataFrame:
        """The table of `summary.csv`."""
        import polars as pl

        return pl.DataFrame(self.columns())


def summarize(run: Run) -> Summary:
    manifest, results = run.manifest, results_of(run)
    name = Namer(results)
    floors: dict[str, FloorEstimates] = {}
    for result in results:
        if result.floors:
            floors.setdefault(result.data, result.floors)
    first = next(iter(floors.values()), None)
    return Summary(
        graphward=manifest.graphward,
        title=manifest.title,
        command=manifest.command,
        verdicts=Verdicts(backdoor=backdoor_verdict(results, name), perturbation=perturbation_verdict(results, name)),
        results=results,
        floors={floor: getattr(first, floor).mean if first else None for floor in ("majority", "edge_blind")},
        floors_by_data=floors,
        findings=findings_of(run, results),
        trials=Trials(**{key: sum(getattr(one.trials, key) for one in results) for key in Trials.model_fields}),
        data=manifest.data,
        reproduction=reproduction_of(run, results),
    )


def _row(result: Result, metrics: list[str]) -> dict[str, Any]:
    row = {key: getattr(result, key) for key in SETTINGS}
    row |= {"target": None if result.target is None else str(result.target), "status": status(result)}
    row |= {"seeds": result.seeds, **result.trials.model_dump(exclude={"ok"}), "collapsed": result.collapsed_seeds}
    for name in metrics:
        value = result.metrics.get(name)
        for column, end in ((name, "mean"), (f"{name}_low", "low"), (f"{name}_high", "high")):
            row[column] = getattr(value, end, None)
    return row | {
        "majority": result.floors and result.floors.majority.mean,
        "edge_blind": result.floors and result.floors.edge_blind.mean,
        "flips_made": result.edits and result.edits.flips_mean,
        "reason": " ".join(result.failed_reasons + result.skipped_reasons) or None,
    }
