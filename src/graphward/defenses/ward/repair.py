"""Undoing edits before a network sees them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from pydantic import TypeAdapter
from torch import Tensor

from graphward.core.seeds import stream
from graphward.core.stored import Floats
from graphward.detection.case import highest
from graphward.detection.census import Census
from graphward.detection.plausibility import EdgeModel, NodeModel, Tamper
from graphward.detection.surroundings import Describer
from graphward.graphs import GraphSet, chemistry, topology
from graphward.graphs.features import MISSING
from graphward.nn.batch import Batch, EncodedSet
from graphward.nn.networks import Network

_LOOKS = 3
_LOWEST_BARS = 0.5, 0.6
_CLEAN_LOSSES = 0.004, 0.005
"""For edges and for nodes: the score that gets one repaired, unless that would take more than this share of
the training set's own. Where real structure looks random, little is repaired."""


@dataclass(frozen=True, eq=False)
class Repair:
    """Removes the edges that look added, then blanks the features of the nodes that look rewritten."""

    edges: EdgeModel
    nodes: NodeModel
    bars: Floats
    blank_values: Floats

    @classmethod
    def fit(cls, graphs: GraphSet, tamper: Tamper, seed: int, target: int | None) -> Repair:
        """What is usual is read outside the likely `target` class, so that poison cannot vouch for its like."""
        counted = graphs if target is None else graphs[graphs.y != target]
        edges = EdgeModel.fit(graphs, seed, Census.fit(counted, Describer.fit(graphs, stream(seed, "kinds"))), tamper)
        nodes = NodeModel.fit(graphs, seed, edges.census)
        scores = edges.scores(graphs), nodes.scores(graphs)
        usual = [np.quantile(np.append(own, 0), 1 - loss) for own, loss in zip(scores, _CLEAN_LOSSES, strict=True)]
        return cls(edges, nodes, np.maximum(usual, _LOWEST_BARS), graphs.node_features.typical().values)

    def __call__(self, graphs: GraphSet) -> GraphSet:
        return self.with_mask(graphs)[0]

    def with_mask(self, graphs: GraphSet) -> tuple[GraphSet, np.ndarray]:
        """The repaired graphs, and which of the given edges they keep."""
        graphs, is_added, is_rewritten = self.find(graphs)
        features = graphs.node_features
        codes, values = features.codes.copy(), np.where(is_rewritten[:, None], self.blank_values, features.values)
        codes[is_rewritten, : _own_categories(graphs)] = MISSING
        return replace(graphs, node_features=replace(features, codes=codes, values=values)), ~is_added

    def find(self, graphs: GraphSet) -> tuple[GraphSet, np.ndarray, np.ndarray]:
        """The graphs without the edges that look added, a mask of those, and one of the nodes that look rewritten."""
        is_added = self._added_edges(graphs)
        graphs = graphs.without_edges(is_added)
        if not graphs.node_features.names:
            return graphs, is_added, np.zeros(graphs.node_ptr[-1], bool)
        return graphs, is_added, _with_their_like(graphs, self.nodes.scores(graphs) > self.bars[1])

    def _added_edges(self, graphs: GraphSet) -> np.ndarray:
        """Added edges make the real ones beside them look odd too, so the worse half goes before the next look."""
        is_added, rows = np.zeros(len(graphs.edges), bool), np.arange(len(graphs.edges))
        for looks_left in reversed(range(_LOOKS)):
            scores, owner = self.edges.scores(graphs), graphs.edge_graph
            counts = np.bincount(owner[scores > self.bars[0]], minlength=len(graphs))
            wanted = -(-counts // 2) if looks_left else counts
            is_cut = np.zeros(len(rows), bool)
            is_cut[highest(scores, owner, wanted[owner], self.bars[0])] = True
            is_added[rows[is_cut]] = True
            graphs, rows = graphs.without_edges(is_cut)[counts > 0], rows[~is_cut & (counts > 0)[owner]]
        return is_added


_STORED = TypeAdapter(Repair)


def _with_their_like(graphs: GraphSet, is_odd: np.ndarray) -> np.ndarray:
    """A trigger writes the same features into several nodes, and some of them happen to fit where they land."""
    features = graphs.node_features
    columns = np.column_stack([graphs.node_graph, features.codes[:, : _own_categories(graphs)]])
    group = np.unique(topology.hash_rows(np.hstack([columns, features.values.view(np.int32)])), return_inverse=True)[1]
    odd = np.bincount(group, is_odd)
    return is_odd | ((odd >= 2) & (odd >= np.bincount(group) / 3))[group]


def _own_categories(graphs: GraphSet) -> int:
    """What follows from a molecule's bonds comes last, and stays, so that the molecule can still be edited."""
    return len(graphs.node_features.categories) - graphs.molecular * len(chemistry.DERIVED_ATOM_CATEGORIES)


class Repairing(Network):
    """Outside training, repairs each graph first. Training graphs come repaired already."""

    def __init__(self, inner: Network) -> None:
        super().__init__()
        self.inner = inner
        self.repair: Repair | None = None
        self._state: Tensor | None = None

    @property
    def is_traceable(self) -> bool:
        return self.inner.is_traceable

    def forward(self, batch: Batch) -> Tensor:
        return self.inner(self._repaired(batch)[0])

    def embed_and_classify(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.inner.embed_and_classify(self._repaired(batch)[0])

    def rationale(self, batch: Batch) -> Tensor:
        """An edge that was repaired away ranks last."""
        repaired, kept = self._repaired(batch)
        own = self.inner.rationale(repaired)
        if kept is None:
            return own
        return own.new_full((len(kept),), float(own.min()) if len(own) else 0).masked_scatter(kept, own)

    def get_extra_state(self) -> Tensor:
        if self._state is None:
            assert self.repair is not None
            self._state = torch.frombuffer(bytearray(_STORED.dump_json(self.repair)), dtype=torch.uint8)
        return self._state

    def set_extra_state(self, state: Tensor) -> None:
        self.repair, self._state = _STORED.validate_json(state.cpu().numpy().tobytes()), state

    def _repaired(self, batch: Batch) -> tuple[Batch, Tensor | None]:
        if self.training or self.repair is None:
            return batch, None
        source = batch.source
        encoded, is_kept = source.derived(self._repair_set, source)
        kept = batch.tensor(is_kept[batch.edge_rows])
        weight = None if batch.edge_weight is None else batch.edge_weight[kept]
        return replace(encoded.batch(batch.positions), edge_weight=weight, tape=batch.tape), kept

    def _repair_set(self, source: EncodedSet) -> tuple[EncodedSet, np.ndarray]:
        assert self.repair is not None
        graphs, is_kept = self.repair.with_mask(source.graphs)
        return EncodedSet(graphs, source.encoder, source.device), is_kept
