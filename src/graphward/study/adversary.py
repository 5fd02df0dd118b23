"""The attacker that defenses are handed."""

from graphward.attacks import runner
from graphward.attacks.base import Attack, Perturbation
from graphward.attacks.registry import create_attack
from graphward.core.errors import InputError
from graphward.graphs import Edits, GraphSet
from graphward.training.classifier import Classifier


def as_perturbation(attack: Attack) -> Perturbation:
    if not isinstance(attack, Perturbation):
        raise InputError(f"This needs a perturbation, such as gradient, and {type(attack).__name__} is not one.")
    return attack


def adversary(name: str, graphs: GraphSet, victim: Classifier, seed: int) -> Edits:
    return runner.perturb(as_perturbation(create_attack(name)), graphs, victim, graphs, seed).edits
