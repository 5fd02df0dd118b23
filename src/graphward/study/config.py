"""What a study asks for, and the TOML file that says so."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from graphward.core.errors import InputError, unknown
from graphward.core.methods import Options, split_outside_brackets, validated
from graphward.graphs import Label

MAX_SEEDS = 100_000


def as_names(value: Any) -> tuple[str, ...]:
    """A list, or one text with commas. Repeats count once."""
    values = value if isinstance(value, list | tuple) else split_outside_brackets(str(value), ",")
    return tuple(dict.fromkeys(name for name in (str(item).strip() for item in values) if name))


def _as_rates(value: Any) -> list[Any]:
    return [float(name[:-1]) / 100 if name.endswith("%") else name for name in as_names(value)]


Names = Annotated[tuple[str, ...], BeforeValidator(as_names), Field(min_length=1)]
Rates = Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], BeforeValidator(_as_rates), Field(min_length=1)]
DEFAULT_POISON_RATE = 0.05


class Grid(Options):
    """Every combination of its lists, for each seed."""

    name: str = ""
    data: Annotated[Names, BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
    model: Names = ("gin",)
    attack: Names | None = None
    """By default, a set that suits the data and the model."""
    defense: Names = ("none",)
    budget: Names | None = None
    poison_rate: Rates = (DEFAULT_POISON_RATE,)
    protocol: str = "default"
    split: str | None = None
    target: Label | None = None
    label: str | None = None
    directed: bool = False
    seeds: Annotated[PositiveInt, Field(le=MAX_SEEDS)] = 5
    seed: Annotated[NonNegativeInt, Field(lt=2**31)] = 0
    """The first seed."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Defaults for the options of every model, such as `epochs`."""
    train: str | None = None
    weights: str | None = None


@dataclass(frozen=True)
class Study:
    title: str
    command: str
    grids: tuple[Grid, ...]
    named: Mapping[str, Any] = field(default_factory=dict)
    """What some of the grids' names stand for: a path, or a Python object such as a set or a factory."""
    home: Path = Path()
    """Relative paths start here."""
    paper: str | None = None
    scale: str | None = None

    def resolve(self, name: str) -> Any:
        """The object or the path behind a name of data, of a model, or of a file."""
        value = self.named.get(name, name)
        is_beside = isinstance(value, str) and (self.home / value.partition(":")[0]).exists()
        return str(self.home / value) if is_beside else value


def read_study(path: Path, command: str, scale: str | None = None, sources: Mapping[str, str] | None = None) -> Study:
    try:
        top = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read the study file {path}: {getattr(error, 'strerror', error)}.") from None
    scales = _table(top.pop("scale", {}), "scale")
    if scale is not None:
        if scale not in scales:
            raise unknown("scale", scale, scales)
        top = _merged(top, _table(scales[scale], f"scale.{scale}"))
    for key in top:
        if key not in (known := [*Grid.model_fields, "title", "paper", "sources", "grid", "scale"]):
            raise unknown(f"key in {path.name}:", key, known)
    title, paper, named = (
        str(top.pop("title", path.stem)),
        top.pop("paper", None),
        _table(top.pop("sources", {}), "sources"),
    )
    for name in sources or {}:
        if name not in named:
            raise unknown("data of this study", name, named)
    tables = top.pop("grid", [{}])
    grids = tuple(
        validated(Grid, _merged(top, _table(table, "[grid]")), path.name)
        for table in (tables if isinstance(tables, list) else [tables])
    )
    return Study(title, command, grids, named | dict(sources or {}), path.parent, paper, scale)


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"In a study file, '{name}' is a table: write it as [{name}].")
    return value


def _merged(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Tables are overridden entry by entry."""
    tables = {key for key in base.keys() & overrides.keys() if isinstance(base[key], dict)}
    return base | overrides | {key: base[key] | _table(overrides[key], key) for key in tables}
