"""The adversarial transfer attack of CASR's evaluation."""

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from graphward.attacks.base import Attack
from graphward.core.errors import UnsupportedError
from graphward.graphs import Category, Features, GraphSet


class ATA(Attack):
    """No edits, but test graphs from another distribution: another set, or the data's own shifted test set."""

    to: str | None = None
    """The set to test on. Without it, the data's own split is the shift, as in Spurious-Motif."""
    under: str | None = None
    """A perturbation to run on the shifted graphs too."""
    align: Literal["name", "frequency"] | None = None
    """How node categories are matched. TU sets number theirs arbitrarily, so two of those match by frequency."""

    unit: ClassVar[str] = "none"

    @property
    def takes_budget(self) -> bool:
        return self.under is not None

    def extent(self) -> str:
        return f"tested on {self.to}" if self.to else "the data's own test set"

    def check(self, graphs: GraphSet) -> None:
        if self.to is None and "split" not in graphs.columns:
            raise UnsupportedError("This data has no shifted test set of its own. Name one, as in ata:to=DATA.")

    def test_graphs(self, source: GraphSet, other: GraphSet) -> GraphSet:
        """The test graphs of `other`, in the classes and features of `source`."""
        names, other_names = [str(label) for label in source.classes], [str(label) for label in other.classes]
        if not set(other_names) <= set(names):
            raise UnsupportedError(f"The classes of {self.to}, {other_names}, are not among {names}.")
        if "split" in other.columns:
            other = other[other.columns["split"] == "test"]
        ours, theirs = source.node_features, other.node_features
        both_tu = source.origin.format == other.origin.format == "tu" and ours.categories != theirs.categories
        if self.align == "frequency" or (self.align is None and both_tu):
            theirs = _matched_by_frequency(theirs, ours)
        features = theirs.aligned(ours.categories, ours.numeric)
        y = np.array([names.index(name) for name in other_names])[other.y]
        return replace(other, node_features=features, y=y, classes=source.classes)


def _matched_by_frequency(theirs: Features, ours: Features) -> Features:
    """Their k-th commonest category takes the name of our k-th commonest."""
    categories = []
    for category, reference in zip(theirs.categories, ours.categories, strict=False):
        words = np.array([f"unmatched {word}" for word in category.vocabulary], object)
        for own, other in zip(_by_frequency(theirs, category), _by_frequency(ours, reference), strict=False):
            words[own] = reference.vocabulary[other]
        categories.append(Category(reference.name, tuple(words)))
    return replace(theirs, codes=theirs.codes[:, : len(categories)], categories=tuple(categories))


def _by_frequency(features: Features, category: Category) -> np.ndarray:
    counts = np.bincount(features.column(category.name) + 1, minlength=len(category.vocabulary) + 1)[1:]
    return np.argsort(-counts, kind="stable")
