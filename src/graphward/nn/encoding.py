"""From the user's features to a network's input columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from graphward.core.methods import Options
from graphward.graphs import Category, Features, GraphSet

FeatureUse = Literal["all", "raw", "labels"]
"""`all` standardises numbers, `raw` leaves them, and `labels` uses categories alone where there are any."""

# Exact up to 11, then in steps of about half an octave.
_DEGREE_EDGES = np.array([*range(1, 13), 16, 24, 32, 48, 64, 96, 128, 256, 512])
_DEGREE = Category("degree", tuple(str(low) for low in (0, *_DEGREE_EDGES)))


@dataclass(frozen=True)
class SparseRows:
    """The matrix `[values, one_hot(codes)]`, without its zeros. `ops.linear` takes it in place of a tensor."""

    values: Tensor
    codes: np.ndarray
    """int32 `[rows, categories]`: the column that holds a 1, or -1."""
    width: int

    def dense(self) -> Tensor:
        one_hot = np.zeros((len(self.codes), self.width + 1), np.float32)
        one_hot[np.arange(len(self.codes))[:, None], self.codes] = 1
        categories = torch.from_numpy(one_hot[:, self.values.shape[1] : -1]).to(self.values.device)
        return torch.cat([self.values, categories], dim=1)


class Columns(Options):
    """The vocabulary and scaling of node features, or of edge features. Numbers come first, as in PyG."""

    categories: tuple[Category, ...]
    numeric: tuple[str, ...]
    mean: tuple[float, ...]
    std: tuple[float, ...]
    is_integer: bool = False
    """Whether a user's model takes these columns as integers, as it did in their own PyG data."""

    @classmethod
    def fit(cls, features: Features, use: FeatureUse) -> Columns:
        if use == "labels" and features.categories:
            features = features.aligned(features.categories, ())
        values = features.values
        mean, std = np.zeros(values.shape[1]), np.ones(values.shape[1])
        if use == "all" and len(values):
            # Scaling a rare indicator would blow it up.
            scaled = ~((values == 0) | (values == 1)).all(axis=0)
            mean[scaled], std[scaled] = values.mean(0, np.float64)[scaled], values.std(0, np.float64)[scaled]
            std[std < 1e-12] = 1
        return cls(
            categories=features.categories,
            numeric=features.numeric,
            mean=tuple(mean),
            std=tuple(std),
            is_integer=use == "raw" and features.is_integer,
        )

    @property
    def width(self) -> int:
        return len(self.numeric) + sum(len(category.vocabulary) for category in self.categories)

    def encode(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """The `values` and `codes` of `SparseRows`."""
        features = features.aligned(self.categories, self.numeric)
        starts = np.cumsum([len(self.numeric), *(len(c.vocabulary) for c in self.categories)], dtype=np.int32)
        values = (features.values - np.array(self.mean, np.float32)) / np.array(self.std, np.float32)
        return values, np.where(features.codes < 0, features.codes, features.codes + starts[:-1])


class Encoder(Options):
    """What a model knows of its input, fitted on training graphs and stored with the model."""

    nodes: Columns
    edges: Columns
    uses_degrees: bool
    """Graphs with no node features are described by degrees, which so follow every edit."""

    @classmethod
    def fit(cls, graphs: GraphSet, use: FeatureUse = "all") -> Encoder:
        uses_degrees = not graphs.node_features.names
        nodes = Columns.fit(_degree_features(graphs) if uses_degrees else graphs.node_features, use)
        return cls(nodes=nodes, edges=Columns.fit(graphs.edge_features, use), uses_degrees=uses_degrees)

    def encode_nodes(self, graphs: GraphSet) -> tuple[np.ndarray, np.ndarray]:
        return self.nodes.encode(_degree_features(graphs) if self.uses_degrees else graphs.node_features)

    @property
    def edge_width(self) -> int:
        return max(self.edges.width, 1)

    def encode_edges(self, features: Features) -> np.ndarray:
        """Dense rows; a column of ones where edges have no features."""
        if not self.edges.width:
            return np.ones((len(features), 1), np.float32)
        values, codes = self.edges.encode(features)
        return SparseRows(torch.from_numpy(values), codes, self.edges.width).dense().numpy()


def _degree_features(graphs: GraphSet) -> Features:
    codes = np.searchsorted(_DEGREE_EDGES, graphs.degrees, side="right")
    return Features(codes[:, None], np.empty((len(codes), 0)), (_DEGREE,))
