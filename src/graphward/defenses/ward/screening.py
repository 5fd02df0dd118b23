"""What `ward` makes of a scan: which graphs go, which get their label back, and how far the rest are trusted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from graphward.detection import scanner
from graphward.detection.result import Scan
from graphward.graphs import GraphSet
from graphward.training.loop import Training

_SURE = 0.8


@dataclass(frozen=True)
class Screening:
    training: Training
    trust: np.ndarray
    """How likely each training graph's label is to be honest."""
    natural: GraphSet
    """The training graphs that very likely hold no trigger."""
    target: int | None = None

    @classmethod
    def skipped(cls, training: Training) -> "Screening":
        return cls(training, np.ones(len(training.graphs)), training.graphs)


def screen(training: Training) -> Screening:
    size, validation = len(training.graphs), training.validation
    graphs = GraphSet.concatenate([training.graphs, validation]) if validation else training.graphs
    if len(graphs) < scanner.MIN_GRAPHS or len(graphs.classes) > scanner.MAX_CLASSES:
        unscanned = training.facts | {"scan_verdict": "not run: too few graphs a class"}
        return Screening.skipped(replace(training, facts=unscanned))
    found, is_training = scanner.scan(graphs, seed=training.seed), np.arange(len(graphs)) < size
    # Scores give the set the benefit of the doubt, as a verdict must. Leaving out a clean graph costs far less.
    trust = expit(np.log(min(found.false_alarm_rate / found.p_value, 1)) - found.scores)
    y = np.where(is_training & (trust < 1 - _SURE), _former_labels(found, graphs.y), graphs.y)
    is_restored = y != graphs.y
    is_dropped = found.flagged & ~is_restored
    facts: dict[str, Any] = {"scan_verdict": found.verdict}
    if found.target is not None:
        facts["likely_target"] = graphs.classes[found.target]
        for name, mask in (("dropped", is_dropped), ("relabelled", is_restored)):
            facts |= {f"{name}_graphs": int(mask.sum()), f"{name}_ids": np.sort(graphs.ids[mask]).tolist()}
    graphs, is_kept = graphs.relabelled(y), is_training & ~is_dropped
    validation = graphs[~is_training & ~is_dropped] if validation else None
    return Screening(
        replace(training, graphs=graphs[is_kept], validation=validation, facts=training.facts | facts),
        np.where(is_restored, 1, trust)[is_kept],
        graphs[is_kept & (trust >= min(_SURE, np.median(trust[is_kept])))],
        found.target,
    )


def _former_labels(found: Scan, y: np.ndarray) -> np.ndarray:
    """For a flagged graph, the one other class that the rest of it points to, where there is one."""
    others = found.expected * (np.arange(found.expected.shape[1]) != y[:, None])
    return np.where(found.flagged & (others.max(axis=1) >= _SURE * others.sum(axis=1)), others.argmax(axis=1), y)
