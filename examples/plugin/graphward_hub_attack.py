"""An attack from another package. After `pip install examples/plugin`, `--attack cut-hubs` works everywhere."""

import numpy as np

from graphward.attacks.base import Perturbation


class CutHubs(Perturbation):
    """Removes the edges between the best-connected nodes."""

    def propose(self, graphs, victim, scene):
        order = np.argsort(-graphs.degrees[graphs.global_edges].sum(axis=1), kind="stable")
        candidates = np.column_stack([graphs.edge_graph, graphs.edges])[order]
        return scene.threat.constraints.take(graphs, candidates, scene.threat.budget.flips(graphs))
