"""Improving a contest's best edits with the victim's scores alone."""

import numpy as np

from graphward.attacks import sampling
from graphward.attacks.contest import Contest, Trials
from graphward.graphs import Edits, GraphSet, segments
from graphward.graphs.constraints import Constraints

_SLICES = 8


def evolve(
    contest: Contest, budget: np.ndarray, constraints: Constraints, offspring: int, rng: np.random.Generator
) -> None:
    """One generation of a (1 + lambda) search, on each graph that still holds."""
    parents, mutants = contest.best[np.repeat(contest.holding, offspring)], []
    for rows in parents.chunks(contest.graphs):
        owners = parents.owners[rows]
        edits = _mutated(contest.graphs[owners], parents[rows].edits, budget[owners], constraints, rng)
        mutants.append(Trials(owners, edits))
    contest.offer(Trials.concatenate(mutants))


def _mutated(
    graphs: GraphSet, edits: Edits, budget: np.ndarray, constraints: Constraints, rng: np.random.Generator
) -> Edits:
    """A few flips each have one end moved or are dropped, and random flips fill the rest of the budget."""
    flips = edits.flips.copy()
    owner, sizes = flips[:, 0], edits.flips_per_graph(len(graphs))
    # Mostly one flip changes, and now and then all of them.
    changes = np.ceil(sizes * rng.random(len(graphs)) ** 4)
    is_changed = segments.ranks(owner)[np.argsort(owner + rng.random(len(owner)) / 2)] < changes[owner]
    is_moved = is_changed & (rng.random(len(owner)) < 0.5)
    # Moving one end searches n nodes, where a new flip searches n^2 pairs.
    flips[is_moved, rng.integers(1, 3, is_moved.sum())] = rng.integers(graphs.num_nodes[owner[is_moved]])
    fillers = sampling.random_flips(graphs, budget - sizes + changes.astype(np.int64) + 1, constraints, rng)
    candidates = np.concatenate([flips[is_moved | ~is_changed], fillers])
    return constraints.take(graphs, sampling.distinct(graphs, candidates), budget)


def prune(contest: Contest, constraints: Constraints) -> None:
    """Drop flips from each success, one or an eighth at a time, for as long as it stays a success."""
    sizes = contest.best.sizes
    active = np.flatnonzero(contest.is_done & (sizes > 1))
    while len(active):
        slices = np.minimum(sizes, _SLICES)
        trials = contest.best[np.repeat(active, slices[active])]
        trial = trials.edits.flips[:, 0]
        owner = trials.owners[trial]
        is_kept = segments.ranks(trial) * slices[owner] // sizes[owner] != segments.ranks(trials.owners)[trial]
        trials = Trials(trials.owners, Edits(trials.edits.flips[is_kept]))
        chunks = (trials[rows] for rows in trials.chunks(contest.graphs))
        is_illegal = np.concatenate([constraints.broken_by(contest.graphs[c.owners], c.edits) for c in chunks])
        contest.offer(trials[np.flatnonzero(~is_illegal)])
        before, sizes = sizes, contest.best.sizes
        active = np.flatnonzero((sizes < before) & (sizes > 1))
