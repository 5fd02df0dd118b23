"""Running an attack: the runner, never the attack, limits access and checks the budget."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphward.attacks.base import Access, Attack, Backdoor, Perturbation
from graphward.attacks.threat import Scene
from graphward.core.errors import GraphwardError, InputError, UnsupportedError
from graphward.core.seeds import draw_seed, stream
from graphward.graphs import Edits, GraphSet
from graphward.nn.pairs import Loss, PairGradient
from graphward.training.classifier import Classifier
from graphward.training.runtime import seeded


class ViolationError(GraphwardError):
    """An attack overstepped its threat model."""


@dataclass
class Limited:
    """A classifier seen with limited access. It counts one query for each graph that it is shown."""

    victim: Classifier | None
    access: Access
    queries: int = 0

    def logits(self, graphs: GraphSet) -> np.ndarray:
        """With access to labels alone, 1 for the predicted class and 0 for the others."""
        if self.access == "none" or self.victim is None:
            raise ViolationError("This attack may not query the victim.")
        self.queries += len(graphs)
        logits = self.victim.logits(graphs)
        return np.eye(logits.shape[1], dtype=np.float32)[logits.argmax(1)] if self.access == "labels" else logits

    def pair_gradient(self, graphs: GraphSet, loss: Loss) -> PairGradient:
        if self.access != "gradients" or self.victim is None:
            raise ViolationError("This attack may not see the victim's gradients.")
        self.queries += len(graphs)
        return self.victim.pair_gradient(graphs, loss)


@dataclass(frozen=True)
class Outcome:
    """An attack's checked edits. Positions are those of the graphs that the runner was given."""

    attacked: np.ndarray
    edits: Edits
    triggers: Edits = field(default_factory=Edits)
    """A backdoor's edits of the held-out graphs."""
    facts: dict[str, Any] = field(default_factory=dict)


def perturb(
    attack: Perturbation,
    graphs: GraphSet,
    victim: Classifier | None,
    known: GraphSet,
    seed: int,
    device: str = "cpu",
) -> Outcome:
    """Attack `attack.share` of `graphs`. The attacker may learn from the training graphs `known`."""
    count = max(1, round(attack.share * len(graphs)))
    attacked = np.sort(stream(seed, "attacked graphs").permutation(len(graphs))[:count])
    scene = Scene(attack.threat(graphs), known, stream(seed, "attack"), device)
    limited, chosen = Limited(victim, attack.access), graphs[attacked]
    with seeded(draw_seed(scene.rng), device):
        edits = checked(attack, chosen, attack.propose(chosen, limited, scene))
    return Outcome(attacked, edits.moved(attacked), facts=scene.facts | {"queries": limited.queries})


def poison(
    attack: Backdoor,
    known: GraphSet,
    donors: np.ndarray,
    held_out: GraphSet,
    target: int,
    seed: int,
    device: str = "cpu",
) -> Outcome:
    """Plant a backdoor in `known`, and only then show the attack the `held_out` graphs to put its trigger in.

    The poisoned set is `mislabelled(known, outcome, target)`.
    """
    if not len(donors):
        raise UnsupportedError("No training graph outside the target class can hold this trigger.")
    scene = Scene(attack.threat(known, target), known, stream(seed, "attack"), device)
    with seeded(draw_seed(scene.rng), device):
        plan = attack.plant(scene, donors)
        chosen = known[plan.poisoned]
        if len(np.unique(plan.poisoned)) != len(chosen) or len(chosen) > len(donors) or (chosen.y == target).any():
            raise ViolationError(f"It may poison at most {len(donors)} different non-target graphs.")
        edits = checked(attack, chosen, plan.trigger(chosen) if plan.edits is None else plan.edits)
        triggers = checked(attack, held_out, plan.trigger(held_out)) if len(held_out) else Edits()
    return Outcome(np.sort(plan.poisoned), edits.moved(plan.poisoned), triggers, scene.facts)


def draw_donors(graphs: GraphSet, fits: np.ndarray, target: int, rate: float, seed: int) -> np.ndarray:
    """Random non-target graphs: the same for every attack, as far as they can hold its trigger."""
    count = max(1, round(rate * len(graphs)))
    if count >= (graphs.y != target).sum():
        raise InputError(f"Impossible poison rate {rate:g}: it would take every graph outside the target class.")
    order = stream(seed, "donors").permutation(len(graphs))
    return order[((graphs.y != target) & fits)[order]][:count]


def mislabelled(known: GraphSet, outcome: Outcome, target: int) -> GraphSet:
    y = known.y.copy()
    y[outcome.attacked] = target
    return known.apply(outcome.edits).relabelled(y)


def checked(attack: Attack, graphs: GraphSet, edits: Edits) -> Edits:
    edits = edits.net(graphs.directed)
    if len(edits.nodes) and not attack.edits_nodes:
        raise ViolationError("This attack may flip edges, and not change nodes.")
    for is_broken, rule in (
        (edits.flips_per_graph(len(graphs)) > attack.allowance(graphs), "its budget"),
        (attack.threat(graphs).constraints.broken_by(graphs, edits), "its constraints"),
    ):
        if is_broken.any():
            raise ViolationError(f"The attack broke {rule} on graph {graphs.ids[is_broken.argmax()]}.")
    return edits
