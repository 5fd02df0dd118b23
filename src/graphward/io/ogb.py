"""The raw folders of the Open Graph Benchmark's graph property sets (Hu et al., 2020)."""

import csv

import numpy as np

from graphward.core.errors import InputError
from graphward.graphs import Features, segments
from graphward.io import limits, matrices, tables
from graphward.io.bundle import Bundle, plain_name, stem
from graphward.io.changes import Changes, lay_out
from graphward.io.labels import listed
from graphward.io.parsed import SPLIT_NAMES, Parsed, Request

_MOLECULE_NAMES = {
    "node": "atomic_number chirality degree charge hydrogens radicals hybridization aromatic in_ring",
    "edge": "bond stereo conjugated",
}


class _Folder:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        first, *others = (name for name in bundle.names if plain_name(name) == "num-node-list.csv")
        if others:
            raise InputError(f"{bundle.path.name} holds several OGB sets: {listed([first, *others])}. Pass one.")
        self.files = {stem(name): name for name in bundle.names if name.rpartition("/")[0] == first.rpartition("/")[0]}
        for part in ("edge", "num-edge-list"):
            if part not in self.files:
                raise InputError(f"{bundle.path.name} lacks raw/{part}.csv.gz.")
        self.num_nodes = self.matrix("num-node-list", width=1)[:, 0]
        limits.check_sizes(self.num_nodes)
        self.count = len(self.num_nodes)
        num_edges = self.matrix("num-edge-list", width=1, rows=self.count)[:, 0]
        if (num_edges < 0).any():
            raise InputError(f"{self.files['num-edge-list']} holds a negative count.")
        ends = self.matrix("edge", width=2, rows=int(num_edges.sum()))
        self.arcs = np.column_stack([segments.owners(segments.pointers(num_edges)), ends])
        is_missing = ((ends < 0) | (ends >= self.num_nodes[self.arcs[:, :1]])).any(axis=1)
        if is_missing.any():
            raise InputError(f"{self.files['edge']}: edge {is_missing.argmax() + 1} names a node that does not exist.")
        self.splits = [n for n in bundle.names if "/split/" in f"/{n}" and stem(n) in SPLIT_NAMES and ".csv" in n]
        self.mapping_name = next((name for name in bundle.names if plain_name(name) == "mol.csv"), "")
        self.mapping = None
        if self.mapping_name:
            table = tables.read_table(bundle, self.mapping_name, lambda row: int("smiles" in row))
            self.mapping = table if len(table.rows) == self.count else None

    def matrix(self, part: str, dtype: type = np.int64, **shape: int) -> np.ndarray:
        return matrices.read_matrix(self.bundle, self.files[part], dtype, **shape)

    def members(self, name: str) -> np.ndarray:
        members = matrices.read_matrix(self.bundle, name, np.int64, width=1)[:, 0]
        if ((members < 0) | (members >= self.count)).any():
            raise InputError(f"{name} names a graph that does not exist.")
        return members

    def tasks(self) -> dict[str, list[str]]:
        """The labels of each task, under the name that the mapping gives it."""
        if "graph-label" not in self.files:
            return {}
        name = self.files["graph-label"]
        lines = self.bundle.text(name).splitlines()
        # With one task, an empty line is a missing label.
        rows = list(csv.reader(lines if len(lines) == self.count else filter(str.strip, lines)))
        if len(rows) != self.count:
            raise InputError(f"{name} has {len(rows):,} lines for {self.count:,} graphs. Is it cut off?")
        width = max([1, *(column for row in rows for column, cell in enumerate(row, 1) if cell.strip())])
        titles = [t for t in (self.mapping.header if self.mapping else ()) if t not in ("smiles", "mol_id")]
        titles = titles if len(titles) == width else matrices.numbered("label", width)
        return {title: [row[i] if i < len(row) else "" for row in rows] for i, title in enumerate(titles)}

    def features(self, kind: str, rows: int) -> Features:
        """Small whole numbers are categories, as OGB's encoders take them, and anything else is numeric."""
        if f"{kind}-feat" not in self.files:
            return Features.blank(rows)
        values = self.matrix(f"{kind}-feat", np.float32, rows=rows)
        is_categorical = (
            b"." not in self.bundle.read(self.files[f"{kind}-feat"]) and ((values >= 0) & (values < 1000)).all()
        )
        width = values.shape[1] if is_categorical else 0
        names = _MOLECULE_NAMES[kind].split()
        names = names if len(names) == width else matrices.numbered("feature", width)
        return matrices.features_of(values[:, :width].astype(np.int64), names, values[:, width:], "x", from_zero=True)


