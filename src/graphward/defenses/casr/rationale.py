"""Equation 8: a network that splits each graph into a rationale and a complement, and classifies the rationale."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphward.graphs import segments
from graphward.nn.batch import Batch
from graphward.nn.counted import CountedLayer, count_width
from graphward.nn.layers import Layer, SAGELayer
from graphward.nn.networks import Backbone, Network

_WIDTH = 32
_OPEN = 3.0
"""The log-odds at which gates start, so that training begins on nearly the whole graph."""


class Part(NamedTuple):
    """A part of each graph of a batch, as weights from 0 to 1."""

    nodes: Tensor
    edges: Tensor


class Split(NamedTuple):
    scores: Tensor
    kept: Tensor
    """How far each scored node or edge is in the rationale."""
    nodes: Tensor
    """The encoder's node embeddings on the rationale."""
    embedding: Tensor


class Rationalizer(Network):
    """The paper's f1 is the scorer with the backbone's encoder, and f2 is the backbone's head.

    Subclasses say whether nodes or edges are scored, and how scores become a rationale.
    """

    def __init__(self, backbone: Backbone, in_width: int, share: float, shortcut_weight: float) -> None:
        super().__init__()
        self.backbone, self.share, self.shortcut_weight = backbone, share, shortcut_weight
        # Means keep the scorer's view of a node in range, however many neighbors it has.
        pattern = backbone.layers[0].pattern if isinstance(backbone.layers[0], CountedLayer) else None
        first: Layer = SAGELayer(in_width + count_width(pattern), _WIDTH)
        self.scorer = nn.ModuleList([CountedLayer(first, pattern) if pattern else first, SAGELayer(_WIDTH, _WIDTH)])
        self.ramp = 1.0
        """How far training has moved from whole graphs, at 0, to the share."""
        self.readout = self.make_readout()
        self.shortcut = nn.Linear(backbone.width, backbone.head.out_features)

    def embed_and_classify(self, batch: Batch) -> tuple[Tensor, Tensor]:
        split = self.split(batch)
        logits = self.backbone.classify(split.embedding)
        if self.shortcut_weight and not self.training:
            logits = logits.lerp(self.shortcut(self.complement(batch, split)), self.shortcut_weight)
        return split.embedding, logits

    def split(self, batch: Batch) -> Split:
        scores = self.scores(batch)
        kept = self.keep(scores, batch)
        return Split(scores, kept, *self.encode(batch, self.part(kept, scores, batch)))

    def encode(self, batch: Batch, part: Part) -> tuple[Tensor, Tensor]:
        """The embeddings of a part's nodes, and of each graph's part."""
        weight = part.edges if batch.edge_weight is None else part.edges * batch.edge_weight
        recorded = len(batch.tape or ())
        nodes = self.backbone.embed_nodes(batch.weighted(weight))
        if batch.tape is not None:
            # A new edge would be gated like any other.
            batch.tape[recorded:] = [(out, sent * part.nodes[:, None]) for out, sent in batch.tape[recorded:]]
        return nodes, self.backbone.pool(nodes * part.nodes[:, None], batch)

    def scores(self, batch: Batch) -> Tensor:
        """The log-odds that each node, or each edge, is in the rationale."""
        first, second = self.scorer
        return self.readout(self.describe(second(first(batch.x, batch, True), batch, True), batch))[:, 0]

    def make_readout(self) -> nn.Module:
        raise NotImplementedError

    def describe(self, nodes: Tensor, batch: Batch) -> Tensor:
        """One row for each score, from the scorer's node embeddings."""
        raise NotImplementedError

    def scored_ptr(self, batch: Batch) -> np.ndarray:
        """Where each graph's scores start."""
        raise NotImplementedError

    def keep(self, scores: Tensor, batch: Batch) -> Tensor:
        raise NotImplementedError

    def draw(self, scores: Tensor, batch: Batch) -> Tensor:
        """A random choice of what to keep, in zeros and ones."""
        raise NotImplementedError

    def part(self, kept: Tensor, scores: Tensor, batch: Batch) -> Part:
        raise NotImplementedError

    def complement(self, batch: Batch, split: Split) -> Tensor:
        """The embedding of the rest of each graph."""
        raise NotImplementedError

    def excess(self, scores: Tensor) -> Tensor:
        """The penalty for keeping more than the share, where nothing else enforces it."""
        return scores.new_zeros(())

    def spared(self, scores: Tensor) -> Tensor | None:
        """The nodes among which regulators must not edit."""
        return None


