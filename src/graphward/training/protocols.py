"""Protocols: the settings under which each paper reports, and our own defaults."""

from dataclasses import dataclass, field
from typing import Any

from graphward.core.errors import unknown


@dataclass(frozen=True)
class Protocol:
    model: dict[str, Any] = field(default_factory=dict)
    """Defaults for the options of any model."""
    shares: tuple[float, float] = (0.1, 0.2)
    """The validation and test shares of a split."""
    budget: str = "5"
    reserves_candidates: bool = False
    """Whether the graphs that get a trigger are set aside before the split, as in TRAP."""


TRAP_MODEL = {
    "hidden": (16, 8),
    "pool": "max",
    "norm": False,
    "epochs": 50,
    "batch_size": 100,
    "lr": 0.02,
    "weight_decay": 5e-4,
    "schedule": "constant",
    "features": "labels",
    "balance": False,
}
"""Table 3 of TRAP."""

PROTOCOLS = {
    "default": Protocol(),
    "trap": Protocol(TRAP_MODEL, shares=(0.0, 0.2), reserves_candidates=True),
    "casr": Protocol(
        {"hidden": (32, 32), "pool": "mean", "batch_size": 32, "lr": 0.001, "schedule": "constant"},
        shares=(0.1, 0.1),
        budget="3%",
    ),
}


def protocol_named(name: str | None) -> Protocol:
    name = (name or "default").lower()
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]
