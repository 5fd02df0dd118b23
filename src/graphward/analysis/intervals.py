"""95% intervals that cover both sources of chance: the seeds, and the graphs that were measured."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

_Z = 1.959964


class Estimate(BaseModel):
    """A mean over seeds, with its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:z.2f} ({self.low:z.2f} to {self.high:z.2f})"


class Observation(NamedTuple):
    """One seed's value of one metric."""

    value: float
    ids: np.ndarray
    influence: np.ndarray
    """What each graph adds to the value's error. The sum of squares is the variance from drawing the graphs."""
    efficiency: float = 1.0
    """Kish's effective share of the graphs, under 1 where a rare class weighs more than the others."""


Series = dict[int, Observation]
"""One metric, by seed."""


def estimate(series: Series) -> Estimate:
    """The mean of a share from 0 to 1. With one seed its interval is Wilson's.

    Student's interval over seeds and Wilson's over graphs add in quadrature. A graph that several seeds measured
    counts once, and the number of graphs is cut to the effective one (Korn and Graubard, 1998).
    """
    mean, over_seeds, variance, size = _spread(series)
    spread = max(mean * (1 - mean), 0)
    if variance > 0 and spread > 0:
        size = min(size, spread / variance)
    centre = (mean * size + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * math.sqrt(spread * size + _Z**2 / 4) / (size + _Z**2)
    low = mean - math.hypot(mean - centre + reach, over_seeds)
    high = mean + math.hypot(centre + reach - mean, over_seeds)
    return Estimate(mean=mean, low=max(low, 0), high=min(high, 1))


def estimate_difference(series: Series, limit: float = 1.0) -> Estimate:
    """The mean of a signed quantity. Where no graph differs, the interval keeps the width of Wilson's at 0."""
    mean, over_seeds, variance, size = _spread(series)
    reach = math.hypot(over_seeds, max(_Z * math.sqrt(variance), _Z**2 / (size + _Z**2)))
    return Estimate(mean=mean, low=max(mean - reach, -limit), high=min(mean + reach, limit))


def minus(first: Series, second: Series) -> Series:
    """Paired by seed and by graph, over the seeds that both have."""
    return {seed: _added(one, -1, second[seed]) for seed, one in first.items() if seed in second}


def combine(terms: Sequence[tuple[float, Series]]) -> Series:
    """A weighted sum, paired as in `minus`."""
    total = {seed: one._replace(value=0, influence=0 * one.influence) for seed, one in terms[0][1].items()}
    for weight, series in terms:
        total = {seed: _added(one, weight, series[seed]) for seed, one in total.items() if seed in series}
    return total


def _added(first: Observation, weight: float, second: Observation) -> Observation:
    value, efficiency = first.value + weight * second.value, min(first.efficiency, second.efficiency)
    if first.ids is second.ids or first.ids.tobytes() == second.ids.tobytes():
        return Observation(value, first.ids, first.influence + weight * second.influence, efficiency)
    influence = np.concatenate([first.influence, weight * second.influence])
    return Observation(value, np.concatenate([first.ids, second.ids]), influence, efficiency)


def _spread(series: Series) -> tuple[float, float, float, float]:
    """The mean, the half-width over seeds, the variance over graphs, and the number of distinct graphs."""
    values, ids, influences, efficiencies = zip(*series.values(), strict=True)
    count = len(values)
    mean = math.fsum(values) / count
    over_seeds = 0.0
    if count > 1:
        over_seeds = _student(count - 1) * math.dist(values, [mean] * count) / math.sqrt(count * (count - 1))
    graphs = np.concatenate(ids)
    by_graph = np.bincount(graphs, np.concatenate(influences)) / count
    size = np.count_nonzero(np.bincount(graphs)) * sum(efficiencies) / count
    return mean, over_seeds, float(by_graph @ by_graph), float(size)


@cache
def _student(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))
