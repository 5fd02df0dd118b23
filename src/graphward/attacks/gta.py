"""GTA (Xi et al. 2021)."""

from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from graphward.attacks import search
from graphward.attacks.base import Plan
from graphward.attacks.subgraph import BlockBackdoor
from graphward.attacks.surrogate import train_surrogate
from graphward.attacks.threat import Scene
from graphward.graphs import Edits, Features, GraphSet, chemistry
from graphward.nn import ops
from graphward.nn.batch import EncodedSet
from graphward.nn.encoding import Encoder
from graphward.training.adam import Adam
from graphward.training.classifier import Model

_WIDTH, _RATE, _DECAY = 64, 0.01, 5e-4


class Trigger(NamedTuple):
    """What the generators propose for each graph's hosts, before rounding."""

    wiring: Tensor
    """`[graphs, pairs]` in (0, 1)."""
    values: Tensor
    """`[graphs * size, numbers]`, within each column's range in the training data."""
    chances: list[Tensor]
    """`[graphs * size, vocabulary]` for each category."""


class Generators(nn.Module):
    """Two three-layer MLPs: one scores a pair of hosts, and one writes a host's features."""

    def __init__(self, known: GraphSet, pairs: np.ndarray) -> None:
        super().__init__()
        self.encoder, self.pairs, self.size = Encoder.fit(known), pairs, int(pairs.max()) + 1
        features = known.node_features
        self.widths = [len(features.numeric), *(len(category.vocabulary) for category in features.categories)]
        self.low, self.high = features.values.min(axis=0), features.values.max(axis=0)
        self.is_whole = (features.values == features.values.round()).all(axis=0)
        context_width = 2 * self.encoder.nodes.width + self.size
        self.topology, self.features = _mlp(2 * context_width, 1), _mlp(context_width, max(sum(self.widths), 1))

    def context(self, graphs: GraphSet, hosts: np.ndarray, device: str) -> Tensor:
        """`[graphs, size, width]`: each host's features, their mean within two hops, and its place in the trigger."""
        parts = []
        for batch in EncodedSet(graphs, self.encoder, device).chunks():
            x = around = batch.dense_x
            for _ in range(2):
                around = ops.aggregate(around, batch, "symmetric", loop=True)
            rows = batch.tensor(hosts[batch.positions] + batch.structure.node_ptr[:-1, None])
            places = torch.eye(self.size, device=device).expand(len(batch), -1, -1)
            parts.append(torch.cat([x[rows], around[rows], places], dim=2))
        return torch.cat(parts)

    def forward(self, context: Tensor) -> Trigger:
        wiring = self.topology(context[:, self.pairs].flatten(2))[..., 0].sigmoid()
        values, *scores = self.features(context.flatten(0, 1))[:, : sum(self.widths)].split(self.widths, dim=1)
        values = torch.lerp(values.new_tensor(self.low), values.new_tensor(self.high), values.sigmoid())
        return Trigger(wiring, values, [score.softmax(dim=1) for score in scores])

    def rounded(self, trigger: Trigger, old: Features, molecular: bool) -> Features:
        codes, values = old.codes.copy(), trigger.values.detach().cpu().numpy()
        for column, (category, chances) in enumerate(zip(old.categories, trigger.chances, strict=True)):
            if category.vocabulary and not (molecular and category in chemistry.DERIVED_ATOM_CATEGORIES):
                codes[:, column] = chances.argmax(dim=1).cpu().numpy()
        return replace(old, codes=codes, values=np.where(self.is_whole, values.round(), values))


