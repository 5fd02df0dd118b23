"""One function for each command."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option, Typer

import graphward
from graphward.cli import options as o
from graphward.core.errors import InputError

app = Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"graphward {graphward.__version__}")
        raise Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Audit, scan and harden graph classifiers against backdoors and perturbations.

    Exit status: 0 done, 1 a failure, 2 bad usage or input, 3 a --fail-on threshold was crossed.
    """


@app.command()
def info(
    data: o.Data,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    label: o.Label = None,
    directed: o.Directed = False,
) -> None:
    """Show what was read, and what was skipped or merged."""
    from graphward.cli import printing

    printing.info(graphward.load(data, label, directed=directed), as_json)


@app.command()
def audit(
    context: Context,
    data: o.Data,
    out: o.Out,
    model: Annotated[
        str, Option(metavar="NAMES", help="Names, FILE.py:FACTORY or model folders, with commas.")
    ] = "gin",
    attack: Annotated[str | None, Option(metavar="NAMES", help="By default, a set that suits the data.")] = None,
    defense: Annotated[str, Option(metavar="NAMES", help="Defenses to compare. A + combines two.")] = "none",
    seeds: Annotated[int, Option(metavar="N", help="How many times to repeat each trial.")] = 5,
    seed: o.Seed = 0,
    budget: o.Budget = None,
    poison_rate: o.PoisonRate = "0.05",
    target: o.Target = None,
    label: o.Label = None,
    split: o.Split = None,
    protocol: o.Protocol = None,
    directed: o.Directed = False,
    train: Annotated[str | None, Option(metavar="FILE.py:FUNCTION", help="Your own training function.")] = None,
    weights: Annotated[str | None, Option(metavar="FILE", help="Your model's weights, for test-time attacks.")] = None,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    cluster: o.Cluster = None,
    fail_on: o.FailOn = None,
) -> int:
    """Can this model, trained on this data, be backdoored or fooled?"""
    from graphward.cli import printing

    settings: dict[str, Any] = _settings(context, "data") | {"fail_on": fail_on or ()}
    return printing.audit(graphward.audit(data, **settings, command=_command(context)))


@app.command()
def scan(
    context: Context,
    data: o.Data,
    out: o.Out,
    method: Annotated[
        str, Option(metavar="NAME", help="graphward, or the baseline spectral or clustering.")
    ] = "graphward",
    seed: o.Seed = 0,
    label: o.Label = None,
    directed: o.Directed = False,
    device: o.Device = "cpu",
    jobs: Annotated[int | None, Option(hidden=True)] = None,
) -> None:
    """Is this data already poisoned?"""
    from graphward.cli import printing

    printing.scan(graphward.scan(data, **_settings(context, "data", "jobs"), command=_command(context)), out)


@app.command()
def harden(
    context: Context,
    data: o.Data,
    out: o.Out,
    model: o.Model = "gin",
    defense: Annotated[str, Option(metavar="NAME", help="A defense, or several joined by +.")] = "ward",
    seed: o.Seed = 0,
    label: o.Label = None,
    split: o.Split = None,
    protocol: o.Protocol = None,
    directed: o.Directed = False,
    device: o.Device = "cpu",
    jobs: Annotated[int | None, Option(hidden=True)] = None,
) -> None:
    """Train a defended model, and keep it in a folder."""
    from graphward.cli import printing

    with printing.working("Training"):
        fitted = graphward.harden(data, **_settings(context, "data", "jobs"))
    printing.hardened(fitted, out)


@app.command()
def predict(
    model_dir: Annotated[Path, Argument(metavar="MODEL_DIR", help="A folder from harden.")],
    data: o.Data,
    out: Annotated[Path, Option(metavar="FILE.csv", help="Gets id, label, and one probability a class.")],
    explain: Annotated[bool, Option("--explain", help="Also score and draw the edges behind each prediction.")] = False,
    model: Annotated[
        str | None, Option(metavar="FILE.py:FACTORY", help="Your factory, if the folder came from one.")
    ] = None,
    device: o.Device = "cpu",
    label: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Use a model on new graphs, which need no labels."""
    from graphward.api.predictions import write_predictions
    from graphward.cli import printing

    fitted = graphward.open_model(model_dir, model, device)
    graphs = fitted.read(data)
    printing.predicted(graphs, write_predictions(fitted, graphs, out, explain))


@app.command()
def poison(
    context: Context,
    data: o.Data,
    attack: Annotated[str, Option(metavar="NAME", help="A backdoor or a perturbation.")],
    out: o.Out,
    poison_rate: o.PoisonRate = "0.05",
    target: o.Target = None,
    budget: o.Budget = None,
    model: Annotated[str, Option(metavar="NAME", help="The model that a perturbation faces.")] = "gin",
    protocol: o.Protocol = None,
    seed: o.Seed = 0,
    label: o.Label = None,
    directed: o.Directed = False,
    device: o.Device = "cpu",
    jobs: Annotated[int | None, Option(hidden=True)] = None,
) -> None:
    """Write a marked, poisoned copy, for testing your own pipeline."""
    from graphward.cli import printing

    printing.poisoned(graphward.poison(data, **_settings(context, "data", "jobs")), out)


@app.command()
def run(
    context: Context,
    study: Annotated[Path, Argument(metavar="STUDY.toml")],
    out: o.StudyOut = None,
    scale: Annotated[str | None, Option(metavar="NAME", help="One of the file's [scale.NAME] tables.")] = None,
    sources: o.Sources = None,
    dry_run: o.DryRun = False,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    cluster: o.Cluster = None,
    fail_on: o.FailOn = None,
) -> int:
    """Run any grid of data, models, attacks and defenses."""
    return _run_study(context, study)


@app.command()
def reproduce(
    context: Context,
    paper: Annotated[str, Argument(metavar="trap|casr")],
    out: o.StudyOut = None,
    scale: Annotated[str, Option(metavar="NAME", help="quick, medium, or full: the paper's size.")] = "quick",
    sources: o.Sources = None,
    dry_run: o.DryRun = False,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    cluster: o.Cluster = None,
    fail_on: o.FailOn = None,
) -> int:
    """Rerun a paper's tables and figures, beside its published values."""
    from graphward.api.audits import paper_study

    return _run_study(context, paper_study(paper))


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder from audit, run, reproduce or scan.")],
) -> int:
    """Redraw a report from its records, with no training."""
    from graphward.cli import printing

    return printing.redraw(folder)


@app.command()
def methods() -> None:
    """List every model, attack and defense, with its needs and options."""
    from graphward.cli import catalogue

    catalogue.print_methods()


def _run_study(context: Context, study: Path) -> int:
    from graphward.api.audits import preview
    from graphward.cli import printing

    given = _settings(context, "study", "paper", "dry_run")
    if not all("=" in source for source in given["sources"] or ()):
        raise InputError("Write --data as NAME=PATH.")
    given |= {"sources": dict(text.split("=", 1) for text in given["sources"] or ()), "fail_on": given["fail_on"] or ()}
    if context.params["dry_run"]:
        printing.preview(preview(study, given["out"], given["scale"], given["sources"]), given["jobs"])
        return 0
    if given["out"] is None:
        raise InputError("Missing option '--out'. See --help.")
    return printing.audit(graphward.run(study, **given, command=_command(context)))


def _settings(context: Context, *left_out: str) -> dict[str, Any]:
    """The command's options, which are named as the Python call's."""
    return {name: value for name, value in context.params.items() if name not in left_out}


def _command(context: Context) -> str:
    return shlex.join(["graphward", *context.obj])
