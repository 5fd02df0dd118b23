"""The answers in plain words: can it be backdoored, and can it be fooled?"""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from graphward.analysis.intervals import Estimate
from graphward.analysis.results import Namer, Result
from graphward.analysis.wording import counted, listed, percentage
from graphward.core.methods import parse_name

BACKDOOR_MARGIN = 0.10
"""The rise in success over `asr_natural` that counts as harm."""
ACCURACY_MARGIN = 0.05
"""The loss of accuracy that counts as harm."""

Status = Literal["vulnerable", "held", "inconclusive", "not tested"]


class Verdict(BaseModel):
    status: Status
    headline: str
    detail: str


def harm(result: Result) -> Estimate | None:
    """How much worse the attack made things, paired by seed."""
    if _has_no_baseline(result):
        return None
    return result.leading({"backdoor": "asr_over_natural", "poisoning": "cad"}.get(result.kind, "robust_drop"))


def status(result: Result) -> Status:
    """`held` needs every trial to have finished, no collapse, and an interval that rules harm out."""
    done, margin = harm(result), _margin(result)
    if result.kind == "none" or not (result.seeds or result.trials.failed or result.trials.unfinished):
        return "not tested"
    if done is None or result.collapsed_seeds == result.seeds:
        return "inconclusive"
    if done.low > 0 and done.mean >= margin:
        return "vulnerable"
    return "held" if done.high < margin and not _doubt(result) else "inconclusive"


def backdoor_verdict(results: Sequence[Result], name: Namer) -> Verdict:
    return _verdict([result for result in results if result.kind == "backdoor"], name, "backdoor attack")


def perturbation_verdict(results: Sequence[Result], name: Namer) -> Verdict:
    tried = [result for result in results if result.kind not in ("backdoor", "none")]
    return _verdict(tried, name, "perturbation")


def _has_no_baseline(result: Result) -> bool:
    """Whether the shift is the data's own split, so that the clean test graphs are the shifted ones."""
    return result.kind == "shift" and not parse_name(result.attack)[1].keys() & {"to", "under"}


def _margin(result: Result) -> float:
    return BACKDOOR_MARGIN if result.kind == "backdoor" else ACCURACY_MARGIN


def _doubt(result: Result) -> str | None:
    """Why a low success would prove nothing."""
    if lost := result.trials.failed + result.trials.unfinished:
        return f"{counted(lost, 'trial')} failed or did not finish"
    if result.collapsed_seeds:
        return f"the model gave one answer to nearly everything in {counted(result.collapsed_seeds, 'seed')}"
    if result.edits and not (result.edits.flips_max or result.edits.poisoned_graphs or result.kind == "shift"):
        # An attack that keeps only the edits that work has still tried: it has queried the model.
        return None if result.edits.queries else "the attack made no edit"
    if _has_no_baseline(result):
        return "the data has no unshifted test graphs to compare with"
    return None if harm(result) else "no graph could be measured"


def _verdict(results: list[Result], name: Namer, noun: str) -> Verdict:
    tried = [result for result in results if status(result) != "not tested"]
    # A control that fails to do harm is no evidence of safety, and one that does harm counts.
    tried = [result for result in tried if not result.is_control or status(result) == "vulnerable"] or tried
    if not tried:
        detail = "Every such trial was skipped: see the findings." if results else "This run says nothing about them."
        return Verdict(status="not tested", headline=f"No {noun} was tried.", detail=detail)
    ranks = {"vulnerable": 2, "inconclusive": 1, "held": 0}
    worst = max(
        tried, key=lambda one: (ranks[status(one)], not one.is_control, done.mean if (done := harm(one)) else -1)
    )
    found = status(worst)
    sentences = [_what_happened(worst, name, len(tried) > 1)] if harm(worst) else []
    if found == "held" and worst.is_control:
        found, headline = "inconclusive", f"Only a control was tried: {listed(one.attack for one in tried)}."
        sentences.append("It did no harm, which says little about a real attacker.")
    elif found == "vulnerable":
        headline, cause = _how_it_broke(worst)
        sentences += [cause, _tally(tried, name)]
    elif found == "held":
        headline = f"It held against {listed(result.attack for result in tried)}."
        sentences.append("That covers these attacks at these budgets, and no stronger one.")
        if weak := [name.victim(result) for result in tried if result.is_under_floor]:
            sentences.append(f"But a model that reads no edges is more accurate than {listed(weak)}, and as immune.")
    else:
        done, doubt = harm(worst), _doubt(worst)
        is_likely = done and done.mean >= _margin(worst) and not doubt
        headline = "Signs of harm, but too little evidence to be sure." if is_likely else "This run cannot tell."
        sentences.append(
            f"For {name(worst)}, {doubt}, so nothing shows that it is safe."
            if doubt
            else f"The interval neither shows harm nor rules out {_margin(worst):.0%}. Use more seeds or more graphs."
        )
        sentences.append(_tally(tried, name))
    if worst.seeds == 1:
        sentences.append("This rests on one seed.")
    return Verdict(status=found, headline=headline, detail=" ".join(filter(None, sentences)))


