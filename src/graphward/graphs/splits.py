"""Dividing a set into training, validation and test graphs."""

from typing import NamedTuple

import numpy as np

from graphward.core.errors import InputError, unknown
from graphward.graphs.graphset import GraphSet

RULES = ("stratified", "random", "scaffold", "size", "own", "group:COLUMN")
_IMBALANCE = 4


class Split(NamedTuple):
    """Sorted positions."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def is_imbalanced(class_counts: np.ndarray) -> bool:
    present = class_counts[class_counts > 0]
    return bool(present.max() > _IMBALANCE * present.min())


def group_column(rule: str | None) -> str | None:
    """The column that a rule groups by, which loading must keep."""
    return rule.partition(":")[2].strip() if rule and rule.lower().startswith("group:") else None


def split(graphs: GraphSet, rule: str, shares: tuple[float, float], rng: np.random.Generator) -> Split:
    """Divide by one of `RULES`, with about these validation and test shares.

    `size` tests on the largest graphs. `scaffold` and `group:COLUMN` keep each group in one part.
    """
    name, size = rule.lower(), len(graphs)
    if name == "own":
        if "split" not in graphs.columns:
            raise InputError("This data has no split of its own. Use --split stratified.")
        return Split(*(np.flatnonzero(graphs.columns["split"] == part) for part in Split._fields))
    order = rng.permutation(size)
    if name == "stratified":
        # Each class is spread evenly from 0 to 1, so every cut takes its share of each.
        place = np.empty(size)
        for label in np.unique(graphs.y):
            members = order[graphs.y[order] == label]
            place[members] = (np.arange(len(members)) + 0.5) / len(members)
    elif name == "random":
        place = (order + 0.5) / size
    elif name == "size":
        place = (np.argsort(np.lexsort([order, graphs.num_nodes])) + 0.5) / size
    elif name == "scaffold":
        from graphward.graphs import molecules

        place = _place_groups(molecules.scaffolds(graphs), shares[1], rng)
    elif column := group_column(rule):
        if column not in graphs.columns:
            raise unknown("column", column, graphs.columns)
        place = _place_groups(graphs.columns[column], shares[1], rng)
    else:
        raise unknown("split", rule, RULES)
    part = np.searchsorted([1 - sum(shares), 1 - shares[1]], place)
    return Split(*(np.flatnonzero(part == index) for index in range(3)))


def _place_groups(groups: np.ndarray, test_share: float, rng: np.random.Generator) -> np.ndarray:
    """Lay the groups from 0 to 1 in random order, except that one which would swamp the test set goes first."""
    _, group, sizes = np.unique(groups.astype(str), return_inverse=True, return_counts=True)
    order = np.lexsort([rng.permutation(len(sizes)), sizes <= test_share * len(groups) / 2])
    middle = np.empty(len(sizes))
    middle[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    return middle[group] / len(groups)
