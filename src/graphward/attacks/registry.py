"""Attacks by name."""

from collections.abc import Mapping
from typing import Any

from graphward.attacks.base import Attack, Perturbation
from graphward.attacks.hybrid import Hybrid
from graphward.core.errors import InputError
from graphward.core.methods import Registry, parse_name, split_outside_brackets

ATTACKS: Registry[Attack] = Registry(
    "attack",
    {
        "trap": "graphward.attacks.trap:Trap",
        "subgraph": "graphward.attacks.subgraph:Subgraph",
        "gta": "graphward.attacks.gta:GTA",
        "label-flip": "graphward.attacks.label_flip:LabelFlip",
        "fragment": "graphward.attacks.fragment:Fragment",
        "adaptive": "graphward.attacks.adaptive:Adaptive",
        "evasive": "graphward.attacks.evasive:Evasive",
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
    """The attack that `text` names. `defaults`, such as the budget, fill the options that it leaves out.

    Perturbations joined by `+` make a hybrid, to which `stage` and `share` on any of them apply as a whole.
    """
    names = split_outside_brackets(text, "+")
    if len(names) == 1:
        attack = ATTACKS.create(text, defaults)
        if not attack.takes_budget and "budget" in parse_name(text)[1]:
            raise InputError(f"'{text}' takes no budget of flips. Its extent is {attack.extent()}: see its options.")
        return attack if attack.takes_budget else attack.model_copy(update={"budget": Attack().budget})
    parts: list[Perturbation] = []
    settings: dict[str, Any] = {}
    for name in names:
        part = ATTACKS.create(name, defaults)
        if not isinstance(part, Perturbation):
            raise InputError(f"A hybrid mixes perturbations, as in rewatt+boa, and '{name}' is not one.")
        for option in parse_name(name)[1].keys() & {"stage", "share"}:
            if settings.setdefault(option, getattr(part, option)) != getattr(part, option):
                raise InputError(f"The parts of '{text}' differ in {option}, which applies to the whole. Give it once.")
        parts.append(part)
    return Hybrid.of(parts, settings)
