"""What surrounds each node and edge. Nothing here depends on the order of nodes, edges or graphs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from graphward.core.jit import kernel
from graphward.core.seeds import draw_seed
from graphward.core.stored import Floats
from graphward.graphs import Category, Features, GraphSet, chemistry, segments, topology

NO_RING = 0
LONG_RING = 15
"""Stands for every ring that is too long to search for."""
_SEARCH_BUDGET = 400
_CHUNK_SIZE = 150_000
_AXES = 6
_CLUSTERS = 12
_SAMPLED_NODES = 10_000

Schema = tuple[tuple[Category, ...], tuple[str, ...]]


def mix(*columns: np.ndarray | int) -> np.ndarray:
    """One uint64 hash for each row of these integer columns."""
    return topology.hash_rows(np.stack([c.astype(np.uint64) for c in np.broadcast_arrays(*columns)]).T)


def coarse(counts: np.ndarray) -> np.ndarray:
    """Counts up to 8 as they are, then two steps for each doubling."""
    return np.where(counts <= 8, counts, 3 + 2 * np.log2(np.maximum(counts, 1))).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Projection:
    """Standardises numeric features, and finds their main axes."""

    mean: Floats
    scale: Floats
    axes: Floats

    def standard(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.scale

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.standard(values) @ self.axes.T


@dataclass(frozen=True, eq=False)
class Describer:
    """Reads any set's features as one *kind* and a few *coordinates* for each node."""

    schemas: tuple[Schema, Schema]
    projection: Projection | None = None
    centers: Floats | None = None
    """Of the clusters that give the kinds where nodes have numbers and no categories."""

    @classmethod
    def fit(cls, graphs: GraphSet, rng: np.random.Generator) -> Describer:
        nodes, edges = graphs.node_features, graphs.edge_features
        schemas = (nodes.categories, nodes.numeric), (edges.categories, edges.numeric)
        sample = nodes.values[rng.permutation(len(nodes))[:_SAMPLED_NODES]].astype(np.float64)
        if not np.ptp(sample, axis=0).any():
            return cls(schemas)
        scaler = StandardScaler().fit(sample)
        axes = PCA(min(_AXES, *sample.shape), random_state=draw_seed(rng)).fit(scaler.transform(sample)).components_
        projection = Projection(scaler.mean_, scaler.scale_, axes)
        if nodes.categories:
            return cls(schemas, projection)
        points = projection(sample)
        clusters = KMeans(
            min(_CLUSTERS, len(np.unique(points.round(3), axis=0))), n_init=1, random_state=draw_seed(rng)
        )
        return cls(schemas, projection, clusters.fit(points).cluster_centers_)

    def __call__(self, graphs: GraphSet) -> Surroundings:
        nodes, edges = graphs.node_features.aligned(*self.schemas[0]), graphs.edge_features.aligned(*self.schemas[1])
        points, extremes = np.empty((len(nodes), 0)), np.zeros(len(nodes))
        if self.projection:
            points, extremes = self.projection(nodes.values), np.abs(self.projection.standard(nodes.values)).max(axis=1)
        kinds = _kinds(nodes, graphs.molecular) if self.centers is None else mix(cdist(points, self.centers).argmin(1))
        return Surroundings(graphs, kinds, _kinds(edges, graphs.molecular), points, extremes)

    def in_chunks(self, graphs: GraphSet) -> Iterator[Surroundings]:
        """Consecutive parts, of a size that bounds memory."""
        sizes = graphs.edge_ptr + graphs.node_ptr * (1 + len(graphs.node_features.numeric) // 50)
        return (self(graphs[chunk]) for chunk in segments.chunks(sizes, _CHUNK_SIZE))


def _kinds(features: Features, molecular: bool) -> np.ndarray:
    """Leaves out what a molecule's bonds decide, so that a kind survives an edit of the edges."""
    derived = {category.name for category in chemistry.DERIVED_ATOM_CATEGORIES} if molecular else set()
    columns = [features.column(category.name) for category in features.categories if category.name not in derived]
    return mix(np.zeros(len(features), np.int64), *columns)


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Arrays of `[edges, 2]` have a column for each end of an edge."""

    graphs: GraphSet
    kinds: np.ndarray
    edge_kinds: np.ndarray
    coordinates: np.ndarray
    extremes: np.ndarray
    """How far each node's most unusual number lies from the mean, in standard deviations."""

    @property
    def ends(self) -> np.ndarray:
        return self.graphs.global_edges

    def at_nodes(self, values: np.ndarray, combine: np.ufunc = np.add, start: float = 0) -> np.ndarray:
        """For each node, the sum (or another ufunc) of values given for its edges, or for its ends of them."""
        result = np.full(len(self.kinds), start, values.dtype)
        combine.at(result, self.ends.ravel(), values.ravel() if values.ndim == 2 else np.repeat(values, 2))
        return result

    def mean_at_nodes(self, values: np.ndarray) -> np.ndarray:
        return self.at_nodes(values.astype(np.float64)) / np.maximum(self.graphs.degrees, 1)

    def across(self, node_values: np.ndarray) -> np.ndarray:
        """`[edges, 2]`: the value of the node at the other end."""
        return node_values[self.ends[:, ::-1]]

    @cached_property
    def ports(self) -> np.ndarray:
        """`[edges, 2]`: a hash of the edge's kind and, in a directed set, of the way that it points."""
        return np.column_stack([mix(self.edge_kinds, end * self.graphs.directed) for end in (0, 1)])

    def messages(self, colors: np.ndarray) -> np.ndarray:
        """`[edges, 2]`: what each edge adds to its ends' Weisfeiler-Lehman hashes."""
        return mix(self.ports.ravel(), self.across(colors).ravel()).reshape(-1, 2)

    @cached_property
    def greetings(self) -> np.ndarray:
        """The `messages` of the nodes' kinds."""
        return self.messages(self.kinds)

    @cached_property
    def pairings(self) -> np.ndarray:
        """A hash of each edge's kind with those of its ends."""
        return mix(self.greetings.sum(axis=1))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.linalg.norm(self.coordinates[self.ends[:, 0]] - self.coordinates[self.ends[:, 1]], axis=1)

    @cached_property
    def cycles(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each edge, ignoring direction: its triangles, its squares, and the length of its shortest ring."""
        around = topology.neighbors(self.graphs)
        triangles, squares = _count_short_cycles(*around, len(self.ends))
        rings = np.where(topology.bridges(self.graphs), NO_RING, np.where(triangles > 0, 3, LONG_RING))
        _shorten_rings(*around, rings)
        return triangles, squares, rings


@kernel
def _count_short_cycles(ptr: np.ndarray, node: np.ndarray, edge: np.ndarray, num_edges: int) -> tuple[np.ndarray, ...]:
    triangles, squares = np.zeros(num_edges, np.int64), np.zeros(num_edges, np.int64)
    paths, counted_for = np.zeros(len(ptr), np.int64), np.full(len(ptr), -1)
    for u in range(len(ptr) - 1):
        for v in node[ptr[u] : ptr[u + 1]]:
            for w in node[ptr[v] : ptr[v + 1]]:
                paths[w] = paths[w] + 1 if counted_for[w] == u else 1
                counted_for[w] = u
        paths[u] = 1
        for slot in range(ptr[u], ptr[u + 1]):
            v = node[slot]
            if v > u:
                triangles[edge[slot]] = paths[v] if counted_for[v] == u else 0
                for w in node[ptr[v] : ptr[v + 1]]:
                    squares[edge[slot]] += paths[w] - 1
    return triangles, squares


@kernel
def _shorten_rings(ptr: np.ndarray, node: np.ndarray, edge: np.ndarray, rings: np.ndarray) -> None:
    """Search outward from each node. Where the branches of two of its edges meet, both lie on a ring.

    A level is searched whole or not at all, so that the budget does not make the order of nodes matter.
    """
    seen_from, depth = np.full(len(ptr), -1), np.zeros(len(ptr), np.int64)
    branch, queue = np.zeros(len(ptr), np.int64), np.zeros(len(ptr), np.int64)
    for u in range(len(ptr) - 1):
        head = tail = work = 0
        is_needed = False
        for slot in range(ptr[u], ptr[u + 1]):
            v = node[slot]
            is_needed |= rings[edge[slot]] > 3
            if rings[edge[slot]] != NO_RING and seen_from[v] != u:
                seen_from[v], depth[v], branch[v], queue[tail] = u, 1, edge[slot], v
                tail += 1
        while is_needed and head < tail and 2 * depth[queue[head]] + 1 < LONG_RING:
            for a in queue[head:tail]:
                work += ptr[a + 1] - ptr[a]
            if head > 0 and work > _SEARCH_BUDGET:
                break
            level, head = queue[head:tail], tail
            for a in level:
                for slot in range(ptr[a], ptr[a + 1]):
                    b = node[slot]
                    if b == u or rings[edge[slot]] == NO_RING:
                        continue
                    if seen_from[b] != u:
                        seen_from[b], depth[b], branch[b], queue[tail] = u, depth[a] + 1, branch[a], b
                        tail += 1
                    elif branch[b] != branch[a]:
                        rings[branch[a]] = min(rings[branch[a]], depth[a] + depth[b] + 1)
                        rings[branch[b]] = min(rings[branch[b]], depth[a] + depth[b] + 1)
