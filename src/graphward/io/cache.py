"""Parsed sets kept as plain arrays and JSON, under a digest of everything that decided them."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from graphward.core.errors import GraphwardError
from graphward.core.files import cache_folder, replacing
from graphward.graphs import Category, Features, GraphSet, Origin, Skipped

VERSION = 1
"""Raise it whenever a reader gives another result for the same input."""

_ARRAYS = ("node_ptr", "edge_ptr", "edges", "y", "ids")
_FEATURES = ("node_features", "edge_features")


def cached(key: Iterable[bytes | str], build: Callable[[], GraphSet]) -> GraphSet:
    """The stored set, or a newly built one. A damaged or read-only cache only costs time."""
    digest = hashlib.sha256(str(VERSION).encode())
    for part in key:
        digest.update(hashlib.sha256(part.encode(errors="replace") if isinstance(part, str) else part).digest())
    path = cache_folder() / "parsed" / f"{digest.hexdigest()[:32]}.npz"
    with suppress(OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        return _load(path)
    graphs = build()
    with suppress(GraphwardError, OSError):
        _save(path, graphs)
    return graphs


def _save(path: Path, graphs: GraphSet) -> None:
    arrays: dict[str, Any] = {name: getattr(graphs, name) for name in _ARRAYS}
    facts: dict[str, Any] = {name: getattr(graphs, name) for name in ("classes", "directed", "molecular")}
    facts["origin"] = asdict(graphs.origin)
    facts["columns"] = {name: column.tolist() for name, column in graphs.columns.items()}
    for name in _FEATURES:
        features = getattr(graphs, name)
        is_small = features.codes.max(initial=0) < 128
        arrays[f"{name}.codes"] = features.codes.astype(np.int8) if is_small else features.codes
        arrays[f"{name}.values"] = features.values
        facts[name] = [[(c.name, c.vocabulary) for c in features.categories], features.numeric, features.is_integer]
    if graphs.edge_truth is not None:
        arrays["edge_truth"] = graphs.edge_truth
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays)


def _load(path: Path) -> GraphSet:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        facts = json.loads(arrays["facts"].tobytes())
        parts = {name: arrays[name] for name in (*_ARRAYS, "edge_truth") if name in arrays}
        for name in _FEATURES:
            categories = tuple(Category(title, tuple(words)) for title, words in facts[name][0])
            parts[name] = Features(
                arrays[f"{name}.codes"], arrays[f"{name}.values"], categories, tuple(facts[name][1]), *facts[name][2:]
            )
    origin: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in facts["origin"].items()}
    origin["skipped"] = tuple(Skipped(**entry) for entry in origin["skipped"])
    return GraphSet(
        **parts,
        classes=tuple(facts["classes"]),
        directed=facts["directed"],
        molecular=facts["molecular"],
        columns={name: np.array(column, object) for name, column in facts["columns"].items()},
        origin=Origin(**origin),
    )
