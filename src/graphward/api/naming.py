"""Names for the Python objects that a caller passes where a study has text."""

from pathlib import Path
from typing import Any

from graphward.datasets import load
from graphward.study.config import as_names
from graphward.study.model_folder import FittedModel


class Namer:
    def __init__(self) -> None:
        self.named: dict[str, Any] = {}

    def data(self, source: Any, label: Any) -> str:
        if isinstance(source, str | Path):
            return str(source)
        if label is not None and not isinstance(label, str):
            source = load(source, label)
        return self._keep(getattr(getattr(source, "origin", None), "name", "graphs"), source)

    def models(self, models: Any) -> list[str]:
        if isinstance(models, str):
            return list(as_names(models))
        return [
            self.name(model, name_of(model)) for model in (models if isinstance(models, list | tuple) else [models])
        ]

    def optional(self, value: Any, name: str) -> str | None:
        return None if value is None else self.name(value, name)

    def name(self, value: Any, name: str) -> str:
        return str(value) if isinstance(value, str | Path) else self._keep(name, value)

    def _keep(self, name: str, value: Any) -> str:
        while name in self.named:
            name += "'"
        self.named[name] = value
        return name


def name_of(model: Any) -> str:
    if isinstance(model, FittedModel):
        return f"trained {model.provenance.model}"
    return model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)
