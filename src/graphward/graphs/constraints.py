"""Rules on which edges may be flipped."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphward.graphs import chemistry, editing, segments, topology
from graphward.graphs.edits import Edits
from graphward.graphs.graphset import GraphSet


@dataclass(frozen=True)
class Constraints:
    add: bool = True
    remove: bool = True
    connected: bool = False
    """No edit may leave a graph in more pieces than it had."""
    valid: bool = False
    """Molecules stay valid: a new bond needs a hydrogen at each end, and only single bonds are removed."""

    def joinable(self, graphs: GraphSet) -> np.ndarray:
        """The nodes that may gain an edge."""
        if self.add and self.valid:
            return graphs.node_features.column("hydrogens") > 0
        return np.full(graphs.node_ptr[-1], self.add)

    def removable(self, graphs: GraphSet) -> np.ndarray:
        """The edges that may go, each taken alone."""
        allowed = np.full(len(graphs.edges), self.remove)
        if self.remove and self.valid:
            allowed &= graphs.edge_features.column("bond") == chemistry.SINGLE
        if self.remove and self.connected:
            allowed &= ~topology.bridges(graphs)
        return allowed

    def allows(self, graphs: GraphSet, flips: np.ndarray) -> np.ndarray:
        """Whether each `(position, u, v)` flip may be made, each taken alone."""
        rows = graphs.edge_rows(flips)
        allowed = self.joinable(graphs)[flips[:, 1:] + graphs.node_ptr[flips[:, :1]]].all(axis=1)
        allowed[rows >= 0] = self.removable(graphs)[rows[rows >= 0]]
        return allowed & (flips[:, 1] != flips[:, 2])

    def take(self, graphs: GraphSet, candidates: np.ndarray, budget: int | np.ndarray) -> Edits:
        """Walk each graph's candidate flips in order, keeping those still allowed, up to its budget."""
        candidates = candidates[np.argsort(candidates[:, 0], kind="stable")]
        candidates = candidates[self.allows(graphs, candidates)]
        limit = np.broadcast_to(budget, len(graphs))
        if not (self.connected or self.valid):
            return Edits(candidates[segments.ranks(candidates[:, 0]) < limit[candidates[:, 0]]])
        taken: list[Edits] = []
        candidates = candidates[limit[candidates[:, 0]] > 0]
        while len(candidates):
            is_next = segments.ranks(candidates[:, 0]) == 0
            taken.append(Edits(candidates[is_next]))
            if len(candidates := candidates[~is_next & (limit[candidates[:, 0]] > len(taken))]):
                graphs = graphs.apply(taken[-1])
                candidates = candidates[self.allows(graphs, candidates)]
        return Edits.concatenate(taken)

    def broken_by(self, graphs: GraphSet, edits: Edits) -> np.ndarray:
        """The graphs whose edits, taken together, break a rule."""
        before, after = editing.set_nodes(graphs, edits), graphs.apply(edits)
        flips = edits.net(graphs.directed).flips
        rows = before.edge_rows(flips)
        forbidden = np.full(len(flips), not self.add)
        removable = Constraints(remove=self.remove, valid=self.valid).removable(before)
        forbidden[rows >= 0] = ~removable[rows[rows >= 0]]
        broken = np.zeros(len(graphs), bool)
        broken[flips[forbidden, 0]] = True
        if self.connected:
            broken |= topology.count_components(after) > topology.count_components(graphs)
        if self.valid:
            broken[after.node_graph[chemistry.spare_hydrogens(before, after) < 0]] = True
        return broken
