"""Writing a model's predictions, and the edges behind them."""

from pathlib import Path

import numpy as np

from graphward import io
from graphward.core.errors import InputError
from graphward.core.files import write_atomically
from graphward.graphs import GraphSet, segments
from graphward.study.model_folder import FittedModel


def write_predictions(model: FittedModel, graphs: GraphSet, out: Path, explain: bool) -> list[Path]:
    """`out` gets a row a graph. With `explain`, each edge's score and a page of drawings go beside it."""
    paths = [out, out.with_suffix(".edges.csv"), out.with_suffix(".html")][: 3 if explain else 1]
    if graphs.origin.path and any(path.resolve() == Path(graphs.origin.path).resolve() for path in paths):
        raise InputError(f"{out} would overwrite the input. Choose another --out.")
    probabilities = model.predict_proba(graphs)
    labels = [model.classes[code] for code in probabilities.argmax(axis=1)]
    scores = model.explain(graphs) if explain else None
    by_class = {f"p_{label}": column.round(8) for label, column in zip(model.classes, probabilities.T, strict=True)}
    io.write_csv(out, {"id": graphs.ids, "label": labels, **by_class})
    if scores is not None:
        from graphward.report import explanation_page

        order = np.lexsort([-scores, graphs.edge_graph])
        (u, v), rank = graphs.edges[order].T, segments.ranks(graphs.edge_graph) + 1
        io.write_csv(
            paths[1], {"id": graphs.ids[graphs.edge_graph], "rank": rank, "u": u, "v": v, "score": scores[order]}
        )
        write_atomically(paths[2], explanation_page(graphs, labels, probabilities, scores))
    return paths
