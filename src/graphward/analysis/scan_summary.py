"""`ScanSummary`: the content of a scan's `summary.json`."""

from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import BaseModel

from graphward.analysis.records import FORMAT
from graphward.analysis.sketch import Sketch, sketch
from graphward.core.version import VERSION
from graphward.detection.result import Scan, Verdict
from graphward.graphs import GraphSet, Label
from graphward.io import describe

_SUSPECTS = 12
_BINS = 40


class Suspect(BaseModel):
    id: int
    label: Label | None
    score: float
    flagged: bool
    reason: str
    sketch: Sketch


class ClassScores(BaseModel):
    label: Label
    graphs: int
    flagged: int
    histogram: list[int]
    """Graphs in equal bins across `ScanSummary.score_range`."""
    flagged_histogram: list[int]


class ScanSummary(BaseModel):
    format: int = FORMAT
    graphward: str = VERSION
    command: str
    verdict: Verdict
    target: Label | None
    """The label that the poison most likely aims at. None under the verdict `no evidence`."""
    p_value: float
    false_alarm_rate: float
    graphs: int
    flagged: int
    evidence: list[str]
    score_range: tuple[float, float]
    classes: list[ClassScores]
    suspects: list[Suspect]
    """The most suspect graphs: the flagged ones first, and by falling score."""
    data: dict[str, Any]
    """What `graphward info --json` prints."""

    @classmethod
    def of(cls, graphs: GraphSet, scan: Scan, command: str) -> ScanSummary:
        bins, labels = np.histogram_bin_edges(scan.scores, _BINS), graphs.labels
        members = [graphs.y == code for code in range(len(graphs.classes))]
        return cls(
            command=command,
            verdict=scan.verdict,
            target=None if scan.target is None else graphs.classes[scan.target],
            p_value=scan.p_value,
            false_alarm_rate=scan.false_alarm_rate,
            graphs=len(graphs),
            flagged=int(scan.flagged.sum()),
            evidence=list(scan.evidence),
            score_range=(bins[0], bins[-1]),
            classes=[
                ClassScores(
                    label=label,
                    graphs=int(mask.sum()),
                    flagged=int(scan.flagged[mask].sum()),
                    histogram=np.histogram(scan.scores[mask], bins)[0].tolist(),
                    flagged_histogram=np.histogram(scan.scores[mask & scan.flagged], bins)[0].tolist(),
                )
                for label, mask in zip(graphs.classes, members, strict=True)
            ],
            suspects=[
                Suspect(
                    id=int(graphs.ids[position]),
                    label=labels[position],
                    score=float(scan.scores[position]),
                    flagged=bool(scan.flagged[position]),
                    reason=scan.reasons[position],
                    sketch=sketch(graphs, position, marked=scan.edge_scores),
                )
                for position in np.lexsort([-scan.scores, ~scan.flagged])[:_SUSPECTS].tolist()
            ],
            data=describe(graphs),
        )

    @property
    def headline(self) -> str:
        return "This data looks poisoned." if self.verdict == "poisoned" else "No evidence of poison."

    @property
    def detail(self) -> str:
        test = f"p = {self.p_value:.2g}, at a false-alarm rate of {self.false_alarm_rate * 100:g}%"
        if self.verdict != "poisoned":
            return (
                f"Nothing in these {self.graphs:,} graphs stands out beyond chance ({test}). That does not prove "
                "the data clean: a few poisoned graphs, or a trigger made to blend in, can pass."
            )
        target = "" if self.target is None else f" The likely target is class “{self.target}”."
        share = self.flagged / self.graphs
        return f"{self.flagged:,} of {self.graphs:,} graphs ({share:.1%}) are flagged ({test}).{target}"
