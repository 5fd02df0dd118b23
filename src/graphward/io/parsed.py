"""What a reader hands over, and the steps from there to a `GraphSet` that all formats share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from graphward.core.errors import InputError
from graphward.graphs import Features, GraphSet, Label, Origin, Skipped, pack
from graphward.graphs.graphset import UNLABELLED
from graphward.io import labels, limits

_BLOCK = 4096
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class Request:
    """What the caller of `load` asked for."""

    label: str | None = None
    directed: bool = False
    labelled: bool = True
    columns: tuple[str, ...] = ()

    def label_column(self, fields: Mapping[str, Sequence[Any]], default: str | None = None) -> str | None:
        if not self.labelled:
            return None
        if self.label is not None:
            return labels.find_column(self.label, fields)
        return default or labels.choose_column(fields, self.columns)


@dataclass
class Parsed:
    """Every graph of the input in its order, those to be skipped included."""

    num_nodes: np.ndarray
    arcs: np.ndarray
    """`[rows, 2]`, with nodes numbered from 0 across the whole input."""
    fields: Mapping[str, Sequence[Any]]
    """Whatever is known about each graph, by name. One of these is the label."""
    default_label: str | None = None
    is_text: bool = True
    """Whether the fields were read as text, so that `1` may be a number and `Yes` may be `yes`."""
    node_features: Features | None = None
    arc_features: Features | None = None
    arc_truth: np.ndarray | None = None
    has_direction: bool = True
    """False where the format itself says that edges are undirected."""
    molecular: bool = False
    classes: Sequence[Label] = ()
    """The classes and their order, where the input states them."""
    columns: dict[str, Sequence[Any]] = field(default_factory=dict)
    """Text that the set keeps whether or not it was asked for."""
    skipped: dict[int, str] = field(default_factory=dict)
    """Reasons, by 0-based position."""
    notes: list[str] = field(default_factory=list)


def assemble(parsed: Parsed, request: Request, origin: Origin) -> GraphSet:
    num_nodes = np.asarray(parsed.num_nodes, np.int64)
    limits.check_sizes(num_nodes)
    reasons = dict.fromkeys(np.flatnonzero(num_nodes == 0).tolist(), "the graph has no nodes") | parsed.skipped
    keep = np.ones(len(num_nodes), bool)
    keep[list(reasons)] = False
    y = np.full(len(keep), UNLABELLED)
    classes: Sequence[Label] = ()
    notes = list(parsed.notes)
    label = request.label_column(parsed.fields, parsed.default_label) if keep.any() else None
    if label is not None:
        values = parsed.fields[label]
        y[keep], classes, merged = labels.encode(
            [values[i] for i in np.flatnonzero(keep).tolist()], label, parsed.is_text
        )
        if parsed.classes and set(classes) <= set(parsed.classes):
            y = np.array([*map(parsed.classes.index, classes), UNLABELLED])[y]
            classes = parsed.classes
        for position in np.flatnonzero(keep & (y == UNLABELLED)).tolist():
            written = text_column([values[position]])[0]
            reasons[position] = f"the label {written[:40]!r} is not a class" if written else "the label is empty"
        keep &= y != UNLABELLED
        notes += merged
    if not keep.any():
        first = f" Graph {min(reasons) + 1}: {reasons[min(reasons)]}." if reasons else ""
        raise InputError(f"{origin.name} holds no usable graph.{first}")
    arcs = np.asarray(parsed.arcs, np.int64).reshape(-1, 2)
    directed = parsed.has_direction and request.directed and not parsed.molecular
    graphs = pack(
        num_nodes,
        arcs,
        y,
        classes,
        node_features=parsed.node_features,
        arc_features=parsed.arc_features,
        arc_truth=parsed.arc_truth,
        directed=directed,
        molecular=parsed.molecular,
        columns=_columns(parsed, request),
    )
    notes += _edge_notes(arcs, graphs, parsed.has_direction, request.directed)
    notes += graphs.origin.notes
    skipped = tuple(Skipped(position + 1, reason) for position, reason in sorted(reasons.items()))
    origin = replace(origin, label=label, skipped=skipped, notes=tuple(notes), self_loops=graphs.origin.self_loops)
    graphs = graphs if len(graphs) == keep.sum() else graphs[keep[graphs.ids - 1]]
    return replace(_with_rings(graphs) if parsed.molecular else graphs, origin=origin)


def _with_rings(graphs: GraphSet) -> GraphSet:
    """Degrees and rings by the code that keeps them up to date, in blocks that bound its working memory."""
    from graphward.graphs.chemistry import refreshed  # Its kernels are slow to import.

    blocks = (graphs[start : start + _BLOCK] for start in range(0, len(graphs), _BLOCK))
    return GraphSet.concatenate([refreshed(block, block) for block in blocks])


def text_column(values: Sequence[Any]) -> np.ndarray:
    """Objects, since fixed-width text would give every row the room of the longest."""
    plain = (value if isinstance(value, str) else labels.scalar(value) for value in values)
    return np.array(["" if value is None else str(value).strip() for value in plain], object)


def _columns(parsed: Parsed, request: Request) -> dict[str, np.ndarray]:
    known = {**dict.fromkeys(parsed.fields), **parsed.columns}
    columns = {name: text_column(values) for name, values in parsed.columns.items()}
    for name in request.columns:
        found = labels.find_column(name, known)
        columns[name] = columns[found] if found in columns else text_column(parsed.fields[found])
    for name in parsed.fields:
        if labels.simplified(name) == "split":
            words = [word.lower() for word in text_column(parsed.fields[name])]
            if any(words) and all(word in SPLIT_NAMES for word in set(words) - {"", "split"}):
                columns["split"] = text_column([SPLIT_NAMES.get(word, "") for word in words])
    return columns


def _edge_notes(arcs: np.ndarray, graphs: GraphSet, has_direction: bool, wanted_direction: bool) -> list[str]:
    listed = arcs[:, 0] != arcs[:, 1]
    distinct, notes = len(graphs.edges), []
    if graphs.directed:
        notes.append("Edges keep their direction.")
    elif has_direction:
        keys = np.sort((arcs[:, 0] << 31 | arcs[:, 1])[listed])
        distinct = int(np.count_nonzero(np.diff(keys, prepend=-1)))
        if one_way := 2 * len(graphs.edges) - distinct:
            notes.append(
                f"{one_way:,} of {len(graphs.edges):,} edges run in one direction only and were symmetrised. "
                "--directed keeps their direction."
            )
    elif wanted_direction:
        notes.append("The input is undirected, so there is no direction to keep.")
    repeats = int(listed.sum()) - distinct
    return notes + ([f"{repeats:,} repeated edges were merged."] if repeats else [])
