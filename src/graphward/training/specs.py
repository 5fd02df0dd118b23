"""Models by name: an architecture together with the recipe that trains it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from graphward.core.methods import Method, Registry, Widths
from graphward.graphs import GraphSet
from graphward.graphs.counts import Pattern
from graphward.nn import layers
from graphward.nn.counted import CountedLayer, count_width
from graphward.nn.encoding import Encoder, FeatureUse
from graphward.nn.networks import Backbone, Network
from graphward.nn.ops import Pooling

if TYPE_CHECKING:
    from graphward.training.classifier import Model
    from graphward.training.loop import Training

_WARM_UP = 0.2


def _as_poolings(value: Any) -> Any:
    return value.lower().split("-") if isinstance(value, str) else value


def _as_pattern(value: Any) -> Any:
    return None if str(value).lower() == "none" else str(value).lower()


Counts = Annotated[Pattern | None, BeforeValidator(_as_pattern)]


class ModelSpec(Method):
    """How to build a network, and how to train it."""

    epochs: PositiveInt = 40
    batch_size: PositiveInt = 64
    lr: PositiveFloat = 0.005
    weight_decay: NonNegativeFloat = 1e-5
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    features: FeatureUse = "all"
    balance: bool = True
    """Weigh classes equally in the loss where the data is imbalanced."""

    def build(self, encoder: Encoder, num_classes: int) -> Network:
        raise NotImplementedError

    def check(self, graphs: GraphSet) -> None:
        """Refuse, at planning time, data that this model cannot handle."""

    def train_itself(self, model: Model, training: Training) -> bool:
        """Give `model` its weights in some other way than our loop, and say whether that was done."""
        return False

    def rate_at(self, progress: float) -> float:
        """The learning rate when a share `progress` of training is done."""
        if self.schedule == "constant":
            return self.lr
        if progress < _WARM_UP:
            return self.lr * (0.04 + 0.96 * progress / _WARM_UP)
        return self.lr * (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


class BackboneSpec(ModelSpec):
    """A stack of one kind of layer."""

    hidden: Widths = (64, 64, 64)
    pool: Annotated[tuple[Pooling, ...], BeforeValidator(_as_poolings), Field(min_length=1)] = ("mean", "max")
    """`sum`, `mean` or `max`, or several side by side, as in `mean-max`."""
    norm: bool = True
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    counts: Counts = None
    """Add each node's counts of small `cycles` or `cliques` to its features, or `none`."""

    def layer(self, in_width: int, out_width: int, encoder: Encoder) -> layers.Layer:
        raise NotImplementedError

    def build(self, encoder: Encoder, num_classes: int) -> Backbone:
        in_widths = (encoder.nodes.width + count_width(self.counts), *self.hidden[:-1])
        stack = [self.layer(*widths, encoder) for widths in zip(in_widths, self.hidden, strict=True)]
        if self.counts:
            stack[0] = CountedLayer(stack[0], self.counts)
        return Backbone(stack, self.hidden, num_classes, pool=self.pool, norm=self.norm, dropout=self.dropout)


class GCN(BackboneSpec):
    """Graph convolutional network (Kipf and Welling 2017)."""

    def layer(self, in_width: int, out_width: int, encoder: Encoder) -> layers.Layer:
        return layers.GCNLayer(in_width, out_width)


class GIN(BackboneSpec):
    """Graph isomorphism network (Xu et al. 2019)."""

    def layer(self, in_width: int, out_width: int, encoder: Encoder) -> layers.Layer:
        return layers.GINLayer(in_width, out_width)


class GINE(BackboneSpec):
    """GIN with edge features (Hu et al. 2020)."""

    def layer(self, in_width: int, out_width: int, encoder: Encoder) -> layers.Layer:
        return layers.GINELayer(in_width, out_width, encoder.edge_width)


class SAGE(BackboneSpec):
    """GraphSAGE with the mean aggregator (Hamilton et al. 2017)."""

    def layer(self, in_width: int, out_width: int, encoder: Encoder) -> layers.Layer:
        return layers.SAGELayer(in_width, out_width)


class GAT(BackboneSpec):
    """Graph attention network, with its heads averaged (Velickovic et al. 2018)."""

    heads: PositiveInt = 3

    def layer(self, in_width: int, out_width: int, encoder: Encoder) -> layers.Layer:
        return layers.GATLayer(in_width, out_width, self.heads)


MODELS: Registry[ModelSpec] = Registry(
    "model",
    {
        "gcn": "graphward.training.specs:GCN",
        "gin": "graphward.training.specs:GIN",
        "sage": "graphward.training.specs:SAGE",
        "gat": "graphward.training.specs:GAT",
        "gine": "graphward.training.specs:GINE",
        "gsn": "graphward.training.structural:GSN",
        "sep": "graphward.training.structural:SEP",
    },
)
