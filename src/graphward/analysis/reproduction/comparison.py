"""`Reproduction`: a paper's claims, tables and figures, as this run found them."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from graphward.analysis.charts import Chart
from graphward.analysis.folder import Run
from graphward.analysis.reproduction.claims import Claim, judge
from graphward.analysis.reproduction.figures import chart
from graphward.analysis.reproduction.lookup import Lookup
from graphward.analysis.reproduction.paper import Paper, read_paper
from graphward.analysis.reproduction.tables import WIDEST_AGREEMENT, Table, fill
from graphward.analysis.results import Result

_RULES = (
    "A claim holds where the 95% interval of every case, paired by seed, is on its side of the bound. "
    "It does not hold where any interval is wholly on the other side.",
    "A value agrees where the published one lies in our 95% interval, widened by the paper's own ± where it prints "
    f"one. An interval wider than {WIDEST_AGREEMENT} cannot tell.",
)


class Reproduction(BaseModel):
    paper: str
    citation: str
    scale: str | None
    seeds: int
    notes: list[str]
    data_notes: list[str]
    """Which data is a stand-in, or reduced."""
    claims: list[Claim]
    tables: list[Table]
    figures: list[Chart]

    @property
    def tally(self) -> str:
        """How many measured values agree, in a sentence. Statistics of the data do not count."""
        entries = (entry for table in self.tables for row in table.rows.values() for entry in row)
        counts = Counter(entry.agreement for entry in entries if entry.published is not None and not entry.is_exact)
        return (
            f"Of {counts.total()} published values, {counts['agrees']} agree with ours and {counts['differs']} differ."
            + f" For {counts['cannot tell']}, our interval is too wide to tell." * bool(counts["cannot tell"])
            + f" {counts[None]} were not measured." * bool(counts[None])
        )


def reproduction_of(run: Run, results: Sequence[Result]) -> Reproduction | None:
    if run.manifest.paper is None:
        return None
    paper = read_paper(run.manifest.paper)
    lookup = Lookup(paper, run, results)
    return Reproduction(
        paper=run.manifest.paper,
        citation=paper.citation,
        scale=run.manifest.scale,
        seeds=max((result.seeds for result in results), default=0),
        notes=[*paper.notes, *_stated_options(paper, run), *(_RULES if paper.claim else ())],
        data_notes=lookup.notes({"data": name} for name in run.manifest.data),
        claims=[judge(claim, lookup) for claim in paper.claim],
        tables=[fill(table, lookup) for table in paper.table],
        figures=[chart(figure, lookup) for figure in paper.figure],
    )


def _stated_options(paper: Paper, run: Run) -> list[str]:
    methods = run.manifest.methods
    stated = [
        f"{name} with " + ", ".join(f"{option}={methods[name].get(option)}" for option in options)
        for name, options in paper.stated_options.items()
        if name in methods
    ]
    return [f"This run used {'; '.join(stated)}."] if stated else []
