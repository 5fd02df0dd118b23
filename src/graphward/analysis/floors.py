"""What a model must beat before its robustness means anything."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from graphward.analysis.intervals import Estimate, estimate
from graphward.analysis.metrics import balanced_share, share
from graphward.analysis.records import Floors


class FloorEstimates(BaseModel):
    majority: Estimate
    """Always answering the commonest training class."""
    edge_blind: Estimate
    """A model that reads node features and the node count, and no edge."""
    balanced_majority: Estimate
    balanced_edge_blind: Estimate
    duplicates: float
    """The share of test graphs that are also training graphs."""

    def leading(self, imbalanced: bool) -> tuple[float, float]:
        """The majority and edge-blind floors, on the scale of the accuracy that leads."""
        if imbalanced:
            return self.balanced_majority.mean, self.balanced_edge_blind.mean
        return self.majority.mean, self.edge_blind.mean


def estimate_floors(by_seed: Mapping[int, Floors]) -> FloorEstimates | None:
    by_seed = {seed: floors for seed, floors in by_seed.items() if floors.y}
    if not by_seed:
        return None
    series: dict[str, dict] = {}
    for seed, floors in by_seed.items():
        y = np.array(floors.y)
        ids = np.arange(len(y))
        for name, answers in (("majority", floors.majority), ("edge_blind", floors.edge_blind.predicted)):
            series.setdefault(name, {})[seed] = share(y == answers, ids)
            series.setdefault(f"balanced_{name}", {})[seed] = balanced_share(y == answers, y, ids)
    duplicates = float(np.mean([floors.duplicates / len(floors.y) for floors in by_seed.values()]))
    return FloorEstimates(**{name: estimate(values) for name, values in series.items()}, duplicates=duplicates)
