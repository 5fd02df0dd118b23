"""Short summaries for the terminal. Everything is `Text`, so that users' words are never read as markup."""

import re
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from graphward.analysis.intervals import Estimate
from graphward.analysis.reproduction import Reproduction
from graphward.analysis.results import Namer, Result
from graphward.analysis.scan_summary import ScanSummary
from graphward.analysis.summary import Summary
from graphward.report.rows import most_harmed, outcome

_MOST_ROWS = 30
_MOST_FINDINGS = 10
_MOST_SUSPECTS = 5
_STYLES = {
    **dict.fromkeys(("vulnerable", "poisoned", "failed", "error", "does not hold"), "bold red"),
    **dict.fromkeys(("inconclusive", "collapsed", "unfinished", "warning", "cannot tell"), "yellow"),
    **dict.fromkeys(("held", "holds"), "green"),
    "no evidence": "bold",
}
_CONTROLS = {"asr_clean_model": "Clean\nmodel", "asr_no_trigger": "No\ntrigger", "asr_natural": "No\nattack"}


def print_summary(summary: Summary, console: Console) -> None:
    if summary.reproduction and summary.reproduction.claims:
        _print_claims(summary.reproduction, console)
    else:
        _print_results(summary, console)
    for finding in summary.findings[:_MOST_FINDINGS]:
        console.print()
        _print_note(console, finding.title, finding.severity, finding.message)
    if len(summary.findings) > _MOST_FINDINGS:
        console.print(_text(f"\nThe report has {len(summary.findings) - _MOST_FINDINGS} more findings."))


def _print_claims(reproduction: Reproduction, console: Console) -> None:
    table = _table("The paper's claim", "")
    for claim in reproduction.claims:
        table.add_row(_text(claim.text), _text(claim.judgement, _STYLES.get(claim.judgement, "")))
    console.print(table)
    console.print(_text(f"\n{reproduction.tally}"))
    for note in reproduction.data_notes:
        console.print(_text(note))


def _print_results(summary: Summary, console: Console) -> None:
    name = Namer(summary.results)
    accuracy = "Bal.\nacc." if any(result.imbalanced for result in summary.results) else "Acc."
    backdoors = [result for result in summary.results if result.kind == "backdoor"]
    others = [result for result in summary.results if result.kind != "backdoor"]
    if backdoors:
        table = _table("Backdoor", "Success\n(95% interval)", *_CONTROLS.values(), accuracy, "")
        for result in most_harmed(backdoors, _MOST_ROWS):
            means = [_mean(result.leading(metric)) for metric in (*_CONTROLS, "accuracy")]
            _add_row(table, name, result, [_interval(result.metrics.get("asr")), *means])
        _print_table(console, table, len(backdoors))
    if others:
        table = _table("Perturbation", f"{accuracy} clean\n(95% interval)", "Under attack\n(95% interval)", "")
        for result in most_harmed(others, _MOST_ROWS):
            attacked = None if result.kind == "none" else result.metrics.get(result.under_attack)
            _add_row(table, name, result, [_interval(result.leading("clean_accuracy")), _interval(attacked)])
        _print_table(console, table, len(others))
    for data, floors in summary.floors_by_data.items():
        majority, edge_blind = floors.leading(any(one.imbalanced for one in summary.results if one.data == data))
        console.print(_text(f"Floors of {data}: majority class {majority:.2f}, edge-blind model {edge_blind:.2f}"))
    for topic, verdict in (("Backdoors", summary.verdicts.backdoor), ("Perturbations", summary.verdicts.perturbation)):
        console.print()
        _print_note(console, f"{topic}: {verdict.headline}", verdict.status, verdict.detail)


def print_scan(summary: ScanSummary, console: Console) -> None:
    _print_note(console, f"Verdict: {summary.verdict}", summary.verdict, summary.detail)
    for sentence in summary.evidence:
        console.print(Padding(_text(sentence), (0, 0, 0, 2), expand=False))
    if suspects := [suspect for suspect in summary.suspects[:_MOST_SUSPECTS] if suspect.flagged]:
        table = Table("Id", "Label", "Score", "Reason", box=box.SIMPLE_HEAD, pad_edge=False)
        for suspect in suspects:
            table.add_row(*map(_text, (suspect.id, suspect.label, f"{suspect.score:.2f}", suspect.reason)))
        console.print(table)
    if skipped := summary.data["skipped"]:
        console.print(_text(f"Rows that could not be read, and were not scanned: {len(skipped):,}. See the report."))


def _text(value: object, style: str = "") -> Text:
    """Control characters in a label could otherwise drive the terminal."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(value)), style=style)


def _print_note(console: Console, title: str, level: str, body: str) -> None:
    console.print(_text(title, _STYLES.get(level, "bold")))
    console.print(Padding(_text(body), (0, 0, 0, 2), expand=False))


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column(first, overflow="fold")
    for heading in others:
        table.add_column(heading, no_wrap=True)
    return table


def _add_row(table: Table, name: Namer, result: Result, numbers: Iterable[str]) -> None:
    word = outcome(result)
    case = _text(f"{name.attack(result)} / {name.victim(result)}")
    table.add_row(case, *map(_text, numbers), _text(word, _STYLES.get(word, "")))


def _print_table(console: Console, table: Table, results: int) -> None:
    console.print(table)
    if results > table.row_count:
        console.print(_text(f"These are the worst {table.row_count} of {results:,}. summary.csv has them all."))
    console.print()


def _mean(value: Estimate | None) -> str:
    return f"{value.mean:.2f}" if value else "-"


def _interval(value: Estimate | None) -> str:
    return f"{value.mean:.2f} ({value.low:.2f}-{value.high:.2f})" if value else "-"
