"""Which results and examples a report has room for, and the few words that it puts beside each."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from graphward.analysis.charts import grouped
from graphward.analysis.folder import Run
from graphward.analysis.metrics import finished
from graphward.analysis.records import Example
from graphward.analysis.reproduction.tables import Entry
from graphward.analysis.results import Result
from graphward.analysis.verdicts import harm, status


def outcome(result: Result) -> str:
    """The result's status, or the trouble that left it without one."""
    found = status(result)
    if found in ("vulnerable", "held"):
        return found
    troubles = {
        "failed": result.trials.failed,
        "unfinished": result.trials.unfinished,
        "collapsed": result.collapsed_seeds,
        "skipped": not result.seeds,
    }
    return next((word for word, count in troubles.items() if count), "" if result.kind == "none" else found)


def entry_text(entry: Entry) -> tuple[str, str]:
    """Our value and the published one, as a table shows them."""
    ours, published = "not measured", ""
    if entry.ours:
        ours = f"{round(entry.ours.mean, 2):,g}" if entry.is_exact else f"{entry.ours}{'°' * entry.collapsed}"
    if entry.published is not None:
        published = f"{entry.published:,g}" if entry.is_exact else f"{entry.published:z.3f}"
    return ours, published + (f" ± {entry.spread:.3f}" if entry.spread else "")


def most_harmed(results: Sequence[Result], most: int) -> list[Result]:
    """At most so many results, in their order. Those that are left out are the ones harmed least."""
    ranked = sorted(range(len(results)), key=lambda index: -done.mean if (done := harm(results[index])) else 0)
    return [results[index] for index in sorted(ranked[:most])]


def examples(run: Run, results: Sequence[Result], most: int) -> list[tuple[Result, Example]]:
    """Stored examples, taken from each attack in turn, with those that changed the answer first."""
    found: dict[tuple[str, str, int], tuple[Result, Example]] = {}
    for result, cell in zip(results, run.manifest.cells, strict=True):
        for record in finished(run, cell).values():
            for example in record.examples:
                key = (result.data, result.attack, example.sketch.id)
                if key not in found or found[key][1].before == found[key][1].after != example.after:
                    found[key] = (result, example)
    ordered = sorted(found.values(), key=lambda pair: pair[1].before == pair[1].after)
    by_attack = grouped(ordered, lambda pair: (pair[0].data, pair[0].attack))
    return [pair for pair in chain.from_iterable(zip_longest(*by_attack)) if pair][:most]
