"""How a set differs from the one that was loaded, so that writers touch nothing else."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphward.core.errors import InputError
from graphward.graphs import Features, GraphSet, Label, segments

Pair = tuple[int, int]


@dataclass(frozen=True)
class Change:
    """One graph's differences. An edge whose features changed is both removed and added."""

    position: int
    label: Label | None
    """The new label, or None where it is as it was."""
    nodes: dict[int, int]
    """The row of `node_features` for each rewritten or added node."""
    removed: set[Pair]
    added: dict[Pair, int]
    """The row of `edge_features` for each added edge."""

    @property
    def is_edit(self) -> bool:
        return bool(self.nodes or self.removed or self.added)


@dataclass(frozen=True)
class Changes:
    """Graphs are named by their 0-based place in the input."""

    graphs: GraphSet
    label_column: str | None
    changed: dict[int, Change]
    dropped: set[int]

    def removes(self, change: Change, u: int, v: int) -> bool:
        return (u, v) in change.removed or (not self.graphs.directed and (v, u) in change.removed)

    def kept(self, items: list) -> list:
        """Of one item for each graph of the input, those of the graphs that stay."""
        return [item for place, item in enumerate(items) if place not in self.dropped]

    @property
    def labels(self) -> dict[int, Label]:
        return {place: change.label for place, change in self.changed.items() if change.label is not None}


def compare(graphs: GraphSet, original: GraphSet) -> Changes:
    source = {graph_id: position for position, graph_id in enumerate(original.ids.tolist())}
    ids = graphs.ids.tolist()
    if len(set(ids)) != len(ids) or not source.keys() >= set(ids):
        raise ValueError("Each graph to write must be a different graph of the loaded set.")
    old_nodes = _rows(original.node_features, graphs.node_features)
    old_edges = _rows(original.edge_features, graphs.edge_features, original.edges)
    new_nodes = _rows(graphs.node_features, graphs.node_features)
    new_edges = _rows(graphs.edge_features, graphs.edge_features, graphs.edges)
    old_labels, changed = original.labels, {}
    for new, (graph_id, label) in enumerate(zip(ids, graphs.labels, strict=True)):
        old = source[graph_id]
        first_node, first_edge = int(graphs.node_ptr[new]), int(graphs.edge_ptr[new])
        before = old_nodes[original.node_ptr[old] : original.node_ptr[old + 1]]
        after = new_nodes[first_node : graphs.node_ptr[new + 1]]
        if len(after) < len(before):
            raise ValueError("Writers cannot remove nodes.")
        rewritten = np.flatnonzero((before != after[: len(before)]).any(axis=1)).tolist()
        nodes = {node: first_node + node for node in (*rewritten, *range(len(before), len(after)))}
        before = old_edges[original.edge_ptr[old] : original.edge_ptr[old + 1]]
        after = new_edges[first_edge : graphs.edge_ptr[new + 1]]
        removed, added = set(), {}
        if not np.array_equal(before, after):
            had = set(map(tuple, before.tolist()))
            has = {tuple(edge): first_edge + row for row, edge in enumerate(after.tolist())}
            removed = {edge[:2] for edge in had - has.keys()}
            added = {edge[:2]: row for edge, row in has.items() if edge not in had}
        if nodes or removed or added or label != old_labels[old]:
            changed[graph_id - 1] = Change(new, None if label == old_labels[old] else label, nodes, removed, added)
    dropped = {graph_id - 1 for graph_id in source.keys() - set(ids)}
    return Changes(graphs, original.origin.label, changed, dropped)


def _rows(features: Features, like: Features, *ends: np.ndarray) -> np.ndarray:
    features = features.aligned(like.categories, like.numeric)
    return np.hstack([*ends, features.codes, features.values.view(np.int32)])


class Layout(NamedTuple):
    """The rows of an edited copy, for formats that keep one line a node and one line an arc."""

    num_nodes: np.ndarray
    node_rows: np.ndarray
    """Positions among the input's node lines followed by lines for `new_nodes`."""
    new_nodes: Features
    arcs: np.ndarray
    """`[rows, 3]`: the graph's place in the copy, and two nodes numbered within it."""
    arc_rows: np.ndarray
    new_arcs: Features


def lay_out(changes: Changes, node_graph: np.ndarray, arcs: np.ndarray, count: int, both_ways: bool) -> Layout:
    """`node_graph` has each node line's graph, and `arcs` rows of `(graph, u, v)` numbered within the graph."""
    sizes = np.bincount(node_graph, minlength=count)
    if max(changes.changed, default=0) >= count:
        raise InputError("The input has changed since it was loaded. Load it again.")
    by_graph = np.argsort(arcs[:, 0], kind="stable")
    arc_ptr = segments.pointers(np.bincount(arcs[:, 0], minlength=count))
    stays = np.ones(count, bool)
    stays[list(changes.dropped)] = False
    arc_stays = stays[arcs[:, 0]]
    node_rows = np.split(np.argsort(node_graph, kind="stable"), np.cumsum(sizes)[:-1])
    new_nodes: list[int] = []
    new_arcs: list[tuple[int, int, int, int]] = []
    for place, change in changes.changed.items():
        lines = dict(enumerate(node_rows[place]))
        lines |= {node: len(node_graph) + len(new_nodes) + i for i, node in enumerate(change.nodes)}
        node_rows[place] = np.array(list(lines.values()))
        new_nodes += change.nodes.values()
        if change.removed:
            rows = by_graph[arc_ptr[place] : arc_ptr[place + 1]]
            arc_stays[rows] = [not changes.removes(change, u, v) for _, u, v in arcs[rows].tolist()]
        for (u, v), row in change.added.items():
            new_arcs += [(place, u, v, row), (place, v, u, row)] if both_ways else [(place, u, v, row)]
    added = np.array(new_arcs, np.int64).reshape(-1, 4)
    arcs = np.vstack([arcs, added[:, :3]])
    arc_rows = np.flatnonzero(np.append(arc_stays, np.ones(len(added), bool)))
    arc_rows = arc_rows[np.argsort(arcs[arc_rows, 0], kind="stable")]
    arcs[:, 0] = (np.cumsum(stays) - 1)[arcs[:, 0]]
    node_rows = changes.kept(node_rows)
    return Layout(
        np.array([len(rows) for rows in node_rows], np.int64),
        np.concatenate([np.empty(0, np.int64), *node_rows]),
        changes.graphs.node_features[np.array(new_nodes, np.int64)],
        arcs[arc_rows],
        arc_rows,
        changes.graphs.edge_features[added[:, 3]],
    )
