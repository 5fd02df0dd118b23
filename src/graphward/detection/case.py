"""`Case`: a set under examination, with what every step of the scan reads."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from graphward.core.seeds import draw_seed
from graphward.detection.census import Census
from graphward.detection.expectation import FOLDS, Lesson, View
from graphward.detection.plausibility import EdgeModel, NodeModel
from graphward.detection.substructures import Bags
from graphward.detection.surroundings import Describer
from graphward.graphs import GraphSet, segments, topology

_KINDS = 40
"""The commonest kinds of node are told apart, and the others count as one."""
_REPAIRS = 10
_WORTH_REPAIRING = 0.18
_LEAST_TRUST = 1e-4
"""Not quite 0, so that no class and no fold is ever left with nothing to learn from."""


@dataclass(frozen=True)
class Oddness:
    """How much each edge looks added, and each node altered, from 0 to 1."""

    edges: np.ndarray
    nodes: np.ndarray


class Case:
    """`y` numbers the classes that occur, and `classes` maps those numbers back."""

    def __init__(self, graphs: GraphSet, rng: np.random.Generator) -> None:
        self.graphs, self.rng = graphs, rng
        self.classes, self.y = np.unique(graphs.y, return_inverse=True)
        self.describe = Describer.fit(graphs, rng)
        self.bags = Bags.of(graphs, self.describe)
        parts = [(a.kinds, a.coordinates, topology.graph_hashes(a.graphs)) for a in self.describe.in_chunks(graphs)]
        kinds, self.coordinates, hashes = (np.concatenate(part) for part in zip(*parts, strict=True))
        _, kind, frequency = np.unique(kinds, return_inverse=True, return_counts=True)
        self.kinds = np.minimum(np.argsort(np.argsort(-frequency, kind="stable")), _KINDS)[kind]
        shuffled = rng.permutation(len(graphs))
        self.folds = np.empty(len(graphs), np.int64)
        self.folds[shuffled[np.argsort(self.y[shuffled], kind="stable")]] = np.arange(len(graphs)) % FOLDS
        self.is_counted = np.zeros(len(graphs), bool)
        """One graph of each set of copies. Copies are no fresh evidence."""
        self.is_counted[shuffled[np.unique(hashes[shuffled], return_index=True)[1]]] = True

    def lesson(self, trust: np.ndarray | float = 1.0) -> Lesson:
        return Lesson(
            np.eye(len(self.classes))[self.y], self.folds, np.maximum(trust, np.full(len(self.y), _LEAST_TRUST))
        )

    def measure_oddness(self, trusted: np.ndarray, counted: np.ndarray | None = None) -> Oddness:
        """Score each half of the set with models of the trusted graphs of the other half.

        What is usual is read from the `counted` graphs, by default the trusted ones.
        """
        graphs = self.graphs
        census = Census.fit(graphs[trusted if counted is None else counted], self.describe)
        edges, nodes = np.empty(len(graphs.edges)), np.empty(len(self.kinds))
        for half in (self.folds % 2 == 0, self.folds % 2 == 1):
            seen, unseen, seed = graphs[trusted & ~half], graphs[half], draw_seed(self.rng)
            edges[half[graphs.edge_graph]] = EdgeModel.fit(seen, seed, census).scores(unseen)
            nodes[half[graphs.node_graph]] = NodeModel.fit(seen, seed, census).scores(unseen)
        return Oddness(edges, nodes)

    @cached_property
    def whole(self) -> View:
        return self.view()

    @cached_property
    def presence(self) -> sparse.csr_array:
        """`[graphs, substructures]`, 0 or 1."""
        return self.whole.counts.sign()

    def view(self, hidden: np.ndarray | None = None, bags: Bags | None = None) -> View:
        """The graphs, or their repaired `bags`, without the nodes at the rows `hidden`."""
        graphs, visible = self.graphs, np.ones(len(self.kinds), np.float32)
        if hidden is not None:
            visible[hidden] = 0
        counts = self.sum_by_kind(visible)
        shown = np.maximum(counts.sum(axis=1, keepdims=True), 1)
        moments = np.hstack([self.coordinates, self.coordinates**2]) * visible[:, None]
        means = np.hstack([counts, np.add.reduceat(moments, graphs.node_ptr[:-1])]) / shown
        # Hiding must not make a graph look smaller, since size alone often tells the label.
        sizes = graphs.num_nodes[:, None]
        pooled = np.hstack([np.log(sizes), np.log1p(counts * sizes / shown), means])
        return View((bags or self.bags).counts(visible), pooled.astype(np.float32))

    def repaired(self, oddness: Oddness) -> Bags:
        """The substructures that remain once each graph loses its few least plausible edges."""
        graphs = self.graphs
        rows = highest(oddness.edges, graphs.edge_graph, _REPAIRS, _WORTH_REPAIRING)
        return Bags.of(graphs.without_edges(rows), self.describe, like=self.bags)

    def sum_by_kind(self, values: np.ndarray) -> np.ndarray:
        """`[graphs, kinds]` sums of the nodes' values."""
        width = self.kinds.max() + 1
        return np.bincount(self.graphs.node_graph * width + self.kinds, values, len(self.y) * width).reshape(-1, width)


def highest(scores: np.ndarray, owner: np.ndarray, count: int | np.ndarray, floor: float) -> np.ndarray:
    """The rows of each owner's `count` highest scores above `floor`. `count` may be given for each row."""
    rows = np.flatnonzero(scores > floor)
    rows = rows[np.lexsort([-scores[rows], owner[rows]])]
    return rows[segments.ranks(owner[rows]) < np.broadcast_to(count, len(scores))[rows]]
