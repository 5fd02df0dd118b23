"""Models that compute structure which message passing cannot see."""

from graphward.nn.encoding import Encoder
from graphward.nn.hierarchy import TreeBackbone
from graphward.nn.networks import Backbone
from graphward.training.specs import GCN, GIN, Counts


class GSN(GIN):
    """Graph substructure network: GIN with counts of cycles or cliques (Bouritsas et al. 2022).

    This is the GIN form with counts at the nodes, which enter the first layer. They are logarithms and not one-hot
    codes, so that a count which an attack creates is never out of the vocabulary.
    """

    counts: Counts = "cycles"


class SEP(GCN):
    """Structural entropy pooling: GCN layers along a tree of clusters (Wu et al. 2022).

    The tree has one level for each layer, and is built again for every edited graph. Levels are grouped from the
    bottom up, where the paper compresses a binary tree; both lower the same entropy greedily.
    """

    def build(self, encoder: Encoder, num_classes: int) -> Backbone:
        return TreeBackbone(super().build(encoder, num_classes), self.hidden)
