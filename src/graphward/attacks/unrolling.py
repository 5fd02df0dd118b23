"""The gradient of TRAP's equation 7, which also passes through the trained weights."""

import copy

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from graphward.attacks.search import likelihood
from graphward.graphs import GraphSet
from graphward.nn.batch import EncodedSet
from graphward.nn.pairs import PairGradient
from graphward.training.classifier import Model

_RATE = 0.1
_PROBE = 1e-2


class UnrolledGradient:
    """Unrolls the last steps of equation 6, as gradient ascent on the likelihood of `known` and `poison`.

    With v the gradient of the attacker's goal in the weights after a step, that step adds
    `rate * d/dA (v . d likelihood / d weights)`. A central difference along v gives this mixed derivative from
    two ordinary pair gradients, so it stays low-rank.
    """

    def __init__(self, surrogate: Model, known: GraphSet, poison: GraphSet, steps: int) -> None:
        self._model = copy.deepcopy(surrogate)
        self._model.network.requires_grad_(True)
        goal, data = surrogate.encode(poison), surrogate.encode(GraphSet.concatenate([known, poison]))
        rate = _RATE / len(data)
        path = [parameters_to_vector(self._model.network.parameters()).detach()]
        for _ in range(steps):
            path.append(path[-1] + rate * self._weight_gradient(path[-1], data))
        self._terms = [(path[-1], 1.0)]
        adjoint = self._weight_gradient(path[-1], goal)
        for weights in reversed(path[:-1]):
            reach = _PROBE / (float(adjoint.norm()) + 1e-12)
            ahead, behind, factor = weights + reach * adjoint, weights - reach * adjoint, rate / (2 * reach)
            self._terms += [(ahead, factor), (behind, -factor)]
            adjoint = adjoint + factor * (self._weight_gradient(ahead, data) - self._weight_gradient(behind, data))

    def __call__(self, graphs: GraphSet) -> PairGradient:
        parts = [self._at(weights).pair_gradient(graphs, likelihood) for weights, _ in self._terms]
        return PairGradient.weighted_sum(parts, [factor for _, factor in self._terms])

    def _at(self, weights: Tensor) -> Model:
        vector_to_parameters(weights, self._model.network.parameters())
        return self._model

    def _weight_gradient(self, weights: Tensor, encoded: EncodedSet) -> Tensor:
        network, total = self._at(weights).network, torch.zeros_like(weights)
        for batch in encoded.chunks():
            parts = torch.autograd.grad(likelihood(network(batch), batch.y).sum(), list(network.parameters()))
            total += torch.cat([part.reshape(-1) for part in parts])
        return total
