"""What a defense is, and how several combine."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar, TypeVar

from graphward.core.errors import UnsupportedError
from graphward.core.methods import Method
from graphward.graphs import Edits, GraphSet
from graphward.nn.encoding import Encoder
from graphward.nn.networks import Network
from graphward.training.classifier import Classifier, Model
from graphward.training.loop import Training
from graphward.training.specs import BackboneSpec, ModelSpec

NetworkT = TypeVar("NetworkT", bound=Network)

Adversary = Callable[[str, GraphSet, Classifier, int], Edits]
"""Runs the named perturbation on labelled graphs against a model, with a seed. Defenses import no attack."""


class Defense(Method):
    """Each stage is optional. None trains on test graphs, or learns which graphs were poisoned."""

    needs_backbone: ClassVar[bool] = False
    """Whether it works inside the network, and so only on our own models."""
    sets_objective: ClassVar[bool] = False
    wraps_predictor: ClassVar[bool] = False
    """Whether it stands around the finished network, and so comes after any other defense."""

    def check(self, spec: ModelSpec, graphs: GraphSet) -> None:
        """Refuse, at planning time, a model or data that this defense cannot handle."""
        if self.needs_backbone and not isinstance(spec, BackboneSpec):
            raise UnsupportedError("It works inside the network, so it needs a built-in model such as gin.")

    def attacks(self) -> tuple[str, ...]:
        """The attacks that it will ask its adversary for, so that planning can check their names."""
        return ()

    def columns(self) -> tuple[str, ...]:
        """The columns of the user's data that it reads, which loading must keep."""
        return ()

    def adapt(self, spec: ModelSpec) -> ModelSpec:
        """Change the architecture or the recipe. It runs again when a stored model is opened."""
        return spec

    def wrap(self, network: Network, encoder: Encoder, num_classes: int) -> Network:
        """Change the untrained network. It runs again when a stored model is opened, so it sees no data:
        whatever is learned must be a parameter or a buffer."""
        return network

    def prepare(self, training: Training, adversary: Adversary) -> Training:
        """Change the training graphs, set the objective, or add a resampler."""
        return training

    def measure(self, model: Model, graphs: GraphSet) -> dict[str, float]:
        """Figures of its own, such as a certificate, for a finished model on labelled test graphs."""
        return {}


def check_defenses(defenses: Sequence[Defense], spec: ModelSpec, graphs: GraphSet) -> None:
    if sum(defense.sets_objective for defense in defenses) > 1:
        raise UnsupportedError("Two of these defenses each replace the training objective, so they cannot combine.")
    for defense in defenses:
        defense.check(spec, graphs)


def adapted(spec: ModelSpec, defenses: Sequence[Defense]) -> ModelSpec:
    for defense in defenses:
        spec = defense.adapt(spec)
    return spec


def defended(training: Training, defenses: Sequence[Defense], adversary: Adversary) -> Training:
    """`training` under these defenses, applied from left to right."""
    training = replace(training, spec=adapted(training.spec, defenses))
    for defense in defenses:
        training = defense.prepare(training, adversary)
    return replace(training, wrappers=tuple(defense.wrap for defense in defenses))


def part_of(network: Network, kind: type[NetworkT]) -> NetworkT:
    """The network that a defense made, inside whatever later defenses put around it."""
    return next(module for module in network.modules() if isinstance(module, kind))
