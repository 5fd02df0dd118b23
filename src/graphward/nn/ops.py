"""The operations that layers are written with. Each has a plain torch form here and a kernel in `nn.cpu`."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphward.nn.batch import Batch, Normalization
from graphward.nn.cpu import attention, dense, sparse
from graphward.nn.encoding import SparseRows

Pooling = Literal["sum", "mean", "max"]


def linear(x: Tensor | SparseRows, weight: Tensor, bias: Tensor | None, batch: Batch, *, relu: bool = False) -> Tensor:
    """`x @ weight.T + bias`, for rows of nodes or edges."""
    if batch.use_kernels and (bias is not None or not relu):
        values, codes = (x.values, x.codes) if isinstance(x, SparseRows) else (x, None)
        return batch.apply(dense.linear, values, weight, bias, codes, relu)
    return _finish(functional.linear(x.dense() if isinstance(x, SparseRows) else x, weight), bias, relu)


def normalize_relu(x: Tensor, norm: nn.BatchNorm1d, batch: Batch) -> Tensor:
    """`relu(norm(x))`. A lone row leaves the running statistics as they are."""
    if norm.training and batch.use_kernels:
        running = norm.running_mean, norm.running_var, norm.momentum, norm.eps
        return batch.apply(dense.normalize_relu, x, norm.weight, norm.bias, *running)
    if norm.training:
        return (norm(x) if len(x) > 1 else norm.bias.expand_as(x)).relu()
    assert norm.running_mean is not None and norm.running_var is not None
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return torch.addcmul(norm.bias - norm.running_mean * scale, x, scale).relu_()


def aggregate(
    x: Tensor,
    batch: Batch,
    normalization: Normalization = "sum",
    *,
    loop: bool = False,
    offset: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """Combine each node's neighbors, and with `loop` the node itself, under the batch's edge weights.

    `mean` divides by max(degree, 1), and `symmetric` is GCN's D^-1/2 A D^-1/2 with a loop in each degree.
    `offset` is a bias, or has one row a node.
    """
    structure = batch.structure
    has_fixed_scales = batch.edge_weight is None or normalization == "sum"
    if batch.use_kernels and batch.tape is None and has_fixed_scales:
        scales = structure.scales(normalization)
        return batch.apply(sparse.neighbor_sum, x, batch.edge_weight, offset, structure, scales, loop, relu)
    if normalization == "sum":
        return _finish(_neighbor_sum(x, batch, loop), offset, relu)
    degree = _neighbor_sum(x.new_ones(len(x), 1), batch, False)
    if normalization == "mean":
        return _finish(_neighbor_sum(x, batch, loop) / degree.clamp(min=1), offset, relu)
    scale = (degree + 1).rsqrt()
    return _finish(_neighbor_sum(x * scale, batch, loop) * scale, offset, relu)


def edge_message_sum(x: Tensor, project: nn.Linear, batch: Batch) -> Tensor:
    """GINE's `x_i + sum_j weight_ij relu(x_j + project(e_ij))`."""
    edge_rows = linear(batch.edge_attr, project.weight, project.bias, batch)
    if batch.use_kernels and batch.edge_weight is None:
        return batch.apply(sparse.edge_message_sum, x, edge_rows, batch.structure)
    sender, _, edge = batch.structure.arcs
    out = _deliver((x.index_select(0, sender) + edge_rows.index_select(0, edge)).relu(), x, batch)
    if batch.tape is not None:
        new_edge = batch.source.encoder.encode_edges(batch.source.graphs.new_edge)
        batch.tape.append((out, (x + project(batch.tensor(new_edge))).relu()))
    return out


def attend(z: Tensor, att_src: Tensor, att_dst: Tensor, bias: Tensor, batch: Batch, *, relu: bool) -> Tensor:
    """GAT with averaged heads. An edge's coefficient is proportional to `weight * exp(score)`."""
    if batch.use_kernels and batch.edge_weight is None and att_src.shape[1] <= attention.MAX_HEADS:
        return batch.apply(attention.attend, z, att_src, att_dst, bias, batch.structure, relu)
    sender, receiver, edge = batch.structure.arcs
    z = z.view(len(z), *att_src.shape[1:])
    as_sender, as_receiver = (z * att_src).sum(-1), (z * att_dst).sum(-1)
    own = functional.leaky_relu(as_sender + as_receiver, attention.SLOPE)
    score = as_sender.index_select(0, sender) + as_receiver.index_select(0, receiver)
    score = functional.leaky_relu(score, attention.SLOPE)
    with torch.no_grad():
        # An absent edge must not set the shift, or the present ones could all underflow.
        present = score if batch.edge_weight is None else score.where(batch.edge_weight[edge, None] > 0, -torch.inf)
        shift = own.scatter_reduce(0, receiver[:, None].expand_as(score), present, "amax")
    own, score = (own - shift).exp(), (score - shift[receiver]).clamp(max=30).exp()
    sums = _deliver(score[..., None] * z.index_select(0, sender), own[..., None] * z, batch)
    out = (sums / _deliver(score, own, batch)[..., None]).mean(1)
    if batch.tape is not None:
        out = out + new_neighbor_probe(z.mean(1), out.detach(), batch)
    return _finish(out, bias, relu)


def pool(x: Tensor, batch: Batch, kind: Pooling) -> Tensor:
    """One row for each graph."""
    if batch.use_kernels:
        return batch.apply(sparse.pool, x, batch.structure.node_ptr, kind)
    index = batch.structure.node_graph[:, None].expand_as(x)
    start = x.new_full((len(batch), x.shape[1]), -torch.inf)
    return start.scatter_reduce(0, index, x, "amax" if kind == "max" else kind, include_self=False)


def side_by_side(parts: Sequence[Tensor], batch: Batch) -> Tensor:
    """Matrices of one width as one matrix."""
    if len(parts) == 1:
        return parts[0]
    return batch.apply(dense.side_by_side, *parts) if batch.use_kernels else torch.cat(list(parts), dim=1)


def _neighbor_sum(x: Tensor, batch: Batch, loop: bool) -> Tensor:
    structure = batch.structure
    if batch.use_kernels:
        out = batch.apply(
            sparse.neighbor_sum, x, batch.edge_weight, None, structure, structure.scales("sum"), loop, False
        )
    else:
        out = _deliver(x.index_select(0, structure.arcs[0]), x if loop else torch.zeros_like(x), batch)
    if batch.tape is not None:
        batch.tape.append((out, x))
    return out


def _deliver(messages: Tensor, start: Tensor, batch: Batch) -> Tensor:
    _, receiver, edge = batch.structure.arcs
    if batch.edge_weight is not None:
        messages = messages * batch.edge_weight.index_select(0, edge).view(-1, *[1] * (messages.ndim - 1))
    return start.index_add(0, receiver, messages)


def new_neighbor_probe(sent: Tensor, out: Tensor, batch: Batch) -> Tensor:
    """Zeros that put a weighted mean on the tape, taking a new neighbor to get an even share of it."""
    assert batch.tape is not None
    ones = out.new_ones(len(out), 1)
    gained, displaced = torch.zeros_like(out, requires_grad=True), torch.zeros_like(ones, requires_grad=True)
    batch.tape += [(gained, sent), (displaced, ones)]
    degree = torch.bincount(batch.structure.arcs[1], minlength=len(out))
    return (gained - displaced * out) / (degree[:, None] + 2)


def _finish(x: Tensor, offset: Tensor | None, relu: bool) -> Tensor:
    x = x if offset is None else x + offset
    return x.relu() if relu else x
