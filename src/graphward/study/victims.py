"""From what a user passes as a model to a pipeline, and to its weights where it is trained already."""

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from graphward.core.errors import InputError, UnsupportedError
from graphward.defenses.base import Defense
from graphward.graphs import GraphSet
from graphward.study.jobs import key_of
from graphward.study.model_folder import FittedModel, is_model_folder, open_model
from graphward.study.pipeline import Pipeline, create_spec, pack_model
from graphward.training.classifier import Model
from graphward.training.loop import Training
from graphward.training.runtime import seeded
from graphward.training.specs import ModelSpec
from graphward.training.user_model import UserModel, read_weights


@dataclass(frozen=True)
class Victim:
    pipeline: Pipeline
    trained: bytes | None = None
    test_ids: tuple[int, ...] | None = None
    """The graphs of this data that the trained model is known not to have seen."""

    def defended_by(self, defenses: tuple[Defense, ...]) -> Pipeline:
        if self.trained and defenses:
            raise UnsupportedError("This model is trained already, and defenses act in training.")
        return Pipeline(self.pipeline.spec, defenses) if defenses else self.pipeline

    def key(self, pipeline: Pipeline) -> str:
        return key_of(pipeline.identity(), self.trained and hashlib.sha256(self.trained).hexdigest())


def create_victim(
    model: Any, graphs: GraphSet, defaults: Mapping[str, Any], trainer: Any = None, weights: Any = None
) -> Victim:
    """`model` is a name, a factory, a model folder, a `FittedModel` or a trained module.

    `weights` is a state dict or its file, or the model folder that `harden` made of a user's factory.
    """
    if is_model_folder(weights):
        model = open_model(weights, model)
    elif isinstance(model, str | Path) and Path(model).is_dir() and ("/" in str(model) or is_model_folder(model)):
        model = open_model(model)
    if isinstance(model, FittedModel):
        _check_fit(model, graphs)
        is_same_data = model.provenance.fingerprint == graphs.fingerprint and model.provenance.test_ids
        return Victim(model.pipeline, pack_model(model), tuple(model.provenance.test_ids) if is_same_data else None)
    if isinstance(model, nn.Module):
        model, weights = _Copies(model), model.state_dict()
    spec = create_spec(model, defaults, trainer, raw=graphs.origin.format == "pyg")
    if weights is None:
        _try_out(spec, graphs)
        return Victim(Pipeline(spec))
    if not isinstance(spec, UserModel):
        raise InputError("--weights needs --model FILE.py:FACTORY. For a built-in model, pass its model folder.")
    trained = spec.with_weights(weights if isinstance(weights, Mapping) else read_weights(Path(weights)), graphs)
    _check_fit(trained, graphs)
    return Victim(Pipeline(spec), pack_model(trained))


@dataclass(frozen=True)
class _Copies:
    """A factory of copies, so that the user's module is never changed."""

    module: nn.Module

    def __call__(self, in_channels: int, num_classes: int) -> nn.Module:
        return copy.deepcopy(self.module)


def _try_out(spec: ModelSpec, graphs: GraphSet) -> None:
    """Meet an error in the user's code now, and not in every trial."""
    if isinstance(spec, UserModel):
        with seeded(0):
            Training(graphs, spec).untrained().logits(graphs[:8])


def _check_fit(model: Model, graphs: GraphSet) -> None:
    if [str(label) for label in model.classes] != [str(label) for label in graphs.classes]:
        raise InputError(f"The model knows the classes {list(model.classes)}, and the data has {list(graphs.classes)}.")
    model.logits(graphs[:8])
