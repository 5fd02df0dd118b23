"""ReWatt's moves, and the policy that picks them."""

from typing import NamedTuple

import numpy as np
import scipy.sparse
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn

from graphward.graphs import Edits, GraphSet, topology
from graphward.graphs.constraints import Constraints
from graphward.nn.batch import Batch, EncodedSet
from graphward.nn.encoding import Encoder
from graphward.nn.layers import GCNLayer
from graphward.nn.networks import Backbone

_WIDTH = 64


class Moves:
    """The legal rewirings (a, b, c): edge a-b goes, and a joins a node c that was exactly two steps away.

    Distances ignore direction, and in a directed graph `a` stays the sender or the receiver that it was.
    """

    def __init__(self, graphs: GraphSet, constraints: Constraints) -> None:
        self.edges, count = graphs.global_edges, graphs.node_ptr[-1]
        arcs = scipy.sparse.csr_array((np.ones(len(self.edges), bool), tuple(self.edges.T)), shape=(count, count))
        self._adjacent, self._joinable = arcs + arcs.T, constraints.joinable(graphs)
        self._must_bridge = topology.bridges(graphs) if constraints.connected else np.zeros(len(self.edges), bool)
        component, degree = connected_components(self._adjacent, directed=False)[1], np.diff(self._adjacent.indptr)
        sees_further = np.bincount(component)[component] > degree + 1
        can_pivot = np.where(self._must_bridge[:, None], degree[self.edges[:, ::-1]] > 1, sees_further[self.edges])
        self.can_pivot = can_pivot & Constraints(valid=constraints.valid).removable(graphs)[:, None]
        """`[edges, 2]`: which ends can be `a`."""

    def landings(self, edge: np.ndarray, side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every legal `c` for these edges and ends, and the row of `edge` that each belongs to."""
        a, b = self.edges[edge, side], self.edges[edge, 1 - side]
        near = self._adjacent[a]
        row, c = ((near @ self._adjacent) > near).nonzero()
        is_legal = (c != a[row]) & self._joinable[c]
        if len(row) and self._must_bridge.any():
            is_legal &= ~self._must_bridge[edge[row]] | self._adjacent[b[row], c]
        return row[is_legal].astype(np.int64), c[is_legal].astype(np.int64)


class Action(NamedTuple):
    moved: np.ndarray
    """The positions of the graphs that had a move."""
    edits: Edits
    log_chances: Tensor
    """One for each of `moved`."""


class Policy(nn.Module):
    """The attacker's own GCN, and three heads that pick an edge, its end `a`, and then `c`."""

    def __init__(self, encoder: Encoder, device: str) -> None:
        super().__init__()
        self.encoder, self.device = encoder, device
        layers = [GCNLayer(encoder.nodes.width, _WIDTH), GCNLayer(_WIDTH, _WIDTH)]
        self.gcn = Backbone(layers, (_WIDTH, _WIDTH), 1, pool=("max",), norm=False, dropout=0.0)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(parts * _WIDTH, _WIDTH // 2), nn.ReLU(), nn.Linear(_WIDTH // 2, 1))
            for parts in (2, 3, 4)
        )
        self.to(device)

    def act(self, graphs: GraphSet, constraints: Constraints, rng: np.random.Generator) -> Action:
        moves, batch = Moves(graphs, constraints), EncodedSet(graphs, self.encoder, self.device).batch()
        nodes = self.gcn.embed_nodes(batch)

        def choose(head: int, state: Tensor, owner: np.ndarray, options: Tensor) -> tuple[np.ndarray, Tensor, Tensor]:
            """One of `options` for each distinct `owner`, its log-chance, and the state with it appended."""
            states = torch.cat([state.index_select(0, batch.tensor(owner)), options], dim=1)
            rows, log_chances = _sample(self.heads[head](states)[:, 0], owner, batch, rng)
            return rows, log_chances, states[rows]

        def at(rows: np.ndarray) -> Tensor:
            return nodes.index_select(0, batch.tensor(np.ascontiguousarray(rows)))

        edge = np.flatnonzero(moves.can_pivot.any(axis=1))
        products = at(moves.edges[edge, 0]) * at(moves.edges[edge, 1])
        rows, first, state = choose(0, self.gcn.pool(nodes, batch), graphs.edge_graph[edge], products)
        edge = edge[rows]
        owner, side = (np.ascontiguousarray(part) for part in moves.can_pivot[edge].nonzero())
        rows, second, state = choose(1, state, owner, at(moves.edges[edge[owner], side]))
        side = side[rows]
        owner, c = moves.landings(edge, side)
        rows, third, _ = choose(2, state, owner, at(c))
        kept = owner[rows]
        moved, old = graphs.edge_graph[edge[kept]], graphs.edges[edge[kept]]
        new = old.copy()
        new[np.arange(len(new)), 1 - side[kept]] = c[rows] - graphs.node_ptr[moved]
        flips = np.column_stack([np.tile(moved, 2), np.concatenate([old, new])])
        return Action(moved, Edits(flips), (first + second)[kept] + third)


def _sample(scores: Tensor, owner: np.ndarray, batch: Batch, rng: np.random.Generator) -> tuple[np.ndarray, Tensor]:
    """One row for each distinct, sorted `owner`, drawn from the softmax of its scores, and that row's log-chance."""
    order = np.lexsort((-scores.detach().cpu().numpy() - rng.gumbel(size=len(owner)), owner))
    _, first, group = np.unique(owner, return_index=True, return_inverse=True)
    rows = order[first]
    relative = (scores - scores[rows][group]).exp()
    return rows, -scores.new_zeros(len(rows)).index_add(0, batch.tensor(group), relative).log()
