"""The control for every backdoor."""

from typing import ClassVar

import numpy as np

from graphward.attacks.base import Backdoor, Plan
from graphward.attacks.threat import Scene
from graphward.graphs import Edits


class LabelFlip(Backdoor):
    """The same wrong labels with no trigger: what label noise achieves alone."""

    unit: ClassVar[str] = "labels"

    def extent(self) -> str:
        return "no edits"

    def plant(self, scene: Scene, donors: np.ndarray) -> Plan:
        return Plan(donors, lambda graphs: Edits())
