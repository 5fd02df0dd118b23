"""Attacks by name."""

from collections.abc import Mapping
from typing import Any

from graphward.attacks.base import Attack
from graphward.core.methods import Registry

ATTACKS: Registry[Attack] = Registry(
    "attack",
    {
        "trap": "graphward.attacks.trap:Trap",
        "subgraph": "graphward.attacks.subgraph:Subgraph",
        "gta": "graphward.attacks.gta:GTA",
        "label-flip": "graphward.attacks.label_flip:LabelFlip",
        "fragment": "graphward.attacks.fragment:Fragment",
        "adaptive": "graphward.attacks.adaptive:Adaptive",
        "rpa": "graphward.attacks.rpa:RPA",
        "rewatt": "graphward.attacks.rewatt:ReWatt",
        "boa": "graphward.attacks.boa:BOA",
        "spac": "graphward.attacks.spac:SPAC",
        "gradient": "graphward.attacks.gradient:Gradient",
        "auto": "graphward.attacks.auto:Auto",
        "ata": "graphward.attacks.ata:ATA",
    },
)


def create_attack(text: str, defaults: Mapping[str, Any] | None = None) -> Attack:
    """The attack that `text` names. `defaults`, such as the budget, fill the options that it leaves out."""
    return ATTACKS.create(text, defaults)
