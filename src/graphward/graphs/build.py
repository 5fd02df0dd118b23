"""From a reader's raw arrays to a `GraphSet`, saying what was merged or skipped on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from graphward.core.errors import InputError
from graphward.graphs import segments
from graphward.graphs.features import Features
from graphward.graphs.graphset import GraphSet, Label, Origin, Skipped


def pack(
    num_nodes: np.ndarray,
    arcs: np.ndarray,
    y: np.ndarray,
    classes: Sequence[Label],
    *,
    node_features: Features | None = None,
    arc_features: Features | None = None,
    arc_truth: np.ndarray | None = None,
    ids: np.ndarray | None = None,
    directed: bool = False,
    molecular: bool = False,
    columns: Mapping[str, np.ndarray] | None = None,
    origin: Origin | None = None,
) -> GraphSet:
    """Pack graphs whose nodes are numbered from 0 across the whole set, graph after graph.

    `arcs` is `[rows, 2]` in any order. Self-loops are dropped, and repeats keep their first row's features.
    Unless `directed`, the two directions of an edge are one edge. Graphs with no node are skipped.
    """
    origin = origin or Origin()
    ids = np.arange(1, len(num_nodes) + 1) if ids is None else np.asarray(ids)
    node_ptr = segments.pointers(np.asarray(num_nodes))
    node_graph = segments.owners(node_ptr).astype(np.int32)
    u, v = np.asarray(arcs, np.int64).reshape(-1, 2).T
    _check_arcs(u, v, node_graph, ids)
    rows = _first_rows(u, v, directed)
    edges = np.empty((len(rows), 2), np.int32)
    edges[:, 0], edges[:, 1] = u[rows], v[rows]
    if not directed:
        edges[:, 0], edges[:, 1] = np.minimum(*edges.T), np.maximum(*edges.T)
    edge_graph = node_graph[edges[:, 0]]
    edges -= node_ptr.astype(np.int32)[edge_graph, None]
    graphs = GraphSet(
        node_ptr=node_ptr,
        edge_ptr=segments.pointers(np.bincount(edge_graph, minlength=len(ids))),
        edges=edges,
        node_features=Features.blank(node_ptr[-1]) if node_features is None else node_features,
        edge_features=Features.blank(len(rows)) if arc_features is None else arc_features[rows],
        y=np.asarray(y),
        classes=tuple(classes),
        ids=ids,
        directed=directed,
        molecular=molecular,
        columns=dict(columns or {}),
        edge_truth=None if arc_truth is None else arc_truth[rows],
    )
    self_loops = tuple(ids[node_graph[np.unique(u[u == v])]].tolist())
    notes = [f"{len(self_loops):,} self-loops were dropped."] if self_loops else []
    is_empty = graphs.num_nodes == 0
    skipped = [*origin.skipped, *(Skipped(int(id_), "the graph has no nodes") for id_ in ids[is_empty])]
    origin = replace(
        origin, skipped=tuple(sorted(skipped, key=lambda s: s.id)), notes=(*origin.notes, *notes), self_loops=self_loops
    )
    return replace(graphs[~is_empty] if is_empty.any() else graphs, origin=origin)


def _first_rows(u: np.ndarray, v: np.ndarray, directed: bool) -> np.ndarray:
    """The first row of each distinct edge that is no self-loop, in the order of the edges."""
    keys = u << 31 | v if directed else np.minimum(u, v) << 31 | np.maximum(u, v)
    keys[u == v] = -1
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    return order[keys != np.append(-1, keys[:-1])]


def _check_arcs(u: np.ndarray, v: np.ndarray, node_graph: np.ndarray, ids: np.ndarray) -> None:
    is_missing = (np.minimum(u, v) < 0) | (np.maximum(u, v) >= len(node_graph))
    if is_missing.any():
        raise InputError(f"Edge {is_missing.argmax() + 1} names a node that does not exist.")
    crosses = node_graph[u] != node_graph[v]
    if crosses.any():
        row = crosses.argmax()
        raise InputError(
            f"Edge {row + 1} joins nodes of two graphs, {ids[node_graph[u[row]]]} and {ids[node_graph[v[row]]]}."
        )
