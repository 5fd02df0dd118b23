"""Hierarchies of clusters with low structural entropy (Li and Pan 2016)."""

import numpy as np
import scipy.sparse

from graphward.graphs.graphset import GraphSet

_MOST_ROUNDS = 24


def entropy_tree(graphs: GraphSet, levels: int) -> np.ndarray:
    """`[nodes, levels]`: each node's cluster at each level, finest first, named by its lowest node in the graph.

    The entropy is `-sum_a cut(a) / V log2(volume(a) / volume(parent(a)))`, where V is twice a graph's edges. Each
    level groups the one below. In each round, all neighboring clusters that are each other's best partner merge, if
    that lowers the entropy. The rounds are limited, so the time is about linear in the edges.
    """
    start = graphs.node_ptr[graphs.node_graph]
    cluster, tree = np.arange(len(start)), np.empty((len(start), levels), np.int64)
    total = 2.0 * graphs.num_edges[graphs.node_graph]
    for level in range(levels):
        volume = np.bincount(cluster, graphs.degrees, len(cluster))
        cluster = _group(cluster[graphs.global_edges], volume / np.maximum(total, 1), start)[cluster]
        tree[:, level] = cluster - start
    return tree


def _group(ends: np.ndarray, share: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The group of each item, given the edges between items and each item's share of its graph's volume."""
    count = len(share)
    group, inner = np.arange(count), np.zeros(count)
    u, v, links = ends[:, 0], ends[:, 1], np.ones(len(ends))
    for _ in range(_MOST_ROUNDS):
        apart = u != v
        pairs = np.minimum(u, v)[apart], np.maximum(u, v)[apart]
        joined = scipy.sparse.csr_array((links[apart], pairs), shape=(count, count)).tocoo()
        u, v, links = joined.row.astype(np.int64), joined.col.astype(np.int64), joined.data
        # Up to a constant, a group adds (edges between its members) * log(its share) to the entropy.
        gain = inner[u] * np.log(share[u]) + inner[v] * np.log(share[v])
        gain -= (inner[u] + inner[v] + links) * np.log(share[u] + share[v])
        # Ties go by a hash of the pair: in node order, a long path would merge one pair a round.
        mixed = ((u - start[u] + 1) * 40503 ^ (v - start[u] + 1) * 69069) * 48271 % 65521
        best, key = np.full(count, -1), np.empty(len(u), np.int64)
        key[np.argsort((gain * 2**20).round().astype(np.int64) << 16 | mixed, kind="stable")] = np.arange(len(u))
        np.maximum.at(best, u, key)
        np.maximum.at(best, v, key)
        merges = (best[u] == key) & (best[v] == key) & (gain > 1e-9)
        if not merges.any():
            break
        kept, absorbed, renamed = u[merges], v[merges], np.arange(count)
        inner[kept] += inner[absorbed] + links[merges]
        share[kept] += share[absorbed]
        renamed[absorbed] = kept
        active = np.isin(start[u], start[kept])
        group, u, v, links = renamed[group], renamed[u[active]], renamed[v[active]], links[active]
    return group
