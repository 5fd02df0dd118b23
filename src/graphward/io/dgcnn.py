"""The one-file format of DGCNN and GIN.

Line 1 is the number of graphs. Each graph is a line `n label`, then n lines `tag degree neighbor... number...`.
"""

import io
from collections.abc import Iterator
from itertools import islice

import numpy as np

from graphward.core.errors import InputError
from graphward.io import limits, matrices
from graphward.io.bundle import Bundle
from graphward.io.changes import Change, Changes
from graphward.io.parsed import Parsed, Request


def read(bundle: Bundle, request: Request) -> Parsed:
    sizes: list[int] = []
    labels, tags, numbers, arcs, is_symmetric = [], [], [], [], []
    start, width = 0, None
    for label, lines in _graphs(bundle):
        try:
            if width is None and lines:
                width = max(len(lines[0].split()) - 2 - int(lines[0].split()[1]), 0)
            own_tags, own_numbers, pairs = _nodes(lines, width or 0)
        except (ValueError, IndexError, OverflowError):
            raise InputError(
                f"{bundle.main}, graph {len(sizes) + 1}: each node needs a line 'tag degree neighbor...', "
                f"with neighbors from 0 to {len(lines) - 1}."
            ) from None
        forward, backward = pairs @ [len(lines), 1], pairs @ [1, len(lines)]
        # Keeping half of a symmetric graph halves the memory that dense sets such as COLLAB need.
        is_symmetric.append(not request.directed and np.array_equal(np.sort(forward), np.sort(backward)))
        arcs.append((pairs[forward <= backward] if is_symmetric[-1] else pairs).astype(np.int32) + start)
        sizes.append(len(lines))
        labels.append(label)
        tags += own_tags
        numbers += own_numbers
        start += len(lines)
        limits.check_nodes(start)
    if not all(is_symmetric):
        arcs += [half[:, ::-1] for half, was_halved in zip(arcs, is_symmetric, strict=True) if was_halved]
    values = np.array(numbers, np.float32).reshape(start, width or 0)
    if not np.isfinite(values).all():
        raise InputError(f"{bundle.main} holds a node attribute that is not a finite number.")
    codes = np.array([tags] if any(tags) else [], np.int64).reshape(int(any(tags)), start).T
    return Parsed(
        np.array(sizes),
        np.concatenate([np.empty((0, 2), np.int64), *arcs]),
        {"label": labels},
        "label",
        node_features=matrices.features_of(codes, ["label"] * codes.shape[1], values, "attribute"),
        has_direction=not all(is_symmetric),
    )


def write(bundle: Bundle, changes: Changes) -> dict[str, bytes | None]:
    graphs = []
    for place, (label, lines) in enumerate(_graphs(bundle)):
        change = changes.changed.get(place)
        if change and change.is_edit:
            lines = _edited(lines, change, changes)
        written = label if change is None or change.label is None else change.label
        graphs.append(f"{len(lines)} {written}\n".encode() + b"".join(line + b"\n" for line in lines))
    kept = changes.kept(graphs)
    return {bundle.main: b"%d\n" % len(kept) + b"".join(kept)}


def _graphs(bundle: Bundle) -> Iterator[tuple[str, list[bytes]]]:
    """Each graph's label and node lines."""
    name = bundle.main
    lines = filter(None, map(bytes.strip, io.BytesIO(bundle.read(name).removeprefix(b"\xef\xbb\xbf"))))
    count = int(next(lines)[:30])
    limits.check_graphs(count)
    for graph_id in range(1, count + 1):
        words = next(lines, b"").split()
        if words and (len(words) != 2 or not words[0].isdigit()):
            raise InputError(f"{name}: graph {graph_id} should start with a line 'nodes label'.")
        size = int(words[0][:30]) if words else 0
        limits.check_graph(size, graph_id)
        nodes = list(islice(lines, size))
        if not words or len(nodes) < size:
            raise InputError(f"{name} is cut off in graph {graph_id:,} of {count:,}.")
        yield words[1].decode(errors="replace"), nodes
    if next(lines, None):
        raise InputError(f"{name} holds more than the {count:,} graphs that its first line states.")


def _nodes(lines: list[bytes], width: int) -> tuple[list[int], list[float], np.ndarray]:
    """One graph's tags, numbers and arcs."""
    numbers: list[float] = []
    tags, degrees, neighbors = [], [], []
    for line in lines:
        if width:
            line, *rest = line.rsplit(None, width)
            numbers += map(float, rest)
        tag, degree, *listed = line.split(None, 2)
        tags.append(int(np.int32(int(tag))))
        degrees.append(int(degree))
        neighbors += listed
    targets = np.fromstring(b" ".join(neighbors), np.int64, sep=" ")
    if len(targets) != sum(degrees) or ((targets < 0) | (targets >= len(lines))).any():
        raise ValueError
    return tags, numbers, np.column_stack([np.repeat(np.arange(len(lines)), degrees), targets])


def _edited(lines: list[bytes], change: Change, changes: Changes) -> list[bytes]:
    nodes = []
    for u, line in enumerate(lines):
        tag, degree, *rest = line.decode().split()
        kept = [v for v in rest[: int(degree)] if not changes.removes(change, u, int(v))]
        nodes.append((tag, kept, rest[int(degree) :]))
    new = changes.graphs.node_features[np.array(list(change.nodes.values()), np.int64)]
    for node, tag, numbers in zip(
        change.nodes, matrices.category_lines(new, ""), matrices.value_lines(new, " "), strict=True
    ):
        nodes[node : node + 1] = [(tag or "0", nodes[node][1] if node < len(nodes) else [], numbers.split())]
    for pair in change.added:
        for u, v in (pair,) if changes.graphs.directed else (pair, pair[::-1]):
            nodes[u][1].append(str(v))
    return [" ".join([tag, str(len(around)), *around, *rest]).encode() for tag, around, rest in nodes]
