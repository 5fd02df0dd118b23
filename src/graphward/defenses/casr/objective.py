"""The loss of a training step: the three stages, added up."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphward.core.seeds import stream
from graphward.defenses.base import part_of
from graphward.defenses.casr.feedback import probe
from graphward.defenses.casr.rationale import Rationalizer, Split
from graphward.defenses.casr.regulators import Regulators
from graphward.graphs import GraphSet
from graphward.nn.batch import Batch
from graphward.nn.networks import Backbone
from graphward.training.loop import Objective, Run

if TYPE_CHECKING:
    from graphward.defenses.casr.defense import CASR

# Stages (a) and (c) take part of a batch, on some of the steps, which bounds the cost of an epoch.
_STEPS_PER_EDIT, _EDITED_SHARE = 4, 1 / 4
_STEPS_PER_PROBE, _PROBED_SHARE = 32, 1 / 16
_COMPLEMENTS = 16
_SPARSITY_POWER, _EDIT_POWER, _FIT_MOMENTUM = 16, 4, 0.9


class CASRObjective(Objective):
    def __init__(self, settings: CASR, run: Run) -> None:
        super().__init__()
        self.settings, self.rng = settings, stream(run.training.seed, "casr")
        node_width = part_of(run.model.network, Backbone).node_width
        self.regulators = Regulators(settings.regulators, node_width, settings.flips) if settings.regulators else None
        self.steps = self.steps_this_epoch = 0
        self.fit, self.edits_due = 0.0, 1.0
        self.right, self.seen = np.zeros((2, len(run.model.classes)))

    def forward(self, batch: Batch, run: Run) -> Tensor:
        settings, backbone, spared = self.settings, part_of(run.model.network, Backbone), None
        warm = run.progress >= settings.warm_up
        if settings.rationale:
            network = part_of(run.model.network, Rationalizer)
            network.ramp = 1.0 if warm else run.progress / settings.warm_up
            split = network.split(batch)
            nodes, logits, spared = split.nodes, backbone.classify(split.embedding), network.spared(split.scores)
            loss = self.rationale_loss(network, split, logits, batch, run)
            if warm and settings.feedback and self.steps % _STEPS_PER_PROBE == 0:
                loss = loss + self.feedback_loss(network, split, batch, run)
        else:
            nodes = backbone.embed_nodes(batch)
            logits = backbone.classify(backbone.pool(nodes, batch))
            loss = run.cross_entropy(logits, batch.y)
        self.steps += 1
        self._update_fit(logits, batch.y)
        if warm and self.regulators:
            # Edits that a model cannot yet follow are only noise in its labels.
            self.edits_due += (self.fit**_EDIT_POWER if settings.form == "gated" else 1) / _STEPS_PER_EDIT
            if self.edits_due >= 1:
                self.edits_due -= 1
                loss = loss + self.environment_loss(self.regulators, nodes.detach(), spared, batch, run)
        return loss

    def environment_loss(
        self, regulators: Regulators, nodes: Tensor, spared: Tensor | None, batch: Batch, run: Run
    ) -> Tensor:
        """Equation 4, on the first graphs of the batch."""
        graphs = batch.graphs[: max(1, round(_EDITED_SHARE * len(batch)))]
        views, log_probability = regulators(graphs, nodes, spared, self.rng)
        variance, mean = torch.var_mean(_losses_on(views, run).view(regulators.count, -1).mean(dim=1), correction=0)
        return variance + self.settings.alpha * mean + regulators.loss(variance, log_probability)

    def rationale_loss(self, network: Rationalizer, split: Split, logits: Tensor, batch: Batch, run: Run) -> Tensor:
        """Equation 12, and the penalty on the rationale's size."""
        settings = self.settings
        shortcuts = network.shortcut(network.complement(batch, split).detach())
        risks = intervention_risks(logits, shortcuts[:_COMPLEMENTS], batch.y, run)
        variance, mean = torch.var_mean(risks, correction=0)
        self._log(run, intervention_risk=mean.item(), intervention_variance=variance.item())
        # A rationale must first suffice for the label: shrinking one that does not would only cost accuracy.
        sparsity = settings.sparsity * self.fit**_SPARSITY_POWER
        penalties = settings.beta * variance + sparsity * network.excess(split.scores)
        return mean + network.ramp * penalties + run.cross_entropy(shortcuts, batch.y)

    def feedback_loss(self, network: Rationalizer, split: Split, batch: Batch, run: Run) -> Tensor:
        """Move the scores of the batch's first graphs to their posterior, and train on their best interventions."""
        probed = batch.source.batch(batch.positions[: max(1, round(_PROBED_SHARE * len(batch)))])
        answer = probe(network, probed, self.settings.rounds, self.rng)
        scores = split.scores[: len(answer.belief)]
        surprise = functional.binary_cross_entropy_with_logits(scores, answer.belief, reduction="sum")
        return self.settings.feedback * (surprise / max(len(scores), 1) + _losses_on(answer.graphs, run).mean())

    def _update_fit(self, logits: Tensor, y: Tensor) -> None:
        """`fit` is the balanced accuracy on recent batches."""
        labels, correct = y.cpu().numpy(), (logits.argmax(dim=1) == y).cpu().numpy()
        self.right = _FIT_MOMENTUM * self.right + np.bincount(labels, correct, len(self.right))
        self.seen = _FIT_MOMENTUM * self.seen + np.bincount(labels, minlength=len(self.seen))
        self.fit = float(np.mean(self.right[self.seen > 0] / self.seen[self.seen > 0]))

    def _log(self, run: Run, **values: float) -> None:
        """Keep the epoch's mean of each value."""
        self.steps_this_epoch = self.steps_this_epoch + 1 if values.keys() <= run.log.keys() else 1
        for name, value in values.items():
            so_far = run.log.get(name, 0.0)
            run.log[name] = so_far + (value - so_far) / self.steps_this_epoch


def intervention_risks(logits: Tensor, shortcuts: Tensor, y: Tensor, run: Run) -> Tensor:
    """Equation 10 for each row of `shortcuts`: the risk when every graph is given that one complement.

    The two heads' logits add up, so a rationale must outvote whatever class the complement suggests.
    """
    intervened = logits.T + shortcuts.detach()[:, :, None]
    return run.cross_entropy(intervened, y.expand(len(shortcuts), -1), "none").mean(dim=1)


def _losses_on(edited: GraphSet, run: Run) -> Tensor:
    """Each graph's loss. The normalisation's running statistics stay those of real graphs."""
    network, batch = run.model.network, run.model.encode(edited).batch()
    momenta = {module: module.momentum for module in network.modules() if isinstance(module, nn.BatchNorm1d)}
    for norm in momenta:
        norm.momentum = 0.0
    logits = network(batch)
    for norm, momentum in momenta.items():
        norm.momentum = momentum
    return run.cross_entropy(logits, batch.y, "none")
