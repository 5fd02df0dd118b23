"""Linear maps and batch normalisation, each fused with its bias and ReLU."""

from collections.abc import Sequence

import numpy as np

from graphward.core.jit import kernel
from graphward.nn.cpu.calling import Gradients, Pullback
from graphward.nn.cpu.lanes import LANES, load, splat, store, where_greater

_BLOCK_ROWS = 16
_WIDE, _SPARSE, _SAMPLED_ROWS = 48, 0.15, 47


def floor_of(relu: bool) -> float:
    """Kernels clamp their output from below, which is a ReLU or nothing."""
    return 0.0 if relu else -np.inf


def linear(
    x: np.ndarray, weight: np.ndarray, bias: np.ndarray | None, codes: np.ndarray | None, relu: bool
) -> tuple[np.ndarray, Pullback]:
    """`[x, one_hot(codes)] @ weight.T + bias`. The one-hot part is a table lookup."""
    table, dense_width = weight.T.copy(), x.shape[1]
    out = x @ table[:dense_width] if dense_width else np.empty((len(x), len(weight)), np.float32)
    if codes is not None:
        _look_up(out, codes, table, dense_width > 0)
    if bias is not None:
        _shift(out, bias[None], floor_of(relu))

    def pullback(grad: np.ndarray, needed: Sequence[bool]) -> Gradients:
        d_weight = d_bias = None
        if relu or needed[2]:
            grad, d_bias = through_floor(grad, out, floor_of(relu))
        if codes is None and needed[0] and needed[1] and _is_sparse(grad, dense_width):
            return *_sparse_backward(grad, x, weight), d_bias
        if needed[1] and codes is None:
            d_weight = grad.T @ x
        elif needed[1]:
            d_weight = _look_up_backward(grad, codes, len(table)).T
            if dense_width:
                d_weight[:, :dense_width] = grad.T @ x
        return grad @ weight[:, :dense_width] if needed[0] else None, d_weight, d_bias

    return out, pullback


def _is_sparse(grad: np.ndarray, in_width: int) -> bool:
    """Max pooling passes each column's gradient to one node of a graph, so the last layer's is mostly zeros."""
    return in_width >= _WIDE and int(np.count_nonzero(grad[::_SAMPLED_ROWS])) < _SPARSE * grad.size / _SAMPLED_ROWS


def normalize_relu(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    running_mean: np.ndarray,
    running_variance: np.ndarray,
    momentum: float,
    epsilon: float,
) -> tuple[np.ndarray, Pullback]:
    """Batch normalisation with the batch's own statistics, then ReLU. It updates the running statistics."""
    if len(x) == 1:
        # A lone row is its own mean, and says nothing of the variance.
        momentum = 0.0
    mean, variance = _moments(x)
    running_mean += momentum * (mean[0] - running_mean)
    running_variance += momentum * (variance[0] * (len(x) / max(len(x) - 1, 1)) - running_variance)
    inverse_std = 1 / np.sqrt(variance + np.float32(epsilon))
    scale = inverse_std * weight
    out = _scale_relu(x, mean, scale, bias[None])
    return out, lambda grad, _: _normalize_backward(grad, x, out, mean, inverse_std, scale)


def side_by_side(*parts: np.ndarray) -> tuple[np.ndarray, Pullback]:
    """Matrices of one width as one matrix."""
    width = parts[0].shape[1]
    return np.hstack(parts), lambda grad, _: tuple(
        grad[:, c : c + width].copy() for c in range(0, grad.shape[1], width)
    )


def cross_entropy(logits: np.ndarray, y: np.ndarray, class_weights: np.ndarray | None) -> tuple[np.ndarray, Pullback]:
    """The weighted mean over the rows."""
    weights = np.ones(logits.shape[1], np.float32) if class_weights is None else class_weights
    loss, d_logits = _cross_entropy(logits, y, weights)
    return np.array(loss, np.float32), lambda grad, _: (d_logits * grad,)


