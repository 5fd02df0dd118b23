"""What commands print. Users' text is never read as markup."""

from __future__ import annotations

import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from graphward.analysis.summary import Summary
    from graphward.api.audits import AuditResult, Preview
    from graphward.api.poisoning import PoisonResult
    from graphward.api.scans import ScanResult
    from graphward.graphs import GraphSet
    from graphward.study.model_folder import FittedModel

_FAILED, _CROSSED = 1, 3
_SKIPPED_SHOWN = 20


def console(stderr: bool = False) -> Console:
    return Console(markup=False, highlight=False, emoji=False, stderr=stderr)


def working(what: str) -> AbstractContextManager:
    return console(stderr=True).status(what)


def info(graphs: GraphSet, as_json: bool) -> None:
    from graphward.io import describe

    described = describe(graphs)
    if as_json:
        print(json.dumps(described))
        return
    table = Table.grid(padding=(0, 2))
    for name, value in described.items():
        if name not in ("skipped", "notes") and value not in (None, [], {}):
            table.add_row(name.replace("_", " "), _in_words(value))
    console().print(table)
    for note in graphs.origin.notes:
        print(note)
    _print_skipped(graphs, limit=None)


def audit(result: AuditResult) -> int:
    assert result.folder is not None
    status = _summary(result.summary, result.folder)
    for sentence in result.crossed:
        console(stderr=True).print(f"Threshold crossed: {sentence}", soft_wrap=True)
    return _CROSSED if result.crossed else status


def redraw(folder: Path) -> int:
    from graphward import report
    from graphward.analysis.folder import read_stored
    from graphward.analysis.scan_summary import ScanSummary
    from graphward.core.files import write_atomically

    if not (folder / "scores.csv").is_file():
        _summary(report.write_run(folder), folder)
    else:
        write_atomically(folder / "report.html", report.scan_page(read_stored(ScanSummary, folder / "summary.json")))
        print(f"Report: {folder / 'report.html'}")
    return 0


def scan(result: ScanResult, out: Path) -> None:
    from graphward.report.terminal import print_scan

    print_scan(result.summary, console())
    print(f"Report: {out / 'report.html'}\nScores: {out / 'scores.csv'}\nWithout the flagged graphs: {out / 'cleaned'}")


def hardened(model: FittedModel, out: Path) -> None:
    from rich.markdown import Markdown

    console().print(Markdown(model.card(), hyperlinks=False))
    print(f"Model: {out}")


def predicted(graphs: GraphSet, paths: list[Path]) -> None:
    print(f"{len(graphs)} predictions: {', '.join(map(str, paths))}")
    _print_skipped(graphs, _SKIPPED_SHOWN)


def poisoned(result: PoisonResult, out: Path) -> None:
    toward = f" toward class {result.manifest['target']}" if "target" in result.manifest else ""
    print(f"Poisoned {len(result.manifest['poisoned'])} of {len(result.graphs)} graphs{toward}: {out / 'data'}")
    if result.triggered:
        print(f"{len(result.triggered)} other graphs with the trigger, to test on: {out / 'triggered'}")
    print(f"Every change: {out / 'manifest.json'}")
    _print_skipped(result.graphs, _SKIPPED_SHOWN)


def preview(planned: Preview, jobs: int | None) -> None:
    from graphward.study.executors import available_cores

    for cell in planned.cells:
        settings = {"budget": cell.budget, "poison": cell.poison_rate, "seeds": len(cell.trials)}
        names = cell.data, cell.model, cell.attack, cell.defense
        print(*names, *(f"{name}={value}" for name, value in settings.items() if value), sep="  ")
    for reason in planned.skipped:
        print(f"Skipped: {reason}")
    workers = max(jobs or available_cores(), 1)
    seconds, total = planned.seconds / workers, sum(len(cell.trials) for cell in planned.cells)
    time = (
        f"{seconds:.0f} seconds"
        if seconds < 120
        else f"{seconds / 60:.0f} minutes"
        if seconds < 7200
        else f"{seconds / 3600:.1f} hours"
    )
    print(f"{total} trials, {planned.unfinished} still to run: roughly {time} on {workers} cores.")


def _summary(summary: Summary, folder: Path) -> int:
    from graphward.report.terminal import print_summary

    print_summary(summary, console())
    print(f"Report: {folder / 'report.html'}")
    return _FAILED if summary.trials.failed else 0


def _print_skipped(graphs: GraphSet, limit: int | None) -> None:
    skipped = graphs.origin.skipped
    if skipped:
        print(f"Skipped {len(skipped)}:")
    for entry in skipped[:limit]:
        print(f"  {entry.id}: {entry.reason}")
    if limit is not None and len(skipped) > limit:
        print("  `graphward info` lists them all.")


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_in_words(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_in_words, value[:12])) + f", and {len(value) - 12} more" * (len(value) > 12)
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value)
