"""`audit`, `run` and `reproduce`: three ways to state a study, and one way to run it."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphward.analysis.gates import Gate, crossed
from graphward.analysis.records import Cell
from graphward.analysis.summary import Summary
from graphward.api.display import framed, progress_bar
from graphward.api.naming import Namer
from graphward.core.errors import InputError, unknown
from graphward.core.methods import validated
from graphward.graphs import Label
from graphward.report import write_run
from graphward.study import driver
from graphward.study.config import DEFAULT_POISON_RATE, Grid, Study, read_study
from graphward.study.estimate import estimate_seconds
from graphward.study.plan import plan
from graphward.study.store import Store
from graphward.training.runtime import check_device

_PAPERS = Path(driver.__file__).with_name("papers")


@dataclass(frozen=True, repr=False)
class AuditResult:
    summary: Summary
    """What `summary.json` holds."""
    page: str
    """The report, as HTML."""
    folder: Path | None
    crossed: list[str] = field(default_factory=list)
    """A sentence for each `fail_on` threshold that was crossed."""

    def to_frame(self) -> Any:
        """One row for each model, attack and defense, as a polars frame."""
        return self.summary.to_frame()

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return framed(self.page)


@dataclass(frozen=True)
class Preview:
    """What a study would run."""

    cells: list[Cell]
    skipped: list[str]
    unfinished: int
    seconds: float
    """On one core."""


def audit(
    graphs: Any,
    *,
    model: Any = "gin",
    attack: str | Sequence[str] | None = None,
    defense: str | Sequence[str] = "none",
    out: str | Path | None = None,
    seeds: int = 5,
    seed: int = 0,
    budget: int | str | Sequence[int | str] | None = None,
    poison_rate: float | str | Sequence[float] = DEFAULT_POISON_RATE,
    target: Label | None = None,
    label: Any = None,
    split: str | None = None,
    protocol: str | None = None,
    directed: bool = False,
    train: Any = None,
    weights: Any = None,
    jobs: int | None = None,
    device: str = "cpu",
    cluster: str | None = None,
    fail_on: str | Sequence[str] = (),
    command: str | None = None,
    **options: Any,
) -> AuditResult:
    """Can this model, trained on these graphs, be backdoored or fooled?

    `graphs` is anything that `load` takes. `model` is a name, `FILE.py:FACTORY`, a factory, a model folder, a
    trained module or fitted model, or a list of those. `train(module, dataset)` replaces our training loop, and
    `weights` makes the model a trained one. `options`, such as `epochs=20`, go to every model. With `out`, the
    report and the records are kept there, and a second call resumes.
    """
    namer = Namer()
    settings: dict[str, Any] = {
        "data": [namer.data(graphs, label)],
        "label": label if isinstance(label, str) else None,
        "model": namer.models(model),
        "train": namer.optional(train, "train"),
        "weights": namer.optional(weights, "weights"),
        "protocol": protocol or "default",
    }
    settings |= {"attack": attack, "defense": defense, "seeds": seeds, "seed": seed, "budget": budget}
    settings |= {"poison_rate": poison_rate, "target": target, "split": split, "directed": directed, "options": options}
    grid = validated(Grid, settings, "the audit")
    if command is None:
        chosen = grid.model_dump(exclude={"data", "options"}, exclude_defaults=True) | options
        command = f"graphward.audit({', '.join([repr(grid.data[0]), *(f'{k}={v!r}' for k, v in chosen.items())])})"
    study = Study(f"Audit of {Path(grid.data[0]).name}", command, (grid,), namer.named)
    return _carry_out(study, out, jobs, device, cluster, fail_on)


def run(
    study: str | Path,
    *,
    out: str | Path | None = None,
    scale: str | None = None,
    sources: Mapping[str, str] | None = None,
    jobs: int | None = None,
    device: str = "cpu",
    cluster: str | None = None,
    fail_on: str | Sequence[str] = (),
    command: str | None = None,
) -> AuditResult:
    """Run a study file. `scale` picks one of its `[scale.NAME]` tables, and `sources` replace its `[sources]`."""
    command = command or f"graphward.run({Path(study).name!r}, scale={scale!r})"
    return _carry_out(read_study(Path(study), command, scale, sources), out, jobs, device, cluster, fail_on)


def reproduce(paper: str, *, scale: str = "quick", **settings: Any) -> AuditResult:
    """Run the study of `trap` or `casr`, beside the paper's published values. It takes the settings of `run`."""
    settings.setdefault("command", f"graphward.reproduce({paper!r}, scale={scale!r})")
    return run(paper_study(paper), scale=scale, **settings)


def paper_study(paper: str) -> Path:
    papers = {path.stem: path for path in sorted(_PAPERS.glob("*.toml"))}
    if paper.lower() not in papers:
        raise unknown("paper", paper, papers)
    return papers[paper.lower()]


def preview(study: Path, out: Path | None, scale: str | None, sources: Mapping[str, str] | None) -> Preview:
    planned = plan(read_study(study, "", scale, sources))
    with _folder_or_scratch(out) as folder:
        store = Store(Path(folder))
        store.check(planned.manifest)
        jobs = driver.unfinished(planned, store)
    trials = {key for cell in planned.manifest.cells for key in cell.trials.values()}
    seconds = estimate_seconds(jobs.values(), planned.materials)
    return Preview(planned.manifest.cells, sorted(set(planned.skipped.values())), len(trials & jobs.keys()), seconds)


def _carry_out(
    study: Study,
    out: str | Path | None,
    jobs: int | None,
    device: str,
    cluster: str | None,
    fail_on: str | Sequence[str],
) -> AuditResult:
    gates = [Gate.parse(text) for text in ([fail_on] if isinstance(fail_on, str) else fail_on)]
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs takes a positive number, not {jobs}.")
    if cluster is None:
        # A cluster's driver need not have its workers' device.
        check_device(device)
    planned = plan(study, device)
    with _folder_or_scratch(out) as name:
        folder = Path(name)
        with progress_bar("Trials") as progress:
            driver.execute(planned, folder, jobs, cluster, progress)
        summary, page = write_run(folder), (folder / "report.html").read_text(encoding="utf-8")
    return AuditResult(summary, page, None if out is None else folder, crossed(gates, summary))


def _folder_or_scratch(out: str | Path | None) -> Any:
    return tempfile.TemporaryDirectory(prefix="graphward-") if out is None else nullcontext(out)
