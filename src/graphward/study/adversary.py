"""The attacker that defenses are handed."""

from collections.abc import Mapping
from typing import Any

from graphward.attacks import runner
from graphward.attacks.base import Perturbation
from graphward.attacks.registry import create_attack
from graphward.core.errors import InputError
from graphward.graphs import Edits, GraphSet
from graphward.training.classifier import Classifier


def perturbation_named(name: str, defaults: Mapping[str, Any] | None = None) -> Perturbation:
    attack = create_attack(name, defaults)
    if not isinstance(attack, Perturbation):
        raise InputError(f"This needs a perturbation, such as gradient, and '{name}' is not one.")
    return attack


def adversary(name: str, graphs: GraphSet, victim: Classifier, seed: int) -> Edits:
    return runner.perturb(perturbation_named(name), graphs, victim, graphs, seed).edits
