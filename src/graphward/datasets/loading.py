"""`load`: a path, a name or Python objects as a `GraphSet`."""

import difflib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphward import io
from graphward.core.errors import InputError
from graphward.core.methods import Registry, parse_name
from graphward.datasets import catalog
from graphward.datasets.recipe import Recipe
from graphward.datasets.sampling import sample
from graphward.graphs import GraphSet
from graphward.graphs.graphset import UNLABELLED
from graphward.io.labels import find_column

DATASETS: Registry[Recipe] = Registry(
    "dataset",
    {
        "fingerprint3": "graphward.datasets.fingerprint:Fingerprint3",
        "mnist-75sp": "graphward.datasets.mnist:Mnist75sp",
        "spurious-motif": "graphward.datasets.spurious_motif:SpuriousMotif",
    },
)
_SAMPLE = re.compile(r":\s*sample\s*=([^:]*)", re.IGNORECASE)


def load(
    source: Any,
    label: str | Sequence[Any] | None = None,
    *,
    directed: bool = False,
    labelled: bool = True,
    columns: Sequence[str] = (),
) -> GraphSet:
    """Load graphs. What was skipped, merged or symmetrised is in the result's `origin`.

    Args:
        source: A path, a name such as `spurious-motif:bias=0.9`, a `GraphSet`, a PyG dataset, or a list of
            PyG `Data`, networkx graphs or SMILES. Any path or name may end in `:sample=600`.
        label: The column, field or graph attribute that holds the labels. For a list, it may be the labels.
        directed: Keep the direction of edges. Otherwise they are symmetrised.
        labelled: If false, labels are not looked for and no graph is skipped for lacking one.
        columns: Other columns, fields or graph attributes to keep as text in `GraphSet.columns`.
    """
    name = label if isinstance(label, str) else None
    values = None if name is not None else label
    request = io.Request(name, directed, labelled, (columns,) if isinstance(columns, str) else tuple(columns))
    if not isinstance(source, str | os.PathLike | GraphSet):
        return io.read_objects(source, request, values)
    if values is not None:
        raise InputError("A list of labels goes with a list of graphs. For a file or a name, give a column.")
    if isinstance(source, GraphSet):
        return _as_requested(source, request)
    text, option = os.fspath(source).strip(), None
    if not _exists(text) and (option := _SAMPLE.search(text)):
        text = text[: option.start()] + text[option.end() :]
        if not option[1].strip().isdecimal() or not int(option[1]):
            raise InputError(f"sample={option[1]} should be a number of graphs, such as sample=600.")
    graphs = io.read(Path(text).expanduser(), request) if _exists(text) else _load_named(text, request)
    return sample(graphs, int(option[1])) if option else graphs


def _exists(text: str) -> bool:
    # pathlib raises on a name that is too long, or on an unknown ~user.
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111


def _load_named(text: str, request: io.Request) -> GraphSet:
    name = text.partition(":")[0].strip()
    if recipe := next((known for known in DATASETS if catalog.canonical(known) == catalog.canonical(name)), None):
        return _as_requested(DATASETS.create(text.replace(name, recipe, 1)).build(), request)
    entry = catalog.published(name)
    if entry is None and catalog.find(name) is None:
        if any(mark in text.partition("=")[0] for mark in "/\\."):
            raise InputError(f"There is no file or folder {text}.")
        local = [known for known, _ in catalog.local_sets()]
        known = {other.lower(): other for other in (*DATASETS, *local, *catalog.PUBLISHED)}
        nearest = difflib.get_close_matches(name.lower(), known, n=1)
        hint = (
            f"Did you mean '{known[nearest[0]]}'?" if nearest else f"Names include {', '.join(DATASETS)} and PROTEINS."
        )
        raise InputError(f"Unknown data set '{name}', and there is no such file. {hint}")
    if parse_name(text)[1]:
        raise InputError(f"The data set {name} takes no option but sample=N.")
    if entry and request.label is None:
        request = replace(request, label=entry.label)
    return io.read(catalog.locate(name), request)


def _as_requested(graphs: GraphSet, request: io.Request) -> GraphSet:
    if request.labelled and request.label not in (None, graphs.origin.label):
        raise InputError(f"{graphs.origin.name} has its labels already, so it takes no label '{request.label}'.")
    if request.labelled and (graphs.y == UNLABELLED).any():
        raise InputError(f"{graphs.origin.name} was loaded without labels, and this needs them.")
    extra = {n: graphs.columns[find_column(n, graphs.columns)] for n in request.columns if n not in graphs.columns}
    return replace(graphs, columns={**graphs.columns, **extra}) if extra else graphs