class NodeGates(Rationalizer):
    """Each node has a gate, and an edge weighs the product of its two. In training, gates are drawn at random and
    pulled towards the share, so only nodes that the label needs stay above it (Miao et al. 2022)."""

    def rationale(self, batch: Batch) -> Tensor:
        """Gates stay open on a task that the model never quite fits. Where none closes, the gradient ranks edges."""
        scores, graphs = self.scores(batch), batch.graphs
        gates = self.part(scores.sigmoid(), scores, batch).edges
        is_split = np.bincount(graphs.edge_graph, gates.cpu().numpy() < 0.5, len(graphs)) > 0
        if is_split.all():
            return gates
        return torch.where(batch.tensor(is_split[graphs.edge_graph]), gates, super().rationale(batch))

    def make_readout(self) -> nn.Module:
        readout = nn.Linear(_WIDTH, 1)
        nn.init.constant_(readout.bias, _OPEN)
        return readout

    def describe(self, nodes: Tensor, batch: Batch) -> Tensor:
        return nodes

    def scored_ptr(self, batch: Batch) -> np.ndarray:
        return batch.structure.node_ptr

    def keep(self, scores: Tensor, batch: Batch) -> Tensor:
        return (scores + torch.rand_like(scores).logit(1e-6) if self.training else scores).sigmoid()

    def draw(self, scores: Tensor, batch: Batch) -> Tensor:
        return torch.bernoulli(scores.sigmoid())

    def part(self, kept: Tensor, scores: Tensor, batch: Batch) -> Part:
        return Part(kept, torch.mul(*_at_ends(kept, batch)))

    def complement(self, batch: Batch, split: Split) -> Tensor:
        return self.backbone.pool(split.nodes * (1 - split.kept[:, None]), batch)

    def excess(self, scores: Tensor) -> Tensor:
        """The mean Kullback-Leibler divergence of the gates from the share."""
        prior = math.log(self.share / (1 - self.share))
        return (scores.sigmoid() * (scores - prior) - functional.softplus(scores)).mean() - math.log(1 - self.share)

    def spared(self, scores: Tensor) -> Tensor | None:
        return scores > scores.mean()


class TopEdges(Rationalizer):
    """The best-scored share of each graph's edges is kept, with the nodes that they touch (Wu et al. 2022)."""

    def rationale(self, batch: Batch) -> Tensor:
        return self.scores(batch).sigmoid()

    def make_readout(self) -> nn.Module:
        return nn.Sequential(nn.Linear(2 * _WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))

    def describe(self, nodes: Tensor, batch: Batch) -> Tensor:
        u, v = _at_ends(nodes, batch)
        return torch.cat([u + v, (u - v).abs()], dim=1)

    def scored_ptr(self, batch: Batch) -> np.ndarray:
        return batch.graphs.edge_ptr

    def keep(self, scores: Tensor, batch: Batch) -> Tensor:
        graphs = batch.graphs
        order = np.lexsort([-scores.detach().cpu().numpy(), graphs.edge_graph])
        kept = np.empty(len(order), np.float32)
        share = self.share + (1 - self.ramp) * (1 - self.share) * self.training
        kept[order] = segments.ranks(graphs.edge_graph) < share * graphs.num_edges[graphs.edge_graph]
        return batch.tensor(kept)

    def draw(self, scores: Tensor, batch: Batch) -> Tensor:
        return self.keep(scores - torch.empty_like(scores).exponential_().log(), batch)

    def part(self, kept: Tensor, scores: Tensor, batch: Batch) -> Part:
        # A node with no edge is in both parts, or an edgeless graph would have nothing to classify.
        nodes = (batch.graphs.degrees == 0).astype(np.float32)
        nodes[batch.graphs.global_edges[kept.cpu().numpy() > 0]] = 1
        return Part(batch.tensor(nodes), kept * scores.sigmoid())

    def complement(self, batch: Batch, split: Split) -> Tensor:
        with observing(self.backbone):
            return self.encode(batch, self.part(1 - split.kept, -split.scores, batch))[1]


@contextmanager
def observing(module: nn.Module) -> Iterator[None]:
    """In training, a pass that takes no gradient and leaves the normalisation's statistics alone."""
    was_training = module.training
    with torch.set_grad_enabled(torch.is_grad_enabled() and not was_training):
        module.eval()
        yield
        module.train(was_training)


def _at_ends(rows: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    u, v = batch.tensor(batch.graphs.global_edges.T.copy())
    return rows.index_select(0, u), rows.index_select(0, v)
