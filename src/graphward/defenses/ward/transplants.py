"""Copying the triggers that a scan caught into other graphs."""

from dataclasses import replace

import numpy as np

from graphward.defenses.ward.repair import Repair
from graphward.detection.tampering import new_pairs
from graphward.graphs import Edits, GraphSet, segments


class Transplants:
    """A donor's trigger is what a repair would undo in it, with the edges among its rewritten nodes."""

    def __init__(self, donors: GraphSet, repair: Repair, rng: np.random.Generator) -> None:
        self._donors, self._rng = donors, rng
        _, is_added, self._is_rewritten = repair.find(donors)
        self._is_wired = is_added | self._is_rewritten[donors.global_edges].all(axis=1)

    def __call__(self, graphs: GraphSet) -> GraphSet:
        """Each graph with a random donor's trigger, on random nodes."""
        chosen = self._rng.integers(len(self._donors), size=len(graphs))
        donors = self._donors[chosen]
        is_rewritten = self._is_rewritten[segments.select(self._donors.node_ptr, chosen)[0]]
        is_wired = self._is_wired[segments.select(self._donors.edge_ptr, chosen)[0]]
        hosts = self._rng.integers(graphs.num_nodes[donors.node_graph])
        rows, old = (graphs.node_ptr[donors.node_graph] + hosts)[is_rewritten], graphs.node_features
        codes, values = old.codes.copy(), old.values.copy()
        codes[rows], values[rows] = donors.node_features.codes[is_rewritten], donors.node_features.values[is_rewritten]
        rewritten = replace(graphs, node_features=replace(old, codes=codes, values=values))
        added = new_pairs(graphs, donors.edge_graph[is_wired], hosts[donors.global_edges[is_wired]])
        return rewritten.apply(Edits(added))
