"""Tables that say how each node and edge sits in its graph, and how usual that is in the set."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphward.core.stored import Integers
from graphward.detection.surroundings import LONG_RING, NO_RING, Describer, Surroundings, mix
from graphward.graphs import GraphSet

_BUCKETS = 1 << 20
_RAREST = 3
"""Counts below this read alike, since a scanned graph counts itself and a tampered one does not."""


@dataclass(frozen=True, eq=False)
class Census:
    """In how many graphs each kind of node, of edge and of neighborhood occurs."""

    describe: Describer
    buckets: Integers
    counts: Integers

    @classmethod
    def fit(cls, graphs: GraphSet, describe: Describer) -> Census:
        counts = np.zeros(_BUCKETS)
        for around in describe.in_chunks(graphs):
            at_nodes = [around.kinds, *(hashes for hashes, _ in _signatures(around))]
            owned = [(around.graphs.node_graph, hashes) for hashes in at_nodes]
            for owner, hashes in [*owned, (around.graphs.edge_graph, around.pairings)]:
                np.add.at(counts, np.unique(owner * _BUCKETS + _bucket(hashes)) % _BUCKETS, 1.0)
        buckets = np.flatnonzero(counts > _RAREST)
        return cls(describe, buckets, counts[buckets].astype(np.int64))

    @cached_property
    def log_counts(self) -> np.ndarray:
        return np.log(
            np.maximum(np.bincount(self.buckets % _BUCKETS, self.counts, _BUCKETS), _RAREST), dtype=np.float32
        )

    def __getitem__(self, hashes: np.ndarray) -> np.ndarray:
        return self.log_counts[_bucket(hashes)]

    def edge_table(self, around: Surroundings) -> np.ndarray:
        """`[edges, features]`: each edge's cycles, and how usual its ends are with it and without it."""
        graphs, ends, (triangles, squares, rings) = around.graphs, around.ends, around.cycles
        frequency, others = self[around.kinds][ends], graphs.degrees[ends] - 1
        at_ends = [*(values[ends] for values in _shapes(around)), frequency]
        for hashes, parts in _signatures(around):
            usual = self[hashes][ends]
            at_ends += [usual - frequency, self[hashes[ends] - parts] - usual]
        in_triangles = np.bincount(graphs.edge_graph, triangles > 0, len(graphs)) / np.maximum(graphs.num_edges, 1)
        at_edges = [
            triangles,
            squares,
            rings,
            triangles / np.maximum(others.min(axis=1), 1),
            squares / np.maximum(others.prod(axis=1), 1),
            self[around.pairings] - frequency.min(axis=1),
            graphs.num_nodes[graphs.edge_graph],
            in_triangles[graphs.edge_graph],
        ]
        if around.coordinates.size:
            at_edges.append(around.lengths)
            at_ends.append(around.lengths[:, None] / (1e-6 + around.mean_at_nodes(around.lengths))[ends])
        return np.column_stack([*at_edges, *_ordered(at_ends, graphs.directed)]).astype(np.float32)

    def node_table(self, around: Surroundings) -> np.ndarray:
        """`[nodes, features]`: how well each node's features fit its place, its neighbors and its graph."""
        graphs, frequency = around.graphs, self[around.kinds]
        sizes = graphs.num_nodes[graphs.node_graph]
        _, group, alike = np.unique(mix(graphs.node_graph, around.kinds), return_inverse=True, return_counts=True)
        columns = [
            *_shapes(around),
            frequency,
            sizes,
            alike[group] / sizes,
            around.mean_at_nodes(around.across(around.kinds) == around.kinds[around.ends]),
            around.at_nodes(around.across(frequency), np.minimum, 99),
            around.at_nodes(self[around.pairings], np.minimum, 99) - frequency,
        ]
        for hashes, _ in _signatures(around):
            usual = self[hashes] - frequency
            columns += [usual, around.at_nodes(around.across(usual), np.minimum)]
        if around.coordinates.size:
            columns += [*around.coordinates.T, around.extremes, around.mean_at_nodes(around.lengths)]
            columns.append(around.at_nodes(around.lengths, np.minimum, 99))
        return np.column_stack(columns).astype(np.float32)


def _shapes(around: Surroundings) -> list[np.ndarray]:
    degrees, (triangles, squares, rings) = around.graphs.degrees, around.cycles
    return [
        degrees,
        around.mean_at_nodes(triangles),
        around.mean_at_nodes(squares),
        around.at_nodes((triangles == 0).astype(np.int64)),
        around.at_nodes((rings != NO_RING).astype(np.int64)),
        around.at_nodes(np.where(rings == NO_RING, LONG_RING + 1, rings), np.minimum, LONG_RING + 1),
        around.at_nodes(rings, np.maximum),
        around.mean_at_nodes(around.across(degrees)),
    ]


def _ordered(at_ends: list[np.ndarray], directed: bool) -> list[np.ndarray]:
    """Two columns for each feature. Where edges have no direction, the end with greater features comes first."""
    is_swapped, is_tied = np.zeros(len(at_ends[0]), bool), np.full(len(at_ends[0]), not directed)
    for values in at_ends:
        is_swapped |= is_tied & (values[:, 0] < values[:, 1])
        is_tied &= values[:, 0] == values[:, 1]
    return [np.where(is_swapped, values[:, 1 - end], values[:, end]) for values in at_ends for end in (0, 1)]


def _bucket(hashes: np.ndarray) -> np.ndarray:
    return (hashes % np.uint64(_BUCKETS)).astype(np.int64)


def _signatures(around: Surroundings) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each node's valence and its neighborhood, as sums from which each edge's part can be taken back out."""
    parts = around.ports, around.greetings
    return [(mix(around.kinds, salt) + around.at_nodes(part), part) for salt, part in enumerate(parts)]
