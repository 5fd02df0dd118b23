"""The text format of the TUDataset collection (Morris et al., 2020)."""

import numpy as np

from graphward.core.errors import InputError
from graphward.graphs import Features, segments
from graphward.io import limits, matrices
from graphward.io.bundle import Bundle, plain_name
from graphward.io.changes import Changes, lay_out
from graphward.io.labels import as_number, listed
from graphward.io.parsed import Parsed, Request


def prefixes(bundle: Bundle) -> list[str]:
    """What comes before `_A.txt`, for each TU set in the bundle."""
    found = (
        name[: name.lower().rindex(mark)]
        for name in bundle.names
        for mark in ("_graph_indicator.txt", "_graph_labels.txt")
        if plain_name(name).lower().endswith(mark)
    )
    return sorted(set(found))


def read(bundle: Bundle, request: Request) -> Parsed:
    files = _files(bundle)
    node_graph, arcs = _structure(bundle, files)
    count, fields = int(node_graph.max()) + 1, {}
    if "graph_labels" in files:
        fields["graph_labels"] = bundle.lines(files["graph_labels"])
        if len(fields["graph_labels"]) < count:
            raise InputError(
                f"{files['graph_labels']} has {len(fields['graph_labels']):,} labels for {count:,} graphs. "
                "Is it cut off?"
            )
        first, last = (isinstance(as_number(fields["graph_labels"][end]), str) for end in (0, -1))
        if len(fields["graph_labels"]) > count and first and not last:
            raise InputError(f"{files['graph_labels']} starts with a line that is not a label. Remove it.")
        count = len(fields["graph_labels"])
    elif request.labelled and request.label is None:
        cause = "Its graph attributes are continuous targets" if "graph_attributes" in files else "Add one"
        raise InputError(f"{bundle.path.name} has no _graph_labels.txt file of classes. {cause}.")
    for part, name in files.items():
        if part.startswith("graph_") and part not in ("graph_indicator", "graph_labels"):
            lines = bundle.lines(name)
            fields |= {part: lines} if len(lines) == count else {}
    nodes = _features(bundle, files, "node", len(node_graph))
    edges = _features(bundle, files, "edge", len(arcs))
    notes = _check_ending(arcs, node_graph, files["a"])
    if (np.diff(node_graph) < 0).any():
        order = np.argsort(node_graph, kind="stable")
        nodes, arcs = nodes[order], np.argsort(order)[arcs]
    sizes = np.bincount(node_graph, minlength=count)
    return Parsed(sizes, arcs, fields, "graph_labels", node_features=nodes, arc_features=edges, notes=notes)


def write(bundle: Bundle, changes: Changes) -> dict[str, bytes | None]:
    files = _files(bundle)
    node_graph, arcs = _structure(bundle, files)
    per_graph = {
        p: bundle.lines(name) for p, name in files.items() if p.startswith("graph_") and p != "graph_indicator"
    }
    count = max(int(node_graph.max()) + 1, len(per_graph.get("graph_labels", ())))
    order = np.argsort(node_graph, kind="stable")
    within = segments.ranks(node_graph[order])[np.argsort(order)]
    local = np.column_stack([node_graph[arcs[:, 0]], within[arcs]])
    layout = lay_out(changes, node_graph, local, count, both_ways=not changes.graphs.directed)
    node_ptr = segments.pointers(layout.num_nodes)
    ends = layout.arcs[:, 1:] + node_ptr[layout.arcs[:, :1]] + 1
    content: dict[str, list] = {
        "a": list(map("{}, {}".format, *ends.T.tolist())),
        "graph_indicator": (segments.owners(node_ptr) + 1).tolist(),
    }
    for kind, new, rows in (
        ("node", layout.new_nodes, layout.node_rows),
        ("edge", layout.new_arcs, layout.arc_rows),
    ):
        for part, lines_of in (
            (f"{kind}_labels", matrices.category_lines),
            (f"{kind}_attributes", matrices.value_lines),
        ):
            if part in files:
                lines = bundle.lines(files[part]) + lines_of(new, ", ")
                content[part] = [lines[row] for row in rows.tolist()]
        if (part := f"{kind}_gt") in files:  # Ground truth for explanations, in which nothing new has a part.
            lines = bundle.lines(files[part]) + ["0"] * len(new)
            content[part] = [lines[row] for row in rows.tolist()]
    for part, lines in per_graph.items():
        if len(lines) == count:
            new_labels = changes.labels if part == changes.label_column else {}
            content[part] = changes.kept([new_labels.get(place, line) for place, line in enumerate(lines)])
    return {files[part]: matrices.as_file(lines) for part, lines in content.items()}


def _files(bundle: Bundle) -> dict[str, str]:
    """The set's files by their part, such as `node_labels`."""
    prefix, *others = prefixes(bundle) or [bundle.main.removesuffix("_A.txt")]
    if others:
        raise InputError(f"{bundle.path.name} holds several TU sets: {listed([prefix, *others])}. Pass one.")
    files = {
        name[len(prefix) + 1 :].lower().partition(".txt")[0]: name
        for name in bundle.names
        if name.startswith(f"{prefix}_") and ".txt" in name.lower()
    }
    for part in ("A", "graph_indicator"):
        if part.lower() not in files:
            raise InputError(f"{prefix}_{part}.txt is missing. Pass the folder or zip that holds the whole set.")
    return files


def _structure(bundle: Bundle, files: dict[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """Each node's graph and each arc's nodes, from 0."""
    node_graph = matrices.read_matrix(bundle, files["graph_indicator"], np.int64, width=1)[:, 0] - 1
    if not len(node_graph) or node_graph.min() < 0:
        raise InputError(f"{files['graph_indicator']} must give each node's graph, numbered from 1.")
    limits.check_graphs(int(node_graph.max()) + 1)
    limits.check_sizes(np.bincount(node_graph))
    arcs = matrices.read_matrix(bundle, files["a"], np.int64, width=2) - 1
    if len(arcs) and (arcs.min() < 0 or arcs.max() >= len(node_graph)):
        row, end = np.argwhere((arcs < 0) | (arcs >= len(node_graph)))[0]
        raise InputError(
            f"{files['a']}: edge {row + 1} names node {arcs[row, end] + 1}, which does not exist. "
            f"Nodes run from 1 to {len(node_graph)}."
        )
    return node_graph, arcs


def _features(bundle: Bundle, files: dict[str, str], kind: str, rows: int) -> Features:
    codes, values = (
        matrices.read_matrix(bundle, files[part], dtype, rows=rows) if part in files else np.empty((rows, 0), dtype)
        for part, dtype in ((f"{kind}_labels", np.int64), (f"{kind}_attributes", np.float32))
    )
    return matrices.features_of(codes, matrices.numbered("label", codes.shape[1]), values, "attribute")


def _check_ending(arcs: np.ndarray, node_graph: np.ndarray, name: str) -> list[str]:
    """An edge file that was cut at the end of a line leaves its last graph half listed and the rest bare."""
    arc_graph = node_graph[arcs[:, 0]]
    last = arc_graph.max(initial=-1)
    bare = int(node_graph.max() - last)
    if bare and last >= 10:
        is_symmetric = [
            set(map(tuple, part.tolist())) == set(map(tuple, part[:, ::-1].tolist()))
            for part in (arcs[(arc_graph >= last - 10) & (arc_graph < last)], arcs[arc_graph == last])
        ]
        if is_symmetric == [True, False]:
            raise InputError(f"{name} is cut off: it stops in the middle of graph {last + 1}.")
    return [f"The last {bare:,} graphs have no edge. Check that {name} is whole."] if bare > 2 else []
