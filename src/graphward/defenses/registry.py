"""Defenses by name."""

from graphward.core.methods import Registry, split_outside_brackets
from graphward.defenses.base import Defense

DEFENSES: Registry[Defense] = Registry(
    "defense",
    {
        "ward": "graphward.defenses.ward:Ward",
        "casr": "graphward.defenses.casr:CASR",
        "adversarial": "graphward.defenses.adversarial:Adversarial",
        "subsampling": "graphward.defenses.subsampling:Subsampling",
        "uag": "graphward.defenses.uag:UAG",
        "vrex": "graphward.defenses.vrex:VREx",
        "mdc": "graphward.defenses.mdc:MDC",
        "ladg": "graphward.defenses.ladg:LADG",
    },
)


def create_defenses(text: str) -> tuple[Defense, ...]:
    """The defenses of a name such as `casr+adversarial`; none for `none`."""
    defenses = (DEFENSES.create(part) for part in split_outside_brackets(text, "+") if part.lower() != "none")
    return tuple(sorted(defenses, key=lambda defense: defense.wraps_predictor))
