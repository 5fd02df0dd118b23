"""What `ward` makes of a scan: which graphs go, and how far the rest are trusted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from graphward.detection import scanner
from graphward.graphs import GraphSet
from graphward.training.loop import Training

_SURE = 0.8


@dataclass(frozen=True)
class Screening:
    training: Training
    """Without the flagged graphs. Giving them another label would only turn the backdoor toward that class."""
    trust: np.ndarray
    """How likely each training graph is to be clean."""
    target: int | None = None
    caught: GraphSet | None = None
    """The flagged graphs that are surely poison."""

    @classmethod
    def skipped(cls, training: Training) -> "Screening":
        return cls(training, np.ones(len(training.graphs)))

    @property
    def natural(self) -> GraphSet:
        """The training graphs that very likely hold no trigger."""
        return self.training.graphs[self.trust >= min(_SURE, np.median(self.trust))]


def screen(training: Training) -> Screening:
    size, validation = len(training.graphs), training.validation
    graphs = GraphSet.concatenate([training.graphs, validation]) if validation else training.graphs
    if len(graphs) < scanner.MIN_GRAPHS or len(graphs.classes) > scanner.MAX_CLASSES:
        unscanned = training.facts | {"scan_verdict": "not run: too few graphs a class"}
        return Screening.skipped(replace(training, facts=unscanned))
    found = scanner.scan(graphs, seed=training.seed)
    facts: dict[str, Any] = {"scan_verdict": found.verdict, "dropped_graphs": int(found.flagged.sum())}
    if found.target is not None:
        facts["likely_target"] = graphs.classes[found.target]
        facts["dropped_ids"] = np.sort(graphs.ids[found.flagged]).tolist()
    # Scores give the set the benefit of the doubt, as a verdict must. Leaving out a clean graph costs far less.
    trust = expit(np.log(min(found.false_alarm_rate / found.p_value, 1)) - found.scores)
    is_kept = ~found.flagged
    kept = replace(
        training,
        graphs=training.graphs[is_kept[:size]],
        validation=validation[is_kept[size:]] if validation else None,
        facts=training.facts | facts,
    )
    return Screening(kept, trust[:size][is_kept[:size]], found.target, graphs[found.flagged & (trust < 1 - _SURE)])
