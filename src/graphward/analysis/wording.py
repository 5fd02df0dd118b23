"""Putting counts, lists and users' names into sentences."""

import re
from collections.abc import Iterable


def percentage(share: float) -> str:
    return f"{share * 100:.3g}%"


def listed(names: Iterable[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b and 7 more`, with no name twice."""
    shown = list(dict.fromkeys(names))
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def markdown_text(value: object) -> str:
    """One line that Markdown shows as it is written, in a table too."""
    line = " ".join(str(value).split())
    return re.sub(r"[\\`*_\[\]|$~]", r"\\\g<0>", line).replace("&", "&amp;").replace("<", "&lt;")
