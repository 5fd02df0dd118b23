"""Sums over neighbors, and pooling over graphs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphward.core.jit import kernel
from graphward.nn.batch import Structure
from graphward.nn.cpu.dense import array, floor_of, through_floor
from graphward.nn.cpu.lanes import LANES, load, splat, store, total, where_greater

_ABSENT = np.empty(0, np.float32)
_NO_OFFSET = np.empty((0, 0), np.float32)


class NeighborSum(torch.autograd.Function):
    """`after_i (loop before_i x_i + sum_j weight_ij before_j x_j) + offset`, then perhaps a ReLU.

    `scales` holds `before` and `after`. `offset` is a bias, or has one row a node.
    """

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor | None,
        offset: Tensor | None,
        structure: Structure,
        scales: tuple[np.ndarray, np.ndarray],
        loop: bool,
        relu: bool,
    ) -> Tensor:
        rows = array(x)
        weights = _ABSENT if weight is None else array(weight)
        offsets = _NO_OFFSET if offset is None else array(offset).reshape(-1, rows.shape[1])
        out = _neighbor_sum(rows, *structure.incoming, weights, *scales, loop, offsets, floor_of(relu))
        ctx.state = rows, weights, offset is not None and offset.ndim == 1, structure, scales, loop, relu, out
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        rows, weights, is_bias, structure, (before, after), loop, relu, out = ctx.state
        grad, d_x, d_weight, d_offset = array(upstream), None, None, None
        if relu or ctx.needs_input_grad[2]:
            grad, column_sums = through_floor(grad, out, floor_of(relu))
            d_offset = torch.from_numpy(column_sums[0] if is_bias else grad) if ctx.needs_input_grad[2] else None
        if ctx.needs_input_grad[0]:
            d_x = torch.from_numpy(
                _neighbor_sum(grad, *structure.outgoing, weights, after, before, loop, _NO_OFFSET, -np.inf)
            )
        if ctx.needs_input_grad[1]:
            d_weight = torch.from_numpy(_edge_dots(grad, rows, *structure.incoming, before, after, len(weights)))
        return d_x, d_weight, d_offset, None, None, None, None


class EdgeMessageSum(torch.autograd.Function):
    """`x_i + sum_j relu(x_j + e_ij)`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, edge_rows: Tensor, structure: Structure) -> Tensor:
        ctx.state = array(x), array(edge_rows), *structure.incoming
        return torch.from_numpy(_edge_message_sum(*ctx.state))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        d_x, d_edges = _edge_message_backward(array(upstream), *ctx.state)
        return torch.from_numpy(d_x), torch.from_numpy(d_edges), None


class Pool(torch.autograd.Function):
    """The sum, mean or max of each graph's rows. Rows that tie for the max share its gradient, as in PyG."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, node_ptr: np.ndarray, kind: str) -> Tensor:
        rows = array(x)
        out = _pool(rows, node_ptr, kind == "max", kind == "mean")
        ctx.state = rows, out, node_ptr, kind == "max", kind == "mean"
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return torch.from_numpy(_pool_backward(array(upstream), *ctx.state)), None, None


@kernel
def _neighbor_sum(
    x: np.ndarray,
    ptr: np.ndarray,
    node: np.ndarray,
    edge: np.ndarray,
    weights: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    loop: bool,
    offsets: np.ndarray,
    floor: float,
) -> np.ndarray:
    width, out = x.shape[1], np.empty_like(x)
    for i in range(len(x)):
        for c in range(0, width, LANES):
            value = load(x, i, c, width) * before[i] if loop else splat(0.0)
            for slot in range(ptr[i], ptr[i + 1]):
                j = np.uint32(node[np.uint64(slot)])
                scale = before[j] * weights[edge[slot]] if len(weights) else before[j]
                value += load(x, j, c, width) * scale
            value = value * after[i]
            if len(offsets):
                value += load(offsets, min(i, len(offsets) - 1), c, width)
            store(out, i, c, width, where_greater(floor, value, floor, value))
    return out


@kernel
def _edge_dots(
    grad: np.ndarray,
    x: np.ndarray,
    ptr: np.ndarray,
    node: np.ndarray,
    edge: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    num_edges: int,
) -> np.ndarray:
    width, dots = x.shape[1], np.zeros(num_edges, np.float32)
    for i in range(len(x)):
        for slot in range(ptr[i], ptr[i + 1]):
            j, products = node[slot], splat(0.0)
            for c in range(0, width, LANES):
                products += load(grad, i, c, width) * load(x, j, c, width)
            dots[edge[slot]] += total(products) * after[i] * before[j]
    return dots


@kernel
def _edge_message_sum(
    x: np.ndarray, edge_rows: np.ndarray, ptr: np.ndarray, node: np.ndarray, edge: np.ndarray
) -> np.ndarray:
    width, out = x.shape[1], np.empty_like(x)
    for i in range(len(x)):
        for c in range(0, width, LANES):
            value = load(x, i, c, width)
            for slot in range(ptr[i], ptr[i + 1]):
                message = load(x, node[slot], c, width) + load(edge_rows, edge[slot], c, width)
                value += where_greater(0.0, message, 0.0, message)
            store(out, i, c, width, value)
    return out


@kernel
def _edge_message_backward(
    grad: np.ndarray,
    x: np.ndarray,
    edge_rows: np.ndarray,
    ptr: np.ndarray,
    node: np.ndarray,
    edge: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    width, d_x, d_edges = x.shape[1], grad.copy(), np.zeros_like(edge_rows)
    for i in range(len(x)):
        for slot in range(ptr[i], ptr[i + 1]):
            j, e = node[slot], edge[slot]
            for c in range(0, width, LANES):
                message = load(x, j, c, width) + load(edge_rows, e, c, width)
                passed = where_greater(message, 0.0, load(grad, i, c, width), 0.0)
                store(d_x, j, c, width, load(d_x, j, c, width) + passed)
                store(d_edges, e, c, width, load(d_edges, e, c, width) + passed)
    return d_x, d_edges


@kernel
def _pool(x: np.ndarray, node_ptr: np.ndarray, is_max: bool, is_mean: bool) -> np.ndarray:
    width = x.shape[1]
    out = np.empty((len(node_ptr) - 1, width), np.float32)
    for g in range(len(out)):
        start, stop = node_ptr[g], node_ptr[g + 1]
        for c in range(0, width, LANES):
            value = load(x, start, c, width)
            for i in range(start + 1, stop):
                row = load(x, i, c, width)
                value = where_greater(row, value, row, value) if is_max else value + row
            store(out, g, c, width, value * (1 / (stop - start) if is_mean else 1.0))
    return out


@kernel
def _pool_backward(
    grad: np.ndarray, x: np.ndarray, out: np.ndarray, node_ptr: np.ndarray, is_max: bool, is_mean: bool
) -> np.ndarray:
    width, d_x = x.shape[1], np.empty_like(x)
    for g in range(len(out)):
        start, stop = node_ptr[g], node_ptr[g + 1]
        for c in range(0, width, LANES):
            best, sharers = load(out, g, c, width), splat(stop - start if is_mean else 0 if is_max else 1)
            for i in range(start, stop if is_max else start):
                sharers += where_greater(best, load(x, i, c, width), 0.0, 1.0)
            share = load(grad, g, c, width) / sharers
            for i in range(start, stop):
                store(
                    d_x,
                    i,
                    c,
                    width,
                    where_greater(best, load(x, i, c, width), 0.0, share) if is_max else share,
                )
    return d_x
