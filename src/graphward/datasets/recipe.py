"""What a named data set that is built in code implements."""

from abc import abstractmethod

from graphward.core.methods import Method
from graphward.graphs import GraphSet


class Recipe(Method):
    """A data set that is generated, or derived from other data. Its fields are the options of its name."""

    @abstractmethod
    def build(self) -> GraphSet: ...