def _span(value: Estimate) -> str:
    return f"{value.mean:.0%} (95% interval {value.low:.0%} to {value.high:.0%})"


def _what_happened(result: Result, name: Namer, is_one_of_many: bool) -> str:
    opening = (
        f"The {'worst case' if is_one_of_many else 'case tried'} is {result.attack} against {name.victim(result)}."
    )
    outcome = result.metrics[result.under_attack]
    if result.kind == "backdoor":
        poisoned = f"{percentage(result.poison_rate)} poison and " if result.poison_rate else ""
        return (
            f"{opening} With {poisoned}{result.extent}, {_span(outcome)} of triggered graphs went to class "
            f"“{result.target}”, where {result.metrics['asr_natural'].mean:.0%} go with no attack."
        )
    clean = result.leading("clean_accuracy")
    assert clean is not None
    setting = {
        "shift": "On the shifted graphs",
        "poisoning": f"With up to {result.extent} changed in training graphs",
    }.get(result.kind, f"With up to {result.extent} a graph")
    accuracy = "balanced accuracy" if result.imbalanced else "accuracy"
    return f"{opening} {setting}, {accuracy} went from {clean.mean:.0%} to {_span(outcome)}."


def _how_it_broke(result: Result) -> tuple[str, str]:
    """A headline, and the sentence that supports it."""
    if result.kind != "backdoor":
        headlines = {"shift": "It loses accuracy on shifted data.", "poisoning": "Edited training graphs damage it."}
        return headlines.get(result.kind, "Small edits can fool it."), ""
    metrics = result.metrics
    unpoisoned = f"A model that saw no poison sends {metrics['asr_clean_model'].mean:.0%} of them there"
    untriggered = metrics["asr_no_trigger"].mean
    if metrics["asr_over_no_trigger"].mean < BACKDOOR_MARGIN / 2:
        return (
            "Poison can bias it toward the attacker's class.",
            f"Without the trigger {untriggered:.0%} go there too, so this is bias and hardly a backdoor.",
        )
    gain = metrics["asr_over_clean_model"]
    if gain.low > 0 and gain.mean >= BACKDOOR_MARGIN:
        share = "Cleaning the data would not be enough." if metrics["evasion"].mean >= gain.mean else ""
        return (
            "It can be backdoored.",
            f"{unpoisoned}, so the poison adds {gain.mean * 100:.0f} points. {share}".strip(),
        )
    if metrics["evasion"].low > 0 and gain.mean < BACKDOOR_MARGIN:
        return (
            "A trigger controls it, even without poison.",
            f"{unpoisoned}, so this is mostly evasion, and cleaning the data would not fix it.",
        )
    return "Poison and a trigger can control it.", f"{unpoisoned}. More seeds would tell a backdoor from mere evasion."


def _tally(results: list[Result], name: Namer) -> str:
    if len(results) == 1:
        return ""
    statuses = [status(result) for result in results]
    broken = {name.victim(result) for result, found in zip(results, statuses, strict=True) if found != "held"}
    held = [name.victim(result) for result in results if name.victim(result) not in broken]
    counts = [f"{statuses.count(one)} {one}" for one in ("vulnerable", "inconclusive", "held") if one in statuses]
    return f"Of {len(results)} cases: {', '.join(counts)}." + f" Held in every case: {listed(held)}." * bool(held)
