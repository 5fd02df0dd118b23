"""Users' own models."""

from __future__ import annotations

import inspect
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from pydantic import PrivateAttr
from torch import Tensor, nn

from graphward.core.errors import InputError
from graphward.core.methods import validated
from graphward.graphs import GraphSet
from graphward.nn.adapter import UserNetwork, as_pyg
from graphward.nn.encoding import Encoder
from graphward.training.classifier import Model
from graphward.training.loop import Training
from graphward.training.runtime import seeded
from graphward.training.specs import ModelSpec
from graphward.training.user_code import blaming_user, digest_of, plain

Factory = Callable[..., nn.Module]
Trainer = Callable[[nn.Module, list[Any]], nn.Module | None]


class UserModel(ModelSpec):
    """FILE.py:FACTORY, where FACTORY(in_channels, num_classes) returns a PyG-style module."""

    _factory: Factory = PrivateAttr()
    _trainer: Trainer | None = PrivateAttr(None)
    _digests: list[str] = PrivateAttr()

    @classmethod
    def of(cls, factory: Factory, trainer: Trainer | None, options: Mapping[str, Any]) -> UserModel:
        """`trainer(module, dataset)` takes the place of our loop; `dataset` is a list of PyG `Data`."""
        spec = validated(cls, options, "your model")
        spec._factory, spec._trainer = factory, trainer
        spec._digests = [digest_of(function) for function in (factory, trainer) if function]
        return spec

    @property
    def has_own_loop(self) -> bool:
        return self._trainer is not None

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"code": self._digests}

    def build(self, encoder: Encoder, num_classes: int) -> UserNetwork:
        factory = plain(self._factory)
        with blaming_user():
            named = {"edge_dim": encoder.edge_width} if "edge_dim" in inspect.signature(factory).parameters else {}
            module = factory(encoder.nodes.width, num_classes, **named)
        if not isinstance(module, nn.Module):
            raise InputError(f"The factory must return a torch.nn.Module, and returned {type(module).__name__}.")
        return UserNetwork(module, num_classes, blaming_user)

    def train_itself(self, model: Model, training: Training) -> bool:
        # This gives lazy layers their shapes.
        model.logits(training.graphs[:8])
        if self._trainer is None:
            return False
        network, encoded, dataset = model.network, model.encode(training.graphs), []
        assert isinstance(network, UserNetwork)
        for position in range(len(encoded)):
            batch = encoded.batch(np.array([position]))
            dataset.append(as_pyg(batch).update({"y": batch.y}))
        with blaming_user(), _seeded_globals(training.seed):
            trained = self._trainer(network.train().module, dataset)
        network.module = trained if isinstance(trained, nn.Module) else network.module
        return True

    def with_weights(self, state: Mapping[str, Tensor], graphs: GraphSet) -> Model:
        """The user's trained model, on unscaled features: all of them or, as PyG reads TU sets, labels alone."""
        for use in ("raw", "labels"):
            encoder = Encoder.fit(graphs, use)
            with seeded(0):
                network = self.build(encoder, len(graphs.classes))
            try:
                network.module.load_state_dict(state)
            except RuntimeError as error:
                mismatch = " ".join(str(error).splitlines()[1].split())[:300]
            else:
                return Model(network.eval().requires_grad_(False), encoder, graphs.classes)
        raise InputError(
            f"The weights do not fit the model on these {encoder.nodes.width} features: {mismatch} "
            "If it was trained on features of your own, pass that PyG dataset from Python."
        )


def read_weights(path: Path) -> dict[str, Tensor]:
    """A state dict, from safetensors or from `torch.save`. Nothing but tensors is ever loaded."""
    if not path.is_file():
        raise InputError(f"No such weights file: {path}")
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        state = torch.load(path, map_location="cpu", weights_only=True)
        if all(isinstance(value, Tensor) for value in state.values()):
            return state
    except Exception as error:
        raise _not_a_state_dict(path) from error
    raise _not_a_state_dict(path)


def _not_a_state_dict(path: Path) -> InputError:
    return InputError(
        f"{path} is not a plain state dict, and pickled objects are never loaded. "
        "Save it with torch.save(model.state_dict(), FILE) or as .safetensors."
    )


@contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """Users' loops draw from the global generators."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
