"""The loss of a training step: the three stages, added up."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphward.core.seeds import stream
from graphward.defenses.base import part_of
from graphward.defenses.casr.feedback import probe
from graphward.defenses.casr.rationale import Rationalizer, Split
from graphward.defenses.casr.regulators import Regulators
from graphward.nn.batch import Batch
from graphward.nn.networks import Backbone
from graphward.training.loop import Objective, Run

if TYPE_CHECKING:
    from graphward.defenses.casr.defense import CASR

# Stages (a) and (c) take part of a batch, on some of the steps, which bounds the cost of an epoch.
_STEPS_PER_EDIT, _EDITED_SHARE = 2, 1 / 4
_STEPS_PER_PROBE, _PROBED_SHARE = 16, 1 / 16
_COMPLEMENTS = 16
_FIT_POWER, _FIT_MOMENTUM = 16, 0.9


class CASRObjective(Objective):
    def __init__(self, settings: CASR, run: Run) -> None:
        super().__init__()
        self.settings, self.rng = settings, stream(run.training.seed, "casr")
        node_width = part_of(run.model.network, Backbone).node_width
        self.regulators = Regulators(settings.regulators, node_width, settings.flips) if settings.regulators else None
        self.steps = self.steps_this_epoch = 0
        self.right, self.seen = np.zeros((2, len(run.model.classes)))

    def forward(self, batch: Batch, run: Run) -> Tensor:
        settings, spared = self.settings, None
        warm = run.progress >= settings.warm_up
        self.steps += 1
        if settings.rationale:
            network = part_of(run.model.network, Rationalizer)
            split = network.split(batch)
            nodes, spared = split.nodes, network.spared(split.scores)
            loss = self.rationale_loss(network, split, batch, run)
            if warm and settings.feedback and self.steps % _STEPS_PER_PROBE == 1:
                loss = loss + self.feedback_loss(network, split, batch, run)
        else:
            backbone = part_of(run.model.network, Backbone)
            nodes = backbone.embed_nodes(batch)
            loss = run.cross_entropy(backbone.classify(backbone.pool(nodes, batch)), batch.y)
        if warm and self.regulators and self.steps % _STEPS_PER_EDIT == 0:
            loss = loss + self.environment_loss(self.regulators, nodes.detach(), spared, batch, run)
        return loss

    def environment_loss(
        self, regulators: Regulators, nodes: Tensor, spared: Tensor | None, batch: Batch, run: Run
    ) -> Tensor:
        """Equation 4, on the first graphs of the batch."""
        graphs = batch.graphs[: max(1, round(_EDITED_SHARE * len(batch)))]
        views, log_probability = regulators(graphs, nodes, spared, self.rng)
        edited = run.model.encode(views).batch()
        losses = run.cross_entropy(run.model.network(edited), edited.y, "none")
        variance, mean = torch.var_mean(losses.view(regulators.count, -1).mean(dim=1), correction=0)
        return variance + self.settings.alpha * mean + regulators.loss(variance, log_probability)

    def rationale_loss(self, network: Rationalizer, split: Split, batch: Batch, run: Run) -> Tensor:
        """Equation 12, and the penalty on the rationale's size."""
        settings, logits = self.settings, network.backbone.classify(split.embedding)
        shortcuts = network.shortcut(network.complement(batch, split).detach())
        risks = intervention_risks(logits, shortcuts[:_COMPLEMENTS], batch.y, run)
        variance, mean = torch.var_mean(risks, correction=0)
        self._log(run, intervention_risk=mean.item(), intervention_variance=variance.item())
        # A rationale must first suffice for the label: shrinking one that does not would only cost accuracy.
        sparsity = settings.sparsity * self._fit(logits, batch.y) ** _FIT_POWER
        ramp = min(1.0, run.progress / settings.warm_up) if settings.warm_up else 1.0
        penalties = settings.beta * variance + sparsity * network.excess(split.scores)
        return mean + ramp * penalties + run.cross_entropy(shortcuts, batch.y)

    def feedback_loss(self, network: Rationalizer, split: Split, batch: Batch, run: Run) -> Tensor:
        """Move the scores of the batch's first graphs to their posterior, and train on their best interventions."""
        probed = batch.source.batch(batch.positions[: max(1, round(_PROBED_SHARE * len(batch)))])
        answer = probe(network, probed, self.settings.rounds, self.rng)
        scores = split.scores[: len(answer.belief)]
        surprise = functional.binary_cross_entropy_with_logits(scores, answer.belief, reduction="sum")
        edited = run.model.encode(answer.graphs).batch()
        return self.settings.feedback * (surprise / max(len(scores), 1) + run.cross_entropy(network(edited), edited.y))

    def _fit(self, logits: Tensor, y: Tensor) -> float:
        """The balanced accuracy on recent batches."""
        labels, correct = y.cpu().numpy(), (logits.argmax(dim=1) == y).cpu().numpy()
        self.right = _FIT_MOMENTUM * self.right + np.bincount(labels, correct, len(self.right))
        self.seen = _FIT_MOMENTUM * self.seen + np.bincount(labels, minlength=len(self.seen))
        return float(np.mean(self.right[self.seen > 0] / self.seen[self.seen > 0]))

    def _log(self, run: Run, **values: float) -> None:
        """Keep the epoch's mean of each value."""
        self.steps_this_epoch = self.steps_this_epoch + 1 if values.keys() <= run.log.keys() else 1
        for name, value in values.items():
            so_far = run.log.get(name, 0.0)
            run.log[name] = so_far + (value - so_far) / self.steps_this_epoch


def intervention_risks(logits: Tensor, shortcuts: Tensor, y: Tensor, run: Run) -> Tensor:
    """Equation 10 for each row of `shortcuts`: the risk when every graph is given that one complement."""
    intervened = logits.T * shortcuts.detach().sigmoid()[:, :, None]
    return run.cross_entropy(intervened, y.expand(len(shortcuts), -1), "none").mean(dim=1)
