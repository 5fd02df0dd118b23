"""Telling formats apart, and reading any of them.

A format is a module with `read(bundle, request) -> Parsed` and `write(bundle, changes) -> files`.
"""

import importlib
import os
import re
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from types import ModuleType

from graphward.core.errors import InputError
from graphward.graphs import GraphSet, Origin
from graphward.io import cache, tables, tu
from graphward.io.bundle import Bundle, is_visible, plain_name, refuse_pickles, stem, suffix
from graphward.io.labels import listed
from graphward.io.parsed import Request, assemble

GRAPH_SUFFIXES = (".graphml", ".gml", ".edgelist", ".edges", ".el")
_FILE_FORMATS = {
    **dict.fromkeys(tables.SUFFIXES, "smiles"),
    **dict.fromkeys((".sdf", ".sd", ".mol"), "sdf"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
}
_DGCNN_START = re.compile(rb"(\xef\xbb\xbf)?\s*\d+\s*\n\s*\d+[ \t]+\S+\s*\n")
_QUICK = ("tu", "ogb")
"""These parse about as fast as a cached copy would load."""


def read(path: Path, request: Request, *, use_cache: bool = True) -> GraphSet:
    try:
        bundle = _open(Path(os.path.normpath(path.absolute())))  # A link keeps its own name, and so its suffix.
        name = detect(bundle)
        origin = Origin(bundle.path.name if bundle.path.is_dir() else stem(bundle.path.name), name, str(bundle.path))

        def parse() -> GraphSet:
            return assemble(module(name).read(bundle, request), request, origin)

        if name in _QUICK or not use_cache:
            return parse()
        graphs = cache.cached(_key(bundle, name, request), parse)
    except MemoryError:
        raise InputError(f"There is not enough memory to read {path.name}. Use a sample of it.") from None
    return replace(graphs, origin=replace(graphs.origin, name=origin.name, path=origin.path))


def module(name: str) -> ModuleType:
    """Imported on use, so that one format's libraries do not slow the others."""
    return importlib.import_module(f"graphward.io.{name.replace('-', '_')}")


def detect(bundle: Bundle) -> str:
    if tu.prefixes(bundle) or (len(bundle.names) == 1 and bundle.main.endswith("_A.txt")):
        return "tu"
    if any(plain_name(name) == "num-node-list.csv" for name in bundle.names):
        return "ogb"
    names = bundle.data_names
    if any(suffix(name) in GRAPH_SUFFIXES for name in names):
        return "graph-files"
    if len(names) > 1 and any(module("edge_lists").is_edge_list(bundle, name) for name in names[:: len(names) // 2]):
        return "graph-files"
    refuse_pickles(bundle)
    if not names:
        raise InputError(f"{bundle.path.name} is empty.")
    if len(names) > 1:
        raise InputError(f"{bundle.path.name} is not one data set. Pass one of its files: {listed(names)}.")
    if suffix(bundle.main) in (".txt", "") and _DGCNN_START.match(bundle.read(bundle.main)):
        return "dgcnn"
    if suffix(bundle.main) not in _FILE_FORMATS:
        raise InputError(
            f"Cannot tell the format of {bundle.main}. graphward reads TU and OGB folders, SMILES tables (.csv, "
            ".tsv, .xlsx, .parquet), .sdf, .jsonl, DGCNN .txt, and folders of GraphML, GML or edge lists."
        )
    return _FILE_FORMATS[suffix(bundle.main)]


def _open(path: Path) -> Bundle:
    """A folder that holds a single file, as `poison` writes it, stands for that file."""
    if path.is_dir():
        entries = [entry for entry in path.glob("*") if is_visible(entry.name)]
        if len(entries) == 1 and entries[0].is_file():
            return Bundle(entries[0])
    return Bundle(path)


def _key(bundle: Bundle, name: str, request: Request) -> list[bytes | str]:
    key: list[bytes | str] = [name, repr(request)]
    if name in ("smiles", "sdf"):
        key += [found.version for found in metadata.distributions(name="rdkit")]
    for member in bundle.data_names:
        key += [member if name == "graph-files" else suffix(member), bundle.stored(member)]
    return key
