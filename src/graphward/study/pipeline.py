"""A pipeline: a model with its defenses, which can be trained, and packed into bytes and back."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from graphward.attacks.registry import create_attack
from graphward.core.errors import InputError, UnsupportedError
from graphward.core.methods import parse_name
from graphward.defenses.base import Defense, adapted, check_defenses, defended
from graphward.graphs import GraphSet
from graphward.nn.encoding import Encoder
from graphward.study.adversary import adversary, as_perturbation
from graphward.study.arrays import pack, unpack
from graphward.training.classifier import Model
from graphward.training.loop import Training, assemble, train
from graphward.training.runtime import seeded
from graphward.training.specs import MODELS, ModelSpec
from graphward.training.user_code import SourceFunction
from graphward.training.user_model import Factory, Trainer, UserModel

_FILE_AND_FACTORY = re.compile(r"(.+?\.py)(?::(\w+)(:.*)?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Pipeline:
    spec: ModelSpec
    defenses: tuple[Defense, ...] = ()

    def identity(self) -> list[Any]:
        return [adapted(self.spec, self.defenses).identity(), *(defense.identity() for defense in self.defenses)]

    @property
    def effort(self) -> float:
        return 1 + sum(defense.effort - 1 for defense in self.defenses)

    def check(self, graphs: GraphSet) -> None:
        if self.defenses and isinstance(self.spec, UserModel) and self.spec.has_own_loop:
            raise UnsupportedError("Defenses act in our training loop, so they cannot join your own function.")
        for name in (name for defense in self.defenses for name in defense.attacks()):
            as_perturbation(create_attack(name)).check(graphs)
        self.spec.check(graphs)
        check_defenses(self.defenses, self.spec, graphs)

    def train(self, graphs: GraphSet, validation: GraphSet | None, seed: int, device: str) -> Model:
        return train(defended(Training(graphs, self.spec, seed, validation, device), self.defenses, adversary))

    def measure(self, model: Model, test: GraphSet) -> dict[str, float]:
        """What its defenses measure of their own, such as a certificate."""
        return {name: value for defense in self.defenses for name, value in defense.measure(model, test).items()}

    def restore(self, description: Mapping[str, Any], state: Mapping[str, Tensor], device: str) -> Model:
        """The model that `describe` and `weights_of` were taken from."""
        encoder, classes = Encoder.model_validate(description["encoder"]), tuple(description["classes"])
        wrappers = tuple(defense.wrap for defense in self.defenses)
        with seeded(0):
            network = assemble(adapted(self.spec, self.defenses), wrappers, encoder, len(classes))
        network.load_state_dict(state)
        network.to(device).eval().requires_grad_(False)
        return Model(
            network, encoder, classes, device, description["history"], description["facts"], description["seed"]
        )

    def unpack(self, packed: bytes, device: str) -> Model:
        arrays, description = unpack(packed, safetensors.torch.load)
        return self.restore(description, arrays, device)


def describe(model: Model) -> dict[str, Any]:
    own = {name: getattr(model, name) for name in ("classes", "history", "facts", "seed")}
    return json.loads(json.dumps(own | {"encoder": model.encoder.model_dump(mode="json")}))


def weights_of(model: Model) -> dict[str, Tensor]:
    return {name: value.cpu().contiguous().clone() for name, value in model.network.state_dict().items()}


def pack_model(model: Model) -> bytes:
    return pack(weights_of(model), describe(model), safetensors.torch.save)


def create_spec(
    model: str | Factory, defaults: Mapping[str, Any], trainer: str | Trainer | None = None, raw: bool = False
) -> ModelSpec:
    """A built-in model's name, `FILE.py:FACTORY`, or a factory. With `raw`, a user's model gets unscaled features."""
    match = _FILE_AND_FACTORY.fullmatch(model.strip()) if isinstance(model, str) else None
    if isinstance(model, str) and match is None:
        if trainer is not None:
            raise InputError("A training function needs a model of your own: add --model FILE.py:FACTORY.")
        return MODELS.create(model, defaults)
    options = {key: value for key, value in defaults.items() if key in UserModel.model_fields}
    options |= {"features": "raw"} if raw else {}
    if match is not None:
        options |= parse_name(match[3] or "")[1]
    return UserModel.of(_as_function(model), _as_function(trainer) if trainer else None, options)


def _as_function(function: Any) -> Any:
    if callable(function):
        return function
    match = _FILE_AND_FACTORY.fullmatch(str(function).strip())
    if match is None or match[2] is None:
        raise InputError(f"Name a function as FILE.py:FUNCTION, not as '{function}'.")
    return SourceFunction.read(Path(match[1]).expanduser(), match[2])
