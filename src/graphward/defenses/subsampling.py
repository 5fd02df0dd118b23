"""Randomized subsampling, with its vote and its certificate."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
import scipy.special
import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn import functional

from graphward.core.errors import InputError, UnsupportedError
from graphward.core.seeds import stream
from graphward.defenses.base import Adversary, Defense, part_of
from graphward.graphs import GraphSet, segments
from graphward.nn.batch import Batch, EncodedSet
from graphward.nn.encoding import Encoder
from graphward.nn.networks import Network
from graphward.training.classifier import Model
from graphward.training.loop import Run, Training
from graphward.training.specs import ModelSpec

ABSTAINED = -1
_LARGEST_POPULATION = 10**9 - 1
"""Of numpy's hypergeometric sampler: the pairs of about 45,000 nodes."""


class Subsampling(Defense):
    """Train and vote on random samples of each graph's node pairs (Zhang et al. 2021).

    Of a graph's s pairs, `z = floor(keep * s)` keep their state and the others lose their edge. If the vote's class
    has probability at least p, no R flips change the most probable class while `C(s - R, z) / C(s, z) > 1.5 - p`.
    Features that derive from structure are those of the sample, and other features stay.
    """

    keep: float = Field(0.1, gt=0, le=1)
    votes: PositiveInt = 10
    certificate_votes: PositiveInt = 100
    """Fresh samples for the certificate. Ten could certify no flip."""
    alpha: float = Field(0.001, gt=0, lt=1)
    """The chance that a graph's certificate is wrong."""

    wraps_predictor: ClassVar[bool] = True
    effort: ClassVar[float] = 2.0

    def check(self, spec: ModelSpec, graphs: GraphSet) -> None:
        _check_sizes(graphs.num_pairs)

    def wrap(self, network: Network, encoder: Encoder, num_classes: int) -> Network:
        return Voting(network, self)

    def prepare(self, training: Training, adversary: Adversary) -> Training:
        return replace(training, resamplers=(*training.resamplers, self._resample))

    def measure(self, model: Model, graphs: GraphSet) -> dict[str, float]:
        predicted, flips = certify(model, graphs)
        flips = np.where(predicted == graphs.y, flips, 0).clip(min=0)
        return {"certified_accuracy": float((flips > 0).mean()), "certified_flips": float(flips.mean())}

    def _resample(self, graphs: GraphSet, run: Run) -> GraphSet:
        rng = stream(run.training.seed, f"subsampling epoch {run.epoch}")
        return graphs.without_edges(~draw_survivors(graphs.num_edges, graphs.num_pairs, self.keep, rng))


class Voting(Network):
    """Outside training, the log of each class's share of the votes.

    The mean probabilities count as one more vote, which breaks ties and gives attacks a gradient.
    """

    key: Tensor

    def __init__(self, voter: Network, settings: Subsampling) -> None:
        super().__init__()
        self.voter, self.settings = voter, settings
        self.register_buffer("key", torch.randint(2**31, ()))

    def embed_and_classify(self, batch: Batch) -> tuple[Tensor, Tensor]:
        if self.training:
            return self.voter.embed_and_classify(batch)
        ballots = [self.voter.embed_and_classify(sample) for sample in self.samples(batch, self.settings.votes, "vote")]
        embeddings, logits = (torch.stack(parts) for parts in zip(*ballots, strict=True))
        votes = functional.one_hot(logits.argmax(dim=2), logits.shape[2]).sum(dim=0)
        shares = (votes + logits.softmax(dim=2).mean(dim=0)) / (len(ballots) + 1)
        return embeddings.mean(dim=0), (shares + 1e-12).log()

    def samples(self, batch: Batch, count: int, purpose: str) -> Iterator[Batch]:
        """Really edited graphs. Each graph's own edges seed its draws, so no other graph changes its answer."""
        graphs, key, keep = batch.graphs, int(self.key), self.settings.keep
        drawn = []
        for edges, pairs in zip(np.split(graphs.edges, graphs.edge_ptr[1:-1]), graphs.num_pairs, strict=True):
            rng = stream(key << 32 | zlib.crc32(edges.tobytes()), purpose)
            survivors = draw_survivors(np.full(count, len(edges)), np.full(count, pairs), keep, rng)
            drawn.append(survivors.reshape(count, len(edges)))
        for kept in np.hstack(drawn):
            sample = EncodedSet(graphs.without_edges(~kept), batch.source.encoder, batch.source.device).batch()
            weight = None if batch.edge_weight is None else batch.edge_weight[batch.tensor(kept)]
            yield replace(sample, edge_weight=weight, tape=batch.tape, use_kernels=batch.use_kernels)


