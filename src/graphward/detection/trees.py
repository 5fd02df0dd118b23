"""Boosted trees as plain arrays, which a model folder can hold. scikit-learn's own form would need pickle."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from graphward.core.jit import kernel
from graphward.core.stored import Floats, Integers


@dataclass(frozen=True, eq=False)
class Trees:
    """Each array has a row for each node. Children come after their parent, and a leaf is its own child."""

    roots: Integers
    columns: Integers
    thresholds: Floats
    children: Integers
    values: Floats
    bias: float

    def __post_init__(self) -> None:
        # The kernel checks no index, and a stored model may be damaged.
        nodes = np.arange(len(self.values))
        shapes = self.columns.shape, self.thresholds.shape, self.values.shape, self.children.shape, self.roots.ndim
        if shapes != (nodes.shape,) * 3 + ((len(nodes), 2), 1) or not (
            np.isin(np.append(self.roots, self.children), nodes).all()
            and (self.children >= nodes[:, None]).all()
            and (self.columns >= 0).all()
        ):
            raise ValueError("These arrays do not form trees.")

    @classmethod
    def of(cls, fitted: HistGradientBoostingClassifier, offset: float = 0.0) -> Trees:
        """The same log-odds as `fitted.decision_function`, plus `offset`."""
        trees = [predictor.nodes for (predictor,) in fitted._predictors]
        sizes, nodes = [len(tree) for tree in trees], np.concatenate(trees)
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
        children = np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children)
        columns, bias = nodes["feature_idx"].astype(np.int64), fitted._baseline_prediction.item() + offset
        return cls(roots, columns, nodes["num_threshold"].copy(), children, nodes["value"].copy(), bias)

    def log_odds(self, table: np.ndarray) -> np.ndarray:
        if self.columns.max() >= table.shape[1]:
            raise ValueError("These trees were fitted on other columns.")
        return self.bias + _sum_of_leaves(table, self.roots, self.columns, self.thresholds, self.children, self.values)


@kernel
def _sum_of_leaves(
    table: np.ndarray,
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    sums, places = np.zeros(len(table)), np.empty(len(roots), np.uint64)
    for row in range(len(table)):
        for tree in range(len(roots)):
            places[tree] = roots[tree]
        # All trees descend in step, so that the processor overlaps their loads and mispredicts no branch.
        is_moving = True
        while is_moving:
            is_moving = False
            for tree in range(len(roots)):
                node = places[tree]
                goes_right = table[row, np.uint64(columns[node])] > thresholds[node]
                places[tree] = children[node, np.uint64(goes_right)]
                is_moving |= places[tree] != node
        for node in places:
            sums[row] += values[node]
    return sums
