"""Structure that is computed from the edges: neighbors, components, bridges and hashes."""

from typing import NamedTuple

import numpy as np

from graphward.core.jit import kernel
from graphward.graphs.graphset import GraphSet

_WEISFEILER_LEHMAN_ROUNDS = 4


class Neighbors(NamedTuple):
    """Compressed rows. Node `i` has `node[ptr[i]:ptr[i + 1]]` as neighbors, by the same rows of `edge`."""

    ptr: np.ndarray
    node: np.ndarray
    edge: np.ndarray


def neighbors(graphs: GraphSet, *, senders: bool = True, receivers: bool = True) -> Neighbors:
    """For each node, those that send to it and those that it sends to, in global numbers.

    In an undirected set, each node's neighbors come sorted.
    """
    return Neighbors(*_compress(graphs.global_edges, graphs.node_ptr[-1], senders, receivers))


def count_components(graphs: GraphSet) -> np.ndarray:
    """Connected components of each graph, ignoring direction."""
    _, is_root = _depth_first(*neighbors(graphs), len(graphs.edges))
    return np.bincount(graphs.node_graph[is_root], minlength=len(graphs))


def bridges(graphs: GraphSet) -> np.ndarray:
    """Whether removing each edge would split a component, ignoring direction."""
    return _depth_first(*neighbors(graphs), len(graphs.edges))[0]


def graph_hashes(graphs: GraphSet) -> np.ndarray:
    """A hash of structure and node features that ignores node order. Isomorphic graphs share it."""
    features = graphs.node_features
    rows = np.hstack([features.codes, features.values.view(np.int32)]).astype(np.int64)
    around, colors = neighbors(graphs), hash_rows(rows)
    for _ in range(_WEISFEILER_LEHMAN_ROUNDS):
        running = np.append(np.uint64(0), np.cumsum(colors[around.node]))
        colors = hash_rows(np.column_stack([colors, np.diff(running[around.ptr])]))
    return np.add.reduceat(colors, graphs.node_ptr[:-1])


def hash_rows(rows: np.ndarray) -> np.ndarray:
    state = np.ones(len(rows), np.uint64)
    for column in rows.T:
        state = (state + column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ state >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
        state ^= state >> np.uint64(32)
    return state


@kernel
def _compress(edges: np.ndarray, num_nodes: int, senders: bool, receivers: bool) -> tuple[np.ndarray, ...]:
    ptr = np.zeros(num_nodes + 2, np.int64)
    for row in range(len(edges)):
        ptr[edges[row, 1] + 2] += senders
        ptr[edges[row, 0] + 2] += receivers
    for i in range(num_nodes + 1):
        ptr[i + 1] += ptr[i]
    node, edge = np.empty(ptr[-1], np.int32), np.empty(ptr[-1], np.int32)
    for row in range(len(edges)):
        for end in range(0 if receivers else 1, 2 if senders else 1):
            slot = ptr[edges[row, end] + 1]
            node[slot], edge[slot] = edges[row, 1 - end], row
            ptr[edges[row, end] + 1] += 1
    return ptr[:-1], node, edge


@kernel
def _depth_first(ptr: np.ndarray, node: np.ndarray, edge: np.ndarray, num_edges: int) -> tuple[np.ndarray, ...]:
    """Tarjan's search, without recursion: which edges are bridges, and which nodes start a component."""
    count = len(ptr) - 1
    is_bridge, is_root = np.zeros(num_edges, np.bool_), np.zeros(count, np.bool_)
    visit, lowest = np.zeros(count, np.int64), np.zeros(count, np.int64)
    parent, entered_by, cursor = np.full(count, -1), np.full(count, -1), ptr.copy()
    clock = 0
    for root in range(count):
        is_root[root] = visit[root] == 0
        here = root if is_root[root] else -1
        while here >= 0:
            if visit[here] == 0:
                clock += 1
                visit[here] = lowest[here] = clock
            if cursor[here] < ptr[here + 1]:
                there, by = node[cursor[here]], edge[cursor[here]]
                cursor[here] += 1
                if visit[there] == 0:
                    parent[there], entered_by[there] = here, by
                    here = there
                elif by != entered_by[here]:
                    lowest[here] = min(lowest[here], visit[there])
            else:
                if parent[here] >= 0:
                    lowest[parent[here]] = min(lowest[parent[here]], lowest[here])
                    is_bridge[entered_by[here]] = lowest[here] > visit[parent[here]]
                here = parent[here]
    return is_bridge, is_root
