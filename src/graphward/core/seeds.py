"""Named random streams. Nothing in graphward draws from global random state."""

import zlib

import numpy as np

from graphward.core.errors import InputError


def stream(seed: int, purpose: str) -> np.random.Generator:
    """The generator for one purpose. It ignores the method's name, so that comparisons are paired."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for work that takes an integer."""
    return int(rng.integers(2**31))


def check_seed(seed: int) -> int:
    if not 0 <= seed < 2**31:
        raise InputError(f"A seed is a whole number from 0 to {2**31 - 1}, not {seed}.")
    return seed
