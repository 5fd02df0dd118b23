"""Graphs that are already in Python: PyG datasets, and lists of `Data`, networkx graphs or SMILES."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from graphward.core.errors import InputError
from graphward.graphs import GraphSet, Origin
from graphward.io import limits
from graphward.io.attributes import plain
from graphward.io.labels import scalar
from graphward.io.parsed import Parsed, Request, assemble

_EXPECTED = "a path, a name, a PyG dataset, or a list of PyG Data, networkx graphs or SMILES"


def read_objects(source: Any, request: Request, labels: Sequence[Any] | None = None) -> GraphSet:
    if hasattr(source, "to_data_list"):
        items = source.to_data_list()
    elif _kind(source) in ("pyg", "networkx"):
        items = [source]
    elif hasattr(source, "columns") or isinstance(source, dict | bytes | set) or not _is_iterable(source):
        raise InputError(f"Cannot load a {type(source).__name__}. Pass {_EXPECTED}.")
    else:
        limits.check_graphs(len(source) if hasattr(source, "__len__") else 0)
        items = list(islice(source, limits.MAX_GRAPHS + 1))
    if not items:
        raise InputError("There are no graphs to load.")
    kinds = [_kind(item) for item in items]
    for number, kind in enumerate(kinds, 1):
        if kind is None or kind != kinds[0]:
            raise InputError(f"Item {number} is a {type(items[number - 1]).__name__}. Pass {_EXPECTED}, of one kind.")
    parsed = _parse(items, str(kinds[0]))
    parsed.is_text = False
    if labels is not None:
        values = list(labels) if isinstance(labels, Iterable) else [labels]
        if len(values) != len(items):
            raise InputError(f"There are {len(values):,} labels for {len(items):,} graphs.")
        if any(isinstance(value, list) and len(value) > 1 for value in map(plain, values)):
            raise InputError("Give one label a graph, not a row of them.")
        parsed = replace(parsed, fields={**parsed.fields, "label": values}, default_label="label", classes=())
    elif request.labelled and not parsed.fields:
        raise InputError("These graphs have no labels. Pass label=[...] with one for each, or labelled=False.")
    name = getattr(source, "name", None)
    return assemble(parsed, request, Origin(name if name and isinstance(name, str) else "graphs", str(kinds[0])))


def _is_iterable(source: Any) -> bool:
    return hasattr(source, "__iter__") or hasattr(source, "__getitem__")


def _kind(item: Any) -> str | None:
    if isinstance(item, str) or item is None or (isinstance(item, float) and scalar(item) is None):
        return "smiles"
    for kind in type(item).__mro__:
        if (kind.__module__.partition(".")[0], kind.__name__) == ("torch_geometric", "BaseData"):
            return "pyg"
        if kind.__module__.startswith("networkx.") and kind.__name__ == "Graph":
            return "networkx"
    return None


def _parse(items: list[Any], kind: str) -> Parsed:
    if kind == "smiles":
        from graphward.io import smiles

        return smiles.parse([str(item).strip() if isinstance(item, str) else "" for item in items], {}, {})
    from graphward.io import pyg, records

    return pyg.parse(items) if kind == "pyg" else records.parse(map(records.Record.from_networkx, items))
