"""Batches, gathered from a set that is encoded once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor

from graphward.core.jit import kernel
from graphward.graphs import GraphSet, segments, topology
from graphward.graphs.topology import Neighbors
from graphward.nn.cpu.calling import Autograd
from graphward.nn.encoding import Encoder, SparseRows

T = TypeVar("T")
Normalization = Literal["sum", "mean", "symmetric"]
NODES_PER_CHUNK = 6000
"""Inference takes about this many nodes at a time, so that activations stay in the processor's cache."""


@dataclass(eq=False)
class Structure:
    """The adjacency of a batch. Messages flow from a node's `incoming` neighbors to it."""

    node_ptr: np.ndarray
    incoming: Neighbors
    outgoing: Neighbors
    num_edges: int
    device: torch.device
    _scales: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, graphs: GraphSet, device: torch.device) -> Structure:
        incoming = topology.neighbors(graphs, receivers=not graphs.directed)
        outgoing = topology.neighbors(graphs, senders=False) if graphs.directed else incoming
        return cls(graphs.node_ptr.copy(), incoming, outgoing, len(graphs.edges), device)

    def scales(self, normalization: Normalization) -> tuple[np.ndarray, np.ndarray]:
        """What multiplies each node's row before and after a neighbor sum, with every edge at weight 1."""
        if normalization not in self._scales:
            ptr = self.incoming.ptr
            before = after = np.ones(len(ptr) - 1, np.float32)
            if normalization == "mean":
                after = 1 / np.maximum((ptr[1:] - ptr[:-1]).astype(np.float32), 1)
            elif normalization == "symmetric":
                before = after = 1 / np.sqrt((ptr[1:] - ptr[:-1]).astype(np.float32) + 1)
            self._scales[normalization] = before, after
        return self._scales[normalization]

    @cached_property
    def arcs(self) -> Tensor:
        """int64 `[3, arcs]`: the sender, the receiver and the edge of each message."""
        ptr, node, edge = self.incoming
        return torch.from_numpy(np.stack([node, segments.owners(ptr), edge])).to(self.device)

    @cached_property
    def node_graph(self) -> Tensor:
        return torch.from_numpy(segments.owners(self.node_ptr)).to(self.device)


@dataclass(eq=False)
class Batch:
    """What a network reads. Edge rows follow `graphs.edges`, so an undirected edge has one weight."""

    x: Tensor | SparseRows
    structure: Structure
    y: Tensor
    source: EncodedSet
    positions: np.ndarray
    node_rows: np.ndarray
    edge_weight: Tensor | None = None
    tape: list[tuple[Tensor, Tensor]] | None = None
    """When set, operations append `(out, sent)`: an edge from j to i would add `sent[j]` to `out[i]`."""
    use_kernels: bool = True
    """False takes the plain torch operations on the CPU too, which can be differentiated twice."""
    apply: Callable[..., Tensor] = Autograd.apply
    """Runs a kernel operation, and notes it for differentiation."""

    def __len__(self) -> int:
        return len(self.positions)

    def weighted(self, edge_weight: Tensor | None) -> Batch:
        return replace(self, edge_weight=edge_weight)

    @property
    def dense_x(self) -> Tensor:
        return self.x.dense() if isinstance(self.x, SparseRows) else self.x

    @cached_property
    def graphs(self) -> GraphSet:
        return self.source.graphs[self.positions]

    @cached_property
    def edge_rows(self) -> np.ndarray:
        return segments.select(self.source.graphs.edge_ptr, self.positions)[0]

    @cached_property
    def edge_attr(self) -> Tensor:
        return self.tensor(self.source.edge_attr.take(self.edge_rows, axis=0))

    def per_node(self, compute: Callable[[GraphSet], np.ndarray]) -> np.ndarray:
        """This batch's rows of an array that `compute` makes once for the whole set, such as cycle counts."""
        return self.source.derived(compute).take(self.node_rows, axis=0)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.structure.device)


