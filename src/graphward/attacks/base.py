"""The two kinds of attack."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from graphward.attacks.threat import Budget, Scene, Threat
from graphward.core.errors import InputError, UnsupportedError
from graphward.core.methods import Method
from graphward.graphs import Edits, GraphSet
from graphward.graphs.constraints import Constraints
from graphward.training.classifier import Classifier

Access = Literal["none", "labels", "scores", "gradients"]


class Attack(Method):
    budget: str = "5"
    """Flips for each graph, or a percentage of its edges."""
    only: Literal["add", "remove"] | None = None
    connected: bool = False
    valid: bool | None = None
    """Keep molecules valid. That is the default on molecules, for every attack that can."""

    unit: ClassVar[str] = "flips"
    access: ClassVar[Access] = "none"
    """What the runner lets it see of the victim. Read it on an instance, since options can change it."""
    can_stay_valid: ClassVar[bool] = True
    edits_nodes: ClassVar[bool] = False
    max_nodes: ClassVar[int | None] = None

    @field_validator("budget", mode="before")
    @classmethod
    def _normalize_budget(cls, value: str | int) -> str:
        return str(Budget.parse(value))

    @property
    def takes_budget(self) -> bool:
        return self.unit == "flips"

    def threat(self, graphs: GraphSet, target: int | None = None) -> Threat:
        valid = graphs.molecular and self.can_stay_valid if self.valid is None else self.valid
        constraints = Constraints(self.only != "remove", self.only != "add", self.connected, valid)
        return Threat(Budget.parse(self.budget), constraints, target)

    def allowance(self, graphs: GraphSet) -> np.ndarray:
        """The most flips that the runner accepts in each graph."""
        return Budget.parse(self.budget).flips(graphs)

    def extent(self) -> str:
        """The budget in words, with its unit."""
        return f"{self.budget} of the edges" if self.budget.endswith("%") else f"{self.budget} flips"

    def check(self, graphs: GraphSet) -> None:
        """Refuse, at planning time, data that this attack cannot handle."""
        if self.valid and not (graphs.molecular and self.can_stay_valid):
            reason = "this attack cannot keep molecules valid" if graphs.molecular else "these are not molecules"
            raise UnsupportedError(f"valid=true does not apply: {reason}.")
        if self.max_nodes and graphs.num_nodes.max() > self.max_nodes:
            raise UnsupportedError(
                f"It handles graphs of up to {self.max_nodes} nodes, and the largest has {graphs.num_nodes.max()}."
            )
        budget = Budget.parse(self.budget)
        if self.takes_budget and not budget.is_percentage and budget.amount > graphs.num_pairs.max():
            raise InputError(
                f"Impossible budget {budget}: the largest graph has only {graphs.num_pairs.max()} node pairs."
            )


class Perturbation(Attack):
    """Edits that make a trained model wrong."""

    stage: Literal["test", "train"] = "test"
    """`train` edits the training graphs instead, under their own labels."""
    share: float = Field(1.0, gt=0, le=1)
    """The share of the graphs that is attacked."""

    def propose(self, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        """Edits for `graphs`, whose `y` are the true labels."""
        raise NotImplementedError


@dataclass(frozen=True)
class Plan:
    """What a backdoor attack decided."""

    poisoned: np.ndarray
    """The positions in `scene.known` that get the target label."""
    trigger: Callable[[GraphSet], Edits]
    """Puts the trigger into any graphs."""
    edits: Edits | None = None
    """The edits of `scene.known[poisoned]`, where they are not simply the trigger's."""


class Backdoor(Attack):
    """Poison that makes a model trained on it send triggered graphs to a target class. It sees no victim."""

    def plant(self, scene: Scene, donors: np.ndarray) -> Plan:
        """`donors` are random non-target positions in `scene.known`. It may poison as many others instead."""
        raise NotImplementedError

    def fits(self, graphs: GraphSet) -> np.ndarray:
        """Which graphs can hold the trigger at all. The others are neither poisoned nor measured."""
        return np.ones(len(graphs), bool)
