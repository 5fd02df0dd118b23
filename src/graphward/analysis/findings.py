"""Checks that distrust the numbers: what a reader must know before relying on them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from graphward.analysis.folder import Run
from graphward.analysis.metrics import finished
from graphward.analysis.records import Record
from graphward.analysis.results import SETTINGS, Namer, Result
from graphward.analysis.wording import counted, listed

FEW_GRAPHS = 50
"""Under this many, one seed's share is uncertain by more than 0.13 either way."""
QUERY_MARGIN = 0.05
MANY_DUPLICATES = 0.05

Severity = Literal["error", "warning", "note"]

_FLAGS = {
    "dead_gradients": (
        "Dead gradients",
        "The edge gradients of {} are zero or unusable. That is no defense: trust only auto and query attacks.",
    ),
    "outputs_probabilities": (
        "Probabilities given as logits",
        "The outputs of {} are probabilities where logits are expected, which weakens training and gradient attacks. "
        "Remove the final softmax or sigmoid.",
    ),
    "random_outputs": (
        "Random outputs",
        "The answers of {} change from one call to the next. Attacks that ignore this overstate its robustness.",
    ),
    "may_have_seen_test_graphs": (
        "Test graphs may have been seen",
        "The training graphs of {} are not known, and may include the test graphs. Its accuracy may be too high.",
    ),
}


class Finding(BaseModel):
    kind: str
    severity: Severity
    title: str
    message: str
    results: list[int] = []
    """Positions in `Summary.results`."""


def findings_of(run: Run, results: Sequence[Result]) -> list[Finding]:
    """The most severe come first."""
    checks = _Checks(run, results)
    found = [*checks.trials(), *checks.models(), *checks.attacks(), *checks.evidence(), *checks.data()]
    return sorted(found, key=lambda finding: ("error", "warning", "note").index(finding.severity))


