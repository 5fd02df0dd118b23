"""Sums over neighbors, and pooling over graphs."""

from collections.abc import Sequence

import numpy as np

from graphward.core.jit import kernel
from graphward.nn.batch import Structure
from graphward.nn.cpu.calling import Gradients, Pullback
from graphward.nn.cpu.dense import floor_of, through_floor
from graphward.nn.cpu.lanes import LANES, load, splat, store, total, where_greater

_UNWEIGHTED = np.empty(0, np.float32)
_NO_OFFSET = np.empty((0, 0), np.float32)


def neighbor_sum(
    x: np.ndarray,
    weight: np.ndarray | None,
    offset: np.ndarray | None,
    structure: Structure,
    scales: tuple[np.ndarray, np.ndarray],
    loop: bool,
    relu: bool,
) -> tuple[np.ndarray, Pullback]:
    """`after_i (loop before_i x_i + sum_j weight_ij before_j x_j) + offset`, then perhaps a ReLU.

    `scales` holds `before` and `after`. `offset` is a bias, or has one row a node.
    """
    weights, (before, after) = _UNWEIGHTED if weight is None else weight, scales
    offsets = _NO_OFFSET if offset is None else offset.reshape(-1, x.shape[1])
    out = _neighbor_sum(x, *structure.incoming, weights, before, after, loop, offsets, floor_of(relu))

    def pullback(grad: np.ndarray, needed: Sequence[bool]) -> Gradients:
        d_x = d_weight = d_bias = None
        if relu or needed[2]:
            grad, d_bias = through_floor(grad, out, floor_of(relu))
        if needed[0]:
            d_x = _neighbor_sum(grad, *structure.outgoing, weights, after, before, loop, _NO_OFFSET, -np.inf)
        if needed[1]:
            d_weight = _edge_dots(grad, x, *structure.incoming, before, after, len(weights))
        return d_x, d_weight, d_bias if offset is None or offset.ndim == 1 else grad

    return out, pullback


def edge_message_sum(x: np.ndarray, edge_rows: np.ndarray, structure: Structure) -> tuple[np.ndarray, Pullback]:
    """`x_i + sum_j relu(x_j + e_ij)`."""
    inputs = x, edge_rows, *structure.incoming
    return _edge_message_sum(*inputs), lambda grad, _: _edge_message_backward(grad, *inputs)


def pool(x: np.ndarray, node_ptr: np.ndarray, kind: str) -> tuple[np.ndarray, Pullback]:
    """The sum, mean or max of each graph's rows. Rows that tie for the max share its gradient, as in PyG."""
    settings = node_ptr, kind == "max", kind == "mean"
    out = _pool(x, *settings)
    return out, lambda grad, _: (_pool_backward(grad, x, out, *settings),)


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
