"""Node or edge features as the user gave them: named categories and named numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphward.core.errors import InputError

MISSING = -1
"""The code of an absent category, or of one that a vocabulary does not hold."""


@dataclass(frozen=True)
class Category:
    name: str
    vocabulary: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Features:
    """One row for each node, or for each edge."""

    codes: np.ndarray
    """int32 `[rows, len(categories)]`: positions in each vocabulary, or `MISSING`."""
    values: np.ndarray
    """float32 `[rows, len(numeric)]`, all finite."""
    categories: tuple[Category, ...] = ()
    numeric: tuple[str, ...] = ()
    is_integer: bool = False
    """Whether `values` came as an integer tensor, such as the indices that PyG embeds."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "codes", frozen(self.codes, np.int32))
        object.__setattr__(self, "values", frozen(self.values, np.float32))

    @classmethod
    def blank(cls, rows: int) -> Features:
        return cls(np.empty((rows, 0), np.int32), np.empty((rows, 0), np.float32))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray) -> Features:
        return replace(self, codes=self.codes.take(rows, axis=0), values=self.values.take(rows, axis=0))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(category.name for category in self.categories) + self.numeric

    def column(self, name: str) -> np.ndarray:
        """The codes of one category."""
        return self.codes[:, self.names.index(name)]

    def aligned(self, categories: Sequence[Category], numeric: Sequence[str]) -> Features:
        """These rows under another set's columns, matched by name. Unseen categories become `MISSING`."""
        if self.categories == tuple(categories) and self.numeric == tuple(numeric):
            return self
        own = {category.name: category for category in self.categories}
        absent = [c.name for c in categories if c.name not in own] + [n for n in numeric if n not in self.numeric]
        if absent and len(self):
            raise InputError(
                f"These graphs lack features that the model uses: {', '.join(absent[:5])}. "
                f"They have: {', '.join(self.names[:5]) or 'none'}."
            )
        codes = np.empty((len(self), len(categories)), np.int32)
        values = np.empty((len(self), len(numeric)), np.float32)
        if len(self):
            for position, category in enumerate(categories):
                new_code = {word: code for code, word in enumerate(category.vocabulary)}
                table = [new_code.get(word, MISSING) for word in own[category.name].vocabulary]
                codes[:, position] = np.array([*table, MISSING])[self.column(category.name)]
            values = self.values[:, [self.numeric.index(name) for name in numeric]]
        return Features(codes, values, tuple(categories), tuple(numeric), self.is_integer)

    def typical(self, rows: int = 1) -> Features:
        """Rows of the commonest categories and the mean numbers: what an added edge looks like."""
        known = (column[column != MISSING] for column in self.codes.T)
        codes = np.array([np.bincount(column).argmax() if len(column) else MISSING for column in known])
        values = self.values.sum(axis=0) / max(len(self), 1)
        if self.is_integer and len(self):
            values = np.quantile(self.values, 0.5, axis=0, method="lower")
        return replace(self, codes=np.tile(codes, (rows, 1)), values=np.tile(values, (rows, 1)))

    @staticmethod
    def concatenate(parts: Sequence[Features]) -> Features:
        """All rows, under the first part's columns and the union of the vocabularies."""
        categories = tuple(
            Category(
                name,
                tuple(
                    dict.fromkeys(
                        word
                        for part in parts
                        for other in part.categories
                        if other.name == name
                        for word in other.vocabulary
                    )
                ),
            )
            for name in (category.name for category in parts[0].categories)
        )
        parts = [part.aligned(categories, parts[0].numeric) for part in parts]
        codes = np.concatenate([part.codes for part in parts])
        return replace(parts[0], codes=codes, values=np.concatenate([part.values for part in parts]))


def frozen(array: np.ndarray, dtype: type) -> np.ndarray:
    """A contiguous, read-only view, so that values can be shared without copies."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