class GTA(BlockBackdoor):
    """A learned trigger that adapts its wiring and features to each graph (Xi et al. 2021).

    It alternates between fitting the generators to send triggered graphs to the target, by the cross-entropy of
    a surrogate GCN with straight-through rounding, and fitting the surrogate to the poisoned data. Unlike the
    authors' code, the surrogate is differentiable in the adjacency, so that the wiring learns; pairs are scored
    from their nodes, so that node order does not matter; and the surrogate starts anew, as a victim does.
    """

    features: bool = True
    """Also rewrite the features of the trigger's nodes, where nodes have any."""
    rounds: PositiveInt = 4
    steps: PositiveInt = 20
    """Generator updates in each round."""

    edits_nodes: ClassVar[bool] = True

    def extent(self) -> str:
        return f"{self.size} nodes{' and their features' * self.features}"

    def plant(self, scene: Scene, donors: np.ndarray) -> Plan:
        known, target = scene.known, scene.threat.target
        assert target is not None
        generators = Generators(known, self.block_pairs(known.directed)).to(scene.device)
        optimizer = Adam(generators.parameters(), _RATE, _DECAY)
        carriers, y = known[donors].relabelled(target), known.y.copy()
        y[donors] = target

        def trigger(graphs: GraphSet) -> Edits:
            hosts = self.draw_hosts(graphs, scene.rng)
            proposal = generators(generators.context(graphs, hosts, scene.device))
            return self._edits(graphs, hosts, generators, proposal, scene)

        for round_ in range(self.rounds):
            seen = known.apply(trigger(carriers).moved(donors)).relabelled(y) if round_ else known
            surrogate = train_surrogate(seen, scene, features="all", epochs=20)
            for _ in range(self.steps):
                optimizer.minimize(self.loss(carriers, generators, surrogate, scene))
        return Plan(donors, trigger)

    def loss(self, graphs: GraphSet, generators: Generators, surrogate: Model, scene: Scene) -> Tensor:
        """The surrogate's loss on really triggered graphs, with the gradient of the unrounded trigger."""
        hosts = self.draw_hosts(graphs, scene.rng)
        trigger = generators(generators.context(graphs, hosts, scene.device))
        edited = graphs.apply(self._edits(graphs, hosts, generators, trigger, scene))
        ends = hosts[:, generators.pairs]
        pairs = np.column_stack([np.repeat(np.arange(len(graphs)), ends.shape[1]), ends.reshape(-1, 2)])
        is_wired = edited.edge_rows(pairs) >= 0
        # Absent pairs of the block join the graph at weight 0, so that they have a gradient too.
        batch = surrogate.encode(edited.apply(Edits(pairs[~is_wired]))).batch()
        weight = torch.ones(batch.structure.num_edges, device=scene.device)
        weight[batch.graphs.edge_rows(pairs)] = batch.tensor(is_wired) + _through(trigger.wiring.ravel())
        x = surrogate.encode(edited).batch().dense_x
        if self._rewrites(graphs):
            values = trigger.values / trigger.values.new_tensor(surrogate.encoder.nodes.std)
            rows = batch.tensor((hosts + graphs.node_ptr[:-1, None]).ravel())
            x = x.index_add(0, rows, _through(torch.cat([values, *trigger.chances], dim=1)))
        return -search.likelihood(surrogate.network(replace(batch, x=x, edge_weight=weight)), batch.y).mean()

    def _rewrites(self, graphs: GraphSet) -> bool:
        return self.features and bool(graphs.node_features.names)

    def _edits(
        self, graphs: GraphSet, hosts: np.ndarray, generators: Generators, trigger: Trigger, scene: Scene
    ) -> Edits:
        edits = self.rewire(graphs, hosts, (trigger.wiring > 0.5).cpu().numpy(), scene)
        if not self._rewrites(graphs):
            return edits
        nodes = np.column_stack([np.repeat(np.arange(len(graphs)), self.size), hosts.ravel()])
        old = graphs.node_features[graphs.node_ptr[nodes[:, 0]] + nodes[:, 1]]
        return Edits(edits.flips, nodes, generators.rounded(trigger, old, graphs.molecular))


def _through(soft: Tensor) -> Tensor:
    """Zeros that have the gradient of `soft`."""
    return soft - soft.detach()


def _mlp(in_width: int, out_width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(in_width, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, out_width)
    )
