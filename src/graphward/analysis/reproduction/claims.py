"""Judging a paper's claims by paired differences."""

from typing import Literal

from pydantic import BaseModel

from graphward.analysis.intervals import Estimate, combine, estimate_difference
from graphward.analysis.reproduction.lookup import Lookup
from graphward.analysis.reproduction.paper import PublishedClaim, Where

Judgement = Literal["holds", "does not hold", "cannot tell"]


class Case(BaseModel):
    label: str
    judgement: Judgement
    estimate: Estimate | None
    """None where a result that it needs is missing."""
    collapsed: bool


class Claim(BaseModel):
    text: str
    judgement: Judgement
    """It holds if every case does, and does not if any case does not."""
    measure: str
    cases: list[Case]

    @property
    def evidence(self) -> str:
        cases = "; ".join(f"{case.label} {case.estimate or 'not measured'}".strip() for case in self.cases)
        return f"{self.measure}: {cases}." + " Some of these models collapsed." * any(c.collapsed for c in self.cases)


def judge(claim: PublishedClaim, lookup: Lookup) -> Claim:
    over = [where for _, where in lookup.labelled(claim.over)]
    cases = []
    for label, each in lookup.labelled(claim.each):
        for rival, versus in lookup.labelled([claim.versus]) if claim.versus else [("", None)]:
            sides = [(1, claim.value)] + ([] if versus is None else [(-1, versus)])
            terms = [(sign / len(over), claim.where | each | one | side) for one in over for sign, side in sides]
            cases.append(_case(", ".join(filter(None, [label, rival])), terms, claim, lookup))
    found = {case.judgement for case in cases}
    order: tuple[Judgement, ...] = ("does not hold", "cannot tell", "holds")
    judgement = next(one for one in order if one in found)
    return Claim(text=claim.text, judgement=judgement, measure=claim.measure, cases=cases)


def _case(label: str, terms: list[tuple[float, Where]], claim: PublishedClaim, lookup: Lookup) -> Case:
    series = combine([(weight, lookup.series(where)) for weight, where in terms])
    value = estimate_difference(series) if series else None
    judgement: Judgement = "cannot tell"
    # One seed's interval leaves out the luck of training, so it settles nothing.
    if value and len(series) > 1:
        bound = claim.above if claim.below is None else claim.below
        if not value.low <= bound <= value.high:
            judgement = "holds" if (value.low > bound) == (claim.below is None) else "does not hold"
    collapsed = any(lookup.has_collapsed(where) for _, where in terms)
    return Case(label=label, judgement=judgement, estimate=value, collapsed=collapsed)
