"""A `GraphSet` as networkx graphs or PyG `Data`, which `graphward.load` takes back without loss."""

import json
import re
from typing import Any

import numpy as np

from graphward.core.errors import require
from graphward.graphs.features import MISSING, Features
from graphward.graphs.graphset import GraphSet

SCHEMA = "graphward_schema"
"""The graph attribute with what single graphs cannot show: vocabularies, and the order of columns and classes."""
TRUTH = "edge_truth"


def schema(graphs: GraphSet) -> dict[str, Any]:
    def layout(features: Features) -> dict[str, Any]:
        categories = {category.name: category.vocabulary for category in features.categories}
        return {"categories": categories, "numeric": features.numeric, "is_integer": features.is_integer}

    return {
        "node": layout(graphs.node_features),
        "edge": layout(graphs.edge_features),
        "classes": graphs.classes,
        "molecular": graphs.molecular,
        "columns": list(graphs.columns),
    }


def attributes(features: Features) -> list[dict[str, Any]]:
    """Each row as a dictionary. Columns `x[0]`, `x[1]`... become one list, and absent categories are left out."""
    rows: list[dict[str, Any]] = [{} for _ in range(len(features))]
    for category, codes in zip(features.categories, features.codes.T, strict=True):
        for row, code in zip(rows, codes.tolist(), strict=True):
            if code != MISSING:
                row[category.name] = category.vocabulary[code]
    places: dict[str, Any] = {}
    for column, name in enumerate(features.numeric):
        key, index = match.groups() if (match := re.fullmatch(r"(.+)\[(\d+)\]", name)) else (name, "")
        if key not in features.names and index == str(len(places.get(key, ()))):
            places.setdefault(key, []).append(column)
        else:
            places[name] = column
    for key, place in places.items():
        for row, value in zip(rows, features.values[:, place].tolist(), strict=True):
            row[key] = value
    return rows


def graph_parts(graphs: GraphSet, position: int) -> tuple[list[dict], list[tuple[int, int, dict]], dict]:
    """One graph's node attributes, its edges with theirs, and its own: id, label and columns."""
    node_rows, edge_rows = (np.arange(*ptr[position : position + 2]) for ptr in (graphs.node_ptr, graphs.edge_ptr))
    on_edges = attributes(graphs.edge_features[edge_rows])
    if graphs.edge_truth is not None:
        for row, truth in zip(on_edges, graphs.edge_truth[edge_rows].tolist(), strict=True):
            row[TRUTH] = truth
    edges = [(u, v, row) for (u, v), row in zip(graphs.edges[edge_rows].tolist(), on_edges, strict=True)]
    return attributes(graphs.node_features[node_rows]), edges, _graph_attributes(graphs, position)


def _graph_attributes(graphs: GraphSet, position: int) -> dict[str, Any]:
    facts = {"id": int(graphs.ids[position])} | {n: str(c[position]) for n, c in graphs.columns.items()}
    return facts | ({"label": graphs.classes[graphs.y[position]]} if graphs.y[position] >= 0 else {})


def to_networkx(graphs: GraphSet) -> list[Any]:
    import networkx as nx

    shared, result = json.dumps(schema(graphs)), []
    for position in range(len(graphs)):
        nodes, edges, facts = graph_parts(graphs, position)
        graph = nx.DiGraph() if graphs.directed else nx.Graph()
        graph.graph.update(facts, **{SCHEMA: shared})
        graph.add_nodes_from(enumerate(nodes))
        graph.add_edges_from(edges)
        result.append(graph)
    return result


def as_matrix(features: Features) -> np.ndarray:
    """The numbers, then each category one-hot: the layout of PyG's `TUDataset`."""
    pairs = zip(features.categories, features.codes.T, strict=True)
    one_hots = [codes[:, None] == np.arange(len(category.vocabulary)) for category, codes in pairs]
    return np.hstack([features.values, *one_hots], dtype=np.float32)


def to_pyg(graphs: GraphSet) -> list[Any]:
    """`y` is the class's position and `label` its name. Undirected edges are listed in both directions."""
    data_type, torch = require("torch_geometric.data", "pyg").Data, require("torch", "pyg")
    x, edge_attr = (
        as_matrix(features).astype(np.int64 if features.is_integer else np.float32, copy=False)
        for features in (graphs.node_features, graphs.edge_features)
    )
    shared, result = json.dumps(schema(graphs)), []
    for position, size in enumerate(graphs.num_nodes.tolist()):
        rows = np.arange(*graphs.edge_ptr[position : position + 2])
        arcs = graphs.edges[rows].astype(np.int64)
        if not graphs.directed:
            arcs = np.vstack([arcs, arcs[:, ::-1]])
            order = np.lexsort(arcs.T[::-1])
            arcs, rows = arcs[order], np.tile(rows, 2)[order]
        arrays = {
            "x": x[slice(*graphs.node_ptr[position : position + 2])].copy() if x.shape[1] else None,
            "edge_index": arcs.T.copy(),
            "edge_attr": edge_attr[rows] if edge_attr.shape[1] else None,
            "y": graphs.y[[position]] if graphs.y[position] >= 0 else None,
            TRUTH: None if graphs.edge_truth is None else graphs.edge_truth[rows],
        }
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items() if array is not None}
        facts = _graph_attributes(graphs, position) | {"num_nodes": size, SCHEMA: shared}
        result.append(data_type(**facts | tensors))
    return result
