"""Tables with one molecule a row, written as SMILES."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from graphward.core.errors import InputError
from graphward.graphs import GraphSet, molecules
from graphward.io import limits, tables
from graphward.io.bundle import Bundle
from graphward.io.changes import Changes
from graphward.io.labels import listed, simplified
from graphward.io.parsed import Parsed, Request

_USUAL_NAME = re.compile(r"(canonical|isomeric|std|standard|rdkit)?smiles?(string)?")
_OTHER_NAMES = {"mol", "smi", "molecule", "structure", "compound", "drug", "ligand"}
_LONGEST = 20_000


def read(bundle: Bundle, request: Request) -> Parsed:
    table, column = _open(bundle)
    fields: dict[str, Any] = table.fields
    texts = fields.pop(column)
    skipped = {}
    for place, row in enumerate(table.rows):
        if any(row[len(table.header) :]):
            skipped[place] = f"the row has {len(row)} cells and the header {len(table.header)}"
        elif simplified(texts[place]) == simplified(column):
            skipped[place] = "the row repeats the header"
    if skipped:
        fields = {
            name: ["" if i in skipped else cell for i, cell in enumerate(cells)] for name, cells in fields.items()
        }
    label = request.label_column(fields) if texts else None  # Before the slow part, so that a mistake costs no wait.
    parsed = parse(texts, fields, skipped)
    parsed.default_label = label
    return parsed


def parse(texts: Sequence[str], fields: Mapping[str, Sequence[Any]], skipped: dict[int, str]) -> Parsed:
    def each() -> Iterator[molecules.Molecule | None]:
        atoms = 0
        for place, text in enumerate(texts):
            molecule = None
            if not text or len(text) > _LONGEST:
                problem = f"longer than the limit of {_LONGEST:,} characters" if text else "empty"
                skipped.setdefault(place, f"the SMILES is {problem}")
            elif place not in skipped:
                try:
                    molecule = molecules.read_smiles(text, stereo=False)
                except (ValueError, RuntimeError) as error:
                    shown = text if len(text) <= 60 else f"{text[:57]}..."
                    skipped[place] = f"invalid SMILES {shown!r}: {' '.join(str(error).split())}"
                else:
                    atoms += molecule.GetNumAtoms()
                    limits.check_nodes(atoms)
            yield molecule

    limits.check_graphs(len(texts))
    return as_parsed(molecules.to_arrays(each()), texts, fields, skipped)


def as_parsed(
    arrays: molecules.Arrays,
    texts: Sequence[str],
    fields: Mapping[str, Sequence[Any]],
    skipped: dict[int, str],
) -> Parsed:
    return Parsed(
        arrays.num_nodes,
        arrays.arcs,
        fields,
        node_features=arrays.atoms,
        arc_features=arrays.bonds,
        has_direction=False,
        molecular=True,
        columns={"smiles": texts},
        skipped=skipped,
    )


def write(bundle: Bundle, changes: Changes) -> dict[str, bytes | None]:
    table, column = _open(bundle)
    cells: dict[int, dict[str, Any]] = {place: {} for place in changes.changed}
    for place, change in changes.changed.items():
        if change.is_edit:
            source = table.rows[place][table.header.index(column)]
            cells[place][column] = edited_smiles(changes.graphs, change.position, source)
        if change.label is not None:
            cells[place][str(changes.label_column)] = change.label
    return {bundle.main: table.rewritten(cells, changes.dropped)}


def edited_smiles(graphs: GraphSet, position: int, source: str) -> str:
    return molecules.write_smiles(edited(graphs, position, molecules.read_smiles(source) if source else None))


def edited(graphs: GraphSet, position: int, source: molecules.Molecule | None) -> molecules.Molecule:
    """`source` with the graph's edits. It must be valid, or no reader would take it back."""
    molecule = molecules.to_rdkit(graphs, position, source)
    if problem := molecules.sanitize(molecule):
        raise InputError(
            f"The edits make molecule {graphs.ids[position]} chemically invalid ({problem}), so it cannot be "
            "written as a molecule. Use an attack that keeps molecules valid, such as fragment."
        )
    return molecule


def _name_rating(name: str) -> int:
    plain = simplified(name)
    return 3 if _USUAL_NAME.fullmatch(plain) else 2 if "smiles" in plain else int(plain in _OTHER_NAMES)


def _rate_row(row: tables.Row) -> int:
    rating = max(map(_name_rating, row))
    if rating < 2 and any(len(cell) <= _LONGEST and molecules.is_smiles(cell) for cell in row):
        return tables.DATA
    return rating


def _open(bundle: Bundle) -> tuple[tables.Table, str]:
    """The table, and its column of SMILES: one that is named so, or else the one whose cells parse."""
    table = tables.read_table(bundle, bundle.main, _rate_row)
    sample = table.rows[:: max(1, len(table.rows) // 20)]
    ranks = {}
    for column, name in enumerate(table.header):
        cells = [row[column][:_LONGEST] for row in sample if column < len(row) and row[column]]
        parses = 2 * sum(map(molecules.is_smiles, cells)) > len(cells)
        # Codes such as N, CI or Y/N can pass for SMILES, but repeat as molecules do not.
        is_varied = len(set(cells)) > min(len(cells) - 1, 2)
        if _name_rating(name) >= 2 or (parses and (is_varied or _name_rating(name))):
            ranks[name] = (parses and _name_rating(name) >= 2, _name_rating(name))
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if not best:
        raise InputError(f"{bundle.main} has no column of SMILES. Its columns are: {listed(table.header)}.")
    if len(best) > 1 and ranks[best[0]][1] < 3:
        raise InputError(f"{bundle.main} has several columns of SMILES: {listed(best)}. Name one 'smiles'.")
    return table, min(best, key=lambda name: simplified(name) != "smiles")