def read(bundle: Bundle, request: Request) -> Parsed:
    folder = _Folder(bundle)
    tasks = folder.tasks()
    if request.labelled and request.label is None and len(tasks) != 1:
        found = (
            f"has several tasks: {listed(tasks)}. Choose one with --label" if tasks else "lacks raw/graph-label.csv.gz"
        )
        raise InputError(f"{bundle.path.name} {found}.")
    fields = (folder.mapping.fields if folder.mapping else {}) | tasks
    parsed = Parsed(
        folder.num_nodes,
        folder.arcs[:, 1:] + segments.pointers(folder.num_nodes)[folder.arcs[:, :1]],
        fields,
        next(iter(tasks), None),
        node_features=folder.features("node", int(folder.num_nodes.sum())),
        arc_features=folder.features("edge", len(folder.arcs)),
        # OGB lists an undirected edge once, so only the user can say that the order of its ends matters.
        has_direction=request.directed and "smiles" not in fields,
        columns={"smiles": fields["smiles"]} if "smiles" in fields else {},
    )
    if schemes := sorted({name.split("/")[-2] for name in folder.splits}):
        scheme = "scaffold" if "scaffold" in schemes else schemes[0]
        split = np.full(folder.count, "", object)
        for name in folder.splits:
            if name.split("/")[-2] == scheme:
                split[folder.members(name)] = SPLIT_NAMES[stem(name)]
        parsed.columns["split"] = split.tolist()
        parsed.notes.append(f"The data's own split is its '{scheme}' split.")
    return parsed


def write(bundle: Bundle, changes: Changes) -> dict[str, bytes | None]:
    folder = _Folder(bundle)
    node_graph = segments.owners(segments.pointers(folder.num_nodes))
    layout = lay_out(changes, node_graph, folder.arcs, folder.count, both_ways=False)
    content: dict[str, list] = {
        "num-node-list": layout.num_nodes.tolist(),
        "num-edge-list": np.bincount(layout.arcs[:, 0], minlength=len(layout.num_nodes)).tolist(),
        "edge": [f"{u},{v}" for _, u, v in layout.arcs.tolist()],
    }
    for part, new, rows in (
        ("node-feat", layout.new_nodes, layout.node_rows),
        ("edge-feat", layout.new_arcs, layout.arc_rows),
    ):
        if part in folder.files:
            lines_of = matrices.category_lines if new.categories else matrices.value_lines
            lines = bundle.lines(folder.files[part]) + lines_of(new, ",")
            content[part] = [lines[row] for row in rows.tolist()]
    column = str(changes.label_column)
    if tasks := folder.tasks():
        for place, label in changes.labels.items() if column in tasks else ():
            tasks[column][place] = str(label)
        content["graph-label"] = changes.kept([",".join(row) or '""' for row in zip(*tasks.values(), strict=True)])
    files: dict[str, bytes | None] = {folder.files[part]: matrices.as_file(lines) for part, lines in content.items()}
    new_place = {old: new for new, old in enumerate(changes.kept(list(range(folder.count))))}
    for name in folder.splits:
        files[name] = matrices.as_file([new_place[old] for old in folder.members(name).tolist() if old in new_place])
    if folder.mapping:
        cells = {place: {column: label} for place, label in changes.labels.items() if column in folder.mapping.header}
        files[folder.mapping_name] = folder.mapping.rewritten(cells, changes.dropped)
    return files
