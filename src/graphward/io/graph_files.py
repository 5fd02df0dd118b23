"""A folder with one graph a file, labelled by sub-folder, by a graph attribute or by a table.

Graphs are in the order of their file names, whatever their folder, so that a new label keeps a graph's id.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from graphward.core.errors import InputError
from graphward.io import edge_lists, labels, limits, markup, records, tables
from graphward.io.attributes import natural, set_field
from graphward.io.bundle import Bundle, plain_name, stem, suffix
from graphward.io.changes import Changes
from graphward.io.formats import GRAPH_SUFFIXES
from graphward.io.parsed import SPLIT_NAMES, Parsed, Request
from graphward.io.records import Record

MARKUP_SUFFIXES = (".graphml", ".gml")
_FOLDER = "folder"
_TABLE_WORDS = ("label", "class", "target", "meta", "index")


@dataclass
class _Listing:
    """A table of labels, and the row that each graph file has in it."""

    name: str
    table: tables.Table
    column: str
    rows: dict[str, int]


def read(bundle: Bundle, request: Request) -> Parsed:
    names, listing = _survey(bundle)
    graphs = [_read_graph(bundle, name) for name in names]
    notes = _drop_names(graphs)
    parsed = records.parse(graphs)
    parsed.notes += notes
    of_path: dict[str, Any] = {}
    depths = _class_depths(names)
    folders = [None if depth is None else name.split("/")[depth] for name, depth in zip(names, depths, strict=True)]
    if any(folders):
        of_path[_FOLDER] = folders
    splits = [next((part for part in name.lower().split("/")[:-1] if part in SPLIT_NAMES), "") for name in names]
    if all(splits):
        of_path["split"] = splits
    of_table: dict[str, Any] = {}
    if listing:
        for column, cells in listing.table.fields.items():
            if column != listing.column:
                of_table[column] = [cells[listing.rows[name]] if name in listing.rows else None for name in names]
        if unused := len(listing.table.rows) - len(listing.rows):
            parsed.notes.append(f"{unused:,} rows of {listing.name} name no graph file, or repeat one.")
    if others := sorted(set(bundle.data_names) - {*names, listing and listing.name}):
        parsed.notes.append(f"These files were not read: {labels.listed(others, 5)}.")
    own = parsed.fields
    parsed.fields, parsed.columns["file"] = {**own, **of_path, **of_table}, names
    if request.labelled and request.label is None:
        if of_table:
            parsed.default_label = labels.choose_column(of_table, request.columns)
        elif any(folders) and _FOLDER not in request.columns:
            parsed.default_label = _folder_or_attribute(folders, own)
    label = request.label_column(parsed.fields, parsed.default_label)
    parsed.is_text = all(value is None or isinstance(value, str) for value in parsed.fields.get(label or "", ()))
    return parsed


def write(bundle: Bundle, changes: Changes) -> dict[str, bytes | None]:
    names, listing = _survey(bundle)
    column = str(changes.label_column)
    in_table = listing is not None and column in listing.table.header
    files: dict[str, bytes | None] = {names[place]: None for place in changes.dropped}
    moves, depths = {}, _class_depths(names)
    for place, change in changes.changed.items():
        name = names[place]
        record, is_edit = _read_graph(bundle, name), change.is_edit
        if change.label is not None and not in_table:
            if column == _FOLDER and (depth := depths[place]) is not None:
                parts = name.split("/")
                moves[name] = "/".join([*parts[:depth], str(change.label), *parts[depth + 1 :]])
            # An attribute that repeats the folder's label follows it.
            for key in [column] if name not in moves else _label_attributes(record.fields):
                old = record.fields.get(key)
                is_edit |= set_field(record.fields, key, str(change.label) if isinstance(old, str) else change.label)
        if is_edit:
            record = records.edited(record, change, changes)
            is_markup = suffix(name) in MARKUP_SUFFIXES
            files[name] = markup.write(name, record) if is_markup else edge_lists.write(bundle, name, record)
    if listing:
        cells = {listing.rows[names[place]]: {column: new} for place, new in changes.labels.items() if in_table}
        gone = {listing.rows[names[place]] for place in changes.dropped if names[place] in listing.rows}
        files[listing.name] = listing.table.rewritten(cells, gone)
    kept = changes.kept(names)
    targets = [moves.get(name, name) for name in kept]
    if len(set(targets)) < len(targets) or targets != sorted(targets, key=_order):
        # Classes share file names, so moved files would collide or change places. A number keeps each in its own.
        parts_of = (target.rpartition("/") for target in targets)
        targets = [f"{folder}{slash}{number}_{base}" for number, (folder, slash, base) in enumerate(parts_of, 1)]
    moved = {old: new for old, new in zip(kept, targets, strict=True) if old != new}
    return files | dict.fromkeys(moved) | {new: files.get(old) or bundle.read(old) for old, new in moved.items()}


def _order(name: str) -> Any:
    return natural(name.rpartition("/")[2]), natural(name)


def _read_graph(bundle: Bundle, name: str) -> Record:
    return markup.read(bundle, name) if suffix(name) in MARKUP_SUFFIXES else edge_lists.read(bundle, name)


def _drop_names(graphs: list[Record]) -> list[str]:
    """Leave out attributes such as GML's `label` where they only tell nodes or edges apart."""
    notes = []
    for kind, key in (("node", "label"), ("node", "name"), ("node", "id"), ("edge", "id")):
        groups = [graph.nodes if kind == "node" else [edge[2] for edge in graph.edges] for graph in graphs]
        values = [[str(row[key]) for row in rows if key in row] for rows in groups]
        if any(len(some) > 1 for some in values) and all(len(set(some)) == len(some) for some in values):
            notes.append(f"The {kind} attribute '{key}' never repeats in a graph, so it was read as a name.")
            for row in (row for rows in groups for row in rows):
                row.pop(key, None)
    return notes


