"""Networks: from a batch to logits."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphward.core.errors import UnsupportedError
from graphward.nn import ops
from graphward.nn.batch import Batch
from graphward.nn.layers import Layer


class Network(nn.Module):
    """Maps a `Batch` to `[graphs, classes]` logits, honouring its `edge_weight`."""

    @property
    def is_traceable(self) -> bool:
        """Whether it consists of kernel operations alone, and so can train without autograd."""
        return False

    def forward(self, batch: Batch) -> Tensor:
        return self.embed_and_classify(batch)[1]

    def embed_and_classify(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """One vector for each graph, and the logits."""
        raise NotImplementedError

    def rationale(self, batch: Batch) -> Tensor:
        """How much each edge carries its graph's prediction. By default, the gradient of its log-odds."""
        with torch.enable_grad():
            weight = torch.ones(batch.structure.num_edges, device=batch.y.device, requires_grad=True)
            logits = self(batch.weighted(weight))
            if not logits.requires_grad:
                raise UnsupportedError("This model has no gradients along its edges, so it cannot be explained.")
            margin = logits.max(dim=1).values - logits.mean(dim=1)
            return torch.autograd.grad(margin.sum(), weight, materialize_grads=True)[0]


class Backbone(Network):
    """Layers with ReLU, then pooling, then a linear classifier."""

    def __init__(
        self,
        layers: Sequence[Layer],
        widths: Sequence[int],
        num_classes: int,
        *,
        pool: Sequence[ops.Pooling],
        norm: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths if norm)
        self.poolings, self.dropout = tuple(pool), dropout
        self.node_width, self.width = widths[-1], widths[-1] * len(pool)
        self.head = nn.Linear(self.width, num_classes)

    @property
    def is_traceable(self) -> bool:
        return type(self) is Backbone and not self.dropout and all(getattr(x, "is_traceable", 0) for x in self.layers)

    def embed_nodes(self, batch: Batch) -> Tensor:
        x, norms = batch.x, list(self.norms)
        for depth, layer in enumerate(self.layers):
            x = layer(x, batch, not norms)
            if norms:
                x = ops.normalize_relu(x, norms[depth], batch)  # type: ignore[arg-type]
        assert isinstance(x, Tensor)
        return x

    def pool(self, nodes: Tensor, batch: Batch) -> Tensor:
        return ops.side_by_side([ops.pool(nodes, batch, kind) for kind in self.poolings], batch)

    def classify(self, embedding: Tensor) -> Tensor:
        if self.dropout:
            embedding = functional.dropout(embedding, self.dropout, self.training)
        return functional.linear(embedding, self.head.weight, self.head.bias)

    def embed_and_classify(self, batch: Batch) -> tuple[Tensor, Tensor]:
        embedding = self.pool(self.embed_nodes(batch), batch)
        if self.dropout:
            return embedding, self.classify(embedding)
        return embedding, ops.linear(embedding, self.head.weight, self.head.bias, batch)