class Certificate(NamedTuple):
    predicted: np.ndarray
    """Each graph's predicted position in the model's classes."""
    flips: np.ndarray
    """How many flips cannot change the most probable vote, or `ABSTAINED` where that vote is not clear."""


def certify(model: Model, graphs: GraphSet) -> Certificate:
    """Certify the predictions of a model trained with subsampling, on samples other than those that voted."""
    if not any(isinstance(module, Voting) for module in model.network.modules()):
        raise InputError("Only a model trained with the subsampling defense has a certificate.")
    voting = part_of(model.network, Voting)
    settings, encoded = voting.settings, model.encode(graphs)

    def ballots(batch: Batch) -> Tensor:
        samples = voting.samples(batch, settings.certificate_votes, "certificate")
        return torch.stack([voting.voter(sample).argmax(dim=1) for sample in samples], dim=1)

    predicted = model.logits(encoded).argmax(axis=1)
    agreeing = (np.concatenate(list(model.map(ballots, encoded))) == predicted[:, None]).sum(axis=1)
    bound = lower_bound(agreeing, settings.certificate_votes, settings.alpha)
    return Certificate(predicted, certified_flips(bound, graphs.num_pairs, settings.keep))


def lower_bound(successes: np.ndarray, trials: int, alpha: float) -> np.ndarray:
    """The one-sided Clopper-Pearson bound on a probability."""
    bound = scipy.special.betaincinv(np.maximum(successes, 1), trials - successes + 1, alpha)
    return np.where(successes > 0, bound, 0)


def certified_flips(probability: np.ndarray, num_pairs: np.ndarray, keep: float) -> np.ndarray:
    """The largest R for which a sample misses all R changed pairs with a chance above `1.5 - probability`."""
    drawn = _pairs_drawn(num_pairs, keep)
    flips, missing = np.full(len(num_pairs), ABSTAINED), np.ones(len(num_pairs))
    while (holds := (missing > 1.5 - probability + 1e-12) & (flips < num_pairs)).any():
        flips += holds
        missing = holds * missing * (num_pairs - flips - drawn) / np.maximum(num_pairs - flips, 1)
    return flips


def draw_survivors(num_edges: np.ndarray, num_pairs: np.ndarray, keep: float, rng: np.random.Generator) -> np.ndarray:
    """Which edges are among each graph's drawn pairs, without listing the pairs."""
    _check_sizes(num_pairs)
    surviving = rng.hypergeometric(num_edges, num_pairs - num_edges, _pairs_drawn(num_pairs, keep))
    owner = np.repeat(np.arange(len(num_edges)), num_edges)
    return (segments.ranks(owner) < surviving[owner])[np.argsort(owner + rng.random(len(owner)) / 2)]


def _check_sizes(num_pairs: np.ndarray) -> None:
    if num_pairs.max() > _LARGEST_POPULATION:
        raise UnsupportedError("Subsampling handles graphs of up to a billion node pairs, about 45,000 nodes.")


def _pairs_drawn(num_pairs: np.ndarray, keep: float) -> np.ndarray:
    return (keep * num_pairs + 1e-9).astype(np.int64)
