"""Named data sets, generators, and the one way to load anything."""

from graphward.datasets.loading import DATASETS, load

__all__ = ["DATASETS", "load"]
