"""A small picture of one graph, as plain values that a record can hold."""

import numpy as np

from graphward.core.methods import Options
from graphward.graphs import Edits, GraphSet


class Sketch(Options):
    id: int


def sketch(graphs: GraphSet, position: int, edits: Edits | None = None, marked: np.ndarray | None = None) -> Sketch:
    """One graph with its edits (named by positions in `graphs`), or with a score for each row of `graphs.edges`."""
    return Sketch(id=int(graphs.ids[position]))
