"""The two ways to differentiate a kernel operation: through torch's autograd, or on a trace of our own.

An operation takes arrays. It returns its output and a pullback, which maps the output's gradient, and whether
each leading argument needs one, to the gradients of those arguments.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

Gradients = tuple[np.ndarray | None, ...]
Pullback = Callable[[np.ndarray, Sequence[bool]], Gradients]
Operation = Callable[..., tuple[np.ndarray, Pullback]]


class Autograd(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operation: Operation, *arguments: Any) -> Tensor:
        out, ctx.pullback = operation(*(a.contiguous().numpy() if isinstance(a, Tensor) else a for a in arguments))
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        needed = ctx.needs_input_grad[1:]
        gradients = ctx.pullback(upstream.contiguous().numpy(), needed)
        tensors = [torch.from_numpy(part) if need else None for part, need in zip(gradients, needed, strict=False)]
        return None, *tensors, *[None] * (len(needed) - len(tensors))


class Trace:
    """Reverse-mode differentiation of a network that consists of kernel operations alone.

    Autograd's bookkeeping takes longer than the arithmetic of a small model, and this has almost none.
    """

    def __init__(self, parameters: Sequence[Tensor], gradients: Sequence[Tensor]) -> None:
        self._parameters = {id(parameter): parameter.detach().numpy() for parameter in parameters}
        self._gradients = {id(p): gradient.numpy() for p, gradient in zip(parameters, gradients, strict=True)}
        self._arrays = dict(self._parameters)
        self._steps: list[tuple[Tensor, Pullback, list[int]]] = []

    def apply(self, operation: Operation, *arguments: Any) -> Tensor:
        keys, arrays = [id(argument) for argument in arguments], self._arrays
        out, pullback = operation(
            *[
                arrays[k] if k in arrays else a.numpy() if type(a) is Tensor else a
                for k, a in zip(keys, arguments, strict=True)
            ]
        )
        tensor = torch.from_numpy(out)
        self._steps.append((tensor, pullback, [key if key in arrays else 0 for key in keys]))
        arrays[id(tensor)] = out
        return tensor

    def backward(self) -> None:
        """Write the gradients of the last output, a scalar, and start a new trace."""
        pending = {id(self._steps[-1][0]): np.ones((), np.float32)}
        while self._steps:
            out, pullback, keys = self._steps.pop()
            del self._arrays[id(out)]
            for key, gradient in zip(keys, pullback(pending.pop(id(out)), list(map(bool, keys))), strict=False):
                if key and gradient is not None:
                    pending[key] = pending[key] + gradient if key in pending else gradient
        for key, destination in self._gradients.items():
            destination[...] = pending[key]