def _class_depths(names: list[str]) -> list[int | None]:
    """Which part of each path is its class: the first in which folders differ, leaving out train and test."""
    folders = [[(i, p) for i, p in enumerate(name.split("/")[:-1]) if p.lower() not in SPLIT_NAMES] for name in names]
    for level in range(max(map(len, folders))):
        if len({parts[level][1] for parts in folders if level < len(parts)}) > 1:
            return [parts[level][0] if level < len(parts) else None for parts in folders]
    return [None] * len(names)


def _label_attributes(fields: Any) -> list[str]:
    return [name for name in fields if labels.simplified(name) in ("label", "class", "y")]


def _folder_or_attribute(folders: list[str | None], fields: Any) -> str:
    for name in _label_attributes(fields):
        values = [str(value) for value in fields[name]]
        is_name = len(set(values)) > max(2, len(values) / 2)
        if not is_name and len(set(zip(values, folders, strict=True))) > min(len(set(values)), len(set(folders))):
            raise InputError(f"Several columns could be the label: {_FOLDER}, {name}. Choose one with --label.")
    return _FOLDER


def _survey(bundle: Bundle) -> tuple[list[str], _Listing | None]:
    names = [name for name in bundle.data_names if suffix(name) in GRAPH_SUFFIXES]
    others = [name for name in bundle.data_names if suffix(name) in tables.SUFFIXES]
    shallowest = min(name.count("/") for name in names + others)
    named = [n for n in others if n.count("/") == shallowest and any(w in stem(n).lower() for w in _TABLE_WORDS)]
    if not names:
        names = [name for name in others if suffix(name) in edge_lists.TEXT_SUFFIXES and name not in named]
    limits.check_graphs(len(names))
    if not names:
        raise InputError(f"{bundle.path.name} holds no graph files.")
    names.sort(key=_order)
    found = [listing for name in named or sorted(set(others) - set(names)) if (listing := _list(bundle, name, names))]
    if len(found) > 1:
        raise InputError(f"Several tables could hold the labels: {labels.listed(t.name for t in found)}. Keep one.")
    if named and not found:
        raise InputError(f"{named[0]} needs a column that names each graph's file, such as {plain_name(names[0])}.")
    return names, next(iter(found), None)


def _list(bundle: Bundle, name: str, names: list[str]) -> _Listing | None:
    """A table may name a file by its path, its name or its stem, as long as only one file answers to that."""
    root = name.rpartition("/")[0] + "/"
    spellings = {
        file: {key.lower() for key in (file.removeprefix(root), file.rpartition("/")[2], plain_name(file), stem(file))}
        for file in names
    }
    counts = Counter(key for keys in spellings.values() for key in keys)
    files = {key: file for file, keys in spellings.items() for key in keys if counts[key] == 1}

    def file_of(cell: str) -> str | None:
        path = cell.lower().replace("\\", "/").removeprefix("./")
        return files.get(path) or files.get(path.rpartition("/")[2])

    def rate(row: tables.Row) -> int:
        return tables.DATA if any(map(file_of, row)) else 1

    if not bundle.read(name).strip():
        return None
    table = tables.read_table(bundle, name, rate)
    matches = {column: [*map(file_of, cells)] for column, cells in table.fields.items()}
    column = max(matches, key=lambda column: len(set(matches[column]) - {None}))
    rows: dict[str, int] = {}
    for number, file in enumerate(matches[column]):
        if file is not None and table.rows[rows.setdefault(file, number)] != table.rows[number]:
            raise InputError(f"{name} has two different rows for {file}. Keep one.")
    return _Listing(name, table, column, rows) if rows else None
