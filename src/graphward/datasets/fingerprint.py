"""The three-class subset of TU's Fingerprint."""

from dataclasses import replace

import numpy as np

from graphward import io
from graphward.datasets import catalog
from graphward.datasets.recipe import Recipe
from graphward.graphs import GraphSet, Origin
from graphward.io.parsed import text_column

_CLASSES = (0, 4, 5)


class Fingerprint3(Recipe):
    """Left loops, whorls and right loops with at least 3 nodes: the 1459 graphs of the TRAP paper."""

    def build(self) -> GraphSet:
        whole = io.read(catalog.locate("Fingerprint"), io.Request())
        labels = np.array(whole.labels)
        keep = np.isin(labels, _CLASSES) & (whole.num_nodes >= 3)
        note = "These are Fingerprint's graphs of classes 0, 4 and 5 with at least 3 nodes, numbered anew."
        return replace(
            whole[keep],
            y=np.searchsorted(_CLASSES, labels[keep]),
            classes=_CLASSES,
            ids=np.arange(1, keep.sum() + 1),
            columns={"tu_id": text_column(whole.ids[keep].tolist())},
            origin=Origin("fingerprint3", "derived", notes=(note,)),
        )
