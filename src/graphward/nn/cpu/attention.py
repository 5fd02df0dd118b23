"""Graph attention with averaged heads, fused from the scores to the ReLU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphward.core.jit import kernel
from graphward.nn.batch import Structure
from graphward.nn.cpu.dense import array, floor_of, through_floor
from graphward.nn.cpu.lanes import LANES, load, splat, store, total, where_greater

SLOPE = 0.2


class Attention(torch.autograd.Function):
    """`z` is `[nodes, heads * width]`, and each of the two attention vectors `[1, heads, width]`.

    Coefficients have one row an arc, and after node `i`'s arcs one for its loop. Lanes run over the heads.
    """

    @staticmethod
    def forward(
        ctx: Any, z: Tensor, att_src: Tensor, att_dst: Tensor, bias: Tensor, structure: Structure, relu: bool
    ) -> Tensor:
        rows, (ptr, node, _) = array(z), structure.incoming
        vectors = np.concatenate([att_src.numpy(), att_dst.numpy()]).reshape(2, -1)
        as_sender, as_receiver = _node_scores(rows, vectors, att_src.shape[1])
        coefficients = _shifted_scores(as_sender, as_receiver, ptr, node)
        np.exp(coefficients, out=coefficients)
        out = _attend(rows, coefficients, ptr, node, bias.numpy()[None], floor_of(relu))
        ctx.state = out, relu, att_src.shape, (rows, coefficients, as_sender, as_receiver, vectors, ptr, node)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        out, relu, shape, saved = ctx.state
        grad, d_bias = through_floor(array(upstream), out, floor_of(relu))
        d_z, d_vectors = _attend_backward(grad, *saved)
        d_src, d_dst = (torch.from_numpy(row.reshape(shape)) for row in d_vectors)
        return torch.from_numpy(d_z), d_src, d_dst, torch.from_numpy(d_bias[0]), None, None


@kernel
def _node_scores(z: np.ndarray, vectors: np.ndarray, heads: int) -> tuple[np.ndarray, np.ndarray]:
    width = z.shape[1] // heads
    as_sender, as_receiver = np.empty((len(z), heads), np.float32), np.empty((len(z), heads), np.float32)
    for i in range(len(z)):
        for h in range(heads):
            sending, receiving, stop = splat(0.0), splat(0.0), (h + 1) * width
            for c in range(h * width, stop, LANES):
                sending += load(z, i, c, stop) * load(vectors, 0, c, stop)
                receiving += load(z, i, c, stop) * load(vectors, 1, c, stop)
            as_sender[i, h], as_receiver[i, h] = total(sending), total(receiving)
    return as_sender, as_receiver


@kernel
def _shifted_scores(as_sender: np.ndarray, as_receiver: np.ndarray, ptr: np.ndarray, node: np.ndarray) -> np.ndarray:
    count, heads = as_sender.shape
    scores = np.empty((len(node) + count, heads), np.float32)
    for i in range(count):
        for h in range(0, heads, LANES):
            receiver, highest = load(as_receiver, i, h, heads), load(as_sender, i, h, heads)
            for slot in range(ptr[i], ptr[i + 1]):
                sender = load(as_sender, node[slot], h, heads)
                highest = where_greater(sender, highest, sender, highest)
            highest += receiver
            highest = where_greater(highest, 0.0, highest, highest * SLOPE)
            for slot in range(ptr[i], ptr[i + 1] + 1):
                score = load(as_sender, node[slot] if slot < ptr[i + 1] else i, h, heads) + receiver
                store(scores, slot + i, h, heads, where_greater(score, 0.0, score, score * SLOPE) - highest)
    return scores


@kernel
def _attend(
    z: np.ndarray, coefficients: np.ndarray, ptr: np.ndarray, node: np.ndarray, bias: np.ndarray, floor: float
) -> np.ndarray:
    """It also normalises `coefficients` in place, to sum to 1 / heads at each node."""
    heads, width = coefficients.shape[1], bias.shape[1]
    out = np.empty((len(z), width), np.float32)
    for i in range(len(z)):
        for h in range(0, heads, LANES):
            mass = splat(0.0)
            for row in range(ptr[i] + i, ptr[i + 1] + i + 1):
                mass += load(coefficients, row, h, heads)
            inverse = (1 / heads) / mass
            for row in range(ptr[i + 1] + i, ptr[i] + i - 1, -1):
                store(coefficients, row, h, heads, load(coefficients, row, h, heads) * inverse)
    for i in range(len(z)):
        for c in range(0, width, LANES):
            value = load(bias, 0, c, width)
            for slot in range(ptr[i], ptr[i + 1] + 1):
                j = node[slot] if slot < ptr[i + 1] else i
                for h in range(heads):
                    value += load(z, j, h * width + c, (h + 1) * width) * coefficients[np.uint64(slot + i), h]
            store(out, i, c, width, where_greater(floor, value, floor, value))
    return out


@kernel
def _attend_backward(
    grad: np.ndarray,
    z: np.ndarray,
    coefficients: np.ndarray,
    as_sender: np.ndarray,
    as_receiver: np.ndarray,
    vectors: np.ndarray,
    ptr: np.ndarray,
    node: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    heads, width = coefficients.shape[1], grad.shape[1]
    d_z, d_vectors, dots = np.zeros_like(z), np.zeros_like(vectors), np.empty(len(coefficients), np.float32)
    d_sender, d_receiver = np.zeros_like(as_sender), np.zeros_like(as_sender)
    for i in range(len(z)):
        for h in range(heads):
            expected, start, stop = np.float32(0), h * width, (h + 1) * width
            for slot in range(ptr[i], ptr[i + 1] + 1):
                j = node[slot] if slot < ptr[i + 1] else i
                products, coefficient = splat(0.0), coefficients[np.uint64(slot + i), h]
                for c in range(0, width, LANES):
                    incoming = load(grad, i, c, width)
                    products += incoming * load(z, j, start + c, stop)
                    store(d_z, j, start + c, stop, load(d_z, j, start + c, stop) + incoming * coefficient)
                dots[np.uint64(slot)] = total(products)
                expected += coefficient * total(products) * np.float32(heads)
            for slot in range(ptr[i], ptr[i + 1] + 1):
                j = np.uint64(node[slot] if slot < ptr[i + 1] else i)
                slope = np.float32(1 if as_sender[j, h] + as_receiver[i, h] > 0 else SLOPE)
                d_score = coefficients[np.uint64(slot + i), h] * (dots[np.uint64(slot)] - expected) * slope
                d_sender[j, h] += d_score
                d_receiver[i, h] += d_score
    for h in range(heads):
        stop = (h + 1) * width
        for c in range(h * width, stop, LANES):
            src, dst, d_src, d_dst = (
                load(vectors, 0, c, stop),
                load(vectors, 1, c, stop),
                splat(0.0),
                splat(0.0),
            )
            for i in range(len(z)):
                store(d_z, i, c, stop, load(d_z, i, c, stop) + src * d_sender[i, h] + dst * d_receiver[i, h])
                d_src += load(z, i, c, stop) * d_sender[i, h]
                d_dst += load(z, i, c, stop) * d_receiver[i, h]
            store(d_vectors, 0, c, stop, d_src)
            store(d_vectors, 1, c, stop, d_dst)
    return d_z, d_vectors
