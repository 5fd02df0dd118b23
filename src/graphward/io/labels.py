"""Which column holds the labels, and which classes they name."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from graphward.core.errors import InputError
from graphward.graphs import Label
from graphward.graphs.graphset import UNLABELLED

_EMPTY = {"", "na", "n/a", "nan", "null", "<na>"}
_EMPTY_AMONG_NUMBERS = {"none", "?", "-", "--", "."}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|div/0!|value!|ref!|name\?|num!|null!)")
_LABEL_NAMES = {"label", "labels", "y"}
_OTHER_NAMES = {"", "id", "idx", "index", "num", "name", "split", "file", "filename", "unnamed0", "smiles"}
_MOST_CLASSES_UNASKED = 100
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


def simplified(name: str) -> str:
    """A column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_column(name: str, columns: Collection[str]) -> str:
    if name in columns:
        return name
    matches = [column for column in columns if simplified(column) == simplified(name)]
    if len(matches) != 1:
        raise InputError(f"There is no column '{name}'. The data has: {listed(columns)}.")
    return matches[0]


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = [" ".join(name.split()) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest or "none"


def choose_column(fields: Mapping[str, Sequence[Any]], reserved: Collection[str] = ()) -> str:
    """The one column that can be the label: one named so, or the only one with a few repeated values."""
    taken = _OTHER_NAMES | {simplified(name) for name in reserved}
    candidates = [name for name in fields if simplified(name) not in taken]
    named = [name for name in candidates if simplified(name) in _LABEL_NAMES]
    if len(named) == 1 or len(candidates) == 1:
        return (named or candidates)[0]
    counts = {name: _classes(fields[name]) for name in candidates}
    discrete = [name for name in candidates if counts[name] and not _is_continuous(counts[name])]
    few = [n for n in discrete if len(counts[n]) <= min(max(2, counts[n].total() / 2), _MOST_CLASSES_UNASKED)]
    plausible = [name for name in few if len(counts[name]) > 1] or few
    if len(plausible) == 1:
        return plausible[0]
    if plausible:
        raise InputError(f"Several columns could be the label: {listed(plausible)}. Choose one with --label.")
    if continuous := [name for name in candidates if _is_continuous(counts[name])]:
        raise InputError(f"No column holds classes. Continuous: {listed(continuous)}. Bin one into classes.")
    raise InputError(f"Found no labels. Name their column with --label. The data has: {listed(fields)}.")


def encode(values: Sequence[Any], name: str, is_text: bool) -> tuple[np.ndarray, list[Label], list[str]]:
    """Each value's class, the sorted classes as written, and notes. Spellings of one label are one class."""
    values = [scalar(value) for value in values]
    written = Counter(values)
    is_mixed = len({isinstance(value, str) for value in written if value not in (None, "")}) > 1
    keys = _keys(written, is_text or is_mixed)
    spellings: dict[Any, list[Any]] = {}
    for value, _ in written.most_common():
        if keys[value] is not None:
            spellings.setdefault(keys[value], []).append(value)
    counts = Counter({key: sum(written[value] for value in group) for key, group in spellings.items()})
    if _is_continuous(counts):
        raise InputError(
            f"The label '{name}' is continuous ({len(counts)} different numbers). "
            "graphward works on classes: bin it, or choose another column with --label."
        )
    if len(counts) > max(20, counts.total() / 2):
        raise InputError(
            f"The label '{name}' has {len(counts)} different values in {counts.total()} graphs, so it is "
            "continuous or an identifier. Choose a column of classes with --label."
        )
    order = sorted(spellings, key=lambda key: (isinstance(key, str), key))
    position = {key: code for code, key in enumerate(order)}
    y = np.array([position.get(keys[value], UNLABELLED) for value in values], np.int64)
    classes = [spellings[key][0] for key in order]
    classes = [label.strip() for label in classes] if is_text else classes
    groups = (list(dict.fromkeys(str(value).strip() for value in group)) for group in spellings.values())
    notes = [f"The labels {listed(group)} were read as one class." for group in groups if len(group) > 1]
    return y, _as_numbers(classes) if is_text else classes, notes


def scalar(value: Any) -> Any:
    """A Python value for a tensor, an array or a list of one item. NaN is None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    while isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def as_number(text: str) -> float | str | None:
    """The number that a text spells, None if it stands for no value, or else the text in a plain form."""
    word = unicodedata.normalize("NFKC", text).strip().casefold().replace("\N{MINUS SIGN}", "-")
    if word in _EMPTY or _SPREADSHEET_ERROR.fullmatch(word):
        return None
    return float(word.replace(",", ".")) if _NUMBER.fullmatch(word) else word


def _keys(written: Counter[Any], is_text: bool) -> dict[Any, Any]:
    """What each value means: a number, a word, or None where there is no label."""
    if not is_text:
        return {value: None if isinstance(value, str) and not value.strip() else value for value in written}
    keys = {value: None if value is None else as_number(str(value)) for value in written}
    words = {value: key for value, key in keys.items() if isinstance(key, str)}
    # Among numbers, a lone word is a slip and not a class.
    are_strays = all(key in _EMPTY_AMONG_NUMBERS or written[value] == 1 for value, key in words.items())
    if are_strays and len({key for key in keys.values() if isinstance(key, float)}) > 1:
        return keys | dict.fromkeys(words)
    return keys


def _classes(values: Sequence[Any]) -> Counter[Any]:
    written = Counter(value if isinstance(value, str) else scalar(value) for value in values)
    counts: Counter[Any] = Counter()
    for value, key in _keys(written, is_text=True).items():
        if key is not None:
            counts[key] += written[value]
    return counts


def _is_continuous(counts: Counter[Any]) -> bool:
    has_fraction = any(isinstance(key, float) and not key.is_integer() for key in counts)
    return has_fraction and len(counts) > min(10, max(2, counts.total() / 2))


def _as_numbers(words: list[Any]) -> list[Label]:
    """Numbers, if each prints exactly as it was written."""
    numbers: list[Label] = []
    for word in words:
        if not _NUMBER.fullmatch(word) or "," in word:
            return words
        numbers.append(int(word) if word.lstrip("+-").isdigit() else float(word))
    return numbers if [str(number) for number in numbers] == words else words
