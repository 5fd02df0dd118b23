"""Graph attention with averaged heads, fused from the scores to the ReLU."""

from collections.abc import Sequence

import numpy as np

from graphward.core.jit import kernel
from graphward.nn.batch import Structure
from graphward.nn.cpu.calling import Gradients, Pullback
from graphward.nn.cpu.dense import floor_of, through_floor
from graphward.nn.cpu.lanes import LANES, load, load_four, splat, store, store_four, total, where_greater

SLOPE = 0.2
MAX_HEADS = 4
"""The heads of an arc share one short vector. More heads take the plain torch form."""


def attend(
    z: np.ndarray, att_src: np.ndarray, att_dst: np.ndarray, bias: np.ndarray, structure: Structure, relu: bool
) -> tuple[np.ndarray, Pullback]:
    """`z` is `[nodes, heads * width]`, and each of the two attention vectors `[1, heads, width]`.

    Coefficients have one row an arc, and after node `i`'s arcs one for its loop.
    """
    (ptr, node, _), heads = structure.incoming, att_src.shape[1]
    vectors = np.concatenate([att_src, att_dst]).reshape(2, -1)
    as_sender, as_receiver = _node_scores(z, vectors, heads)
    coefficients = _shifted_scores(as_sender, as_receiver, ptr, node)
    np.exp(coefficients, out=coefficients)
    out = _attend(z, coefficients, heads, ptr, node, bias[None], floor_of(relu))

    def pullback(grad: np.ndarray, _: Sequence[bool]) -> Gradients:
        grad, d_bias = through_floor(grad, out, floor_of(relu))
        d_z, d_vectors = _attend_backward(grad, z, coefficients, heads, as_sender, as_receiver, vectors, ptr, node)
        return d_z, *d_vectors.reshape(2, *att_src.shape), d_bias

    return out, pullback


@kernel
def _node_scores(z: np.ndarray, vectors: np.ndarray, heads: int) -> tuple[np.ndarray, np.ndarray]:
    width = z.shape[1] // heads
    scores = np.zeros((len(z), MAX_HEADS), np.float32), np.zeros((len(z), MAX_HEADS), np.float32)
    for h in range(heads):
        stop = (h + 1) * width
        for c in range(h * width, stop, LANES):
            src, dst = load(vectors, 0, c, stop), load(vectors, 1, c, stop)
            for i in range(len(z)):
                row = load(z, i, c, stop)
                scores[0][i, h] += total(row * src)
                scores[1][i, h] += total(row * dst)
    return scores


@kernel
def _shifted_scores(as_sender: np.ndarray, as_receiver: np.ndarray, ptr: np.ndarray, node: np.ndarray) -> np.ndarray:
    scores = np.empty((len(node) + len(as_sender), MAX_HEADS), np.float32)
    for i in range(len(as_sender)):
        receiver, highest = load_four(as_receiver, i), load_four(as_sender, i)
        own = highest + receiver
        for slot in range(ptr[i], ptr[i + 1]):
            sender = load_four(as_sender, node[np.uint64(slot)])
            highest = where_greater(sender, highest, sender, highest)
        highest += receiver
        highest = where_greater(highest, 0.0, highest, highest * SLOPE)
        for slot in range(ptr[i], ptr[i + 1]):
            score = load_four(as_sender, node[np.uint64(slot)]) + receiver
            store_four(scores, slot + i, where_greater(score, 0.0, score, score * SLOPE) - highest)
        store_four(scores, ptr[i + 1] + i, where_greater(own, 0.0, own, own * SLOPE) - highest)
    return scores


@kernel
def _attend(
    z: np.ndarray,
    coefficients: np.ndarray,
    heads: int,
    ptr: np.ndarray,
    node: np.ndarray,
    bias: np.ndarray,
    floor: float,
) -> np.ndarray:
    """It also normalises `coefficients` in place, to sum to 1 / heads at each node."""
    width = bias.shape[1]
    out = np.empty((len(z), width), np.float32)
    for i in range(len(z)):
        first, last, mass = ptr[i] + i, ptr[i + 1] + i, splat(0.0)
        for row in range(first, last + 1):
            mass += load_four(coefficients, row)
        inverse = (1 / heads) / mass
        for row in range(first, last + 1):
            store_four(coefficients, row, load_four(coefficients, row) * inverse)
        for c in range(0, width, LANES):
            value = load(bias, 0, c, width)
            for row in range(first, last + 1):
                j, term = node[np.uint64(row - i)] if row < last else i, splat(0.0)
                for h in range(MAX_HEADS):
                    if h < heads:
                        term += load(z, j, h * width + c, (h + 1) * width) * coefficients[np.uint64(row), h]
                value += term
            store(out, i, c, width, where_greater(floor, value, floor, value))
    return out


@kernel
def _attend_backward(
    grad: np.ndarray,
    z: np.ndarray,
    coefficients: np.ndarray,
    heads: int,
    as_sender: np.ndarray,
    as_receiver: np.ndarray,
    vectors: np.ndarray,
    ptr: np.ndarray,
    node: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    width = grad.shape[1]
    d_z, d_vectors, dots = np.zeros_like(z), np.zeros_like(vectors), np.zeros_like(coefficients)
    d_sender, d_receiver = np.zeros_like(as_sender), np.empty_like(as_sender)
    for i in range(len(z)):
        first, last = ptr[i] + i, ptr[i + 1] + i
        for c in range(0, width, LANES):
            incoming = load(grad, i, c, width)
            for row in range(first, last + 1):
                j = node[np.uint64(row - i)] if row < last else i
                for h in range(MAX_HEADS):
                    if h < heads:
                        start, stop = h * width + c, (h + 1) * width
                        dots[np.uint64(row), h] += total(incoming * load(z, j, start, stop))
                        store(
                            d_z, j, start, stop, load(d_z, j, start, stop) + incoming * coefficients[np.uint64(row), h]
                        )
    for i in range(len(z)):
        first, last, expected, received = ptr[i] + i, ptr[i + 1] + i, splat(0.0), splat(0.0)
        for row in range(first, last + 1):
            expected += load_four(coefficients, row) * load_four(dots, row)
        for row in range(first, last + 1):
            j = node[np.uint64(row - i)] if row < last else i
            slope = where_greater(load_four(as_sender, j) + load_four(as_receiver, i), 0.0, 1.0, SLOPE)
            d_score = load_four(coefficients, row) * (load_four(dots, row) - expected * heads) * slope
            store_four(d_sender, j, load_four(d_sender, j) + d_score)
            received += d_score
        store_four(d_receiver, i, received)
    for h in range(heads):
        stop = (h + 1) * width
        for c in range(h * width, stop, LANES):
            src, dst, d_src, d_dst = load(vectors, 0, c, stop), load(vectors, 1, c, stop), splat(0.0), splat(0.0)
            for i in range(len(z)):
                store(d_z, i, c, stop, load(d_z, i, c, stop) + src * d_sender[i, h] + dst * d_receiver[i, h])
                d_src += load(z, i, c, stop) * d_sender[i, h]
                d_dst += load(z, i, c, stop) * d_receiver[i, h]
            store(d_vectors, 0, c, stop, d_src)
            store(d_vectors, 1, c, stop, d_dst)
    return d_z, d_vectors
