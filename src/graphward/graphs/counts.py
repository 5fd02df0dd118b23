"""How many small cycles or cliques each edge lies in."""

from typing import Literal

import numpy as np
import scipy.sparse

from graphward.core.jit import kernel
from graphward.graphs.graphset import GraphSet

Pattern = Literal["cycles", "cliques"]
SIZES: dict[Pattern, range] = {"cycles": range(3, 7), "cliques": range(3, 6)}
UNCOUNTED = -1
_STEPS_PER_GRAPH, _STEPS_PER_EDGE = 300_000, 64
_FRESH = -2


def edge_counts(graphs: GraphSet, pattern: Pattern) -> np.ndarray:
    """`[edges, sizes]`: the chordless cycles, or the cliques, of each of `SIZES` through each edge.

    Direction is ignored, and of two opposite edges one holds the count. Triangles are always counted. Larger sizes
    share a number of steps that is linear in a graph's edges, and those past it are `UNCOUNTED` in that graph.
    """
    # Starting from hubs, and then leaving them out, keeps the search short (Chiba and Nishizeki 1985).
    order = np.argsort(graphs.node_graph << 32 | (graphs.degrees.max(initial=0) - graphs.degrees), kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    ends = rank[graphs.global_edges]
    low, high = np.minimum(ends[:, 0], ends[:, 1]), np.maximum(ends[:, 0], ends[:, 1])
    _, rows = np.unique(low << 31 | high, return_index=True)
    arcs = np.append(high[rows], low[rows]), np.append(low[rows], high[rows])
    around = scipy.sparse.csr_array((np.tile(rows, 2), arcs), shape=(len(order), len(order)))
    ptr, node = around.indptr.astype(np.int64), around.indices.astype(np.int32)
    counts = np.zeros((len(ends), len(SIZES[pattern])), np.int32)
    steps = _STEPS_PER_GRAPH + _STEPS_PER_EDGE * graphs.num_edges
    counted = _count(graphs.node_ptr, ptr, node, around.data, steps, pattern == "cliques", counts)
    counts[np.arange(counts.shape[1]) >= counted[graphs.edge_graph, None]] = UNCOUNTED
    return counts


@kernel
def _count(
    node_ptr: np.ndarray,
    ptr: np.ndarray,
    node: np.ndarray,
    edge: np.ndarray,
    steps: np.ndarray,
    cliques: bool,
    counts: np.ndarray,
) -> np.ndarray:
    """Grow paths from each node through later ones. Fills `counts`, and returns how many sizes each graph finished."""
    sizes = counts.shape[1]
    path, cursor = np.zeros(sizes + 2, np.int64), np.zeros(sizes + 2, np.int64)
    touches = np.zeros(len(ptr), np.uint8)  # Bit d is set while the node is a neighbor of path[d].
    links = np.zeros((sizes + 2, len(ptr)), np.int32)  # And this is the edge between them.
    counted = np.zeros(len(steps), np.int64)
    for g in range(len(steps)):
        left = steps[g]
        for column in range(sizes):
            last = column + 1
            for root in range(node_ptr[g], node_ptr[g + 1]):
                depth, path[0], cursor[0] = 0, root, _FRESH
                while depth >= 0 and left >= 0:
                    here, bit = path[depth], 1 << depth
                    # Neighbors are sorted, so a scan from the end stops at the first that is not later.
                    floor = here if cliques else root
                    if cursor[depth] == _FRESH:
                        cursor[depth] = slot = ptr[here + 1] - 1
                        while slot >= ptr[here] and node[slot] > floor:
                            there = node[slot]
                            if depth < last:
                                touches[there] |= bit
                                links[depth, there] = edge[slot]
                            elif touches[there] == bit - 1 if cliques else touches[there] == 1 and there > path[1]:
                                counts[edge[slot], column] += 1
                                for i in range(depth):
                                    if cliques or i == 0:
                                        counts[links[i, there], column] += 1
                                    for j in range(i + 1, depth + 1 if cliques else i + 2):
                                        counts[links[i, path[j]], column] += 1
                            slot -= 1
                        left -= (ptr[here + 1] - slot) * (column > 0)
                        if depth == last:
                            depth -= 1
                            continue
                    slot = cursor[depth]
                    if slot >= ptr[here] and node[slot] > floor:
                        there = node[slot]
                        cursor[depth] = slot - 1
                        if touches[there] == (2 * bit - 1 if cliques else bit):
                            depth += 1
                            path[depth], cursor[depth] = there, _FRESH
                    else:
                        for scanned in range(slot + 1, ptr[here + 1]):
                            touches[node[scanned]] &= bit - 1
                        depth -= 1
            if left < 0:
                break
            counted[g] += 1
    return counted
