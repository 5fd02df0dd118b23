"""What `graphward info` says about a set."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from graphward.graphs import Features, GraphSet


def describe(graphs: GraphSet) -> dict[str, Any]:
    """Plain JSON values. `edges` counts the input's distinct unordered pairs, its `self_loops` among them."""
    origin = graphs.origin
    pairs = len(graphs.edges)
    if graphs.directed:
        ends = np.sort(graphs.global_edges, axis=1)
        pairs = len(np.unique(ends[:, 0] << 31 | ends[:, 1]))
    self_loops = int(np.isin(origin.self_loops, graphs.ids).sum())
    split = Counter(graphs.columns["split"].tolist() if "split" in graphs.columns else ())
    return {
        "name": origin.name,
        "format": origin.format,
        "graphs": len(graphs),
        "nodes": int(graphs.node_ptr[-1]),
        "edges": pairs + self_loops,
        "self_loops": self_loops,
        "largest_graph": int(graphs.num_nodes.max(initial=0)),
        "label": origin.label,
        "classes": dict(zip(map(str, graphs.classes), graphs.class_counts.tolist(), strict=True)),
        "directed": graphs.directed,
        "molecular": graphs.molecular,
        "node_features": _features(graphs.node_features),
        "edge_features": _features(graphs.edge_features),
        "split": {name: split[name] for name in ("train", "validation", "test") if split[name]},
        "skipped": [asdict(entry) for entry in origin.skipped],
        "notes": list(origin.notes),
    }


def _features(features: Features) -> dict[str, Any]:
    """How many values of each category occur, and the names of the numeric columns."""
    columns = zip(features.categories, features.codes.T, strict=True)
    counts = {c.name: int(np.count_nonzero(np.bincount(codes[codes >= 0]))) for c, codes in columns}
    return {"categories": counts, "numeric": list(features.numeric)}
