"""Adam over one flat vector."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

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
        self.restart()

    def restart(self) -> None:
        """Forget the moments, as objectives do when their scale jumps."""
        self._first, self._second, self._steps = torch.zeros_like(self._flat), torch.zeros_like(self._flat), 0

    def minimize(self, loss: Tensor) -> None:
        """Take one step down `loss`."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in gradients]).add_(self._flat, alpha=self.weight_decay)
        self._steps += 1
        self._first.lerp_(gradient, 1 - _FIRST_DECAY)
        self._second.lerp_(gradient.square_(), 1 - _SECOND_DECAY)
        correction = math.sqrt(1 - _SECOND_DECAY**self._steps)
        step = self.rate * correction / (1 - _FIRST_DECAY**self._steps)
        self._flat.addcdiv_(self._first, self._second.sqrt().add_(_EPSILON * correction), value=-step)
