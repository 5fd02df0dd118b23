"""Substructure counts as input features."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from graphward.graphs import GraphSet, counts
from graphward.graphs.counts import Pattern
from graphward.nn.batch import Batch
from graphward.nn.encoding import SparseRows
from graphward.nn.layers import Layer


def count_width(pattern: Pattern | None) -> int:
    return 1 + 3 * len(counts.SIZES[pattern]) if pattern else 0


def describe_nodes(graphs: GraphSet, pattern: Pattern) -> np.ndarray:
    """`log(1 + count)` of a node's edges and, for each size, of those in a copy, those in several, and their copies.

    A size that was not counted reads -1.
    """
    found = counts.edge_counts(graphs, pattern)
    u, v = graphs.global_edges.T
    size = graphs.node_ptr[-1]
    described = np.empty((size, count_width(pattern)), np.float32)
    described[:, 0] = graphs.degrees
    for column, values in enumerate([*(found > 0).T, *(found > 1).T, *found.T], 1):
        described[:, column] = np.bincount(u, values, size) + np.bincount(v, values, size)
    uncounted = np.tile(described[:, -found.shape[1] :] < 0, 3)
    np.log1p(described.clip(min=0), out=described)
    described[:, 1:][uncounted] = -1
    return described


# An encoded set keeps one result for each function object.
_DESCRIBE = {pattern: partial(describe_nodes, pattern=pattern) for pattern in counts.SIZES}


class CountedLayer(Layer):
    """A first layer that reads `count_width(pattern)` more columns. They follow every edit, but no edge weight."""

    def __init__(self, layer: Layer, pattern: Pattern) -> None:
        super().__init__()
        self.layer, self.pattern = layer, pattern

    @property
    def is_traceable(self) -> bool:
        return self.layer.is_traceable

    def forward(self, x: Tensor | SparseRows, batch: Batch, relu: bool) -> Tensor:
        described = batch.tensor(batch.per_node(_DESCRIBE[self.pattern]))
        if not isinstance(x, SparseRows):
            return self.layer(torch.cat([described, x], dim=1), batch, relu)
        added = described.shape[1]
        codes = np.where(x.codes < 0, x.codes, x.codes + added)
        return self.layer(SparseRows(torch.cat([described, x.values], dim=1), codes, x.width + added), batch, relu)
