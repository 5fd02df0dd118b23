"""The spectral attack (Lin, Blaser and Wang 2022)."""

from typing import ClassVar

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from graphward.attacks.base import Perturbation
from graphward.attacks.contest import Trials
from graphward.attacks.pair_table import PairTable, by_like_size
from graphward.attacks.threat import Scene
from graphward.graphs import Edits, GraphSet
from graphward.training.classifier import Classifier

_START, _RATE, _DRAWS, _BISECTIONS = 1e-3, 3.0, 10, 16


class SPAC(Perturbation):
    """The flips that move a graph's spectrum furthest. It needs no model (Lin, Blaser and Wang 2022).

    Projected gradient ascent on |eig(A') - eig(A)| / |eig(A)|, where eig gives the sorted eigenvalues of
    D^-1/2 (A + I) D^-1/2, A' = A + (1 - 2A) P, and P is in [0, 1] with a sum within the budget. Flips are then
    drawn from P. Unlike the authors' code, each graph is solved alone, in 20 normalised steps, and the draws
    are ranked by spectral distance and not by the victim. A directed graph has the spectrum of (A + A^T) / 2.
    """

    steps: PositiveInt = 20

    max_nodes: ClassVar[int] = 1000

    def propose(self, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        return by_like_size(graphs, graphs.num_pairs, lambda group: self._optimize(group, scene))

    def _optimize(self, graphs: GraphSet, scene: Scene) -> Edits:
        table, budget = PairTable.of(graphs, scene.threat.constraints), self.allowance(graphs)
        chances = self._relax(table, budget, scene.rng)
        draws = [
            chances,
            *(np.where(scene.rng.random(chances.shape) < chances, chances, -np.inf) for _ in range(_DRAWS)),
        ]
        choices = [Trials(np.arange(len(graphs)), table.highest(scores, budget)) for scores in draws]
        clean = _spectra(_adjacency(graphs))
        distances = [(_spectra(_adjacency(graphs.apply(choice.edits))) - clean).norm(dim=1) for choice in choices]
        trials = Trials.concatenate(choices)
        return trials[trials.leaders(1, -torch.cat(distances).numpy())].edits

    def _relax(self, table: PairTable, budget: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        adjacency, allowed = _adjacency(table.graphs), torch.from_numpy(table.allowed)
        size, limit = adjacency.shape[1], torch.from_numpy(budget)[:, None]
        cells = torch.from_numpy(table.ends[0, :, 0] * size + table.ends[0, :, 1])
        signs = (1 - 2 * adjacency.flatten(1)[:, cells]) * allowed * (1 if table.graphs.directed else 2)
        clean = _spectra(adjacency)
        # The distance has no gradient at zero.
        chances = _project(torch.from_numpy(rng.random(allowed.shape, np.float32)) * _START * allowed, limit)
        for step in range(self.steps):
            with torch.enable_grad():
                relaxed = adjacency.flatten(1).index_add(1, cells, signs * chances.requires_grad_())
                distance = (_spectra(relaxed.view_as(adjacency)) - clean).square().sum()
            gradient = torch.nn.functional.normalize(torch.autograd.grad(distance, chances)[0], dim=1, eps=1e-30)
            chances = _project(chances.detach() + _RATE * (limit / (step + 1)).sqrt() * gradient, limit)
        return chances.numpy()


def _adjacency(graphs: GraphSet) -> Tensor:
    """Padding adds isolated nodes, whose eigenvalue is 1 both before and after."""
    size = graphs.num_nodes.max()
    dense = np.zeros((len(graphs), size, size))
    dense[graphs.edge_graph, graphs.edges[:, 0], graphs.edges[:, 1]] = 1
    return torch.from_numpy(dense if graphs.directed else dense + dense.transpose(0, 2, 1))


def _spectra(adjacency: Tensor) -> Tensor:
    looped = (adjacency + adjacency.mT) / 2 + torch.eye(adjacency.shape[1])
    scale = looped.sum(dim=2, keepdim=True).rsqrt()
    return torch.linalg.eigvalsh(looped * (scale * scale.mT))


def _project(chances: Tensor, limit: Tensor) -> Tensor:
    """The nearest rows in [0, 1] whose sums are within `limit`, by bisection on a shift."""
    shift, stride = torch.zeros(len(chances), 1), chances.amax(dim=1, keepdim=True).clamp(min=0)
    for _ in range(_BISECTIONS):
        stride = stride / 2
        shift += stride * ((chances - (shift + stride)).clamp_(0, 1).sum(dim=1, keepdim=True) > limit)
    return (chances - shift).clamp_(0, 1)
