"""Random flips, for many graphs at once."""

import numpy as np

from graphward.graphs import Edits, GraphSet, segments
from graphward.graphs.constraints import Constraints

_MOST_OVERDRAW = 30


def random_edits(graphs: GraphSet, budget: np.ndarray, constraints: Constraints, rng: np.random.Generator) -> Edits:
    """`budget` random flips in each graph, as far as the constraints allow."""
    return constraints.take(graphs, random_flips(graphs, 2 * budget + 4, constraints, rng), budget)


def random_flips(graphs: GraphSet, count: np.ndarray, constraints: Constraints, rng: np.random.Generator) -> np.ndarray:
    """About `count` additions and as many removals for each graph, distinct and each allowed on its own.

    They come graph by graph, and the next is of either kind with equal chance while both last.
    """
    kinds = [_additions(graphs, count, constraints, rng), _removals(graphs, count, constraints, rng)]
    arrivals = []
    for flips in kinds:
        clock = np.append(0, rng.exponential(size=len(flips)).cumsum())
        arrivals.append(clock[1:] - clock[np.searchsorted(flips[:, 0], flips[:, 0])])
    flips = np.concatenate(kinds)
    return flips[np.lexsort((np.concatenate(arrivals), flips[:, 0]))]


def distinct(graphs: GraphSet, flips: np.ndarray) -> np.ndarray:
    """The flips in their order, without repeats."""
    ends = flips[:, 1:] if graphs.directed else np.sort(flips[:, 1:], axis=1)
    keys = (graphs.node_ptr[flips[:, 0]] + ends[:, 0]) << 31 | ends[:, 1]
    return flips[np.sort(np.unique(keys, return_index=True)[1])]


def _additions(graphs: GraphSet, count: np.ndarray, constraints: Constraints, rng: np.random.Generator) -> np.ndarray:
    nodes = np.flatnonzero(constraints.joinable(graphs))
    ptr, free = np.searchsorted(nodes, graphs.node_ptr), graphs.num_pairs - graphs.num_edges
    # Most draws in a dense graph hit an edge.
    overdraw = np.minimum(graphs.num_pairs / np.maximum(free, 1), _MOST_OVERDRAW)
    draws = np.ceil(count * overdraw).astype(np.int64) * (np.diff(ptr) > 1) * (free > 0)
    owner = np.repeat(np.arange(len(graphs)), draws)
    choices = np.diff(ptr)[owner]
    first = rng.integers(choices)
    second = (first + rng.integers(1, choices)) % choices
    ends = nodes[ptr[owner, None] + np.column_stack([first, second])] - graphs.node_ptr[owner, None]
    flips = np.column_stack([owner, ends])
    return distinct(graphs, flips[graphs.edge_rows(flips) < 0])


def _removals(graphs: GraphSet, count: np.ndarray, constraints: Constraints, rng: np.random.Generator) -> np.ndarray:
    rows = np.flatnonzero(constraints.removable(graphs))
    owner = graphs.edge_graph[rows]
    rows = rows[np.argsort(owner + rng.random(len(rows)) / 2)][segments.ranks(owner) < count[owner]]
    return graphs.edge_pairs(rows)
