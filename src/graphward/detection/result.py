"""`Scan`: what a scan found. Reading it needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

Verdict = Literal["poisoned", "no evidence"]

METHODS = ("graphward", "spectral", "clustering")
FALSE_ALARM_RATE = 0.01


@dataclass(frozen=True, eq=False)
class Scan:
    """Arrays follow the positions of the scanned set."""

    scores: np.ndarray
    """float `[graphs]`: higher is more suspect. Roughly the log-odds of poison, except for the baselines."""
    flagged: np.ndarray
    """bool `[graphs]`: the graphs to remove. None is flagged under the verdict `no evidence`."""
    reasons: tuple[str, ...]
    """A sentence for each graph, empty where nothing stands out."""
    verdict: Verdict
    p_value: float
    false_alarm_rate: float
    """The verdict is `poisoned` where `p_value` is at most this."""
    target: int | None
    """The likely target, as a position in `graphs.classes`. None under the verdict `no evidence`."""
    edge_scores: np.ndarray
    """float `[edges]`, from 0 to 1: how suspect each row of `graphs.edges` is."""
    signals: Mapping[str, np.ndarray]
    """What went into the scores, by name, with one number for each graph."""
    evidence: tuple[str, ...]
    """The sentences behind the verdict."""
