"""The attacker's stand-in for a victim that they cannot see."""

from typing import Any

from graphward.attacks.threat import Scene
from graphward.core.seeds import draw_seed
from graphward.graphs import GraphSet
from graphward.training.classifier import Model
from graphward.training.loop import Training, train
from graphward.training.protocols import TRAP_MODEL
from graphward.training.specs import MODELS


def train_surrogate(graphs: GraphSet, scene: Scene, model: str = "gcn", **options: Any) -> Model:
    """A model with the settings of TRAP's Table 3, except for `options`."""
    spec = MODELS.create(model, TRAP_MODEL | options)
    return train(Training(graphs, spec, draw_seed(scene.rng), device=scene.device))
