"""The README of a model folder."""

from collections.abc import Sequence
from typing import Any

from graphward.graphs import Label


def model_card(provenance: dict[str, Any], classes: Sequence[Label], facts: dict[str, Any]) -> str:
    return "# Model card\n\n" + "".join(f"- {name}: {value:.3f}\n" for name, value in provenance["measured"].items())
