"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[str, Argument(metavar="DATA", help="A file, a folder, or a name such as PROTEINS or spurious-motif.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write. Other work in it is never overwritten.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The label column, where there are several.")]
Directed = Annotated[bool, Option("--directed", help="Keep the direction of edges, instead of symmetrising them.")]
Model = Annotated[str, Option(metavar="NAME", help="A model's name, or FILE.py:FACTORY.")]
Seed = Annotated[int, Option(metavar="S", help="The (first) random seed.")]
Budget = Annotated[str | None, Option(metavar="B", help="Flips a graph: 5 (the default), or 3% of its edges.")]
PoisonRate = Annotated[str, Option(metavar="RATE", help="The share of the training graphs that a backdoor poisons.")]
Target = Annotated[
    str | None, Option(metavar="LABEL", help="The class that backdoors aim at; by default the smallest.")
]
Split = Annotated[
    str | None,
    Option(
        metavar="RULE", help="stratified, random, scaffold, size, group:COLUMN or own (the default, if it has one)."
    ),
]
Protocol = Annotated[str | None, Option(metavar="trap|casr", help="Use a paper's split and training settings.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes; by default one a core.")]
Device = Annotated[str, Option(metavar="NAME", help="cpu or cuda.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler.")]
FailOn = Annotated[
    list[str] | None, Option(metavar="BOUND", help="Exit with 3 if crossed, as in 'asr>0.5'. Repeatable.")
]
DryRun = Annotated[bool, Option("--dry-run", help="List the trials and estimate the time, and run nothing.")]
Sources = Annotated[list[str] | None, Option("--data", metavar="NAME=PATH", help="Supply one of the study's sources.")]
StudyOut = Annotated[Path | None, Option(metavar="DIR", help="The run folder. Running again resumes or extends it.")]
