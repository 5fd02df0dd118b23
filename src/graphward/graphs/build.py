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
    node_graph = segments.owners(node_ptr)
    u, v = np.asarray(arcs, np.int64).reshape(-1, 2).T
    _check_arcs(u, v, node_graph, ids)
    is_loop = u == v
    first, second = (u, v) if directed else (np.minimum(u, v), np.maximum(u, v))
    keys = np.where(is_loop, -1, first << 31 | second)
    order = np.argsort(keys, kind="stable")
    rows = order[np.diff(keys[order], prepend=-1) != 0]
    edge_graph = node_graph[first[rows]]
    graphs = GraphSet(
        node_ptr=node_ptr,
        edge_ptr=segments.pointers(np.bincount(edge_graph, minlength=len(ids))),
        edges=np.column_stack([first[rows], second[rows]]) - node_ptr[edge_graph, None],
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
    notes = [f"{is_loop.sum()} self-loops were dropped."] if is_loop.any() else []
    is_empty = graphs.num_nodes == 0
    skipped = [*origin.skipped, *(Skipped(int(id_), "the graph has no nodes") for id_ in ids[is_empty])]
    origin = replace(
        origin, skipped=tuple(sorted(skipped, key=lambda s: s.id)), notes=(*origin.notes, *notes)
    )
    return replace(graphs[~is_empty] if is_empty.any() else graphs, origin=origin)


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
