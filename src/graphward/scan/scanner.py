"""`scan`: from a data set to a verdict and a score for each graph."""

import numpy as np
from scipy import stats

from graphward.core.errors import unknown
from graphward.graphs import GraphSet, topology
from graphward.scan.result import FALSE_ALARM_RATE, METHODS, Scan


def scan(
    graphs: GraphSet,
    *,
    seed: int = 0,
    method: str = "graphward",
    false_alarm_rate: float = FALSE_ALARM_RATE,
    device: str = "cpu",
) -> Scan:
    """Look for a backdoor's poison in labelled graphs, by the rarity of their nodes' surroundings."""
    if method not in METHODS:
        raise unknown("scan method", method, METHODS)
    _, color, counts = np.unique(topology.node_colors(graphs, 1)[1], return_inverse=True, return_counts=True)
    rarity = 1 / np.sqrt(counts[color])
    scores = np.add.reduceat(rarity, graphs.node_ptr[:-1]) / np.sqrt(graphs.num_nodes)
    tail = scores >= np.quantile(scores, 0.97)
    shares = graphs.class_counts / len(graphs)
    p_values = stats.binom.sf(np.bincount(graphs.y[tail], minlength=len(shares)) - 1, tail.sum(), (1 + shares) / 2)
    target, p_value = int(p_values.argmin()), float(min(1, p_values.min() * len(shares)))
    found = p_value <= false_alarm_rate
    flagged = tail & (graphs.y == target) & found
    return Scan(
        scores=scores,
        flagged=flagged,
        reasons=tuple("Its nodes have rare surroundings." if is_flagged else "" for is_flagged in flagged),
        verdict="poisoned" if found else "no evidence",
        p_value=p_value,
        false_alarm_rate=false_alarm_rate,
        target=target if found else None,
        edge_scores=rarity[graphs.global_edges].min(axis=1),
        signals={"rarity": scores},
        evidence=(f"{(graphs.y[tail] == target).sum()} of the {tail.sum()} oddest graphs share one label.",),
    )
