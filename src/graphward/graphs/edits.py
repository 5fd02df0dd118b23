"""`Edits`: what an attack proposes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from graphward.graphs.features import Features, frozen


@dataclass(frozen=True, eq=False)
class Edits:
    """Changes to the graphs of one set, which are named by position."""

    flips: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """`[flips, 3]` rows of `(position, u, v)`. Each toggles an edge; a pair listed twice is unchanged."""
    nodes: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """`[nodes, 2]` rows of `(position, node)` whose features are set. The next free numbers add nodes."""
    node_features: Features = field(default_factory=lambda: Features.blank(0))
    """One row for each row of `nodes`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "flips", frozen(np.reshape(self.flips, (-1, 3)), np.int64))
        object.__setattr__(self, "nodes", frozen(np.reshape(self.nodes, (-1, 2)), np.int64))

    def __add__(self, other: Edits) -> Edits:
        return Edits.concatenate([self, other])

    @staticmethod
    def concatenate(parts: Sequence[Edits]) -> Edits:
        """These edits made one after another."""
        features = [part.node_features for part in parts if len(part.nodes)]
        return Edits(
            np.concatenate([Edits().flips, *(part.flips for part in parts)]),
            np.concatenate([Edits().nodes, *(part.nodes for part in parts)]),
            Features.concatenate(features) if features else Features.blank(0),
        )

    def net(self, directed: bool) -> Edits:
        """The same change with each flip listed once, sorted, and with u < v unless `directed`."""
        flips = self.flips.copy()
        if not directed:
            flips[:, 1:].sort(axis=1)
        flips = flips[np.lexsort(flips.T[::-1])]
        starts = np.flatnonzero(np.diff(flips, axis=0, prepend=-1).any(axis=1))
        is_odd = np.diff(starts, append=len(flips)) % 2 == 1
        return Edits(flips[starts[is_odd]], self.nodes, self.node_features)

    def moved(self, positions: np.ndarray) -> Edits:
        """These edits for another set, in which graph `i` is at `positions[i]`, or absent where that is -1."""
        flips, nodes = self.flips.copy(), self.nodes.copy()
        flips[:, 0], nodes[:, 0] = positions[flips[:, 0]], positions[nodes[:, 0]]
        kept_nodes = np.flatnonzero(nodes[:, 0] >= 0)
        return Edits(flips[flips[:, 0] >= 0], nodes[kept_nodes], self.node_features[kept_nodes])

    def only(self, keep: np.ndarray) -> Edits:
        """The edits of the graphs under a mask, at the same positions."""
        return self.moved(np.where(keep, np.arange(len(keep)), -1))

    def flips_per_graph(self, num_graphs: int) -> np.ndarray:
        return np.bincount(self.flips[:, 0], minlength=num_graphs)
