"""The metrics, from the answers that a trial's record holds for each graph."""

import math
from collections import defaultdict

import numpy as np

from graphward.analysis.folder import Run
from graphward.analysis.intervals import Estimate, Observation, Series, estimate, estimate_difference, minus
from graphward.analysis.records import AttackOutcome, Cell, Predictions, Record, TestOutcome

SHARES = {
    "clean_accuracy": "Accuracy on clean test graphs of the model trained on clean data.",
    "clean_balanced_accuracy": "The same, with each class counting equally.",
    "accuracy": "Accuracy on clean test graphs of the model trained on the attacked data.",
    "balanced_accuracy": "The same, with each class counting equally.",
    "roc_auc": "That model's area under the ROC curve, for two classes.",
    "asr": "Attack success: the share of triggered non-target graphs that the poisoned model sends to the target.",
    "asr_clean_model": "The same triggered graphs, shown to a model that saw no poison.",
    "asr_no_trigger": "The same graphs without the trigger, shown to the poisoned model.",
    "asr_natural": "The same graphs without the trigger, shown to a model that saw no poison.",
    "robust_accuracy": "Accuracy on perturbed or shifted test graphs of the model trained on clean data.",
    "robust_balanced_accuracy": "The same, with each class counting equally.",
}
DIFFERENCES = {
    "cad": ("clean_accuracy", "accuracy"),
    "balanced_cad": ("clean_balanced_accuracy", "balanced_accuracy"),
    "asr_over_natural": ("asr", "asr_natural"),
    "asr_over_clean_model": ("asr", "asr_clean_model"),
    "asr_over_no_trigger": ("asr", "asr_no_trigger"),
    "evasion": ("asr_clean_model", "asr_natural"),
    "robust_drop": ("clean_accuracy", "robust_accuracy"),
    "balanced_robust_drop": ("clean_balanced_accuracy", "robust_balanced_accuracy"),
}
MEASURES = {
    "certified_accuracy": "The share of test graphs that are right, and certified to stay so under at least one flip.",
    "rationale_auc": "ROC AUC of the model's edge scores against the edges that truly cause the label.",
    "valid_molecules": "The share of edited molecules that pass RDKit's sanitisation.",
}
METRICS = SHARES | {name: f"{one} minus {other}, paired." for name, (one, other) in DIFFERENCES.items()} | MEASURES
"""What each metric means."""

_BALANCED = {
    "clean_accuracy": "clean_balanced_accuracy",
    "accuracy": "balanced_accuracy",
    "robust_accuracy": "robust_balanced_accuracy",
    "cad": "balanced_cad",
    "robust_drop": "balanced_robust_drop",
}


def leading(metric: str, imbalanced: bool) -> str:
    """The form of a metric to judge by: plain accuracy flatters a model that ignores a rare class."""
    return _BALANCED.get(metric, metric) if imbalanced else metric


def finished(run: Run, cell: Cell) -> dict[int, Record]:
    """The records of a cell's trials that ran to their end, by seed."""
    records = ((seed, run.records.get(key)) for seed, key in sorted(cell.trials.items()))
    return {seed: record for seed, record in records if record and record.status == "ok"}


def observe(run: Run, cell: Cell) -> dict[str, Series]:
    """Every metric that a cell's finished trials give, by seed."""
    found: dict[str, Series] = defaultdict(dict)
    is_binary = len(run.manifest.data[cell.data].classes) == 2
    for seed, record in finished(run, cell).items():
        if record.test is None or not record.test.ids:
            continue
        observed = _on_clean_graphs(record.test, is_binary)
        if record.attack and record.attack.ids:
            observed |= _under_attack(record.attack, cell)
        ids = observed["accuracy"].ids
        for name, value in record.measures.items():
            if math.isfinite(value):
                observed[name] = Observation(value, ids, np.zeros(len(ids)))
        for name, observation in observed.items():
            found[name][seed] = observation
    trains_on_attacked_data = cell.about.kind in ("backdoor", "poisoning")
    for name, (one, other) in DIFFERENCES.items():
        if one in found and other in found and (trains_on_attacked_data or "cad" not in name):
            found[name] = minus(found[one], found[other])
    return {name: series for name, series in found.items() if series}


