"""The files that are drawn from a run folder's records."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphward.analysis.folder import read_run
from graphward.analysis.summary import Summary, summarize
from graphward.core.files import write_atomically
from graphward.io import write_csv
from graphward.report.pages import audit_page, reproduction_files


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Records are millions of list items and no cycles. Walking them again and again doubles a large study's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def write_run(folder: Path) -> Summary:
    """Write `summary.json`, `summary.csv` and `report.html`, and for a paper `reproduction.md`, each atomically."""
    run = read_run(folder)
    summary = summarize(run)
    write_atomically(folder / "summary.json", summary.model_dump_json(indent=1))
    write_csv(folder / "summary.csv", summary.columns())
    write_atomically(folder / "report.html", audit_page(run, summary))
    for name, text in reproduction_files(summary).items():
        write_atomically(folder / name, text)
    return summary
