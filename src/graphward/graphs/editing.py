"""Making `Edits` on a `GraphSet`."""

from dataclasses import replace

import numpy as np

from graphward.graphs import chemistry, segments
from graphward.graphs.edits import Edits
from graphward.graphs.features import Features
from graphward.graphs.graphset import GraphSet


def apply(graphs: GraphSet, edits: Edits) -> GraphSet:
    graphs = set_nodes(graphs, edits)
    flips = edits.net(graphs.directed).flips
    if not len(flips):
        return graphs
    _check_pairs(graphs, flips)
    rows = graphs.edge_rows(flips)
    removed, added = rows[rows >= 0], flips[rows < 0]
    kept = np.delete(np.arange(len(graphs.edges)), removed)
    edge_graph = np.concatenate([graphs.edge_graph[kept], added[:, 0]])
    edges = np.concatenate([graphs.edges.take(kept, axis=0), added[:, 1:]])
    # Two sorted runs, which a stable sort merges in linear time.
    order = np.argsort((graphs.node_ptr[edge_graph] + edges[:, 0]) << 31 | edges[:, 1], kind="stable")
    rows = np.concatenate([kept, np.full(len(added), len(graphs.edges))])[order]
    truth = graphs.edge_truth
    edited = replace(
        graphs,
        edge_ptr=segments.pointers(np.bincount(edge_graph, minlength=len(graphs))),
        edges=edges.take(order, axis=0),
        edge_features=Features.concatenate([graphs.edge_features, graphs.new_edge])[rows],
        edge_truth=None if truth is None else np.append(truth, False)[rows],
    )
    return chemistry.refreshed(graphs, edited) if graphs.molecular else edited


def set_nodes(graphs: GraphSet, edits: Edits) -> GraphSet:
    """The graphs with the edits' nodes rewritten or added, and no edge flipped yet."""
    if not len(edits.nodes):
        return graphs
    position, node = edits.nodes.T
    sizes = graphs.num_nodes
    np.maximum.at(sizes, position, node + 1)
    node_ptr = segments.pointers(sizes)
    old_count = graphs.node_ptr[-1]
    rows = np.full(node_ptr[-1], -1)
    rows[np.arange(old_count) + (node_ptr - graphs.node_ptr)[graphs.node_graph]] = np.arange(old_count)
    rows[node_ptr[position] + node] = old_count + np.arange(len(node))
    if (rows < 0).any() or (node < 0).any():
        raise ValueError("New nodes must take the next free numbers of their graph.")
    features = Features.concatenate([graphs.node_features, edits.node_features])
    return replace(graphs, node_ptr=node_ptr, node_features=features[rows])


def _check_pairs(graphs: GraphSet, flips: np.ndarray) -> None:
    position, u, v = flips.T
    if flips.min() < 0 or position.max() >= len(graphs):
        raise ValueError("A flip names a graph or node that does not exist.")
    if (u == v).any() or (np.maximum(u, v) >= graphs.num_nodes[position]).any():
        raise ValueError("A flip must join two distinct nodes of its graph.")