def estimate_metric(name: str, series: Series) -> Estimate:
    if name in DIFFERENCES:
        return estimate_difference(series)
    if name in SHARES or name in MEASURES:
        return estimate(series)
    return estimate_difference(series, limit=math.inf)


def share(hits: np.ndarray, ids: np.ndarray) -> Observation:
    value = np.count_nonzero(hits) / len(hits)
    return Observation(value, ids, (hits - value) / len(hits))


def balanced_share(hits: np.ndarray, y: np.ndarray, ids: np.ndarray) -> Observation:
    """The mean over the classes present of each one's share of hits."""
    counts = np.bincount(y)
    recall = np.bincount(y, hits) / np.maximum(counts, 1)
    classes = np.count_nonzero(counts)
    weights = 1 / (classes * counts[y])
    efficiency = 1 / (len(y) * float(weights @ weights))
    return Observation(float(recall.sum() / classes), ids, (hits - recall[y]) * weights, efficiency)


def roc_auc(scores: np.ndarray, is_positive: np.ndarray, ids: np.ndarray) -> Observation:
    """The area under the ROC curve, with DeLong's placement values as influences. Both classes must occur."""
    positives, negatives = scores[is_positive], scores[~is_positive]
    beaten, beating = _share_below(np.sort(negatives), positives), 1 - _share_below(np.sort(positives), negatives)
    value = float(beaten.mean())
    influence = np.empty(len(scores))
    influence[is_positive], influence[~is_positive] = (beaten - value) / len(beaten), (beating - value) / len(beating)
    return Observation(value, ids, influence, 4 * len(positives) * len(negatives) / len(scores) ** 2)


def is_collapsed(predictions: Predictions, y: list[int]) -> bool:
    """Whether a model gives one answer to nearly everything: its other answers are under 5% of those due."""
    if not y:
        return False
    answers = np.bincount(_integers(predictions.predicted))
    return bool(len(y) - answers.max() < 0.05 * (len(y) - y.count(int(answers.argmax()))))


def _integers(values: list[int]) -> np.ndarray:
    """Faster than `np.array`, which first inspects every item."""
    return np.fromiter(values, np.int64, len(values))


def _share_below(ordered: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / (2 * len(ordered))


def _accuracies(prefix: str, model: Predictions, y: np.ndarray, ids: np.ndarray) -> dict[str, Observation]:
    hits = _integers(model.predicted) == y
    return {f"{prefix}accuracy": share(hits, ids), f"{prefix}balanced_accuracy": balanced_share(hits, y, ids)}


def _on_clean_graphs(test: TestOutcome, is_binary: bool) -> dict[str, Observation]:
    ids, y, model = _integers(test.ids), _integers(test.y), test.attacked_model or test.clean_model
    observed = _accuracies("", model, y, ids)
    clean = _accuracies("", test.clean_model, y, ids) if test.attacked_model else observed
    observed |= {f"clean_{name}": observation for name, observation in clean.items()}
    if is_binary and y.min() < y.max():
        confidence = np.array(model.confidence)
        # Rounding keeps ties as ties: 1 - (1 - p) is not p in floating point.
        observed["roc_auc"] = roc_auc(np.where(y == 1, confidence, 1 - confidence).round(7), y == 1, ids)
    return observed


def _under_attack(attack: AttackOutcome, cell: Cell) -> dict[str, Observation]:
    ids = _integers(attack.ids)
    if cell.about.kind != "backdoor":
        return _accuracies("robust_", attack.clean_model, _integers(attack.y), ids)
    answers = {
        "asr": attack.attacked_model,
        "asr_clean_model": attack.clean_model,
        "asr_no_trigger": attack.attacked_model_unedited,
        "asr_natural": attack.clean_model_unedited,
    }
    return {name: share(_integers(model.predicted) == cell.target, ids) for name, model in answers.items() if model}
