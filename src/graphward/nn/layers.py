"""Message-passing layers. Their parameters have the names and initial distributions of PyG's."""

import math

import torch
from torch import Tensor, nn

from graphward.nn import ops
from graphward.nn.batch import Batch
from graphward.nn.cpu.attention import MAX_HEADS
from graphward.nn.encoding import SparseRows


class Layer(nn.Module):
    """Maps `[nodes, in_width]` to `[nodes, out_width]`. It takes the ReLU itself, to fuse it."""

    @property
    def is_traceable(self) -> bool:
        """Whether it consists of kernel operations alone. Those of this file do, and others must say so."""
        return type(self).__module__ == __name__

    def forward(self, x: Tensor | SparseRows, batch: Batch, relu: bool) -> Tensor:
        raise NotImplementedError


class GCNLayer(Layer):
    """`D^-1/2 (A + I) D^-1/2 X W + b` (Kipf and Welling 2017)."""

    def __init__(self, in_width: int, out_width: int) -> None:
        super().__init__()
        self.lin = _glorot_linear(in_width, out_width)
        self.bias = nn.Parameter(torch.zeros(out_width))

    def forward(self, x: Tensor | SparseRows, batch: Batch, relu: bool) -> Tensor:
        projected = ops.linear(x, self.lin.weight, None, batch)
        return ops.aggregate(projected, batch, "symmetric", loop=True, offset=self.bias, relu=relu)


class GINLayer(Layer):
    """`MLP(x_i + sum_j x_j)`, with two linear maps and epsilon = 0 (Xu et al. 2019)."""

    def __init__(self, in_width: int, out_width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(in_width, out_width), nn.Linear(out_width, out_width)

    def forward(self, x: Tensor | SparseRows, batch: Batch, relu: bool) -> Tensor:
        # The first map commutes with the sum, and taking it first keeps one-hot input sparse.
        projected = ops.linear(x, self.first.weight, None, batch)
        hidden = ops.aggregate(projected, batch, loop=True, offset=self.first.bias, relu=True)
        return ops.linear(hidden, self.second.weight, self.second.bias, batch, relu=relu)


class GINELayer(GINLayer):
    """`MLP(x_i + sum_j relu(x_j + W e_ij))` (Hu et al. 2020)."""

    def __init__(self, in_width: int, out_width: int, edge_width: int) -> None:
        super().__init__(in_width, out_width)
        self.lin = nn.Linear(edge_width, in_width)

    def forward(self, x: Tensor | SparseRows, batch: Batch, relu: bool) -> Tensor:
        summed = ops.edge_message_sum(x.dense() if isinstance(x, SparseRows) else x, self.lin, batch)
        hidden = ops.linear(summed, self.first.weight, self.first.bias, batch, relu=True)
        return ops.linear(hidden, self.second.weight, self.second.bias, batch, relu=relu)


class SAGELayer(Layer):
    """`W_l mean_j x_j + b + W_r x_i`, with no sampling (Hamilton et al. 2017)."""

    def __init__(self, in_width: int, out_width: int) -> None:
        super().__init__()
        self.lin_l, self.lin_r = nn.Linear(in_width, out_width), nn.Linear(in_width, out_width, bias=False)

    def forward(self, x: Tensor | SparseRows, batch: Batch, relu: bool) -> Tensor:
        own = ops.linear(x, self.lin_r.weight, self.lin_l.bias, batch)
        return ops.aggregate(ops.linear(x, self.lin_l.weight, None, batch), batch, "mean", offset=own, relu=relu)


class GATLayer(Layer):
    """`mean_heads sum_j alpha_ij W x_j + b`, over neighbors and the node itself (Velickovic et al. 2018)."""

    def __init__(self, in_width: int, out_width: int, heads: int) -> None:
        super().__init__()
        self.lin = _glorot_linear(in_width, heads * out_width)
        bound = math.sqrt(6 / (heads + out_width))
        self.att_src = nn.Parameter(torch.empty(1, heads, out_width).uniform_(-bound, bound))
        self.att_dst = nn.Parameter(torch.empty(1, heads, out_width).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(out_width))

    @property
    def is_traceable(self) -> bool:
        return super().is_traceable and self.att_src.shape[1] <= MAX_HEADS

    def forward(self, x: Tensor | SparseRows, batch: Batch, relu: bool) -> Tensor:
        projected = ops.linear(x, self.lin.weight, None, batch)
        return ops.attend(projected, self.att_src, self.att_dst, self.bias, batch, relu=relu)


def _glorot_linear(in_width: int, out_width: int) -> nn.Linear:
    linear = nn.Linear(in_width, out_width, bias=False)
    nn.init.xavier_uniform_(linear.weight)
    return linear
