"""The `sample=N` option of any path or name: a fixed, stratified part of a set, for a quick first look."""

from dataclasses import replace

import numpy as np

from graphward.core.seeds import stream
from graphward.graphs import GraphSet, segments


def sample(graphs: GraphSet, count: int) -> GraphSet:
    """`count` graphs in their order. Each class of each split keeps its share, and at least one graph."""
    if count >= len(graphs):
        return graphs
    split = np.unique(graphs.columns.get("split", np.zeros(len(graphs))), return_inverse=True)[1]
    stratum = split * (len(graphs.classes) + 1) + graphs.y + 1
    order = np.lexsort([stream(0, "sample").random(len(graphs)), stratum])
    share_used = segments.ranks(stratum[order]) / np.bincount(stratum)[stratum[order]]
    part = graphs[np.sort(order[np.argsort(share_used, kind="stable")[:count]])]
    note = f"This is a stratified sample of {count:,} of the {len(graphs):,} graphs."
    # With no file for ids to point into, they are places in the sample, as they are in a written copy.
    ids = part.ids if graphs.origin.path else np.arange(1, count + 1)
    return replace(part, ids=ids, origin=replace(graphs.origin, notes=(*graphs.origin.notes, note)))