class EncodedSet:
    """A `GraphSet` ready to be batched."""

    def __init__(self, graphs: GraphSet, encoder: Encoder, device: torch.device | str = "cpu") -> None:
        self.graphs, self.encoder, self.device = graphs, encoder, torch.device(device)
        self._values, self._codes = encoder.encode_nodes(graphs)
        self._width = encoder.nodes.width
        self._structure = Structure.of(graphs, self.device)
        self._derived: dict[Callable[[Any], Any], Any] = {}

    def __len__(self) -> int:
        return len(self.graphs)

    @cached_property
    def edge_attr(self) -> np.ndarray:
        return self.encoder.encode_edges(self.graphs.edge_features)

    def derived(self, compute: Callable[[Any], T], of: Any = None) -> T:
        """`compute(of)`, by default of the graphs, made once for this set."""
        if compute not in self._derived:
            self._derived[compute] = compute(self.graphs if of is None else of)
        return self._derived[compute]

    def batch(self, positions: np.ndarray | None = None) -> Batch:
        """The graphs at these positions, or all of them."""
        positions = np.arange(len(self)) if positions is None else np.array(positions, np.int64)
        graphs, whole = self.graphs, self._structure
        node_ptr, rows, num_edges, *lists = _gather(positions, graphs.node_ptr, graphs.edge_ptr, *whole.incoming)
        incoming = outgoing = Neighbors(*lists)
        if graphs.directed:
            outgoing = Neighbors(*_gather(positions, graphs.node_ptr, graphs.edge_ptr, *whole.outgoing)[3:])
        values = torch.from_numpy(self._values.take(rows, axis=0)).to(self.device)
        x = SparseRows(values, self._codes.take(rows, axis=0), self._width) if self._codes.shape[1] else values
        structure = Structure(node_ptr, incoming, outgoing, num_edges, self.device)
        y = torch.from_numpy(graphs.y[positions]).to(self.device)
        return Batch(x, structure, y, self, positions, rows, use_kernels=self.device.type == "cpu")

    def chunks(self) -> Iterator[Batch]:
        """The whole set, in order."""
        return map(self.batch, segments.chunks(self.graphs.node_ptr, NODES_PER_CHUNK))


@kernel
def _gather(
    positions: np.ndarray,
    node_ptr: np.ndarray,
    edge_ptr: np.ndarray,
    ptr: np.ndarray,
    node: np.ndarray,
    edge: np.ndarray,
) -> tuple:
    nodes = arcs = edges = 0
    for g in positions:
        nodes += node_ptr[g + 1] - node_ptr[g]
        arcs += ptr[node_ptr[g + 1]] - ptr[node_ptr[g]]
    new_node_ptr, new_ptr = np.zeros(len(positions) + 1, np.int64), np.zeros(nodes + 1, np.int64)
    rows, new_node, new_edge = np.empty(nodes, np.int64), np.empty(arcs, np.int32), np.empty(arcs, np.int32)
    nodes = arcs = 0
    for k, g in enumerate(positions):
        start, stop = node_ptr[g], node_ptr[g + 1]
        first, last = ptr[start], ptr[stop]
        node_shift, edge_shift = nodes - start, edges - edge_ptr[g]
        # Unsigned indices spare the check for negative ones, and let these loops vectorise.
        for i in range(stop - start):
            rows[np.uint64(nodes + i)] = start + i
            new_ptr[np.uint64(nodes + i + 1)] = ptr[np.uint64(start + i + 1)] + arcs - first
        for i in range(last - first):
            new_node[np.uint64(arcs + i)] = node[np.uint64(first + i)] + node_shift
            new_edge[np.uint64(arcs + i)] = edge[np.uint64(first + i)] + edge_shift
        nodes, arcs, edges = nodes + stop - start, arcs + last - first, edges + edge_ptr[g + 1] - edge_ptr[g]
        new_node_ptr[k + 1] = nodes
    return new_node_ptr, rows, edges, new_ptr, new_node, new_edge
