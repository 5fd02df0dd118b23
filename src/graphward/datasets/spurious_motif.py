"""Spurious-Motif: graphs whose label is a motif, on a base shape that predicts it only in training."""

from dataclasses import replace
from itertools import product
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from graphward.core.errors import InputError
from graphward.core.methods import Share
from graphward.core.seeds import stream
from graphward.datasets.recipe import Recipe
from graphward.graphs import Features, GraphSet, Origin, pack, segments
from graphward.io import limits

Shape = tuple[int, list[tuple[int, int]]]
"""A number of nodes, and edges."""

_CLASSES = ("cycle", "house", "crane")
_BASES = np.array(["tree", "ladder", "wheel"], object)
_MOTIF_NODES = 5
_CYCLE = [(0, 1), (1, 2), (2, 3), (3, 4), (0, 4)]
_CRANES = {"original": [(1, 2), (2, 3), (3, 4), (1, 4), (0, 1), (0, 3)], "current": [*_CYCLE, (0, 2), (0, 3)]}
_SMALL = (range(3), range(8, 12), range(15, 20))
_LARGE = (range(3, 6), range(30, 50), range(60, 80))


class SpuriousMotif(Recipe):
    """A cycle, house or crane on a tree, ladder or wheel that goes with it by chance `bias` in training.

    From Wu et al., "Discovering Invariant Rationales for Graph Neural Networks" (2022). Unlike their files,
    edges run both ways and nodes are shuffled, so that neither gives the motif away.
    """

    bias: Share = 0.9
    test: Literal["larger", "same"] = "larger"
    """The size of the test graphs' bases. Validation and test bases are unbiased."""
    train_graphs: NonNegativeInt = 9000
    validation_graphs: NonNegativeInt = 3000
    test_graphs: NonNegativeInt = 6000
    seed: NonNegativeInt = 0
    crane: Literal["original", "current"] = "original"
    noise: Share = 0.05
    """Attempts to add an edge, as a share of each graph's edges."""

    def build(self) -> GraphSet:
        splits = (
            ("train", self.train_graphs, self.bias, _SMALL),
            ("validation", self.validation_graphs, 1 / 3, _SMALL),
            ("test", self.test_graphs, 1 / 3, _LARGE if self.test == "larger" else _SMALL),
        )
        count = sum(split[1] for split in splits)
        if not count:
            raise InputError("spurious-motif needs at least one graph.")
        limits.check_graphs(count)
        graphs = GraphSet.concatenate([self._split(*split) for split in splits if split[1]])
        return replace(graphs, ids=np.arange(1, count + 1), origin=Origin("spurious-motif", "generated"))

    def _split(self, name: str, count: int, bias: float, ranges: tuple[range, ...]) -> GraphSet:
        rng = stream(self.seed, f"spurious-motif {name}")
        y = rng.permutation(count) % 3
        base = (y + rng.choice(3, count, p=[bias, (1 - bias) / 2, (1 - bias) / 2])) % 3
        heights, rungs, spokes = ranges
        shapes = [
            [_tree(*p) for p in product((2, 3), heights)],
            [*map(_ladder, rungs)],
            [*map(_wheel, spokes)],
        ]
        choices = np.array([len(kind) for kind in shapes])
        shape = segments.pointers(choices)[base] + rng.integers(choices[base])
        bank = [one for kind in shapes for one in kind]
        base_sizes = np.array([size for size, _ in bank])[shape]
        limits.check_sizes(base_sizes + _MOTIF_NODES)
        node_ptr = segments.pointers(base_sizes + _MOTIF_NODES)
        motif_start = node_ptr[:-1] + base_sizes
        arcs = np.vstack(
            [
                _place([_CYCLE, [*_CYCLE, (1, 4)], _CRANES[self.crane]], y, motif_start),
                _place([edges for _, edges in bank], shape, node_ptr[:-1]),
                np.column_stack([node_ptr[:-1] + rng.integers(base_sizes), motif_start]),
            ]
        )
        node_graph = segments.owners(node_ptr)
        in_motif = np.arange(node_ptr[-1]) >= motif_start[node_graph]
        attempts = (self.noise * np.bincount(node_graph[arcs[:, 0]]) + 1e-9).astype(np.int64)
        noise = _non_edges(arcs, node_ptr, attempts, rng)
        arcs = np.vstack([arcs, noise[~in_motif[noise].all(axis=1)]])
        shuffled = np.argsort(node_graph + rng.random(len(node_graph)) / 2)
        values = rng.random((len(node_graph), 4), np.float32)
        return pack(
            np.diff(node_ptr),
            shuffled[arcs],
            y,
            _CLASSES,
            node_features=Features(np.empty((len(values), 0)), values, (), tuple(f"x[{i}]" for i in range(4))),
            arc_truth=in_motif[arcs].all(axis=1),
            columns={"split": np.full(count, name, object), "base": _BASES[base]},
        )


def _tree(branching: int, height: int) -> Shape:
    size = (branching ** (height + 1) - 1) // (branching - 1)
    return size, [((child - 1) // branching, child) for child in range(1, size)]


def _ladder(rungs: int) -> Shape:
    rails = [(node, node + 2) for node in range(2 * rungs - 2)]
    return 2 * rungs, rails + [(2 * rung, 2 * rung + 1) for rung in range(rungs)]


def _wheel(size: int) -> Shape:
    return size, [edge for node in range(1, size) for edge in ((0, node), (node, node % (size - 1) + 1))]


def _place(bank: list[list[tuple[int, int]]], chosen: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each graph, the edges of its chosen shape, numbered from its start."""
    rows, ptr = segments.select(segments.pointers(np.array([len(edges) for edges in bank])), chosen)
    return np.array([edge for edges in bank for edge in edges])[rows] + starts[segments.owners(ptr), None]


def _non_edges(arcs: np.ndarray, node_ptr: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Uniform pairs of distinct nodes that no arc joins. No graph here is complete, so the redraws end."""
    taken = np.sort(arcs.min(axis=1) << 31 | arcs.max(axis=1))
    graph = np.repeat(np.arange(len(counts)), counts)
    pairs, pending = np.empty((len(graph), 2), np.int64), np.arange(len(graph))
    while len(pending):
        owner = graph[pending, None]
        drawn = np.sort(rng.integers(node_ptr[owner], node_ptr[owner + 1], (len(pending), 2)), axis=1)
        pairs[pending] = drawn
        keys = drawn[:, 0] << 31 | drawn[:, 1]
        is_edge = taken[np.searchsorted(taken, keys).clip(max=len(taken) - 1)] == keys
        pending = pending[is_edge | (drawn[:, 0] == drawn[:, 1])]
    return pairs
