"""Uncertainty-aware attention."""

import math
from dataclasses import replace
from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from graphward.defenses.base import Adversary, Defense, part_of
from graphward.nn import ops
from graphward.nn.batch import Batch
from graphward.nn.encoding import Encoder
from graphward.nn.networks import Network
from graphward.training.loop import Objective, Run, Training

_WIDTH = 16
_LEAST_VARIANCE = 1e-4
_MOMENTUM = 0.1


class UAG(Defense):
    """Uncertainty-aware attention: weaken the edges of uncertain nodes (adapted from Feng et al. 2021).

    A node's trust is `exp(-zeta_M U_M - zeta_D U_D)`, and an edge weighs as its less trusted end. U_M is the variance
    of a small GCN's node probabilities under random masks on its weights. U_D is the spread of those probabilities
    within two hops, as predicted from the node's features. The paper classifies nodes; here the small GCN learns
    from graph labels, together with the classifier, and its masks are fixed outside training.
    """

    passes: int = Field(10, ge=2)
    dropout: float = Field(0.5, ge=0, lt=1)

    needs_backbone: ClassVar[bool] = True
    sets_objective: ClassVar[bool] = True
    effort: ClassVar[float] = 4.0

    def wrap(self, network: Network, encoder: Encoder, num_classes: int) -> Network:
        return Attending(network, MaskedEnsemble(encoder.nodes.width, num_classes, self.passes, self.dropout))

    def prepare(self, training: Training, adversary: Adversary) -> Training:
        return replace(training, objective=lambda _: UncertaintyObjective())


class MaskedEnsemble(nn.Module):
    """A two-layer GCN under several masks of its weights, run side by side as one wide network."""

    first_masks: Tensor
    second_masks: Tensor

    def __init__(self, in_width: int, num_classes: int, passes: int, dropout: float) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(in_width, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.head, self.dropout = nn.Linear(_WIDTH, num_classes), dropout
        self.register_buffer("first_masks", functional.dropout(torch.ones(passes, _WIDTH, in_width), dropout))
        self.register_buffer("second_masks", functional.dropout(torch.ones(passes, _WIDTH, _WIDTH), dropout))

    def forward(self, batch: Batch) -> Tensor:
        """`[nodes, passes, classes]` logits."""
        masks = [self.first_masks, self.second_masks]
        if self.training:
            masks = [functional.dropout(torch.ones_like(mask), self.dropout) for mask in masks]
        passes, x = len(masks[0]), batch.x
        weights = (self.first.weight * masks[0]).flatten(0, 1), torch.block_diag(*(self.second.weight * masks[1]))
        for weight, bias in zip(weights, (self.first.bias, self.second.bias), strict=True):
            projected = ops.linear(x, weight, None, batch)
            x = hidden = ops.aggregate(projected, batch, "symmetric", loop=True, offset=bias.repeat(passes), relu=True)
        return self.head(hidden.view(-1, passes, _WIDTH))


class Attending(Network):
    usual: Tensor

    def __init__(self, classifier: Network, ensemble: MaskedEnsemble) -> None:
        super().__init__()
        self.classifier, self.ensemble = classifier, ensemble
        self.spread = nn.Sequential(nn.Linear(ensemble.first.in_features, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))
        self.strength = nn.Parameter(torch.full((2,), math.log(math.expm1(0.1))))
        self.register_buffer("usual", torch.ones(2))

    def embed_and_classify(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.attend(batch, self.uncertainties(batch, self.ensemble(batch)))

    def uncertainties(self, batch: Batch, node_logits: Tensor) -> Tensor:
        """`[nodes, 2]`: U_M and U_D."""
        probabilities = _probabilities(node_logits)
        of_model = (probabilities - probabilities.mean(dim=1, keepdim=True)).square().mean(dim=(0, 1))
        of_data = functional.softplus(self.spread(batch.dense_x)[:, 0]) + _LEAST_VARIANCE
        return torch.stack([of_model, of_data], dim=1)

    def attend(self, batch: Batch, uncertainties: Tensor) -> tuple[Tensor, Tensor]:
        # Outside training the uncertainties keep their gradient, so that attacks face this branch too.
        if self.training:
            uncertainties = uncertainties.detach()
            self.usual.lerp_(uncertainties.mean(dim=0), _MOMENTUM)
        return self.classifier.embed_and_classify(batch.weighted(self.edge_trust(batch, uncertainties)))

    def edge_trust(self, batch: Batch, uncertainties: Tensor) -> Tensor:
        trust = (-(uncertainties / (self.usual + 1e-8)) @ functional.softplus(self.strength)).exp()
        weight = trust[batch.tensor(batch.graphs.global_edges.copy())].amin(dim=1)
        return weight if batch.edge_weight is None else weight * batch.edge_weight


class UncertaintyObjective(Objective):
    def forward(self, batch: Batch, run: Run) -> Tensor:
        network = part_of(run.model.network, Attending)
        node_logits = network.ensemble(batch)
        uncertainties = network.uncertainties(batch, node_logits)
        passes = node_logits.shape[1]
        graph_logits = ops.pool(node_logits.flatten(1), batch, "mean").view(len(batch) * passes, -1)
        variance = uncertainties[:, 1]
        diversity = _diversity(_probabilities(node_logits.detach()).mean(dim=1).T, batch)
        return (
            run.cross_entropy(network.attend(batch, uncertainties)[1], batch.y)
            + run.cross_entropy(graph_logits, batch.y.repeat_interleave(passes))
            + (diversity / variance + variance.log()).mean() / 2
        )


def _probabilities(node_logits: Tensor) -> Tensor:
    """`[classes, passes, nodes]`, since a softmax along a short last axis is slow."""
    return node_logits.permute(2, 1, 0).contiguous().softmax(dim=0)


def _diversity(probabilities: Tensor, batch: Batch) -> Tensor:
    """The mean squared distance from each node's probabilities to those that a lazy two-step walk reaches."""
    squares = probabilities.square().sum(dim=1, keepdim=True)
    moments = torch.cat([probabilities, squares, torch.ones_like(squares)], dim=1)
    for _ in range(2):
        moments = ops.aggregate(moments, batch, loop=True)
        moments = moments / moments[:, -1:]
    return (squares[:, 0] - 2 * (probabilities * moments[:, :-2]).sum(dim=1) + moments[:, -2]).clamp(min=0)
