"""`scan`: is this data already poisoned?"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphward import io
from graphward.analysis.scan_summary import ScanSummary
from graphward.api.display import framed
from graphward.core.files import check_unused, new_folder, write_atomically
from graphward.core.seeds import check_seed
from graphward.datasets import load
from graphward.detection import scanner
from graphward.detection.result import Scan
from graphward.graphs import GraphSet
from graphward.report import scan_page
from graphward.training.loop import check_trainable
from graphward.training.runtime import check_device


@dataclass(frozen=True, repr=False)
class ScanResult:
    graphs: GraphSet
    details: Scan
    summary: ScanSummary
    """What `summary.json` holds."""

    @property
    def verdict(self) -> str:
        """`poisoned` or `no evidence`."""
        return self.details.verdict

    @property
    def scores(self) -> np.ndarray:
        """One for each graph; higher is more suspect."""
        return self.details.scores

    @property
    def flagged(self) -> np.ndarray:
        return self.details.flagged

    @property
    def cleaned(self) -> GraphSet:
        return self.graphs[~self.flagged]

    def columns(self) -> dict[str, Any]:
        """Those of `scores.csv`."""
        graphs, flagged = self.graphs, self.flagged.astype(int)
        return {
            "id": graphs.ids,
            "label": graphs.labels,
            "score": self.scores,
            "flagged": flagged,
            "reason": list(self.details.reasons),
        }

    def to_frame(self) -> Any:
        """One row for each graph, as a polars frame."""
        import polars

        return polars.DataFrame(self.columns(), strict=False)

    def __repr__(self) -> str:
        return f"ScanResult({self.verdict!r}, {self.flagged.sum()} of {len(self.graphs)} graphs flagged)"

    def _repr_html_(self) -> str:
        return framed(scan_page(self.summary))


def scan(
    graphs: Any,
    *,
    out: str | Path | None = None,
    method: str = "graphward",
    seed: int = 0,
    label: Any = None,
    directed: bool = False,
    device: str = "cpu",
    command: str | None = None,
) -> ScanResult:
    """Score every graph, and judge the whole set. `method` may also be the baseline `spectral` or `clustering`."""
    if out is not None:
        check_unused(Path(out))
    check_device(device)
    graphs = load(graphs, label, directed=directed)
    check_trainable(graphs)
    details = scanner.scan(graphs, seed=check_seed(seed), method=method, device=device)
    command = command or f"graphward.scan({graphs.origin.name!r}, method={method!r}, seed={seed})"
    result = ScanResult(graphs, details, ScanSummary.of(graphs, details, command))
    if out is not None:
        with new_folder(Path(out)) as draft:
            io.write(result.cleaned, graphs, draft / "cleaned")
            io.write_csv(draft / "scores.csv", result.columns())
            write_atomically(draft / "summary.json", result.summary.model_dump_json(indent=1))
            write_atomically(draft / "report.html", scan_page(result.summary))
    return result
