"""The attacker that defenses are handed."""

from graphward.attacks import runner
from graphward.attacks.base import Perturbation
from graphward.attacks.registry import create_attack
from graphward.core.errors import InputError
from graphward.graphs import Edits, GraphSet
from graphward.training.classifier import Classifier


def perturbation_named(name: str) -> Perturbation:
    attack = create_attack(name)
    if not isinstance(attack, Perturbation):
        raise InputError(f"A defense trains against a perturbation, such as gradient, and '{name}' is not one.")
    return attack


def adversary(name: str, graphs: GraphSet, victim: Classifier, seed: int) -> Edits:
    return runner.perturb(perturbation_named(name), graphs, victim, graphs, seed).edits
