"""An edited or cleaned copy of a set, in the format that it came in."""

import csv
import io
import re
from pathlib import Path

from graphward.core.errors import InputError
from graphward.core.files import write_atomically
from graphward.graphs import GraphSet
from graphward.io import formats
from graphward.io.bundle import Bundle
from graphward.io.changes import Changes, compare


def write(graphs: GraphSet, original: GraphSet, folder: str | Path) -> Path:
    """Write a copy of the input into `folder`, under the input's name, and return its path.

    `original` is the set as loaded. `graphs` holds some or all of its ids, with any edits and new labels. Only
    the graphs that differ are written anew; the ids that `graphs` lacks are left out, and all else is copied.
    A set with no file becomes JSON Lines, or a SMILES table if it holds molecules.
    """
    changes = compare(graphs, original)
    if original.origin.path is None:
        return _write_new(changes, original, Path(folder))
    bundle = Bundle(Path(original.origin.path))
    if changes.labels and changes.label_column is None:
        raise InputError(f"{original.origin.name} was loaded without labels, so there is nowhere to write them.")
    return bundle.save(Path(folder), formats.module(original.origin.format).write(bundle, changes))


def _write_new(changes: Changes, original: GraphSet, folder: Path) -> Path:
    graphs = changes.graphs
    # Skipped graphs keep their places, so that ids mean the same in the copy.
    positions: dict[int, int | None] = dict.fromkeys(entry.id for entry in original.origin.skipped)
    positions |= {graph_id: position for position, graph_id in enumerate(graphs.ids.tolist())}
    positions = dict(sorted(positions.items()))
    name = re.sub(r"[^\w.-]+", "_", original.origin.name).strip("._") or "graphs"
    if graphs.molecular:
        path, content = folder / f"{name}.csv", _smiles_table(changes, original, positions)
    else:
        path, content = folder / f"{name}.jsonl", formats.module("jsonl").dump(graphs, list(positions.values()))
    write_atomically(path, content)
    return path


def _smiles_table(changes: Changes, original: GraphSet, positions: dict[int, int | None]) -> bytes:
    from graphward.io import smiles

    graphs, labels = changes.graphs, changes.graphs.labels
    others = [name for name in graphs.columns if name not in ("id", "smiles", "label")]
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["id", "smiles", "label", *others])
    for graph_id, position in positions.items():
        if position is None:
            writer.writerow([graph_id, "", "", *[""] * len(others)])
            continue
        # Only a molecule read from SMILES has its atoms in the order of that text.
        source = graphs.columns["smiles"][position] if original.origin.format == "smiles" else ""
        is_edit = graph_id - 1 in changes.changed and changes.changed[graph_id - 1].is_edit
        text = source if source and not is_edit else smiles.edited_smiles(graphs, position, source)
        writer.writerow([graph_id, text, labels[position], *(graphs.columns[name][position] for name in others)])
    return output.getvalue().encode()
