"""Graphs as immutable packed arrays, and edits to them."""

from graphward.graphs.build import pack
from graphward.graphs.edits import Edits
from graphward.graphs.features import Category, Features
from graphward.graphs.graphset import GraphSet, Label, Origin, Skipped

__all__ = ["Category", "Edits", "Features", "GraphSet", "Label", "Origin", "Skipped", "pack"]
