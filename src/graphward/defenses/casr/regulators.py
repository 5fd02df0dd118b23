"""Equation 4: regulators edit graphs to make environments in which the risk differs."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from graphward.graphs import Edits, GraphSet

_WIDTH = 16
_LEAST_CANDIDATES, _CANDIDATES_PER_FLIP = 32, 4
_EXCLUDED = -1e4
_MOMENTUM = 0.9


class Regulators(nn.Module):
    """Perceptrons that each score node pairs, and flip a sample of them. They learn by REINFORCE."""

    def __init__(self, count: int, node_width: int, flips: float) -> None:
        super().__init__()
        self.count, self.flips, self.usual_reward = count, flips, 0.0
        self.hidden = nn.Linear(2 * node_width + 1, count * _WIDTH)
        self.last = nn.Parameter(torch.randn(count, _WIDTH) / math.sqrt(_WIDTH))

    def forward(
        self, graphs: GraphSet, nodes: Tensor, spared: Tensor | None, rng: np.random.Generator
    ) -> tuple[GraphSet, Tensor]:
        """Each regulator's view of all the graphs, one view after another, and the log-probability of the edits.

        `nodes` are embeddings. No flip is between two nodes of the mask `spared`.
        """
        budget = np.maximum((self.flips * graphs.num_edges).astype(np.int64), 1)
        pairs, usable = _candidates(graphs, max(_LEAST_CANDIDATES, _CANDIDATES_PER_FLIP * budget.max()), rng)
        is_edge = nodes.new_tensor(graphs.edge_rows(pairs.reshape(-1, 3)) >= 0).view(*usable.shape, 1)
        ends = torch.from_numpy(pairs[..., 1:] + graphs.node_ptr[:-1, None, None]).to(nodes.device)
        u, v = nodes[ends].unbind(dim=2)
        hidden = self.hidden(torch.cat([u + v, (u - v).abs(), is_edge], dim=2)).tanh()
        logits = (hidden.unflatten(2, (self.count, _WIDTH)) * self.last).sum(dim=3).permute(2, 0, 1)
        if spared is not None:
            usable &= ~spared[ends].all(dim=2).cpu().numpy()
        logits = logits + nodes.new_tensor(_EXCLUDED * ~usable)
        taken = np.arange(usable.shape[1]) < np.minimum(budget, usable.sum(axis=1))[:, None]
        order, log_probabilities = draw_in_order(logits)
        regulator, position, rank = np.nonzero(np.broadcast_to(taken, order.shape))
        flips = pairs[position, order.cpu().numpy()[regulator, position, rank]]
        flips[:, 0] += regulator * len(graphs)
        views = graphs[np.tile(np.arange(len(graphs)), self.count)].apply(Edits(flips))
        return views, (log_probabilities * nodes.new_tensor(taken)).sum() / len(graphs)

    def loss(self, variance: Tensor, log_probability: Tensor) -> Tensor:
        """Going down its gradient raises the variance."""
        advantage = variance.item() - self.usual_reward
        self.usual_reward += (1 - _MOMENTUM) * advantage
        return -advantage * log_probability


def draw_in_order(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Draw the last axis without replacement: the order, and each draw's log-probability given those before it."""
    order = (logits.detach() - torch.empty_like(logits).exponential_().log()).argsort(dim=-1, descending=True)
    ordered = logits.gather(-1, order)
    return order, ordered - ordered.flip(-1).logcumsumexp(dim=-1).flip(-1)


def _candidates(graphs: GraphSet, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`[graphs, count, 3]` flips, half of them edges and half random pairs, and which are no loop or repeat."""
    ends = rng.integers(graphs.num_nodes[:, None, None], size=(len(graphs), count, 2))
    linked = np.flatnonzero(graphs.num_edges)
    rows = rng.integers(graphs.edge_ptr[linked, None], graphs.edge_ptr[linked + 1, None], (len(linked), count // 2))
    ends[linked, : count // 2] = graphs.edges[rows]
    if not graphs.directed:
        ends.sort(axis=2)
    keys = np.sort(ends[..., 0] << 31 | ends[..., 1], axis=1)
    u, v = keys >> 31, keys & (2**31 - 1)
    position = np.broadcast_to(np.arange(len(graphs))[:, None], keys.shape)
    return np.stack([position, u, v], axis=2), (u != v) & (np.diff(keys, axis=1, prepend=-1) > 0)
