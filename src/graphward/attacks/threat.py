"""What an attacker may do, and what they know."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphward.core.errors import InputError
from graphward.graphs import GraphSet
from graphward.graphs.constraints import Constraints


@dataclass(frozen=True)
class Budget:
    """Flips for each graph: a number, or a percentage of its edges."""

    amount: float
    is_percentage: bool

    @classmethod
    def parse(cls, text: str | int) -> Budget:
        match = re.fullmatch(r"(\d+)|(\d*\.?\d+) ?%", str(text).strip())
        amount = float(match[1] or match[2]) if match else 0
        if match is None or amount == 0 or (match[2] and amount > 100):
            raise InputError(
                f"Impossible budget '{text}'. Give a positive number of flips, such as 5, "
                "or a share of each graph's edges up to 100%, such as 3%."
            )
        return cls(amount, is_percentage=bool(match[2]))

    def __str__(self) -> str:
        return f"{self.amount:g}{'%' * self.is_percentage}"

    def flips(self, graphs: GraphSet) -> np.ndarray:
        """A percentage gives at least one flip, and no graph gets more flips than it has pairs."""
        wanted = np.maximum(graphs.num_edges * self.amount // 100, 1) if self.is_percentage else self.amount
        return np.minimum(wanted, graphs.num_pairs).astype(np.int64)


@dataclass(frozen=True)
class Threat:
    budget: Budget
    constraints: Constraints
    target: int | None = None
    """The class that a backdoor aims at. Perturbations aim at any wrong answer."""


@dataclass(frozen=True)
class Scene:
    """All that an attack is given beside its graphs and its victim."""

    threat: Threat
    known: GraphSet
    """The training graphs with their true labels, for surrogates and policies."""
    rng: np.random.Generator
    device: str = "cpu"
    facts: dict[str, Any] = field(default_factory=dict)
    """JSON values that the attack adds for the record."""