@kernel
def _cross_entropy(logits: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    loss, mass, d_logits = 0.0, 0.0, np.empty_like(logits)
    for label in y:
        mass += weights[label]
    for i, label in enumerate(y):
        highest, total, share = logits[i, 0], np.float32(0), weights[label] / mass
        for c in range(logits.shape[1]):
            highest = max(highest, logits[i, c])
        for c in range(logits.shape[1]):
            d_logits[i, c] = np.exp(logits[i, c] - highest)
            total += d_logits[i, c]
        for c in range(logits.shape[1]):
            d_logits[i, c] = share * (d_logits[i, c] / total - (c == label))
        loss += share * (np.log(total) + highest - logits[i, label])
    return loss, d_logits


@kernel
def _sparse_backward(grad: np.ndarray, x: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    width, d_x, d_weight = x.shape[1], np.empty_like(x), np.zeros_like(weight)
    columns = np.empty(grad.shape[1] + 1, np.uint32)
    for i in range(len(x)):
        count = 0
        for j in range(grad.shape[1]):
            columns[np.uint64(count)] = j
            count += grad[i, np.uint64(j)] != 0
        for c in range(0, width, LANES):
            row, value = load(x, i, c, width), splat(0.0)
            for k in range(count):
                j = columns[np.uint64(k)]
                value += load(weight, j, c, width) * grad[i, j]
                store(d_weight, j, c, width, load(d_weight, j, c, width) + row * grad[i, j])
            store(d_x, i, c, width, value)
    return d_x, d_weight


@kernel
def _look_up(out: np.ndarray, codes: np.ndarray, table: np.ndarray, accumulate: bool) -> None:
    width = out.shape[1]
    for i in range(len(out)):
        for c in range(0, width, LANES):
            value = load(out, i, c, width) if accumulate else splat(0.0)
            for k in range(codes.shape[1]):
                if codes[i, k] >= 0:
                    value += load(table, codes[i, k], c, width)
            store(out, i, c, width, value)


@kernel
def _look_up_backward(grad: np.ndarray, codes: np.ndarray, rows: int) -> np.ndarray:
    width = grad.shape[1]
    d_table = np.zeros((rows, width), np.float32)
    for i in range(len(grad)):
        for k in range(codes.shape[1]):
            code = codes[i, k]
            for c in range(0, width if code >= 0 else 0, LANES):
                store(d_table, code, c, width, load(d_table, code, c, width) + load(grad, i, c, width))
    return d_table


@kernel
def _shift(out: np.ndarray, bias: np.ndarray, floor: float) -> None:
    width = out.shape[1]
    for i in range(len(out)):
        for c in range(0, width, LANES):
            value = load(out, i, c, width) + load(bias, 0, c, width)
            store(out, i, c, width, where_greater(floor, value, floor, value))


@kernel
def through_floor(grad: np.ndarray, out: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The gradient before a clamp that gave `out`, and its column sums."""
    width = grad.shape[1]
    passed, sums = np.empty_like(grad), np.zeros((1, width + LANES), np.float32)
    for start in range(0, len(grad), _BLOCK_ROWS):
        for c in range(0, width, LANES):
            running = load(sums, 0, c, c + LANES)
            for i in range(start, min(start + _BLOCK_ROWS, len(grad))):
                value = where_greater(load(out, i, c, width), floor, load(grad, i, c, width), 0.0)
                store(passed, i, c, width, value)
                running += value
            store(sums, 0, c, c + LANES, running)
    return passed, sums[0, :width]


@kernel
def _moments(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, width = x.shape
    mean, variance = np.zeros((1, width), np.float32), np.zeros((1, width), np.float32)
    for i in range(count):
        for c in range(0, width, LANES):
            store(mean, 0, c, width, load(mean, 0, c, width) + load(x, i, c, width) * (1 / count))
    for i in range(count):
        for c in range(0, width, LANES):
            centred = load(x, i, c, width) - load(mean, 0, c, width)
            store(variance, 0, c, width, load(variance, 0, c, width) + centred * centred * (1 / count))
    return mean, variance


@kernel
def _scale_relu(x: np.ndarray, mean: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> np.ndarray:
    width, out = x.shape[1], np.empty_like(x)
    for i in range(len(x)):
        for c in range(0, width, LANES):
            centred = load(x, i, c, width) - load(mean, 0, c, width)
            value = centred * load(scale, 0, c, width) + load(bias, 0, c, width)
            store(out, i, c, width, where_greater(0.0, value, 0.0, value))
    return out


@kernel
def _normalize_backward(
    grad: np.ndarray,
    x: np.ndarray,
    out: np.ndarray,
    mean: np.ndarray,
    inverse_std: np.ndarray,
    scale: np.ndarray,
) -> tuple[np.ndarray, ...]:
    count, width = x.shape
    d_x, d_weight, d_bias = (
        np.empty_like(x),
        np.zeros((1, width), np.float32),
        np.zeros((1, width), np.float32),
    )
    for is_summed in (False, True):
        for i in range(count):
            for c in range(0, width, LANES):
                passed = where_greater(load(out, i, c, width), 0.0, load(grad, i, c, width), 0.0)
                unit = (load(x, i, c, width) - load(mean, 0, c, width)) * load(inverse_std, 0, c, width)
                weight_sum, bias_sum = load(d_weight, 0, c, width), load(d_bias, 0, c, width)
                if is_summed:
                    shared = (bias_sum + unit * weight_sum) * (1 / count)
                    store(d_x, i, c, width, (passed - shared) * load(scale, 0, c, width))
                else:
                    store(d_weight, 0, c, width, weight_sum + passed * unit)
                    store(d_bias, 0, c, width, bias_sum + passed)
    return d_x, d_weight[0], d_bias[0]
