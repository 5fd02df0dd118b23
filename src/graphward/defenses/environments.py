"""What V-REx, MDC and LADG share: the rule for environments, and a penalty that starts after a warm-up."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat
from torch import Tensor
from torch.nn import functional

from graphward.core.errors import InputError, unknown
from graphward.defenses.base import Adversary, Defense
from graphward.graphs import GraphSet
from graphward.nn.batch import Batch
from graphward.training.loop import Objective, Run, Training
from graphward.training.specs import ModelSpec

_SIZE_GROUPS = 3
_MOST_ENVIRONMENTS = 32


class EnvironmentDefense(Defense):
    """Minimises the mean risk over environments, plus a penalty on how they differ."""

    column: str | None = None
    """The column that names each graph's environment. Without it: the small, middle and large graphs of each class."""
    weight: NonNegativeFloat = 1.0
    warm_up: float = Field(0.2, ge=0, lt=1)
    """The share of training before the penalty starts."""

    sets_objective: ClassVar[bool] = True
    effort: ClassVar[float] = 1.5

    def columns(self) -> tuple[str, ...]:
        return (self.column,) if self.column else ()

    def check(self, spec: ModelSpec, graphs: GraphSet) -> None:
        super().check(spec, graphs)
        self.environments(graphs)

    def prepare(self, training: Training, adversary: Adversary) -> Training:
        return replace(training, objective=lambda _: self.objective())

    def objective(self) -> "EnvironmentObjective":
        raise NotImplementedError

    def environments(self, graphs: GraphSet) -> np.ndarray:
        """Each graph's environment, numbered from 0."""
        return _by_column(graphs, self.column) if self.column else _by_size(graphs)


class EnvironmentObjective(Objective):
    def __init__(self, defense: EnvironmentDefense) -> None:
        super().__init__()
        self.defense, self.started = defense, False

    def forward(self, batch: Batch, run: Run) -> Tensor:
        _, environment = np.unique(
            batch.source.derived(self.defense.environments)[batch.positions], return_inverse=True
        )
        members = functional.one_hot(batch.tensor(environment)).float()
        embedding, logits = run.model.network.embed_and_classify(batch)
        risks = run.cross_entropy(logits, batch.y, "none") @ members / members.sum(dim=0)
        if run.progress < self.defense.warm_up:
            return risks.mean()
        if not self.started:
            self.started = True
            run.optimizer.restart()
        return risks.mean() + self.defense.weight * self.penalty(risks, embedding, logits, batch.y, members)

    def penalty(self, risks: Tensor, embedding: Tensor, logits: Tensor, y: Tensor, members: Tensor) -> Tensor:
        """`members` is one-hot, `[graphs, environments]`, over the environments that this batch has."""
        raise NotImplementedError


def _by_size(graphs: GraphSet) -> np.ndarray:
    # Cut within each class, or the penalty would fight any real link between size and label.
    order = np.lexsort([graphs.num_edges, graphs.num_nodes])
    environment = np.zeros(len(graphs), np.int64)
    for label in np.unique(graphs.y):
        members = order[graphs.y[order] == label]
        environment[members] = np.arange(len(members)) * _SIZE_GROUPS // len(members)
    return environment


def _by_column(graphs: GraphSet, column: str) -> np.ndarray:
    spelled = {name.casefold(): name for name in graphs.columns}
    name = column if column in graphs.columns else spelled.get(column.casefold())
    if name is None:
        raise unknown("column", column, graphs.columns)
    words = [str(value).strip().casefold() for value in graphs.columns[name]]
    names, environment = np.unique(words, return_inverse=True)
    if not 2 <= len(names) <= _MOST_ENVIRONMENTS:
        raise InputError(
            f"Environments need a column with 2 to {_MOST_ENVIRONMENTS} values, and '{name}' has {len(names)}."
        )
    return environment
