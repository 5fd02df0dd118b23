"""A small picture of one graph, as plain values that a record can hold."""

import numpy as np
from pydantic import BaseModel

from graphward.graphs import Edits, GraphSet
from graphward.graphs.features import MISSING

MAX_NODES = 60
MAX_ATOMS = 120
MAX_EDGES = 300
_TOP_EDGES = 8
"""A cropped picture of scores shows the surroundings of this many edges."""

Pair = tuple[int, int]


class Chemistry(BaseModel):
    """What a molecule needs beyond its elements. Hydrogens are counted before any bond is added or removed."""

    charges: list[int]
    hydrogens: list[int]
    bonds: list[str]
    """The kind of each of `Sketch.edges`."""


class Sketch(BaseModel):
    """Nodes are numbered from 0 within the picture."""

    id: int
    labels: list[str] = []
    """Each node's first category, such as its element. Empty strings where nodes have none."""
    edges: list[Pair] = []
    """The edges before any edit."""
    added: list[Pair] = []
    removed: list[Pair] = []
    """These are among `edges`."""
    changed_nodes: list[int] = []
    """Nodes that were added, or whose features were rewritten."""
    scores: list[float] | None = None
    """From 0 to 1, for each of `edges`."""
    directed: bool = False
    chemistry: Chemistry | None = None
    """Present for a whole molecule."""
    cropped: str | None = None
    """What part of a large graph is shown, in words."""


def sketch(graphs: GraphSet, position: int, edits: Edits | None = None, marked: np.ndarray | None = None) -> Sketch:
    """One graph with its edits (named by positions in `graphs`), or with a score for each row of `graphs.edges`.

    Scores from 0 to 1 are kept as they are, and any others are stretched to that range.
    """
    edits = (edits or Edits()).moved(np.where(np.arange(len(graphs)) == position, 0, -1)).net(graphs.directed)
    graph = graphs[position].apply(Edits(nodes=edits.nodes, node_features=edits.node_features))
    rows = graph.edge_rows(edits.flips)
    added, changed = edits.flips[rows < 0, 1:], np.unique(edits.nodes[:, 1])
    interest = np.zeros(len(graph.edges))
    if marked is not None:
        interest = _unit_scores(marked[slice(*graphs.edge_ptr[position : position + 2])])
    is_edited = len(edits.flips) + len(changed) > 0
    top_ends = graph.edges[np.argsort(-interest, kind="stable")[:_TOP_EDGES]].ravel()
    centres = np.concatenate([edits.flips[:, 1:].ravel(), changed]) if is_edited else top_ends
    nodes = _surroundings(graph, centres, MAX_ATOMS if graph.molecular else MAX_NODES)
    number = np.full(graph.node_ptr[-1], -1)
    number[nodes] = np.arange(len(nodes))

    def shown(pairs: np.ndarray) -> list[Pair]:
        return [(u, v) for u, v in number[pairs].tolist() if u >= 0 and v >= 0]

    priority = interest.copy()
    priority[rows[rows >= 0]] = np.inf
    inside = np.flatnonzero((number[graph.edges] >= 0).all(axis=1))
    kept = np.sort(inside[np.argsort(-priority[inside], kind="stable")[:MAX_EDGES]])
    cropped = None
    if len(nodes) < len(number) or len(kept) < len(graph.edges):
        around = ", around the edits" if is_edited else "" if marked is None else ", around the top edges"
        cropped = f"{len(nodes)} of {len(number):,} nodes and {len(kept)} of {len(graph.edges):,} edges{around}"
    features = graph.node_features[nodes]
    return Sketch(
        id=int(graph.ids[0]),
        labels=_words(features.categories[0].vocabulary, features.codes[:, 0], "")
        if features.categories
        else [""] * len(nodes),
        edges=shown(graph.edges[kept]),
        added=shown(added)[:MAX_EDGES],
        removed=shown(graph.edges[np.intersect1d(kept, rows)]),
        changed_nodes=[node for node in number[changed].tolist() if node >= 0],
        scores=None if marked is None else interest[kept].round(3).tolist(),
        directed=graph.directed,
        chemistry=_chemistry(graph) if graph.molecular and not cropped else None,
        cropped=cropped,
    )


def _unit_scores(scores: np.ndarray) -> np.ndarray:
    scores = np.nan_to_num(scores.astype(float), posinf=0, neginf=0)
    if len(scores) and (scores.min() < 0 or scores.max() > 1):
        return (scores - scores.min()) / (np.ptp(scores) or 1)
    return scores


def _surroundings(graph: GraphSet, centres: np.ndarray, limit: int) -> np.ndarray:
    """Up to `limit` nodes, sorted: the centres, then their neighbors ring by ring."""
    size = graph.node_ptr[-1]
    if size <= limit:
        return np.arange(size)
    ring = np.array(list(dict.fromkeys(centres.tolist())) or [0])
    is_kept = np.zeros(size, bool)
    arcs = np.concatenate([graph.edges, graph.edges[:, ::-1]])
    arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
    # Nodes take turns to add a neighbor, so that one hub does not fill the picture.
    arcs = arcs[np.argsort(np.arange(len(arcs)) - np.searchsorted(arcs[:, 0], arcs[:, 0]), kind="stable")]
    while len(ring) and is_kept.sum() < limit:
        is_kept[ring[: limit - is_kept.sum()]] = True
        reached = arcs[is_kept[arcs[:, 0]] & ~is_kept[arcs[:, 1]], 1]
        ring = reached[np.sort(np.unique(reached, return_index=True)[1])]
    return np.flatnonzero(is_kept)


def _words(vocabulary: tuple[str, ...], codes: np.ndarray, missing: str) -> list[str]:
    return [missing if code == MISSING else vocabulary[code] for code in codes.tolist()]


def _chemistry(molecule: GraphSet) -> Chemistry:
    atoms, bonds = molecule.node_features, molecule.edge_features
    charges = atoms.categories[atoms.names.index("charge")].vocabulary
    return Chemistry(
        charges=[int(charge) for charge in _words(charges, atoms.column("charge"), "0")],
        hydrogens=atoms.column("hydrogens").clip(0).tolist(),
        bonds=_words(bonds.categories[0].vocabulary, bonds.column("bond"), "other"),
    )
