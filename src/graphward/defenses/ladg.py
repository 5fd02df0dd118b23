"""Localized adversarial domain generalization."""

import math
from typing import ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from graphward.defenses.environments import EnvironmentDefense, EnvironmentObjective
from graphward.training.adam import Adam

_WIDTH, _RATE, _STEPS = 64, 1e-3, 3
_TEMPERATURE, _SPREAD = 2.0, 0.8
_MOMENTUM, _SOFTNESS = 0.99, 0.2


class LADG(EnvironmentDefense):
    """Localized adversarial domain generalization: mix environments around every embedding (Zhu et al. 2022).

    It minimises `risk + weight * (L_adv + compactness * L_rate)`. A discriminator links a batch's graphs to their
    nearest neighbors and propagates their environments; L_adv pulls the result to the batch's proportions, and L_rate
    holds the coding rate near its moving average. The discriminator is narrower than the paper's, has one gate for
    each pair, and starts with the penalty.
    """

    weight: NonNegativeFloat = 0.1
    compactness: NonNegativeFloat = 10.0
    neighbors: PositiveInt = 10

    effort: ClassVar[float] = 4.0

    def objective(self) -> EnvironmentObjective:
        return LocalMixing(self)


class Discriminator(nn.Module):
    def __init__(self, in_width: int, neighbors: int) -> None:
        super().__init__()
        self.project, self.neighbors = nn.Linear(in_width, 4 * _WIDTH), neighbors
        self.mix = nn.Sequential(nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH))

    def forward(self, embedding: Tensor, members: Tensor) -> Tensor:
        """The log-probability of each environment for each graph, after label propagation."""
        own, query, key, value = self.project(embedding).chunk(4, dim=1)
        gates = (query @ key.T / math.sqrt(_WIDTH)).sigmoid()
        points = functional.normalize(self.mix(own + gates @ value / len(value)), dim=1)
        identity = torch.eye(len(points), device=points.device)
        cosine, nearest = (points @ points.T - 3 * identity).topk(min(self.neighbors, len(points) - 1), dim=1)
        links = torch.zeros_like(identity).scatter(1, nearest, (_TEMPERATURE * cosine).exp() - math.exp(-_TEMPERATURE))
        scale = (links.sum(dim=1) + 1e-6).rsqrt()
        spread = torch.linalg.solve(identity - _SPREAD * scale[:, None] * links * scale, members)
        return spread.relu().log_softmax(dim=1)


class LocalMixing(EnvironmentObjective):
    def __init__(self, defense: LADG) -> None:
        super().__init__(defense)
        self.neighbors, self.compactness = defense.neighbors, defense.compactness
        self.opponent: tuple[Discriminator, Adam] | None = None
        self.usual_rate = 0.0

    def penalty(self, risks: Tensor, embedding: Tensor, logits: Tensor, y: Tensor, members: Tensor) -> Tensor:
        rate = coding_rate(embedding)
        if self.opponent is None:
            # Made here since only a forward pass tells the width of a user's embedding.
            discriminator = Discriminator(embedding.shape[1], self.neighbors).to(embedding.device)
            self.opponent, self.usual_rate = (discriminator, Adam(discriminator.parameters(), _RATE)), rate.item()
        discriminator, optimizer = self.opponent
        for _ in range(_STEPS):
            optimizer.minimize(-(discriminator(embedding.detach(), members) * members).sum(dim=1).mean())
        unmixed = -(discriminator(embedding, members) @ members.mean(dim=0)).mean()
        drift = log_cosh(_SOFTNESS * (rate - self.usual_rate)) / _SOFTNESS
        self.usual_rate += (1 - _MOMENTUM) * (rate.item() - self.usual_rate)
        return unmixed + self.compactness * drift


def coding_rate(embedding: Tensor) -> Tensor:
    """`log det(I + 100 B / d Z Z^T)` for B unit rows of width d, scaled as in the authors' code."""
    count, width = embedding.shape
    unit = functional.normalize(embedding, dim=1)
    return torch.logdet(torch.eye(count, device=unit.device) + 100 * count / width * unit @ unit.T)


def log_cosh(x: Tensor) -> Tensor:
    return torch.logaddexp(x, -x) - math.log(2)
