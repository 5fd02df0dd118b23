"""Star-shaped triggers, each a rule that can be applied to any graph."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphward.attacks.contest import Trials
from graphward.attacks.threat import Threat
from graphward.graphs import Edits, GraphSet, segments
from graphward.nn.encoding import Encoder

_MUTATION = 0.5
_REROLL = 0.2
SHAPES = ("hub", "isolate", "free")
"""A rule grows a hub, or first cuts a node off. A `free` rule makes no flip, and leaves them all to a gradient."""


@dataclass(frozen=True)
class Stars:
    """Rules that spend the budget at one or two nodes, where a network's first layer can see all of it.

    A rule weighs each node's features and degree to choose a node to cut off, a hub, and the hub's partners. A
    hub stands out in a sum over neighbors, and a node that lost its own edges stands out in a mean too.
    """

    encoder: Encoder
    weights: np.ndarray
    """`[rules, 3, features + 1]`."""
    shape: str

    @classmethod
    def draw(cls, encoder: Encoder, shape: str, count: int, rng: np.random.Generator) -> Stars:
        return cls(encoder, rng.normal(size=(count, 3, encoder.nodes.width + 1)), shape)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rules: np.ndarray) -> Stars:
        return Stars(self.encoder, self.weights[rules], self.shape)

    def with_offspring(self, count: int, rng: np.random.Generator) -> Stars:
        """These rules, and `count` variations of them."""
        parents = self[np.arange(count) % len(self)]
        noise = rng.normal(size=parents.weights.shape)
        weights = np.where(rng.random((count, 3, 1)) < _REROLL, noise, parents.weights + _MUTATION * noise)
        return Stars(self.encoder, np.concatenate([self.weights, weights]), self.shape)

    def trials(self, graphs: GraphSet, threat: Threat, rng: np.random.Generator) -> Trials:
        """Every rule on every graph, rule by rule."""
        if self.shape == "free":
            return Trials(np.arange(len(graphs)), Edits())
        values, codes = self.encoder.encode_nodes(graphs)
        log_degrees, budget = np.log1p(graphs.degrees), threat.budget.flips(graphs)

        def score(weights: np.ndarray) -> np.ndarray:
            categories = np.append(weights[:-1], 0)[codes].sum(axis=1)
            tie_break = 1e-3 * rng.random(len(codes))
            return values @ weights[: values.shape[1]] + categories + weights[-1] * log_degrees + tie_break

        parts = []
        for weights in self.weights:
            flips = _wanted_flips(graphs, self.shape, threat, *map(score, weights))
            parts.append(Trials(np.arange(len(graphs)), threat.constraints.take(graphs, flips, budget)))
        return Trials.concatenate(parts)


def _wanted_flips(
    graphs: GraphSet, shape: str, threat: Threat, as_cut: np.ndarray, as_hub: np.ndarray, as_partner: np.ndarray
) -> np.ndarray:
    """More flips than the budget allows, each graph's most wanted first."""
    owner, starts = graphs.node_graph, graphs.node_ptr[:-1]
    node = np.arange(len(owner)) - starts[owner]

    def lowest(*keys: np.ndarray) -> np.ndarray:
        return node[np.lexsort([*keys[::-1], owner])[starts]][owner]

    # The node with the fewest edges is the cheapest to cut off.
    cut = lowest(graphs.degrees == 0, graphs.degrees, -as_cut)
    is_cut = (node == cut) & (shape == "isolate")
    hub = lowest(is_cut, ~threat.constraints.joinable(graphs), -as_hub)
    at_cut, at_hub = np.column_stack([owner, node, cut]), np.column_stack([owner, node, hub])
    is_removal = (graphs.edge_rows(at_cut) >= 0) & (shape == "isolate")
    is_addition = (graphs.edge_rows(at_hub) < 0) & ~is_cut
    order = np.lexsort([-as_partner, owner])
    additions = at_hub[order[is_addition[order]]]
    reach = 2 * threat.budget.flips(graphs)[additions[:, 0]] + 4
    is_near = (segments.ranks(additions[:, 0]) < reach) | threat.constraints.valid
    return np.concatenate([at_cut[is_removal], additions[is_near]])
