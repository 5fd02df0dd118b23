"""Subgraph Backdoor (Zhang et al. 2021), and what it shares with other triggers on a few nodes."""

import itertools
from typing import ClassVar

import numpy as np
from pydantic import Field

from graphward.attacks.base import Backdoor, Plan
from graphward.attacks.threat import Scene
from graphward.graphs import Edits, GraphSet


class BlockBackdoor(Backdoor):
    """A trigger that rewires the pairs among `size` random nodes. Smaller graphs cannot hold it."""

    size: int = Field(5, ge=2, le=100)

    unit: ClassVar[str] = "nodes"
    can_stay_valid: ClassVar[bool] = False

    def fits(self, graphs: GraphSet) -> np.ndarray:
        return graphs.num_nodes >= self.size

    def allowance(self, graphs: GraphSet) -> np.ndarray:
        return np.full(len(graphs), len(self.block_pairs(graphs.directed)))

    def extent(self) -> str:
        return f"{self.size} nodes"

    def block_pairs(self, directed: bool) -> np.ndarray:
        choose = itertools.permutations if directed else itertools.combinations
        return np.array(list(choose(range(self.size), 2)))

    def draw_hosts(self, graphs: GraphSet, rng: np.random.Generator) -> np.ndarray:
        """`[graphs, size]` distinct nodes."""
        return np.array([rng.choice(count, self.size, replace=False) for count in graphs.num_nodes])

    def rewire(self, graphs: GraphSet, hosts: np.ndarray, wiring: np.ndarray, scene: Scene) -> Edits:
        """Flips that give the hosts' `block_pairs` this wiring (one row, or one a graph), as constraints allow."""
        ends = hosts[:, self.block_pairs(graphs.directed)]
        pairs = np.column_stack([np.repeat(np.arange(len(graphs)), ends.shape[1]), ends.reshape(-1, 2)])
        wanted, present = np.broadcast_to(wiring, ends.shape[:2]).ravel(), graphs.edge_rows(pairs) >= 0
        flips = np.concatenate([pairs[wanted & ~present], pairs[present & ~wanted]])
        return scene.threat.constraints.take(graphs, flips, self.allowance(graphs))


class Subgraph(BlockBackdoor):
    """One fixed random subgraph, wired into random nodes (Zhang et al. 2021).

    The trigger is an Erdos-Renyi graph. The paper draws each pair with probability `density`; we fix the
    number of edges at its expectation, so that seeds do not differ in the trigger's strength.
    """

    density: float = Field(0.8, gt=0, le=1)

    def plant(self, scene: Scene, donors: np.ndarray) -> Plan:
        pairs = self.block_pairs(scene.known.directed)
        wiring = scene.rng.permutation(len(pairs)) < max(1, round(self.density * len(pairs)))
        scene.facts["trigger_edges"] = pairs[wiring].tolist()
        return Plan(donors, lambda graphs: self.rewire(graphs, self.draw_hosts(graphs, scene.rng), wiring, scene))
