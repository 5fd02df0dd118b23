"""`--fail-on`: bounds on metrics that make an audit a gate in CI."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

from graphward.analysis.metrics import METRICS
from graphward.analysis.results import Namer
from graphward.analysis.summary import Summary
from graphward.analysis.wording import listed
from graphward.core.errors import GraphwardError, InputError, unknown

_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_SURELY_A_PERCENTAGE = 2


@dataclass(frozen=True)
class Gate:
    metric: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Gate:
        """Read `asr>0.5`, `robust_accuracy <= 60%` and the like."""
        match = re.fullmatch(r"\s*([\w-]+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(%?)\s*", text)
        if match is None:
            raise InputError(f"Cannot read --fail-on '{text}'. Give a metric and a bound in quotes, such as 'asr>0.5'.")
        metric, bound = match[1].lower().replace("-", "_"), float(match[3]) / (100 if match[4] else 1)
        if metric not in METRICS:
            raise unknown("metric", match[1], METRICS)
        if abs(bound) > _SURELY_A_PERCENTAGE:
            raise InputError(f"The bound of --fail-on '{text}' is out of range. Metrics are shares: write 0.5 or 50%.")
        return cls(metric, match[2], bound)

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.bound:g}"


def crossed(gates: Sequence[Gate], summary: Summary) -> list[str]:
    """One sentence for each gate that the mean of any result crosses."""
    name, sentences = Namer(summary.results), []
    for gate in gates:
        means = [(one.metrics[gate.metric].mean, name(one)) for one in summary.results if gate.metric in one.metrics]
        if not means and summary.trials.failed + summary.trials.unfinished:
            raise GraphwardError(f"Cannot check --fail-on '{gate}': trials failed or did not finish.")
        if not means:
            measured = ", ".join(dict.fromkeys(metric for result in summary.results for metric in result.metrics))
            raise InputError(
                f"Cannot check --fail-on '{gate}': no result has {gate.metric}. They have: {measured or 'no metric'}."
            )
        beyond = [(mean, case) for mean, case in means if _COMPARISONS[gate.comparison](mean, gate.bound)]
        if beyond:
            beyond.sort(reverse=">" in gate.comparison)
            sentences.append(f"{gate} is crossed by {listed(f'{case} ({mean:.3f})' for mean, case in beyond)}.")
    return sentences
