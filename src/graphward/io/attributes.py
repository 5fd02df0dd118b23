"""Free-form attributes of nodes, edges and graphs as features and fields."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from graphward.core.errors import InputError
from graphward.graphs import Category, Features, Label
from graphward.graphs.export import SCHEMA
from graphward.graphs.features import MISSING
from graphward.io.labels import as_number

_MOST_WORDS = 1000
_PLAIN = {str, int, float, bool, list, type(None)}


class Layout(BaseModel):
    categories: dict[str, list[str]] = {}
    numeric: list[str] = []
    is_integer: bool = False


class Schema(BaseModel):
    """What `graphs.export.schema` wrote. Empty for graphs from elsewhere."""

    node: Layout = Layout()
    edge: Layout = Layout()
    classes: list[Label] = []
    molecular: bool = False
    columns: list[str] = []

    @classmethod
    def of(cls, fields: Mapping[Any, Any]) -> "Schema | None":
        stated = fields.get(SCHEMA)
        try:
            return (
                None
                if stated is None
                else cls.model_validate(json.loads(stated) if isinstance(stated, str) else stated)
            )
        except (ValidationError, ValueError):
            raise InputError(f"The attribute {SCHEMA} is damaged. Remove it.") from None


def natural(text: str) -> tuple[list[Any], str]:
    """A sort key that puts g2 before g10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]{1,30})", text))], text


def plain(value: Any) -> Any:
    """Arrays, tensors and tuples as Python numbers and lists."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value


def graph_fields(graphs: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    """Graph attributes by name. A short list, such as the labels of several tasks, gives `y[0]`, `y[1]`..."""
    fields: dict[str, list[Any]] = {}
    for position, attributes in enumerate(graphs):
        for key, raw in attributes.items():
            value = plain(raw)
            while isinstance(value, list) and len(value) == 1:
                value = value[0]
            if key == SCHEMA or isinstance(value, dict) or (isinstance(value, list) and len(value) > _MOST_WORDS):
                continue
            parts = {f"{key}[{i}]": v for i, v in enumerate(value)} if isinstance(value, list) else {str(key): value}
            for name, part in parts.items():
                if name not in fields:
                    fields[name] = [None] * len(graphs)
                fields[name][position] = part
    return fields


def set_field(attributes: dict[Any, Any], name: str, value: Label) -> bool:
    """The inverse of `graph_fields` for one value. Returns whether the field is among these attributes."""
    key, index = (name, "0") if name in attributes else name.removesuffix("]").rpartition("[")[::2]
    if key not in attributes:
        return False
    holder, slot = attributes, key
    while isinstance(holder[slot], list):
        holder, slot = holder[slot], int(index) if len(holder[slot]) > 1 else 0  # type: ignore[assignment]
    holder[slot] = value
    return True


def to_features(rows: Sequence[Mapping[Any, Any]], kind: str, layout: Layout, notes: list[str]) -> Features:
    """Words become categories, numbers numeric columns, and vectors one column an entry. Sorted by name."""
    words: dict[str, list[str | None]] = {name: [None] * len(rows) for name in layout.categories}
    numbers: dict[str, np.ndarray] = dict.fromkeys(layout.numeric if not rows else (), np.empty(0))
    keys = dict.fromkeys(key for row in rows for key in row)
    for key in sorted(keys, key=lambda key: natural(str(key))):
        name, values = (
            str(key) if str(key) == key or str(key) not in keys else repr(key),
            [row.get(key) for row in rows],
        )
        if not set(map(type, values)) <= _PLAIN:
            values = [plain(value) for value in values]
        if name not in words:
            values = _spelled_numbers(values)
        present = [i for i, value in enumerate(values) if value is not None and value != "" and value == value]
        types = {type(values[i]) for i in present}
        subject = f"The {kind} attribute '{name}'"
        if not types:
            continue
        if types <= {int, float, bool} or types == {list}:
            matrix = _numbers([values[i] for i in present], subject)
            if matrix is None:
                notes.append(f"{subject} holds lists of other things than numbers, and was not used.")
                continue
            full = np.zeros((len(rows), matrix.shape[1]), np.float32)
            full[present] = np.nan_to_num(matrix)
            numbers |= {f"{name}[{i}]" if list in types else name: column for i, column in enumerate(full.T)}
            if gaps := len(rows) - len(present) + int(np.isnan(matrix).any(axis=1).sum()):
                notes.append(f"{subject} is missing on {gaps:,} {kind}s, where it was read as 0.")
        elif types & {list, dict, set}:
            notes.append(f"{subject} holds neither words, numbers nor vectors throughout, and was not used.")
        elif name not in words and len({str(values[i]) for i in present}) > max(_MOST_WORDS, len(present) / 100):
            notes.append(f"{subject} has so many different values that it names {kind}s, and was not used.")
        else:
            words[name] = [None] * len(rows)
            for i in present:
                words[name][i] = str(values[i])
    codes, categories = np.empty((len(rows), len(words)), np.int32), []
    for column, (name, written) in enumerate(words.items()):
        seen = sorted({word for word in written if word is not None}, key=natural)
        vocabulary = tuple(dict.fromkeys([*layout.categories.get(name, ()), *seen]))
        code: dict[str | None, int] = {word: position for position, word in enumerate(vocabulary)}
        codes[:, column] = [code.get(word, MISSING) for word in written]
        categories.append(Category(name, vocabulary))
    numeric = tuple(dict.fromkeys([*(name for name in layout.numeric if name in numbers), *numbers]))
    matrix = np.array([numbers[name] for name in numeric], np.float32).reshape(len(numeric), len(rows)).T
    return Features(codes, matrix, tuple(categories), numeric, layout.is_integer and not (matrix % 1).any())


def _spelled_numbers(values: list[Any]) -> list[Any]:
    """Numbers that were stored as text. Whole numbers stay words if all are text, since they may be codes."""
    meanings = {text: as_number(text) for text in {value for value in values if isinstance(value, str)}}
    if not meanings or any(isinstance(meaning, str) for meaning in meanings.values()):
        return values
    has_fraction = any(isinstance(meaning, float) and not meaning.is_integer() for meaning in meanings.values())
    if not has_fraction and not any(isinstance(value, int | float) for value in values):
        return values
    return [meanings[value] if isinstance(value, str) else value for value in values]


def _numbers(values: list[Any], subject: str) -> np.ndarray | None:
    lengths = {len(value) for value in values} if isinstance(values[0], list) else {1}
    if isinstance(values[0], list) and str in {type(item) for value in values for item in value}:
        values = [[as_number(item) if isinstance(item, str) else item for item in value] for value in values]
    try:
        matrix = np.array(values, np.float64).reshape(len(values), -1)
    except (ValueError, TypeError, OverflowError):
        if len(lengths) > 1 and all(isinstance(item, int | float) for value in values for item in value):
            raise InputError(
                f"{subject} has vectors of {min(lengths)} to {max(lengths)} numbers. Pad them to one length."
            ) from None
        return None
    if (np.abs(matrix) > np.finfo(np.float32).max).any():
        raise InputError(f"{subject} holds an infinite number. Replace it with a finite one.")
    return matrix
