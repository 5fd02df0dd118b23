"""The one training loop. Defenses change what goes into it, never the loop."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphward.core.errors import GraphwardError, InputError
from graphward.core.seeds import draw_seed, stream
from graphward.graphs import GraphSet, splits
from graphward.nn.batch import Batch, EncodedSet
from graphward.nn.cpu import dense
from graphward.nn.cpu.calling import Trace
from graphward.nn.encoding import Encoder
from graphward.nn.networks import Network
from graphward.training.adam import Adam
from graphward.training.classifier import Model
from graphward.training.runtime import seeded
from graphward.training.specs import ModelSpec


@dataclass
class Run:
    """The state of one training run, for objectives and resamplers to read."""

    training: Training
    model: Model
    class_weights: Tensor | None
    optimizer: Adam = field(init=False)
    epoch: int = 0
    progress: float = 0.0
    """The share of training that is done."""
    log: dict[str, float] = field(default_factory=dict)
    """This epoch's entry in the model's history."""

    def cross_entropy(self, logits: Tensor, y: Tensor, reduction: str = "mean") -> Tensor:
        return functional.cross_entropy(logits, y, self.class_weights, reduction=reduction)


class Objective(nn.Module):
    """What training minimises. Its own parameters are trained with the network's, and then discarded."""

    def forward(self, batch: Batch, run: Run) -> Tensor:
        return run.cross_entropy(run.model.network(batch), batch.y)


Resampler = Callable[[GraphSet, Run], GraphSet]
"""Called before each epoch with the training graphs, it returns those of that epoch."""

Wrapper = Callable[[Network, Encoder, int], Network]
"""From a new network, its encoder and the number of classes, to the network that takes its place."""


@dataclass(frozen=True)
class Training:
    """Everything that decides a trained model."""

    graphs: GraphSet
    spec: ModelSpec
    seed: int = 0
    validation: GraphSet | None = None
    """Picks the best epoch of the second half. Without it, the last epoch stands."""
    device: str = "cpu"
    wrappers: tuple[Wrapper, ...] = ()
    objective: Callable[[Run], Objective] | None = None
    resamplers: tuple[Resampler, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)

    def untrained(self) -> Model:
        check_trainable(self.graphs)
        encoder = Encoder.fit(self.graphs, self.spec.features)
        network = assemble(self.spec, self.wrappers, encoder, len(self.graphs.classes)).to(self.device)
        return Model(network, encoder, self.graphs.classes, self.device, facts=self.facts, seed=self.seed)


def assemble(spec: ModelSpec, wrappers: tuple[Wrapper, ...], encoder: Encoder, num_classes: int) -> Network:
    network = spec.build(encoder, num_classes)
    for wrap in wrappers:
        network = wrap(network, encoder, num_classes)
    return network


def check_trainable(graphs: GraphSet) -> None:
    if (graphs.y < 0).any():
        raise InputError("Training needs a label for every graph. Name the label column with --label.")
    present = [label for label, count in zip(graphs.classes, graphs.class_counts, strict=True) if count]
    if len(present) < 2:
        raise InputError(f"Training needs at least two classes, and these graphs have a single class: {present}.")


def train(training: Training) -> Model:
    with seeded(draw_seed(stream(training.seed, "weights")), training.device):
        model = training.untrained()
        if not training.spec.train_itself(model, training):
            _optimize(Run(training, model, _class_weights(training)))
    model.network.eval().requires_grad_(False)
    return model


def _optimize(run: Run) -> None:
    training, model, spec = run.training, run.model, run.training.spec
    objective = (training.objective(run) if training.objective else Objective()).to(training.device)
    run.optimizer = Adam([*model.network.parameters(), *objective.parameters()], spec.lr, spec.weight_decay)
    is_traced = training.objective is None and model.network.is_traceable and training.device == "cpu"
    descend = _traced_descent(run) if is_traced else partial(_descend, objective, run)
    rng, encoded = stream(training.seed, "batches"), model.encode(training.graphs)
    validation = model.encode(training.validation) if training.validation else None
    best_score, best_state = -math.inf, None
    for epoch in range(spec.epochs):
        run.epoch, run.progress, run.log, graphs = epoch, epoch / spec.epochs, {}, training.graphs
        for resample in training.resamplers:
            graphs = resample(graphs, run)
        encoded = encoded if graphs is encoded.graphs else model.encode(graphs)
        model.network.train()
        run.log["loss"] = float(np.mean(list(_steps(run, descend, encoded, rng))))
        if not math.isfinite(run.log["loss"]):
            raise GraphwardError(f"Training diverged in epoch {epoch + 1}. Try a lower rate, as in gin:lr=0.001.")
        if validation is not None:
            correct = model.logits(validation).argmax(axis=1) == validation.graphs.y
            weights = None if run.class_weights is None else run.class_weights.cpu().numpy()[validation.graphs.y]
            score = run.log["validation_accuracy"] = float(np.average(correct, weights=weights))
            if epoch >= spec.epochs // 2 and score >= best_score:
                best_score, best_state = score, copy.deepcopy(model.network.state_dict())
        model.history.append(run.log)
    if best_state is not None:
        model.network.load_state_dict(best_state)


def _steps(
    run: Run, descend: Callable[[Batch], Tensor], encoded: EncodedSet, rng: np.random.Generator
) -> Iterator[float]:
    spec = run.training.spec
    # Even batches: a last one of a few graphs would jolt the weights and the normalisation.
    batches = np.array_split(rng.permutation(len(encoded)), math.ceil(len(encoded) / spec.batch_size))
    for step, positions in enumerate(batches):
        run.progress = (run.epoch + step / len(batches)) / spec.epochs
        run.optimizer.rate = spec.rate_at(run.progress)
        yield descend(encoded.batch(positions)).item()


def _descend(objective: Objective, run: Run, batch: Batch) -> Tensor:
    loss = objective(batch, run)
    run.optimizer.minimize(loss)
    return loss


def _traced_descent(run: Run) -> Callable[[Batch], Tensor]:
    """`_descend` for the plain objective, without autograd."""
    trace = Trace(run.optimizer.parameters, run.optimizer.gradients)

    def descend(batch: Batch) -> Tensor:
        batch.apply = trace.apply
        loss = trace.apply(dense.cross_entropy, run.model.network(batch), batch.y, run.class_weights)
        trace.backward()
        run.optimizer.step()
        return loss

    return descend


def _class_weights(training: Training) -> Tensor | None:
    counts = training.graphs.class_counts
    if not (training.spec.balance and splits.is_imbalanced(counts)):
        return None
    weights = counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
    return torch.tensor(weights, dtype=torch.float32, device=training.device)
