"""Trigger-like edits of the training graphs, which keep their own labels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from graphward.core.seeds import draw_seed
from graphward.defenses.base import Adversary
from graphward.detection import tampering
from graphward.graphs import Edits, GraphSet
from graphward.training.classifier import Classifier, Model
from graphward.training.loop import Training, train
from graphward.training.protocols import TRAP_MODEL
from graphward.training.specs import MODELS

ATTACK = "gradient:stop=false:tries=1:steps=2"
_SURROGATES = ("gcn", "gin", "gcn")
_SURROGATE_OPTIONS = {"epochs": 15, "schedule": "one-cycle", "features": "all", "balance": True}


@dataclass(frozen=True)
class Drills:
    """The ways to edit a graph. None knows which attack, if any, was used."""

    adversary: Adversary
    attack: str
    surrogates: list[Model]
    rng: np.random.Generator

    @classmethod
    def prepare(cls, training: Training, adversary: Adversary, attack: str, rng: np.random.Generator) -> Drills:
        specs = (MODELS.create(name, TRAP_MODEL | _SURROGATE_OPTIONS) for name in _SURROGATES)
        surrogates = [train(Training(training.graphs, spec, draw_seed(rng), device=training.device)) for spec in specs]
        return cls(adversary, attack, surrogates, rng)

    def at_random(self, graphs: GraphSet) -> GraphSet:
        """Added edges of many shapes."""
        return tampering.with_added_edges(graphs, self.rng)[0]

    def with_altered_nodes(self, graphs: GraphSet) -> GraphSet:
        """A few nodes rewritten, or a few edges removed."""
        return tampering.with_altered_nodes(graphs, self.rng)[0]

    def with_new_nodes(self, graphs: GraphSet) -> GraphSet:
        """Added edges whose ends also take the features of one other node, often a rare one."""
        return self._with_new_nodes(graphs)[0]

    def _with_new_nodes(self, graphs: GraphSet) -> tuple[GraphSet, np.ndarray]:
        graphs, is_added = tampering.with_added_edges(graphs, self.rng)
        features = graphs.node_features
        sources, rows = tampering.draw_rare_nodes(graphs, (len(graphs),), 0.75, self.rng), np.arange(len(features))
        ends = graphs.global_edges[is_added].ravel()
        rows[ends] = sources[graphs.node_graph[ends]]
        return replace(graphs, node_features=features[rows]), is_added

    def transferred(self, graphs: GraphSet) -> GraphSet:
        """The flips that an outsider's surrogate finds worst."""
        return graphs.apply(self._transferred_edits(graphs))

    def against(self, model: Classifier, graphs: GraphSet) -> Edits:
        return self.adversary(self.attack, graphs, model, draw_seed(self.rng))

    def tamper(self, graphs: GraphSet, rng: np.random.Generator) -> tuple[GraphSet, np.ndarray]:
        """Examples for the edge model, with a mask of the added edges. Rewritten nodes alone add none."""
        hand = np.arange(len(graphs)) % 8
        others = graphs[hand >= 5]
        edits = self._transferred_edits(others)
        attacked, altered = others.apply(edits), self.with_altered_nodes(graphs[hand == 4])
        parts = [
            tampering.with_added_edges(graphs[hand < 3], rng),
            self._with_new_nodes(graphs[hand == 3]),
            (altered, np.zeros(len(altered.edges), bool)),
            (attacked, np.isin(np.arange(len(attacked.edges)), attacked.edge_rows(edits.flips))),
        ]
        return GraphSet.concatenate([edited for edited, _ in parts]), np.concatenate([mask for _, mask in parts])

    def _transferred_edits(self, graphs: GraphSet) -> Edits:
        hands = np.array_split(self.rng.permutation(len(graphs)), len(self.surrogates))
        pairs = zip(self.surrogates, hands, strict=True)
        return Edits.concatenate([self.against(model, graphs[hand]).moved(hand) for model, hand in pairs if len(hand)])
