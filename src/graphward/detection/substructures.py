"""Graphs as bags of small substructures: which of them each node belongs to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphward.detection.surroundings import Describer, Surroundings, coarse, mix
from graphward.graphs import GraphSet

_BUCKETS = 1 << 22
_MIN_GRAPHS = 4
_MAX_COLUMNS = 50_000
_MAX_TRIANGLES = 3
"""Edges in more triangles than this lie within dense parts, which the nodes' own shapes describe."""
_QUANTILES = (0.002, 0.01, 0.04, 0.15, 0.38, 0.62, 0.85, 0.96, 0.99, 0.998)
_RAW_NUMBERS = 32


@dataclass(frozen=True)
class Bags:
    """`nodes[i, j]` is 1 where node `i` belongs to substructure `j`."""

    graphs: GraphSet
    nodes: sparse.csr_array
    buckets: np.ndarray

    @classmethod
    def of(cls, graphs: GraphSet, describe: Describer, like: Bags | None = None) -> Bags:
        """With the substructures that several graphs share, or with those of `like`."""
        numbers = _binned(graphs, describe)
        parts, start = [], 0
        for around in describe.in_chunks(graphs):
            size = len(around.kinds)
            parts.append(_hashed(around, numbers[start : start + size]))
            start += size
        hashed = sparse.vstack(parts, format="csr")
        if like is None:
            counts = np.bincount(_by_graph(graphs.node_ptr, hashed).indices, minlength=_BUCKETS)
            shared = np.flatnonzero(counts >= _MIN_GRAPHS)
            buckets = np.sort(shared[np.argsort(-counts[shared], kind="stable")[:_MAX_COLUMNS]])
        else:
            buckets = like.buckets
        return cls(graphs, hashed[:, buckets], buckets)

    def counts(self, visible: np.ndarray | None = None) -> sparse.csr_array:
        """`[graphs, substructures]`: how many of each graph's (visible) nodes belong to each."""
        return _by_graph(self.graphs.node_ptr, self.nodes, visible)


def _by_graph(ptr: np.ndarray, nodes: sparse.csr_array, visible: np.ndarray | None = None) -> sparse.csr_array:
    weights = np.ones(ptr[-1], np.float32) if visible is None else visible.astype(np.float32)
    return sparse.csr_array((weights, np.arange(ptr[-1], dtype=np.int32), ptr.astype(np.int32))) @ nodes


def _hashed(around: Surroundings, numbers: np.ndarray) -> sparse.csr_array:
    size = len(around.kinds)
    families = [(np.arange(size), hashes) for hashes in (*_node_hashes(around), *numbers.T)]
    is_used = around.cycles[0] <= _MAX_TRIANGLES
    families += [(around.ends[is_used].ravel(), np.repeat(hashes[is_used], 2)) for hashes in _edge_hashes(around)]
    rows = np.concatenate([nodes for nodes, _ in families]).astype(np.int32)
    columns = np.concatenate([mix(hashes, salt) % np.uint64(_BUCKETS) for salt, (_, hashes) in enumerate(families)])
    present = sparse.csr_array((np.ones(len(rows), bool), (rows, columns.astype(np.int32))), shape=(size, _BUCKETS))
    return present.astype(np.float32)


def _node_hashes(around: Surroundings) -> Iterator[np.ndarray]:
    kinds, degrees, (triangles, squares, rings) = around.kinds, around.graphs.degrees, around.cycles
    yield kinds
    yield mix(kinds, coarse(degrees))
    yield mix(kinds, around.at_nodes(around.ports))
    colors = kinds
    for _ in range(2):
        colors = mix(colors, around.at_nodes(around.messages(colors)))
        yield colors
    in_rings = around.at_nodes(mix(rings))
    yield mix(kinds, in_rings)
    # The rest ignore features, which may be noise.
    yield in_rings + around.at_nodes(mix(around.across(in_rings).ravel()).reshape(-1, 2))
    at_triangles = coarse(around.at_nodes(triangles) // 2)
    yield mix(coarse(degrees), at_triangles)
    yield mix(at_triangles, coarse(around.at_nodes(squares) // 2))
    yield mix(coarse(degrees), coarse(around.at_nodes(around.across(degrees)) // np.maximum(degrees, 1)))


def _edge_hashes(around: Surroundings) -> Iterator[np.ndarray]:
    triangles, _, rings = around.cycles
    yield around.pairings
    yield mix(around.pairings, rings, triangles)
    yield around.messages(mix(around.kinds, coarse(around.graphs.degrees))).sum(axis=1)


def _binned(graphs: GraphSet, describe: Describer) -> np.ndarray:
    """`[nodes, columns]`: numeric features as categories, with narrow bins in the tails, and their exact values."""
    values = graphs.node_features.values
    if describe.projection is None:
        return np.empty((len(values), 0), np.uint64)
    columns = values if values.shape[1] <= _RAW_NUMBERS else describe.projection(values)
    exact = mix(*values.view(np.int32).T)
    _, row, repeats = np.unique(exact, return_inverse=True, return_counts=True)
    summaries = (*columns.T, values.sum(axis=1), np.count_nonzero(values, axis=1))
    bins = [_bins(column) for column in summaries]
    return np.column_stack([exact, mix(repeats[row] < _MIN_GRAPHS), *bins])


def _bins(column: np.ndarray) -> np.ndarray:
    # Searching from both sides gives a value that many nodes share a bin of its own.
    edges = np.quantile(column, _QUANTILES, method="nearest")
    return mix(np.searchsorted(edges, column, "left") + np.searchsorted(edges, column, "right"))
