"""Random edits of many shapes: the examples from which the scan learns what an edited graph looks like."""

from dataclasses import replace

import numpy as np

from graphward.graphs import Edits, GraphSet

_HOSTS = 12
_FIRST, _SECOND = np.triu_indices(_HOSTS, 1)
_SHAPES = np.array(
    [
        (_FIRST % 2 == 0) & (_SECOND == _FIRST + 1),  # separate edges
        (_FIRST == 0) & (_SECOND <= 7),  # stars
        (_FIRST == 0) & (_SECOND <= 5),
        (_FIRST <= 1) & (_SECOND >= 2) & (_SECOND <= 4),  # two hubs
        (_SECOND == _FIRST + 1) & (_SECOND <= 6),  # a path
        _SECOND <= 3,  # dense blocks
        _SECOND <= 4,
        _SECOND <= 5,
    ]
)
_EDITS = 5


def with_added_edges(graphs: GraphSet, rng: np.random.Generator) -> tuple[GraphSet, np.ndarray]:
    """The graphs with a few edges added to each and the odd one removed, and a mask of the added edges."""
    hosts = rng.integers(graphs.num_nodes[:, None], size=(len(graphs), _HOSTS))
    # In a third of the graphs, some hosts are neighbors, so that added edges can close triangles.
    near = np.flatnonzero((rng.random(len(graphs)) < 1 / 3) & (graphs.num_edges > 0))
    rows = graphs.edge_ptr[near, None] + rng.integers(graphs.num_edges[near, None], size=(len(near), 2))
    hosts[near, 1:5] = graphs.edges[rows].reshape(-1, 4)
    shapes = _SHAPES[rng.integers(len(_SHAPES), size=len(graphs))]
    position, pair = np.nonzero(shapes & (rng.random(shapes.shape) < rng.uniform(0.6, 1.1, (len(graphs), 1))))
    ends = np.column_stack([hosts[position, _FIRST[pair]], hosts[position, _SECOND[pair]]])
    added = new_pairs(graphs, position, rng.permuted(ends, axis=1) if graphs.directed else ends)
    removed = _some_edges(graphs, rng.choice([0, 0, 0, 1, 2], len(graphs)), rng)
    edited = graphs.apply(Edits(np.concatenate([added, removed])))
    is_added = np.zeros(len(edited.edges), bool)
    is_added[edited.edge_rows(added)] = True
    if not len(graphs.edges):
        return edited, is_added
    # An attacker may give new edges any category, so ours copy those of real edges.
    codes = edited.edge_features.codes.copy()
    codes[is_added] = graphs.edge_features.codes[rng.integers(len(graphs.edges), size=len(added))]
    return replace(edited, edge_features=replace(edited.edge_features, codes=codes)), is_added


def with_altered_nodes(graphs: GraphSet, rng: np.random.Generator) -> tuple[GraphSet, np.ndarray]:
    """The graphs with a few nodes of each rewritten, or else a few edges removed, and a mask of those nodes."""
    features = graphs.node_features
    is_rewritten = (rng.random(len(graphs)) < 0.75) & bool(features.names)
    chosen = np.flatnonzero(is_rewritten)
    hosts = graphs.node_ptr[chosen, None] + rng.integers(graphs.num_nodes[chosen, None], size=(len(chosen), _EDITS))
    # Most triggers give all their nodes the same features, and favour rare ones.
    sources = draw_rare_nodes(graphs, hosts.shape, 0.5, rng)
    sources = np.where(rng.random((len(chosen), 1)) < 0.7, sources[:, :1], sources)
    codes, values = features.codes.copy(), features.values.copy()
    anywhere = rng.uniform(values.min(axis=0), values.max(axis=0), (len(chosen), 1, values.shape[1]))
    pull = rng.choice([0, 0, 0.2, 1], (len(chosen), 1, 1))
    codes[hosts], values[hosts] = features.codes[sources], (1 - pull) * features.values[sources] + pull * anywhere
    is_altered = (codes != features.codes).any(axis=1) | (values != features.values).any(axis=1)
    removed = _some_edges(graphs, _EDITS * ~is_rewritten, rng)
    is_altered[removed[:, 1:] + graphs.node_ptr[removed[:, :1]]] = True
    rewritten = replace(graphs, node_features=replace(features, codes=codes, values=values))
    return rewritten.apply(Edits(removed)), is_altered


def draw_rare_nodes(graphs: GraphSet, shape: tuple[int, ...], rarity: float, rng: np.random.Generator) -> np.ndarray:
    """Rows of nodes. At a `rarity` of 0 every node is as likely, and at 1 every kind of node."""
    _, kind, counts = np.unique(graphs.node_features.codes, axis=0, return_inverse=True, return_counts=True)
    weights = counts[kind] ** -rarity
    return rng.choice(len(weights), shape, p=weights / weights.sum())


def new_pairs(graphs: GraphSet, position: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Rows of `(position, u, v)`: those of the pairs that are no loop, repeat or edge already."""
    ends = ends if graphs.directed else np.sort(ends, axis=1)
    pairs = np.unique(np.column_stack([position, ends])[ends[:, 0] != ends[:, 1]], axis=0)
    return pairs[graphs.edge_rows(pairs) < 0]


def _some_edges(graphs: GraphSet, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of `(position, u, v)`: about `counts` edges of each graph, and at most about half of them."""
    shares = np.minimum(counts / np.maximum(graphs.num_edges, 1), 0.5)
    return graphs.edge_pairs(rng.random(len(graphs.edges)) < shares[graphs.edge_graph])
