"""Adam over one flat vector."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from graphward.core.jit import kernel

_FIRST_DECAY, _SECOND_DECAY, _EPSILON = 0.9, 0.999, 1e-8


class Adam:
    """The update of `torch.optim.Adam`, whose bookkeeping would take a third of a small model's step.

    The parameters become views of one vector, so a step is a few operations however many there are.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float, weight_decay: float = 0.0) -> None:
        self.parameters = [parameter for parameter in dict.fromkeys(parameters) if parameter.requires_grad]
        self.rate, self.weight_decay = rate, weight_decay
        self._flat = torch.cat([parameter.detach().reshape(-1) for parameter in self.parameters])
        nn.utils.vector_to_parameters(self._flat, self.parameters)
        self._gradient = torch.zeros_like(self._flat)
        parts = self._gradient.split([parameter.numel() for parameter in self.parameters])
        self.gradients = [part.view_as(parameter) for part, parameter in zip(parts, self.parameters, strict=True)]
        self.restart()

    def restart(self) -> None:
        """Forget the moments, as objectives do when their scale jumps."""
        self._first, self._second, self._steps = torch.zeros_like(self._flat), torch.zeros_like(self._flat), 0

    def minimize(self, loss: Tensor) -> None:
        """Take one step down `loss`."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        torch.cat([part.reshape(-1) for part in gradients], out=self._gradient)
        self.step()

    def step(self) -> None:
        """Take one step against `gradients`."""
        self._steps += 1
        correction = math.sqrt(1 - _SECOND_DECAY**self._steps)
        size, epsilon = self.rate * correction / (1 - _FIRST_DECAY**self._steps), _EPSILON * correction
        if self._flat.is_cpu and self._flat.dtype == torch.float32:
            vectors = [vector.numpy() for vector in (self._flat, self._gradient, self._first, self._second)]
            _update(*vectors, np.float32(size), np.float32(epsilon), np.float32(self.weight_decay))
        else:
            gradient = self._gradient.add_(self._flat, alpha=self.weight_decay)
            self._first.lerp_(gradient, 1 - _FIRST_DECAY)
            self._second.lerp_(gradient.square_(), 1 - _SECOND_DECAY)
            self._flat.addcdiv_(self._first, self._second.sqrt().add_(epsilon), value=-size)


@kernel
def _update(
    weights: np.ndarray,
    gradients: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    size: float,
    epsilon: float,
    decay: float,
) -> None:
    for i in range(len(weights)):
        gradient = gradients[i] + decay * weights[i]
        first[i] += (gradient - first[i]) * np.float32(1 - _FIRST_DECAY)
        second[i] += (gradient * gradient - second[i]) * np.float32(1 - _SECOND_DECAY)
        weights[i] -= size * first[i] / (np.sqrt(second[i]) + epsilon)
