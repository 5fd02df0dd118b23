"""Structure-data files: molfiles, each followed by named fields."""

import re
from collections.abc import Iterator

from graphward.core.errors import InputError
from graphward.graphs import molecules
from graphward.io import limits, smiles
from graphward.io.attributes import graph_fields
from graphward.io.bundle import Bundle
from graphward.io.changes import Changes
from graphward.io.parsed import Parsed, Request

_RECORD_END = re.compile(r"^\$\$\$\$[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_BLOCK_END = re.compile(r"^M +END.*\n?", re.MULTILINE)
_COUNTS_LINE = re.compile(r"^.*V[23]000\s*?$", re.MULTILINE)
_FIELD = re.compile(r"^>[^<\n]*<(.*)>.*\n((?:(?!> *<).*\S.*\n?)*)", re.MULTILINE)


def read(bundle: Bundle, request: Request) -> Parsed:
    parts = [_split(record) for record in _records(bundle)]
    fields = graph_fields([{"name": block.partition("\n")[0], **dict(_FIELD.findall(rest))} for block, rest in parts])
    label = request.label_column(fields) if parts else None
    texts, skipped, invalid = [""] * len(parts), {}, list[int]()

    def each() -> Iterator[molecules.Molecule | None]:
        for place, (block, _) in enumerate(parts):
            try:
                molecule, is_valid = molecules.read_block(block)
            except (ValueError, RuntimeError):
                skipped[place] = "the record is not a readable molfile"
                yield None
                continue
            limits.check_graph(molecule.GetNumAtoms(), place + 1)
            texts[place] = molecules.write_smiles(molecule)
            invalid.extend(() if is_valid else (place + 1,))
            yield molecule

    parsed = smiles.as_parsed(molecules.to_arrays(each()), texts, fields, skipped)
    parsed.default_label = label
    if invalid:
        parsed.notes.append(
            f"{len(invalid):,} molecules fail RDKit's validity checks and were kept with the atoms and bonds "
            f"that they list (the first is record {invalid[0]})."
        )
    return parsed


def write(bundle: Bundle, changes: Changes) -> dict[str, bytes | None]:
    records = _records(bundle)
    for place, change in changes.changed.items():
        block, rest = _split(records[place])
        if change.is_edit:
            source, was_valid = molecules.read_block(block)
            edit = smiles.edited if was_valid else molecules.to_rdkit
            block = molecules.write_block(edit(changes.graphs, change.position, source))
        if change.label is not None:
            field = [match for match in _FIELD.finditer(rest) if match[1] == changes.label_column]
            if field:
                rest = f"{rest[: field[-1].start(2)]}{change.label}\n{rest[field[-1].end(2) :]}"
            else:
                block = f"{change.label}\n" + block.partition("\n")[2]
        records[place] = (block + rest).replace("\n", "\r\n" if "\r\n" in records[place] else "\n")
    ended = (record + ("$$$$\r\n" if "\r\n" in record else "$$$$\n") for record in changes.kept(records))
    return {bundle.main: "".join(ended).encode()}


def _records(bundle: Bundle) -> list[str]:
    text = bundle.text(bundle.main)
    limits.check_graphs(text.count("$$$$"))
    *records, last = _RECORD_END.split(text)
    if last.strip():
        # A lone molfile has no closing line, but in a longer file its absence may mean a cut-off field.
        if not _BLOCK_END.search(last) or (records and not last.endswith("\n")):
            raise InputError(f"{bundle.main} is cut off in record {len(records) + 1}, or is not an SDF file.")
        records.append(last if last.endswith("\n") else last + "\n")
    return [record for record in records if record.strip()]


def _split(record: str) -> tuple[str, str]:
    """The molfile, with exactly three lines above its counts, and the fields."""
    record = record.replace("\r\n", "\n")
    end = _BLOCK_END.search(record)
    block, rest = (record[: end.end()], record[end.end() :]) if end else (record, record)
    if counts := _COUNTS_LINE.search(block):
        header = ["", "", "", *block[: counts.start()].split("\n")[:-1]][-3:]
        block = "\n".join([*header, block[counts.start() :]])
    return block, rest
