"""TRAP (Yang et al. 2022)."""

from functools import partial
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from graphward.attacks import search
from graphward.attacks.base import Backdoor, Plan
from graphward.attacks.surrogate import train_surrogate
from graphward.attacks.threat import Scene
from graphward.attacks.unrolling import UnrolledGradient
from graphward.core.methods import Widths
from graphward.graphs import Edits, GraphSet


class Trap(Backdoor):
    """Each graph's own flips toward the target, by the gradient of a surrogate GCN (Yang et al. 2022).

    Algorithm 1 scores a pair by S = (2A - 1) dL/dA, with L the cross-entropy toward the target, and flips the
    best. `variant=fresh` takes a new gradient after each flip, and `variant=unrolled` adds the term of
    equation 7. The paper's surrogate also sees the graphs that success is measured on; ours does not.
    """

    variant: Literal["plain", "fresh", "unrolled"] = "plain"
    surrogate_hidden: Widths = (16, 8)
    relabel: bool = True
    """Train the surrogate with the graphs to poison already relabelled, as lines 2 to 5 order it."""
    unroll_steps: PositiveInt = 3

    def plant(self, scene: Scene, donors: np.ndarray) -> Plan:
        target, y = scene.threat.target, scene.known.y.copy()
        assert target is not None
        if self.relabel:
            y[donors] = target
        seen = scene.known.relabelled(y)
        surrogate = train_surrogate(seen, scene, hidden=self.surrogate_hidden)

        def trigger(graphs: GraphSet) -> Edits:
            graphs = graphs.relabelled(target)
            if self.variant == "unrolled":
                return search.ascend(
                    graphs, UnrolledGradient(surrogate, seen, graphs, self.unroll_steps), scene.threat, 1
                )
            steps = self.allowance(graphs).max() if self.variant == "fresh" else 1
            return search.ascend(graphs, partial(surrogate.pair_gradient, loss=search.likelihood), scene.threat, steps)

        return Plan(donors, trigger)
