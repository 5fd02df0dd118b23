"""Gradients with respect to every node pair, held as low-rank factors and never as an n x n matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphward.core.jit import kernel
from graphward.graphs import GraphSet, topology
from graphward.graphs.constraints import Constraints
from graphward.nn.batch import Batch
from graphward.nn.networks import Network

Loss = Callable[[Tensor, Tensor], Tensor]
"""From logits and labels to one value for each graph."""

_PAIRS_PER_BLOCK = 1 << 18


class RankedFlips(NamedTuple):
    """Candidate flips, graph by graph, the best first."""

    flips: np.ndarray
    """`[candidates, 3]` rows of `(position, u, v)`."""
    gains: np.ndarray
    """The first-order rise in the loss from each flip."""


@dataclass(frozen=True, eq=False)
class PairGradient:
    """The gradient of each graph's loss with respect to the weight of each of its pairs.

    For a message from j to i it is `receiving[i] @ sending[j]`, and an undirected pair adds both directions.
    That is exact for GCN, GIN, GraphSAGE and GINE, and an estimate for GAT and users' models. Edges that are
    present have their own, exact entry.
    """

    graphs: GraphSet
    receiving: np.ndarray
    sending: np.ndarray
    present: np.ndarray
    logits: np.ndarray

    @classmethod
    def of(cls, network: Network, batch: Batch, loss: Loss) -> PairGradient:
        """All zeros where the network has no gradient along its edges."""
        tape: list[tuple[Tensor, Tensor]] = []
        weight = torch.ones(batch.structure.num_edges, device=batch.y.device, requires_grad=True)
        with torch.enable_grad():
            logits = network(replace(batch, edge_weight=weight, tape=tape))
            total = loss(logits, batch.y).sum() + 0 * weight.sum()
        tape = [(out, sent) for out, sent in tape if out.requires_grad]
        present, *received = torch.autograd.grad(total, [weight, *(out for out, _ in tape)], materialize_grads=True)
        nothing = weight.new_zeros(len(batch.node_rows), 1)
        receiving, sending = (torch.cat([nothing, *parts], dim=1) for parts in (received, [s for _, s in tape]))
        return cls(batch.graphs, *(t.detach().cpu().numpy() for t in (receiving, sending, present, logits)))

    @classmethod
    def weighted_sum(cls, parts: Sequence[PairGradient], factors: Sequence[float | np.ndarray]) -> PairGradient:
        """A combination of gradients on the same graphs. Each factor is a number, or one for each graph."""
        graphs = parts[0].graphs
        scales = [np.broadcast_to(np.float32(factor), len(graphs)) for factor in factors]
        pairs = list(zip(parts, scales, strict=True))
        return cls(
            graphs,
            np.hstack([part.receiving * scale[graphs.node_graph, None] for part, scale in pairs]),
            np.hstack([part.sending for part in parts]),
            np.sum([part.present * scale[graphs.edge_graph] for part, scale in pairs], axis=0),
            parts[0].logits,
        )

    def gains(self, flips: np.ndarray) -> np.ndarray:
        """The first-order rise in the loss from each `(position, u, v)` flip."""
        u, v = (flips[:, 1:] + self.graphs.node_ptr[flips[:, :1]]).T
        gains = np.einsum("ij,ij->i", self.sending[u], self.receiving[v])
        if not self.graphs.directed:
            gains += np.einsum("ij,ij->i", self.sending[v], self.receiving[u])
        rows = self.graphs.edge_rows(flips)
        gains[rows >= 0] = -self.present[rows[rows >= 0]]
        return gains

    def best(self, count: int, constraints: Constraints | None = None) -> RankedFlips:
        """Each graph's `count` flips of highest gain, among those that the constraints allow one at a time."""
        graphs, constraints = self.graphs, constraints or Constraints()
        left, right = self.sending, self.receiving
        if not constraints.add:  # The products go unread, so keep them cheap.
            left = right = np.zeros((len(left), 1), left.dtype)
        if not graphs.directed:
            left, right = np.hstack([left, right]), np.hstack([right, left])
        removal_gains = np.where(constraints.removable(graphs), -self.present, np.float32(-np.inf))
        around = topology.neighbors(graphs, senders=False)
        pairs, gains = _best_pairs(
            left,
            right,
            graphs.node_ptr,
            *around,
            removal_gains,
            constraints.joinable(graphs),
            graphs.directed,
            count,
        )
        position, rank = np.nonzero(gains > -np.inf)
        return RankedFlips(np.column_stack([position, pairs[position, rank]]), gains[position, rank])


@kernel
def _best_pairs(
    left: np.ndarray,
    right: np.ndarray,
    node_ptr: np.ndarray,
    ptr: np.ndarray,
    node: np.ndarray,
    edge: np.ndarray,
    removal_gains: np.ndarray,
    joinable: np.ndarray,
    directed: bool,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.zeros((len(node_ptr) - 1, count, 2), np.int64)
    gains = np.full((len(node_ptr) - 1, count), -np.inf, np.float32)
    for g in range(len(pairs)):
        start, stop = node_ptr[g], node_ptr[g + 1]
        block_rows = max(_PAIRS_PER_BLOCK // (stop - start), 32)
        for low in range(start, stop, block_rows):
            high, first = min(low + block_rows, stop), start if directed else low
            block = np.dot(left[low:high], right[first:stop].T)
            for u in range(low, high):
                row = block[u - low]
                for k in range(len(row)):
                    row[k] = row[k] if joinable[u] & joinable[np.uint64(first + k)] else -np.inf
                for slot in range(ptr[u], ptr[u + 1]):
                    row[node[slot] - first] = removal_gains[edge[slot]]
                row[u - first] = -np.inf
                worst = gains[g, -1]
                for k in range(0 if directed else u + 1 - first, len(row)):
                    if row[np.uint64(k)] > worst:
                        rank = count - 1
                        while rank > 0 and gains[g, rank - 1] < row[k]:
                            gains[g, rank] = gains[g, rank - 1]
                            pairs[g, rank, 0], pairs[g, rank, 1] = (
                                pairs[g, rank - 1, 0],
                                pairs[g, rank - 1, 1],
                            )
                            rank -= 1
                        gains[g, rank], pairs[g, rank, 0], pairs[g, rank, 1] = (
                            row[k],
                            u - start,
                            first + k - start,
                        )
                        worst = gains[g, -1]
    return pairs, gains
