"""V-REx."""

from pydantic import NonNegativeFloat
from torch import Tensor

from graphward.defenses.environments import EnvironmentDefense, EnvironmentObjective


class VREx(EnvironmentDefense):
    """Variance risk extrapolation: make the risk equal in all environments (Krueger et al. 2021).

    It minimises `mean_e R_e + weight * Var_e R_e`. The warm-up is a share of training and not a number of steps.
    """

    weight: NonNegativeFloat = 10.0

    def objective(self) -> EnvironmentObjective:
        return RiskVariance(self)


class RiskVariance(EnvironmentObjective):
    def penalty(self, risks: Tensor, embedding: Tensor, logits: Tensor, y: Tensor, members: Tensor) -> Tensor:
        return risks.var(correction=0)
