"""Arithmetic on packed segments: segment `i` of an array is `array[ptr[i]:ptr[i + 1]]`."""

import numpy as np


def pointers(sizes: np.ndarray) -> np.ndarray:
    ptr = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=ptr[1:])
    return ptr


def owners(ptr: np.ndarray) -> np.ndarray:
    """The segment of each row."""
    return np.repeat(np.arange(len(ptr) - 1), np.diff(ptr))


def select(ptr: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the chosen segments, in their order, and the pointers into those rows."""
    sizes = ptr[chosen + 1] - ptr[chosen]
    new_ptr = pointers(sizes)
    return np.repeat(ptr[chosen] - new_ptr[:-1], sizes) + np.arange(new_ptr[-1]), new_ptr


def ranks(owner: np.ndarray) -> np.ndarray:
    """Each row's position within its segment, for sorted `owner`."""
    return np.arange(len(owner)) - np.searchsorted(owner, owner)


def chunks(ptr: np.ndarray, rows: int) -> list[np.ndarray]:
    """Consecutive runs of segments, each with about `rows` rows. A longer segment stays whole."""
    cuts = np.flatnonzero(np.diff(ptr[:-1] // rows)) + 1
    return np.split(np.arange(len(ptr) - 1), cuts) if len(ptr) > 1 else []
