"""Linear maps and batch normalisation, each fused with its bias and ReLU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphward.core.jit import kernel
from graphward.nn.cpu.lanes import LANES, load, store, where_greater


def array(tensor: Tensor) -> np.ndarray:
    return tensor.contiguous().numpy()


def floor_of(relu: bool) -> float:
    """Kernels clamp their output from below, which is a ReLU or nothing."""
    return 0.0 if relu else -np.inf


class Linear(torch.autograd.Function):
    """`[x, one_hot(codes)] @ weight.T + bias`. The one-hot part is a table lookup."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, codes: np.ndarray | None, relu: bool
    ) -> Tensor:
        dense, table = array(x), weight.numpy().T.copy()
        shape = len(dense), len(weight)
        out = dense @ table[: dense.shape[1]] if dense.shape[1] else np.zeros(shape, np.float32)
        if codes is not None:
            _look_up(out, codes, table)
        if bias is not None:
            _shift(out, bias.numpy()[None], floor_of(relu))
        ctx.state = dense, weight.numpy(), codes, out, relu
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        dense, weight, codes, out, relu = ctx.state
        grad, d_x, d_weight, d_bias = array(upstream), None, None, None
        if relu or ctx.needs_input_grad[2]:
            grad, column_sums = through_floor(grad, out, floor_of(relu))
            d_bias = torch.from_numpy(column_sums[0])
        if ctx.needs_input_grad[0]:
            d_x = torch.from_numpy(grad @ weight[:, : dense.shape[1]])
        if ctx.needs_input_grad[1] and codes is None:
            d_weight = torch.from_numpy(grad.T @ dense)
        elif ctx.needs_input_grad[1]:
            d_table = np.zeros(weight.shape[::-1], np.float32)
            d_table[: dense.shape[1]] = dense.T @ grad
            _look_up_backward(grad, codes, d_table)
            d_weight = torch.from_numpy(d_table.T)
        return d_x, d_weight, d_bias, None, None


class NormalizedRelu(torch.autograd.Function):
    """Batch normalisation with the batch's own statistics, then ReLU. It updates the running statistics."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, norm: torch.nn.BatchNorm1d) -> Tensor:
        rows = array(x)
        mean, variance = _moments(rows)
        unbiased = variance * (len(rows) / (len(rows) - 1))
        for running, current in ((norm.running_mean, mean), (norm.running_var, unbiased)):
            assert running is not None
            values = running.numpy()
            values += norm.momentum * (current[0] - values)
        inverse_std = 1 / np.sqrt(variance + np.float32(norm.eps))
        scale = inverse_std * weight.numpy()
        out = _scale_relu(rows, mean, scale, bias.numpy()[None])
        ctx.state = rows, out, mean, inverse_std, scale
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        d_x, d_weight, d_bias = _normalize_backward(array(upstream), *ctx.state)
        return torch.from_numpy(d_x), torch.from_numpy(d_weight[0]), torch.from_numpy(d_bias[0]), None


@kernel
def _look_up(out: np.ndarray, codes: np.ndarray, table: np.ndarray) -> None:
    width = out.shape[1]
    for i in range(len(out)):
        for c in range(0, width, LANES):
            value = load(out, i, c, width)
            for k in range(codes.shape[1]):
                if codes[i, k] >= 0:
                    value += load(table, codes[i, k], c, width)
            store(out, i, c, width, value)


@kernel
def _look_up_backward(grad: np.ndarray, codes: np.ndarray, d_table: np.ndarray) -> None:
    width = grad.shape[1]
    for i in range(len(grad)):
        for k in range(codes.shape[1]):
            code = codes[i, k]
            for c in range(0, width if code >= 0 else 0, LANES):
                store(d_table, code, c, width, load(d_table, code, c, width) + load(grad, i, c, width))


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
    for i in range(len(grad)):
        for c in range(0, width, LANES):
            value = where_greater(load(out, i, c, width), floor, load(grad, i, c, width), 0.0)
            store(passed, i, c, width, value)
            store(sums, 0, c, c + LANES, load(sums, 0, c, c + LANES) + value)
    return passed, sums[:, :width]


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
    return d_x, d_weight, d_bias
