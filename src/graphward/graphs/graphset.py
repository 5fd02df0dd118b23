"""`GraphSet`: labelled graphs as packed arrays."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from graphward.graphs import segments
from graphward.graphs.edits import Edits
from graphward.graphs.features import Features, frozen

Label = str | int | float | bool
UNLABELLED = -1


@dataclass(frozen=True)
class Skipped:
    id: int
    reason: str


@dataclass(frozen=True)
class Origin:
    """Where a set came from, and what loading did to it."""

    name: str = "graphs"
    format: str = "python"
    path: str | None = None
    label: str | None = None
    """The column or attribute that held the labels."""
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences on what was merged, dropped or symmetrised."""
    self_loops: tuple[int, ...] = ()
    """The id of the graph of each distinct self-loop that loading dropped."""


@dataclass(frozen=True, eq=False, repr=False)
class GraphSet:
    """An immutable set of simple graphs. Build one with `graphward.load` or `graphs.pack`.

    A *position* is a graph's 0-based place in this set. An *id* is its 1-based place in the input, and stays
    with it through selections and edits.
    """

    node_ptr: np.ndarray
    """int64 `[graphs + 1]`. Every graph has at least one node."""
    edge_ptr: np.ndarray
    edges: np.ndarray
    """int32 `[edges, 2]`, numbered within each graph and sorted. Undirected edges appear once, with u < v."""
    node_features: Features
    edge_features: Features
    y: np.ndarray
    """int64 `[graphs]`: positions in `classes`, or `UNLABELLED`."""
    classes: tuple[Label, ...]
    """The labels as the user wrote them."""
    ids: np.ndarray
    directed: bool = False
    molecular: bool = False
    """Whether the features are those of `graphs.chemistry`, which edits keep up to date."""
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Text about each graph. `split` holds train, validation or test; `smiles` is the molecule as read."""
    edge_truth: np.ndarray | None = None
    """bool `[edges]`: the edges that cause the label, where the data knows them."""
    origin: Origin = Origin()
    new_edge: Features = field(default_factory=lambda: Features.blank(1))
    """The one row of features that an added edge gets. It is fixed at loading, so that subsets agree on it."""

    def __post_init__(self) -> None:
        for name in ("node_ptr", "edge_ptr", "y", "ids"):
            object.__setattr__(self, name, frozen(getattr(self, name), np.int64))
        object.__setattr__(self, "edges", frozen(self.edges, np.int32))
        edges = self.edge_features
        if self.new_edge.names != edges.names:
            single_bond = replace(edges, codes=np.zeros((1, len(edges.categories))), values=np.empty((1, 0)))
            object.__setattr__(self, "new_edge", single_bond if self.molecular else edges.typical())

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return (
            f"GraphSet({self.origin.name!r}, graphs={len(self)}, nodes={self.node_ptr[-1]}, "
            f"edges={len(self.edges)}, classes={list(self.classes)})"
        )

    def __getitem__(self, which: int | slice | Sequence[int] | np.ndarray) -> GraphSet:
        """The graphs at these positions, or under this mask. Positions may repeat."""
        chosen = np.atleast_1d(np.arange(len(self))[which])
        node_rows, node_ptr = segments.select(self.node_ptr, chosen)
        edge_rows, edge_ptr = segments.select(self.edge_ptr, chosen)
        return replace(
            self,
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            edges=self.edges.take(edge_rows, axis=0),
            node_features=self.node_features[node_rows],
            edge_features=self.edge_features[edge_rows],
            y=self.y[chosen],
            ids=self.ids[chosen],
            columns={name: column[chosen] for name, column in self.columns.items()},
            edge_truth=None if self.edge_truth is None else self.edge_truth[edge_rows],
        )

    @property
    def num_nodes(self) -> np.ndarray:
        return np.diff(self.node_ptr)

    @property
    def num_edges(self) -> np.ndarray:
        return np.diff(self.edge_ptr)

    @property
    def num_pairs(self) -> np.ndarray:
        """How many different flips each graph allows."""
        return self.num_nodes * (self.num_nodes - 1) // (1 if self.directed else 2)

    @property
    def labels(self) -> list[Label | None]:
        return [None if code == UNLABELLED else self.classes[code] for code in self.y]

    @property
    def class_counts(self) -> np.ndarray:
        return np.bincount(self.y[self.y != UNLABELLED], minlength=len(self.classes))

    @cached_property
    def node_graph(self) -> np.ndarray:
        """The position of each node's graph."""
        return frozen(segments.owners(self.node_ptr), np.int64)

    @cached_property
    def edge_graph(self) -> np.ndarray:
        return frozen(segments.owners(self.edge_ptr), np.int64)

    @cached_property
    def global_edges(self) -> np.ndarray:
        """`edges`, numbered by rows of `node_features`."""
        return frozen(self.edges + self.node_ptr[self.edge_graph, None], np.int64)

    @cached_property
    def degrees(self) -> np.ndarray:
        """Edges at each node, in either direction."""
        return frozen(np.bincount(self.global_edges.ravel(), minlength=self.node_ptr[-1]), np.int64)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that can change a result."""
        nodes, edges = self.node_features, self.edge_features
        schema = (self.classes, self.directed, self.molecular, nodes.categories, nodes.numeric)
        digest = hashlib.sha256(repr((*schema, edges.categories, edges.numeric)).encode())
        for array in (self.node_ptr, self.edge_ptr, self.edges, self.y, self.ids):
            digest.update(array.data)
        for array in (nodes.codes, nodes.values, edges.codes, edges.values):
            digest.update(array.tobytes())
        for name, column in sorted(self.columns.items()):
            digest.update(repr((name, column.tolist())).encode())
        return digest.hexdigest()[:32]

    def edge_rows(self, pairs: np.ndarray) -> np.ndarray:
        """The row in `edges` of each `(position, u, v)`, or -1 where there is no such edge."""
        ends = pairs[:, 1:] if self.directed else np.sort(pairs[:, 1:], axis=1)
        wanted = self._keys(ends + self.node_ptr[pairs[:, :1]])
        present = np.append(self._keys(self.global_edges), -1)
        rows = np.searchsorted(present[:-1], wanted)
        return np.where(present[rows] == wanted, rows, -1)

    def edge_pairs(self, rows: np.ndarray) -> np.ndarray:
        """The `(position, u, v)` of these rows of `edges`, or of a mask of them. It undoes `edge_rows`."""
        return np.column_stack([self.edge_graph[rows], self.edges[rows]])

    def without_edges(self, rows: np.ndarray) -> GraphSet:
        return self.apply(Edits(self.edge_pairs(rows)))

    def _keys(self, global_pairs: np.ndarray) -> np.ndarray:
        return global_pairs[:, 0] * self.node_ptr[-1] + global_pairs[:, 1]

    def relabelled(self, y: int | np.ndarray) -> GraphSet:
        return replace(self, y=np.broadcast_to(y, len(self)))

    def apply(self, edits: Edits) -> GraphSet:
        """A new set with the edits made, and every feature that derives from structure recomputed."""
        from graphward.graphs.editing import apply

        return apply(self, edits)

    @staticmethod
    def concatenate(parts: Sequence[GraphSet]) -> GraphSet:
        """One set of all these graphs, which share their classes."""
        first = parts[0]
        truths = [part.edge_truth for part in parts if part.edge_truth is not None]
        shared = [name for name in first.columns if all(name in part.columns for part in parts)]
        return replace(
            first,
            node_ptr=segments.pointers(np.concatenate([part.num_nodes for part in parts])),
            edge_ptr=segments.pointers(np.concatenate([part.num_edges for part in parts])),
            edges=np.concatenate([part.edges for part in parts]),
            node_features=Features.concatenate([part.node_features for part in parts]),
            edge_features=Features.concatenate([part.edge_features for part in parts]),
            y=np.concatenate([part.y for part in parts]),
            ids=np.concatenate([part.ids for part in parts]),
            columns={name: np.concatenate([part.columns[name] for part in parts]) for name in shared},
            edge_truth=np.concatenate(truths) if len(truths) == len(parts) else None,
        )

    def to_networkx(self) -> list[Any]:
        """One networkx graph for each graph, with its features as attributes."""
        from graphward.graphs.export import to_networkx

        return to_networkx(self)

    def to_pyg(self) -> list[Any]:
        """One PyG `Data` for each graph."""
        from graphward.graphs.export import to_pyg

        return to_pyg(self)
