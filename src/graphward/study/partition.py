"""Which graphs train, which test, and which get a trigger."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphward.attacks.runner import draw_donors
from graphward.core.errors import InputError, unknown
from graphward.core.seeds import stream
from graphward.graphs import GraphSet, Label, splits

PAPER_SHARE = 0.05
"""TRAP sets aside this share of all graphs to poison, and as many again to measure success on."""
MAX_HELD_OUT = 1000


@dataclass(frozen=True)
class Division:
    """The settings that decide a partition."""

    rule: str
    shares: tuple[float, float]
    seed: int
    reserved: tuple[int, float] | None = None
    """TRAP's split: the target class, and the share of all graphs that is set aside for poisoning."""
    test_ids: tuple[int, ...] | None = None
    """The graphs that a stored model was not trained on, which take the place of the test part."""


class Partition:
    def __init__(self, graphs: GraphSet, division: Division) -> None:
        self._graphs, self._division = graphs, division
        self._donors = self._reserved_held_out = np.empty(0, np.int64)
        if division.reserved:
            target, share = division.reserved
            order = stream(division.seed, "candidates").permutation(len(graphs))
            order = order[graphs.y[order] != target]
            measured, poisoned = (max(1, round(part * len(graphs))) for part in (PAPER_SHARE, share))
            if measured + poisoned >= len(order):
                raise InputError(f"Impossible poison rate: only {len(order)} graphs are outside the target class.")
            self._reserved_held_out, self._donors = order[:measured], order[measured : measured + poisoned]
        rest = np.delete(np.arange(len(graphs)), np.concatenate([self._donors, self._reserved_held_out]))
        validation, test = (share * len(graphs) / len(rest) for share in division.shares)
        parts = splits.split(graphs[rest], division.rule, (validation, test), stream(division.seed, "split"))
        self._train, self._validation, self._test = (rest[part] for part in parts)
        if division.test_ids is not None:
            self._test = np.flatnonzero(np.isin(graphs.ids, division.test_ids))
        self._known = np.sort(np.concatenate([self._train, self._validation, self._donors]))
        if not len(self._test) or len(np.unique(graphs.y[self._train])) < 2:
            raise InputError(
                f"The {division.rule} split of these {len(graphs)} graphs leaves no test graph, or a single class to "
                "train on. Use more graphs, or another --split."
            )

    @cached_property
    def known(self) -> GraphSet:
        """All that a trainer is handed and an attacker can poison: the validation graphs are no safer."""
        return self._graphs[self._known]

    @cached_property
    def test(self) -> GraphSet:
        return self._graphs[self._test]

    def for_training(
        self, known: GraphSet | None = None, poisoned: np.ndarray | None = None
    ) -> tuple[GraphSet, GraphSet]:
        """The training and validation graphs of `known`, or of an attacked copy. Reserved graphs join once poisoned."""
        known = self.known if known is None else known
        is_validation, is_training = np.isin(self._known, self._validation), np.isin(self._known, self._train)
        if poisoned is not None:
            is_training[poisoned] = ~is_validation[poisoned]
        return known[is_training], known[is_validation]

    def donors(self, fits: np.ndarray, target: int, rate: float) -> np.ndarray:
        """Random positions in `known` to poison, among those that `fits` allows."""
        if self._division.reserved:
            offered = np.searchsorted(self._known, self._donors[: max(1, round(rate * len(self._graphs)))])
            return offered[fits[offered]]
        return draw_donors(self.known, fits, target, rate, self._division.seed)

    def held_out(self, target: int) -> GraphSet:
        """The non-target graphs that success is measured on."""
        if self._division.reserved:
            return self._graphs[np.sort(self._reserved_held_out)]
        order = stream(self._division.seed, "held out").permutation(self._test)
        return self._graphs[np.sort(order[self._graphs.y[order] != target][:MAX_HELD_OUT])]


def target_class(graphs: GraphSet, label: Label | None) -> int:
    """The class with this label; by default the smallest, as in TRAP."""
    if label is None:
        return int(np.where(graphs.class_counts > 0, graphs.class_counts, len(graphs) + 1).argmin())
    names, wanted = [str(name) for name in graphs.classes], str(label).strip()
    for matches in (str.__eq__, _same_word_or_number):
        found = [code for code, name in enumerate(names) if matches(name, wanted)]
        if len(found) == 1:
            return found[0]
    raise unknown("target class", wanted, names)


def _same_word_or_number(first: str, second: str) -> bool:
    return first.lower().removesuffix(".0") == second.lower().removesuffix(".0")


def default_rule(graphs: GraphSet, reserves_candidates: bool) -> str:
    return "random" if reserves_candidates else "own" if "split" in graphs.columns else "stratified"
