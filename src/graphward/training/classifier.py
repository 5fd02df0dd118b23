"""`Classifier`, which is all that an attack sees, and `Model`, the trained network behind it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import scipy.special
import torch
from torch import Tensor

from graphward.graphs import GraphSet, Label
from graphward.nn.batch import Batch, EncodedSet
from graphward.nn.encoding import Encoder
from graphward.nn.networks import Network
from graphward.nn.pairs import Loss, PairGradient
from graphward.training.runtime import seeded


class Classifier(Protocol):
    def logits(self, graphs: GraphSet) -> np.ndarray:
        """`[graphs, classes]`."""

    def pair_gradient(self, graphs: GraphSet, loss: Loss) -> PairGradient:
        """The gradient of `loss` for every pair. It takes memory for each node, so pass a large set in chunks."""


@dataclass(eq=False)
class Model:
    """A trained classifier, with any defenses that it was trained with."""

    network: Network
    encoder: Encoder
    classes: tuple[Label, ...]
    device: str = "cpu"
    history: list[dict[str, float]] = field(default_factory=list)
    """What was measured in each epoch."""
    facts: dict[str, Any] = field(default_factory=dict)
    """What defenses report of their work, as JSON values."""
    seed: int = 0
    """Seeds a randomised network on each call, so that the same graphs get the same answer."""

    def __repr__(self) -> str:
        return f"Model({type(self.network).__name__}, classes={list(self.classes)})"

    def predict(self, graphs: GraphSet) -> np.ndarray:
        """Each graph's label, as the user wrote it."""
        classes = np.array(self.classes, dtype=None if len({type(c) for c in self.classes}) == 1 else object)
        return classes[self.logits(graphs).argmax(axis=1)]

    def predict_proba(self, graphs: GraphSet) -> np.ndarray:
        """`[graphs, classes]`, in the order of `classes`."""
        return scipy.special.softmax(self.logits(graphs).astype(np.float64), axis=1)

    def logits(self, graphs: GraphSet | EncodedSet) -> np.ndarray:
        return np.concatenate([np.empty((0, len(self.classes)), np.float32), *self.map(self.network, graphs)])

    def embeddings(self, graphs: GraphSet | EncodedSet) -> np.ndarray:
        return np.concatenate(list(self.map(lambda batch: self.network.embed_and_classify(batch)[0], graphs)))

    def explain(self, graphs: GraphSet) -> np.ndarray:
        """A score for each row of `graphs.edges`: higher where the edge carries more of the prediction."""
        return np.concatenate(list(self.map(self.network.rationale, graphs)))

    def pair_gradient(self, graphs: GraphSet, loss: Loss) -> PairGradient:
        with seeded(self.seed, self.device):
            self.network.eval()
            return PairGradient.of(self.network, self.encode(graphs).batch(), loss)

    def encode(self, graphs: GraphSet) -> EncodedSet:
        return EncodedSet(graphs, self.encoder, self.device)

    def map(self, compute: Callable[[Batch], Tensor], graphs: GraphSet | EncodedSet) -> Iterator[np.ndarray]:
        """`compute` on each chunk of the graphs, in evaluation mode."""
        encoded = graphs if isinstance(graphs, EncodedSet) else self.encode(graphs)
        with seeded(self.seed, self.device), torch.no_grad():
            self.network.eval()
            return iter([compute(batch).cpu().numpy() for batch in encoded.chunks()])