class _Checks:
    def __init__(self, run: Run, results: Sequence[Result]) -> None:
        self.run, self.results, self.name = run, results, Namer(results)
        self.records = [list(finished(run, cell).values()) for cell in run.manifest.cells]

    def where(self, test: Callable[[Result], object]) -> list[int]:
        return [index for index, result in enumerate(self.results) if test(result)]

    def with_fact(self, fact: str) -> list[int]:
        return [index for index, records in enumerate(self.records) if any(one.facts.get(fact) for one in records)]

    def names(self, indices: list[int], name: Callable[[Result], str] | None = None) -> str:
        return listed((name or self.name)(self.results[index]) for index in indices)

    def trials(self) -> Iterator[Finding]:
        for status in ("failed", "skipped"):
            by_reason = defaultdict(list)
            for index, result in enumerate(self.results):
                for reason in getattr(result, f"{status}_reasons")[:1]:
                    by_reason[reason].append(index)
            for reason, indices in by_reason.items():
                count = sum(getattr(self.results[index].trials, status) for index in indices)
                yield _finding(
                    f"{status}_trials",
                    "error" if status == "failed" else "warning",
                    f"{counted(count, 'trial')} {status}",
                    f"Not measured, and so not shown to be safe: {self.names(indices)}. {reason}",
                    indices,
                )
        if indices := self.where(lambda result: result.trials.unfinished):
            count = sum(self.results[index].trials.unfinished for index in indices)
            message = f"Results are missing for {self.names(indices)}. Run the same command again to resume."
            yield _finding("unfinished_trials", "error", f"{counted(count, 'trial')} unfinished", message, indices)

    def models(self) -> Iterator[Finding]:
        if indices := self.where(lambda result: result.collapsed_seeds):
            cases = self.names(
                indices, lambda one: f"{self.name(one)} ({one.collapsed_seeds} of {counted(one.seeds, 'seed')})"
            )
            message = (
                f"A model gave one answer to nearly every test graph: {cases}. "
                "Success then reads as 0 or 1 and accuracy as steady, whatever the attack does."
            )
            yield _finding("collapsed_model", "warning", "Collapsed model", message, indices)
        if indices := self.where(lambda result: result.is_under_floor):
            message = (
                f"Less accurate than a model that reads no edges: {self.names(indices, self._beside_floor)}. "
                "Such a model is immune to edge attacks, so robustness at this accuracy proves little."
            )
            yield _finding("under_floor", "warning", "Under the floor", message, indices)
        for flag, (title, message) in _FLAGS.items():
            if indices := self.with_fact(flag):
                yield _finding(flag, "warning", title, message.format(self.names(indices, self.name.victim)), indices)

    def _beside_floor(self, result: Result) -> str:
        accuracy = result.leading("clean_accuracy")
        assert accuracy is not None and result.floors is not None
        floor = max(result.floors.leading(result.imbalanced))
        digits = 2 if floor - accuracy.mean > 0.01 else 3
        return f"{self.name.victim(result)} ({accuracy.mean:.{digits}f} against {floor:.{digits}f})"

    def attacks(self) -> Iterator[Finding]:
        gaps = {index: _gap_within_auto(records) for index, records in enumerate(self.records)} | self._query_gaps()
        if indices := [index for index, gap in gaps.items() if gap > QUERY_MARGIN]:
            message = (
                f"Attacks that need no gradients left accuracy up to {max(gaps.values()):.2f} lower on "
                f"{self.names(indices, self.name.victim)}. Its gradients mislead, so a gradient attack alone "
                "overstates its robustness."
            )
            yield _finding("query_beats_gradient", "warning", "A query attack beats the gradient one", message, indices)
        if indices := self.where(lambda result: result.keeps_molecules_valid is False and result.seeds):
            message = (
                f"The edits of {self.names(indices, self.name.attack)} need not leave a real molecule, "
                "so a validity check on the input may stop them."
            )
            yield _finding("invalid_molecules", "warning", "Molecules not kept valid", message, indices)
        if indices := self.with_fact("too_small"):
            message = (
                f"Some graphs cannot hold the trigger of {self.names(indices, self.name.attack)}. "
                "They were neither poisoned nor measured."
            )
            yield _finding("too_small", "note", "Graphs left out of an attack", message, indices)

    def _query_gaps(self) -> dict[int, float]:
        """How much lower each query attack left accuracy than `gradient` did on the same model and budget."""
        gradient, queries = {}, {}
        for index, result in enumerate(self.results):
            if result.kind == "perturbation" and (robust := result.leading("robust_accuracy")):
                case = tuple(getattr(result, key) for key in SETTINGS if key != "attack")
                if result.attack.lower() == "gradient":
                    gradient[case] = robust.mean
                elif result.method in ("boa", "rewatt"):
                    queries[index] = case, robust.mean
        return {index: gradient[case] - mean for index, (case, mean) in queries.items() if case in gradient}

    def evidence(self) -> Iterator[Finding]:
        if indices := self.where(lambda result: result.seeds and result.measured_graphs < FEW_GRAPHS):
            fewest = min(self.results[index].measured_graphs for index in indices)
            message = (
                f"As few as {counted(fewest, 'graph')} a seed were measured for {self.names(indices)}. "
                "Read the intervals, not the means."
            )
            yield _finding("few_test_graphs", "warning", "Too few test graphs to tell", message, indices)
        if indices := self.where(lambda result: result.seeds == 1):
            message = (
                "With one seed, an interval covers the draw of test graphs and not the luck of training, "
                "which is often the larger part. Use --seeds 5 or more."
            )
            yield _finding("one_seed", "warning", "One seed", message, indices)

    def data(self) -> Iterator[Finding]:
        for name, data in self.run.manifest.data.items():
            indices = [index for index, result in enumerate(self.results) if result.data == name]
            floors = (self.results[index].floors for index in indices)
            if share := max((one.duplicates for one in floors if one), default=0):
                yield _finding(
                    "duplicates",
                    "warning" if share >= MANY_DUPLICATES else "note",
                    "Duplicate graphs across splits",
                    f"{share:.1%} of the test graphs of {name} are also training graphs, which can flatter accuracy.",
                    indices,
                )
            if skipped := data.info.get("skipped"):
                rows = listed(str(row["id"]) for row in skipped)
                message = f"{counted(len(skipped), 'row')} of {name} could not be used (ids {rows})."
                yield _finding("skipped_rows", "note", "Input rows skipped", message, indices)
            if indices and self.results[indices[0]].imbalanced:
                message = (
                    f"The classes of {name} range from {min(filter(None, data.class_counts)):,} to "
                    f"{max(data.class_counts):,} graphs, so balanced accuracy leads in place of accuracy."
                )
                yield _finding("imbalanced", "note", "Imbalanced classes", message, indices)


def _finding(kind: str, severity: Severity, title: str, message: str, results: list[int]) -> Finding:
    return Finding(kind=kind, severity=severity, title=title, message=message, results=results)


def _gap_within_auto(records: list[Record]) -> float:
    """The accuracy that the later stages of `auto` took from graphs that had withstood its gradients."""
    stages = [record.facts["accuracy_after"] for record in records if "accuracy_after" in record.facts]
    return fmean([after["gradient"] - after["query"] for after in stages] or [0])
