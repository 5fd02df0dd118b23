"""Choosing flips by their gradient, for many graphs at once."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from graphward.attacks.threat import Threat
from graphward.graphs import Edits, GraphSet, segments
from graphward.nn.batch import NODES_PER_CHUNK
from graphward.nn.pairs import PairGradient

SPARE_CANDIDATES = 8
"""Ranked beyond those wanted, since a constraint can rule out a flip once a better one is made."""


def likelihood(logits: Tensor, y: Tensor) -> Tensor:
    """Minus the cross-entropy. Raising it moves a graph toward its `y`."""
    return -functional.cross_entropy(logits, y, reduction="none")


def margin(logits: Tensor, y: Tensor) -> Tensor:
    """The log-odds of `y`. Unlike the cross-entropy, its gradient survives a confident prediction."""
    others = logits.scatter(1, y[:, None], -torch.inf)
    return logits.gather(1, y[:, None])[:, 0] - others.logsumexp(dim=1)


def error(logits: Tensor, y: Tensor) -> Tensor:
    """Minus the `margin`: what a perturbation raises."""
    return -margin(logits, y)


def by_chunks(graphs: GraphSet, propose: Callable[[GraphSet], Edits]) -> Edits:
    """Attack a few thousand nodes at a time, which bounds memory."""
    chunks = segments.chunks(graphs.node_ptr, NODES_PER_CHUNK)
    return Edits.concatenate([propose(graphs[chunk]).moved(chunk) for chunk in chunks])


def ascend(graphs: GraphSet, gradient: Callable[[GraphSet], PairGradient], threat: Threat, steps: int) -> Edits:
    """Spend each graph's whole budget on the flips of highest gain, with a fresh gradient in each step."""
    return by_chunks(graphs, lambda chunk: complete(chunk, Edits(), gradient, threat, steps))


def complete(
    graphs: GraphSet, made: Edits, gradient: Callable[[GraphSet], PairGradient], threat: Threat, steps: int
) -> Edits:
    """`ascend` for one chunk, which keeps the flips already `made` and spends the rest."""
    left = threat.budget.flips(graphs) - made.flips_per_graph(len(graphs))
    for steps_left in range(min(steps, left.max()), 0, -1):
        wanted, current = -(-left // steps_left), graphs.apply(made)
        count = wanted.max() + made.flips_per_graph(len(graphs)).max() + SPARE_CANDIDATES
        ranked = gradient(current).best(count, threat.constraints).flips
        is_new = (graphs.edge_rows(ranked) >= 0) == (current.edge_rows(ranked) >= 0)
        step = threat.constraints.take(current, ranked[is_new], wanted)
        made, left = made + step, left - step.flips_per_graph(len(graphs))
    return made
