"""Multi-domain calibration."""

from pydantic import NonNegativeFloat
from torch import Tensor

from graphward.defenses.environments import EnvironmentDefense, EnvironmentObjective

_KERNEL_WIDTH = 0.4


class MDC(EnvironmentDefense):
    """Multi-domain calibration: be calibrated in every environment at once (Wald et al. 2021).

    This is their CLOvE, `mean_e R_e + weight * mean_e MMCE_e`, without the recalibration after training.
    """

    weight: NonNegativeFloat = 10.0

    def objective(self) -> EnvironmentObjective:
        return Miscalibration(self)


class Miscalibration(EnvironmentObjective):
    def penalty(self, risks: Tensor, embedding: Tensor, logits: Tensor, y: Tensor, members: Tensor) -> Tensor:
        confidence, predicted = logits.softmax(dim=1).max(dim=1)
        return calibration_errors(confidence, (predicted == y).float(), members).mean()


def calibration_errors(confidence: Tensor, correct: Tensor, members: Tensor) -> Tensor:
    """Each environment's `mean_ij (c_i - r_i)(c_j - r_j) exp(-|r_i - r_j| / 0.4)`, for confidence r and outcome c."""
    gaps = (correct - confidence)[:, None] * members / members.sum(dim=0)
    similarity = (-(confidence[:, None] - confidence).abs() / _KERNEL_WIDTH).exp()
    return (gaps * (similarity @ gaps)).sum(dim=0)
