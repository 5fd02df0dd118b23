"""A paper's tables, with our value beside each published one."""

from typing import Literal

from pydantic import BaseModel

from graphward.analysis.intervals import Estimate
from graphward.analysis.reproduction.lookup import Lookup
from graphward.analysis.reproduction.paper import PublishedTable, Where

WIDEST_AGREEMENT = 0.4
"""An interval wider than this would agree with nearly anything."""
_STATISTIC_TOLERANCE = 0.01

Agreement = Literal["agrees", "differs", "cannot tell"]


class Entry(BaseModel):
    published: float | None
    spread: float | None
    ours: Estimate | None
    is_exact: bool
    """A statistic of the data, which has no interval."""
    collapsed: bool
    agreement: Agreement | None
    """None where either value is missing."""


class Table(BaseModel):
    title: str
    columns: list[str]
    rows: dict[str, list[Entry]]
    notes: list[str]


def fill(table: PublishedTable, lookup: Lookup) -> Table:
    rows, columns = lookup.labelled(table.rows), lookup.labelled(table.columns)
    wheres = {label: [table.where | row | column for _, column in columns] for label, row in rows}
    entries = {
        label: [
            _entry(where, _printed(table.published, i, j), _printed(table.spread, i, j), lookup)
            for j, where in enumerate(row)
        ]
        for i, (label, row) in enumerate(wheres.items())
    }
    notes = [table.note] * bool(table.note) + lookup.notes(where for row in wheres.values() for where in row)
    if any(entry.collapsed for row in entries.values() for entry in row):
        notes.append("° A model gave one answer to nearly everything in some seed.")
    return Table(title=table.title, columns=[label for label, _ in columns], rows=entries, notes=notes)


def _printed(values: tuple[list[float], ...], row: int, column: int) -> float | None:
    return values[row][column] if row < len(values) else None


def _entry(where: Where, published: float | None, spread: float | None, lookup: Lookup) -> Entry:
    is_exact, ours, slack = "statistic" in where, None, spread or 0
    if is_exact and (value := lookup.statistic(where)) is not None:
        ours, slack = Estimate(mean=value, low=value, high=value), _STATISTIC_TOLERANCE * value
    elif not is_exact and (result := lookup.result(where)):
        ours = result.metrics.get(str(where["metric"]))
    agreement: Agreement | None = None
    if ours and published is not None:
        agreement = "agrees" if ours.high - ours.low <= WIDEST_AGREEMENT else "cannot tell"
        if not ours.low - slack <= published <= ours.high + slack:
            agreement = "differs"
    collapsed = not is_exact and lookup.has_collapsed(where)
    return Entry(
        published=published, spread=spread, ours=ours, is_exact=is_exact, collapsed=collapsed, agreement=agreement
    )
