"""Models that users keep: `model.json`, `weights.safetensors` and a model card."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
from pydantic import BaseModel

from graphward.analysis.folder import read_stored
from graphward.analysis.model_card import model_card
from graphward.analysis.records import FORMAT
from graphward.core.errors import InputError
from graphward.core.files import new_folder, write_atomically
from graphward.core.methods import parse_name, split_outside_brackets, validated
from graphward.core.version import VERSION
from graphward.datasets import load
from graphward.defenses.registry import DEFENSES
from graphward.graphs import GraphSet
from graphward.study.pipeline import Pipeline, create_spec, describe, weights_of
from graphward.training.classifier import Model
from graphward.training.specs import MODELS
from graphward.training.user_model import Factory, UserModel

SETTINGS, WEIGHTS, CARD = "model.json", "weights.safetensors", "README.md"


class Provenance(BaseModel):
    """How a model was made, and what was measured of it."""

    model: str
    defense: str
    data: str
    data_format: str
    fingerprint: str
    directed: bool
    molecular: bool
    training_graphs: int
    test_ids: list[int] = []
    """The graphs of that data which training never saw."""
    measured: dict[str, float] = {}


class StoredSettings(BaseModel):
    format: int = FORMAT
    graphward: str
    provenance: Provenance
    architecture: str | None
    """A built-in model's name. None for a user's, whose code a folder never holds."""
    options: dict[str, Any]
    chosen_options: list[str]
    """Those that were set rather than left at their defaults, which defenses respect."""
    defenses: list[tuple[str, dict[str, Any]]]
    trained: dict[str, Any]
    """The classes, the feature vocabulary and scaling, and the training history."""


@dataclass(eq=False, repr=False, kw_only=True)
class FittedModel(Model):
    """A model from `fit` or `harden`. It takes anything that `load` does, with or without labels."""

    pipeline: Pipeline
    provenance: Provenance

    def __repr__(self) -> str:
        return f"FittedModel({self.provenance.model!r}, defense={self.provenance.defense!r}, classes={self.classes})"

    def _repr_markdown_(self) -> str:
        return self.card()

    def read(self, source: Any) -> GraphSet:
        """Graphs to predict on, read as the training graphs were."""
        return load(source, directed=self.provenance.directed, labelled=False)

    def predict(self, graphs: Any) -> np.ndarray:
        return super().predict(self._whole(graphs))

    def predict_proba(self, graphs: Any) -> np.ndarray:
        return super().predict_proba(self._whole(graphs))

    def explain(self, graphs: Any) -> np.ndarray:
        return super().explain(self._whole(graphs))

    def _whole(self, source: Any) -> GraphSet:
        if isinstance(source, GraphSet):
            return source
        graphs = self.read(source)
        if skipped := graphs.origin.skipped:
            raise InputError(
                f"Input {skipped[0].id} cannot be read ({skipped[0].reason}), so the answers would not line up. "
                "Call model.read(source) first, and match the answers by its `ids`."
            )
        return graphs

    def to_frame(self) -> Any:
        """What was measured on held-out graphs, as a polars frame."""
        import polars

        return polars.DataFrame({"metric": list(self.provenance.measured), "value": self.provenance.measured.values()})

    def card(self) -> str:
        return model_card(self.provenance.model_dump(), self.classes, self.facts)

    def save(self, folder: str | Path) -> None:
        spec, made = self.pipeline.spec, self.provenance
        names = (parse_name(part)[0].lower() for part in split_outside_brackets(made.defense, "+"))
        name_of = {DEFENSES[name]: name for name in names if name != "none"}
        settings = StoredSettings(
            graphward=VERSION,
            provenance=made,
            architecture=None if isinstance(spec, UserModel) else parse_name(made.model)[0].lower(),
            options=spec.model_dump(mode="json"),
            chosen_options=sorted(spec.model_fields_set),
            defenses=[(name_of[type(defense)], defense.model_dump(mode="json")) for defense in self.pipeline.defenses],
            trained=describe(self),
        )
        with new_folder(Path(folder)) as draft:
            write_atomically(draft / WEIGHTS, safetensors.torch.save(weights_of(self)))
            write_atomically(draft / SETTINGS, settings.model_dump_json(indent=1))
            write_atomically(draft / CARD, self.card())


def is_model_folder(path: Any) -> bool:
    return isinstance(path, str | Path) and (Path(path) / SETTINGS).is_file()


def open_model(folder: str | Path, model: str | Factory | None = None, device: str = "cpu") -> FittedModel:
    """Open a model folder. One made from a user's factory needs that `model` again: a folder never runs code."""
    folder = Path(folder)
    if not is_model_folder(folder):
        raise InputError(f"{folder} is not a model folder: it has no {SETTINGS}. `graphward harden` writes one.")
    stored = read_stored(StoredSettings, folder / SETTINGS)
    if stored.architecture is not None:
        spec = validated(MODELS[stored.architecture], stored.options, stored.architecture)
    elif model is None or not isinstance(spec := create_spec(model, stored.options), UserModel):
        raise InputError(
            f"{folder} holds the weights of your own model ({stored.provenance.model}) and none of its code. "
            "Name it again with --model FILE.py:FACTORY."
        )
    spec.model_fields_set.intersection_update(stored.chosen_options)
    pipeline = Pipeline(spec, tuple(validated(DEFENSES[name], options, name) for name, options in stored.defenses))
    try:
        restored = pipeline.restore(stored.trained, safetensors.torch.load_file(folder / WEIGHTS), device)
    except (OSError, KeyError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"The weights in {folder} are missing, damaged, or of another model: {reason}") from None
    return FittedModel(**vars(restored), pipeline=pipeline, provenance=stored.provenance)
