"""Files of numbers, one row a line, and their columns as features."""

import io
import re
from collections.abc import Sequence

import numpy as np

from graphward.core.errors import InputError
from graphward.graphs import Category, Features
from graphward.io.bundle import Bundle

_SEPARATORS = bytes.maketrans(b",;\r", b"  \n")
_WIDEST_RANGE = 4096


def read_matrix(bundle: Bundle, name: str, dtype: type, *, width: int = 0, rows: int = -1) -> np.ndarray:
    """`[rows, width]`. Commas, semicolons, tabs or spaces separate the numbers."""
    data = bundle.read(name).removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    if dtype is not np.int64 and re.search(rb'[;\t"]', data[:200]):
        data = re.sub(rb"(?<=\d),(?=\d)", b".", data)  # With another separator, such a comma is a decimal one.
    data = data.translate(_SEPARATORS, b'"')
    matrix = _parse(data, name, dtype) if data.strip() else np.empty((0, width or 1), dtype)
    if width and matrix.shape[1] != width:
        raise InputError(f"{name} has {matrix.shape[1]} numbers a line, and should have {width}.")
    if rows >= 0 and len(matrix) != rows:
        raise InputError(f"{name} has {len(matrix):,} lines, and should have {rows:,}. Is a file cut off?")
    return matrix


def _parse(data: bytes, name: str, dtype: type) -> np.ndarray:
    for kind in (dtype, np.float64):  # Whole numbers may be written as 1.0 or 1e+00.
        try:
            matrix: np.ndarray = np.loadtxt(io.BytesIO(data), kind, comments=None, ndmin=2)
        except ValueError:
            continue
        if matrix.dtype.kind == "i" or _are_valid(matrix, dtype):
            return matrix.astype(dtype, copy=False)
    width = 0
    for number, line in enumerate(io.BytesIO(data), 1):
        words = line.split()
        width = width or len(words)
        if words and len(words) != width:
            raise InputError(f"{name}, line {number}: {len(words)} numbers, not {width}. Is it cut off?")
        try:
            if not _are_valid(np.array([float(word) for word in words]), dtype):
                raise ValueError
        except ValueError:
            expected = "whole" if dtype is np.int64 else "finite"
            text = line.strip()[:40].decode(errors="replace")
            raise InputError(f"{name}, line {number}: expected {expected} numbers, found {text!r}.") from None
    raise InputError(f"{name} is not a table of numbers.")


def _are_valid(numbers: np.ndarray, dtype: type) -> bool:
    if dtype is np.int64:
        return bool((np.abs(numbers) < 2**53).all() and (numbers % 1 == 0).all())
    return bool((np.abs(numbers) <= np.finfo(np.float32).max).all())


def features_of(
    categorical: np.ndarray, names: Sequence[str], values: np.ndarray, prefix: str, *, from_zero: bool = False
) -> Features:
    """Vocabularies run from each column's least number to its greatest, gaps included, as in PyG's one-hot."""
    codes, categories = np.empty(categorical.shape, np.int32), []
    for position, (name, column) in enumerate(zip(names, categorical.T, strict=True)):
        low, high = (int(column.min()), int(column.max())) if len(column) else (0, -1)
        low = min(low, 0) if from_zero else low
        numbers = np.arange(low, high + 1) if high - low < _WIDEST_RANGE else np.unique(column)
        codes[:, position] = np.searchsorted(numbers, column)
        categories.append(Category(name, tuple(map(str, numbers.tolist()))))
    return Features(codes, values, tuple(categories), tuple(f"{prefix}[{i}]" for i in range(values.shape[1])))


def numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{number + 1}" for number in range(count)]


def category_lines(features: Features, separator: str) -> list[str]:
    """The inverse of `features_of`, for categories."""
    if (features.codes < 0).any():
        raise InputError("A node or edge has no category, which this format cannot express.")
    vocabularies = [category.vocabulary for category in features.categories]
    return [
        separator.join(words[code] for words, code in zip(vocabularies, row, strict=True)) for row in features.codes
    ]


def value_lines(features: Features, separator: str) -> list[str]:
    return [separator.join(map(str, row)) for row in features.values]


def as_file(lines: Sequence[object] | np.ndarray) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
