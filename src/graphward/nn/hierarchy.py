"""A backbone that pools along a tree of clusters."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from graphward.graphs.entropy_tree import entropy_tree
from graphward.graphs.topology import Neighbors
from graphward.nn import ops
from graphward.nn.batch import Batch, Structure
from graphward.nn.networks import Backbone


@cache
def _tree_of(levels: int) -> partial[np.ndarray]:
    return partial(entropy_tree, levels=levels)


class TreeBackbone(Backbone):
    """The first layer runs on the nodes, and each later one on the sums of the next level's clusters.

    Every level is pooled, and a perceptron classifies them side by side. Edge weights reach the first layer only.
    """

    def __init__(self, flat: Backbone, widths: Sequence[int]) -> None:
        classes = flat.head.out_features
        super().__init__(
            list(flat.layers),  # type: ignore[arg-type]
            widths,
            classes,
            pool=flat.poolings,
            norm=bool(flat.norms),
            dropout=flat.dropout,
        )
        self.node_width, self.width = widths[0], sum(widths) * len(self.poolings)
        self.mix, self.head = nn.Linear(self.width, widths[-1]), nn.Linear(widths[-1], classes)

    def embed_nodes(self, batch: Batch) -> Tensor:
        return self._convolve(0, batch.x, batch)  # type: ignore[arg-type]

    def pool(self, nodes: Tensor, batch: Batch) -> Tensor:
        pooled, structure = [super().pool(nodes, batch)], batch.structure
        start = np.repeat(structure.node_ptr[:-1], np.diff(structure.node_ptr))
        names = np.arange(len(start))
        for depth, level in enumerate(batch.per_node(_tree_of(len(self.layers) - 1)).T, 1):
            members = names
            names, cluster = np.unique(level + start, return_inverse=True)
            coarse = replace(batch, structure=_coarsened(structure, names, cluster), edge_weight=None, tape=None)
            sums = nodes.new_zeros(len(names), nodes.shape[1]).index_add(0, batch.tensor(cluster[members]), nodes)
            nodes = self._convolve(depth, sums, coarse)
            pooled.append(super().pool(nodes, coarse))
        return torch.cat(pooled, dim=1)

    def classify(self, embedding: Tensor) -> Tensor:
        return super().classify(self.mix(embedding).relu())

    def embed_and_classify(self, batch: Batch) -> tuple[Tensor, Tensor]:
        embedding = self.pool(self.embed_nodes(batch), batch)
        return embedding, self.classify(embedding)

    def _convolve(self, depth: int, x: Tensor, batch: Batch) -> Tensor:
        x = self.layers[depth](x, batch, not self.norms)
        return ops.normalize_relu(x, self.norms[depth], batch) if self.norms else x  # type: ignore[arg-type]


def _coarsened(structure: Structure, names: np.ndarray, cluster: np.ndarray) -> Structure:
    """The undirected graph of clusters, which are adjacent where any edge joins them."""
    ptr, node, _ = structure.incoming
    u, v = np.repeat(cluster, np.diff(ptr)), cluster[node]
    u, v = u[u != v], v[u != v]
    arcs = np.append(u, v), np.append(v, u)
    joined = scipy.sparse.csr_array((np.ones(2 * len(u)), arcs), shape=(len(names), len(names)))
    around = Neighbors(
        joined.indptr.astype(np.int64), joined.indices.astype(np.int32), np.arange(joined.nnz, dtype=np.int32)
    )
    return Structure(np.searchsorted(names, structure.node_ptr), around, around, joined.nnz, structure.device)
