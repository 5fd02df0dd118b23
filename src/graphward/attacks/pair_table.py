"""One number for each node pair, for attacks that relax the flips to a vector."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from graphward.attacks.search import SPARE_CANDIDATES
from graphward.graphs import Edits, GraphSet, segments
from graphward.graphs.constraints import Constraints

_ENTRIES = 1 << 20


def by_like_size(graphs: GraphSet, entries: np.ndarray, propose: Callable[[GraphSet], Edits]) -> Edits:
    """Attack groups of graphs whose numbers of `entries` are within a factor of 1.5, so that padding is cheap."""
    bands, parts = np.log(np.maximum(entries, 1)) // np.log(1.5), []
    for band in np.unique(bands[entries > 0]):
        members = np.flatnonzero(bands == band)
        for chunk in segments.chunks(segments.pointers(entries[members]), _ENTRIES):
            parts.append(propose(graphs[members[chunk]]).moved(members[chunk]))
    return Edits.concatenate(parts)


@dataclass(frozen=True)
class PairTable:
    """Each graph's pairs in one row, padded to the longest."""

    graphs: GraphSet
    constraints: Constraints
    ends: np.ndarray
    """`[graphs, pairs, 2]`."""
    allowed: np.ndarray
    """`[graphs, pairs]`: false for padding, and for flips that the constraints forbid."""

    @classmethod
    def of(cls, graphs: GraphSet, constraints: Constraints, numbers: np.ndarray | None = None) -> PairTable:
        """All pairs, or those with these `[graphs, pairs]` numbers, which count from 0 to a graph's `num_pairs`."""
        if numbers is None:
            numbers = np.tile(np.arange(graphs.num_pairs.max()), (len(graphs), 1))
        unordered, is_reversed = np.divmod(numbers, 2 if graphs.directed else 1)
        v = ((1 + np.sqrt(1 + 8 * unordered)) // 2).astype(np.int64)
        ends = np.stack([unordered - v * (v - 1) // 2, v], axis=2)
        ends = np.where(is_reversed[..., None], ends[..., ::-1], ends)
        allowed = numbers < graphs.num_pairs[:, None]
        allowed[allowed] = constraints.allows(graphs, np.column_stack([allowed.nonzero()[0], ends[allowed]]))
        return cls(graphs, constraints, ends, allowed)

    def __getitem__(self, rows: np.ndarray) -> PairTable:
        return PairTable(self.graphs[rows], self.constraints, self.ends[rows], self.allowed[rows])

    def highest(self, scores: np.ndarray, budget: np.ndarray) -> Edits:
        """Each graph's flips of highest score, up to its budget. A score of minus infinity is never taken."""
        scores = np.where(self.allowed, scores, -np.inf)
        values, columns = torch.from_numpy(scores).topk(min(2 * budget.max() + SPARE_CANDIDATES, scores.shape[1]))
        position, rank = np.nonzero(values.numpy() > -np.inf)
        flips = np.column_stack([position, self.ends[position, columns.numpy()[position, rank]]])
        return self.constraints.take(self.graphs, flips, budget)
