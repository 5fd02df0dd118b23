"""PyTorch Geometric's `Data` objects. Their tensors are read as arrays, so nothing here imports torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphward.core.errors import InputError
from graphward.graphs import Category, Features, export, segments
from graphward.graphs.features import MISSING
from graphward.io import limits
from graphward.io.attributes import Layout, Schema, graph_fields
from graphward.io.parsed import Parsed
from graphward.io.records import with_schema

_STRUCTURE = {"x", "edge_index", "edge_attr", "num_nodes", export.TRUTH}


def parse(items: Sequence[Any]) -> Parsed:
    graphs = [item.to_dict() for item in items]
    if any(
        hasattr(item, "node_types") and "edge_index" not in graph for item, graph in zip(items, graphs, strict=True)
    ):
        raise InputError("Heterogeneous graphs are not supported. Convert them with to_homogeneous().")
    if any("adj_t" in graph or "adj" in graph for graph in graphs if "edge_index" not in graph):
        raise InputError("These graphs have an adjacency matrix. Give them an edge_index instead.")
    sizes = np.array([item.num_nodes or 0 for item in items], np.int64)
    limits.check_sizes(sizes)
    arcs = [_arcs(graph, size, number) for number, (graph, size) in enumerate(zip(graphs, sizes, strict=True), 1)]
    counts = np.array([len(pairs) for pairs in arcs])
    on_edges = "edge_attr" if any("edge_attr" in graph for graph in graphs) else "edge_weight"
    facts = [{k: v for k, v in graph.items() if k not in _STRUCTURE and (k == "y" or _is_one(v))} for graph in graphs]
    unused = (
        {key for graph in graphs for key in graph} - {key for row in facts for key in row} - _STRUCTURE - {on_edges}
    )
    facts = [{key: value for key, value in row.items() if key != on_edges} for row in facts]
    schema = Schema.of(facts[0])
    fields = graph_fields(facts)
    if schema and "y" in fields and all(isinstance(y, int) and 0 <= y < len(schema.classes) for y in fields["y"]):
        fields["y"] = [schema.classes[y] for y in fields["y"]]
    tasks = [name for name in fields if name.startswith("y[")]
    if tasks and any(fields[tasks[-1]][i] is None for i in range(len(graphs))):
        raise InputError("y has different lengths, as node labels do. graphward needs one label a graph.")
    schema = schema or Schema()
    truth = _stack(graphs, export.TRUTH, counts)
    parsed = Parsed(
        sizes,
        np.vstack(arcs) + np.repeat(segments.pointers(sizes)[:-1], counts)[:, None],
        fields,
        "y" if "y" in fields else None,
        is_text=False,
        node_features=_features(_stack(graphs, "x", sizes), "x", schema.node),
        arc_features=_features(_stack(graphs, on_edges, counts), on_edges, schema.edge),
        arc_truth=truth[:, 0] > 0 if truth.shape[1] else None,
        notes=[f"These attributes were not used: {', '.join(sorted(unused))}."] if unused else [],
    )
    return with_schema(parsed, schema)


def _is_one(value: Any) -> bool:
    return value.numel() == 1 if hasattr(value, "numel") else np.isscalar(value)


def _array(tensor: Any) -> np.ndarray:
    if not hasattr(tensor, "detach"):
        return np.asarray(tensor)
    dense = tensor.detach().cpu().to_dense()
    return (dense.float() if dense.is_floating_point() else dense).numpy()


def _arcs(graph: dict[str, Any], size: int, number: int) -> np.ndarray:
    index = _array(graph.get("edge_index", ()))
    if index.size and (index.ndim != 2 or len(index) != 2):
        raise InputError(f"Graph {number}: edge_index has shape {list(index.shape)}, and should be [2, edges].")
    if index.size and (index.min() < 0 or index.max() >= size):
        raise InputError(f"Graph {number}: edge_index names a node that does not exist. It has {size} nodes.")
    return index.reshape(2, -1).T.astype(np.int64)


def _stack(graphs: list[dict[str, Any]], key: str, counts: np.ndarray) -> np.ndarray:
    parts: list[np.ndarray] = []
    for number, (graph, count) in enumerate(zip(graphs, counts.tolist(), strict=True), 1):
        if not count:
            continue
        part = np.atleast_1d(_array(graph[key])) if key in graph else np.empty((count, 0))
        if len(part) != count:
            raise InputError(f"Graph {number}: {key} has {len(part)} rows, and should have {count}.")
        parts.append(part.reshape(count, part.size // count))
        if parts[-1].shape[1] != parts[0].shape[1]:
            raise InputError(f"Graph {number}: {key} has {parts[-1].shape[1]} columns, not {parts[0].shape[1]}.")
        if not np.isfinite(parts[-1]).all():
            raise InputError(f"Graph {number}: {key} holds NaN or an infinite number. Replace it.")
    return np.vstack(parts) if parts else np.empty((0, 0), np.float32)


def _features(matrix: np.ndarray, key: str, layout: Layout) -> Features:
    """The columns as they are, unless they are exactly what `to_pyg` made of named features."""
    is_integer = matrix.dtype.kind in "iu"
    ptr = len(layout.numeric) + segments.pointers(np.array([len(words) for words in layout.categories.values()], int))
    if ptr[-1] == matrix.shape[1] or not len(matrix):
        matrix = matrix.reshape(len(matrix), ptr[-1])
        codes = np.full((len(matrix), len(layout.categories)), MISSING)
        for column in range(codes.shape[1]):
            rows, hot = np.nonzero(matrix[:, ptr[column] : ptr[column + 1]])
            codes[rows, column] = hot
        categories = tuple(Category(name, tuple(words)) for name, words in layout.categories.items())
        named = Features(codes, matrix[:, : ptr[0]], categories, tuple(layout.numeric), is_integer)
        if np.array_equal(export.as_matrix(named), matrix):
            return named
    names = tuple(f"{key}[{i}]" for i in range(matrix.shape[1]))
    return Features(np.empty((len(matrix), 0)), matrix, (), names, is_integer)
