"""Beam search over flips, in which a guide suggests and the victim decides."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphward.attacks import search
from graphward.attacks.contest import Contest, Trials
from graphward.graphs import Edits, GraphSet, segments
from graphward.graphs.constraints import Constraints
from graphward.nn.batch import NODES_PER_CHUNK
from graphward.nn.pairs import RankedFlips
from graphward.training.classifier import Classifier

Guide = Callable[[GraphSet, int, Constraints], RankedFlips]
"""About so many promising flips for each graph, each allowed on its own."""


def gradient_guide(model: Classifier) -> Guide:
    """The flips that lower the log-odds of the true class most, to first order."""
    return lambda graphs, count, constraints: model.pair_gradient(graphs, search.error).best(count, constraints)


@dataclass(frozen=True)
class Climb:
    guide: Guide
    constraints: Constraints
    steps: int
    """A budget of more flips than this is spent several flips at a time."""
    tries: int
    """The continuations of each state that the victim is shown."""
    width: int = 1
    """The states of each graph that go on to the next step."""

    def run(self, contest: Contest, limit: np.ndarray) -> None:
        """Offer `contest` edits of up to `limit` flips. A graph stops at its first success, if the contest does."""
        states = Trials(np.flatnonzero(limit > 0), Edits())
        for steps_left in range(self.steps, 0, -1):
            if not len(states):
                return
            wanted = -((states.sizes - limit[states.owners]) // steps_left)
            # The unedited graph is a beam of one, and gets the tries of a whole beam.
            tries = self.tries * (self.width if steps_left == self.steps else 1)
            chunks = states.chunks(contest.graphs, NODES_PER_CHUNK)
            parts = [self._extend(contest.graphs, states[rows], wanted[rows], tries) for rows in chunks]
            trials = Trials.concatenate(parts)
            found = contest.offer(trials)
            is_beaten = contest.is_done[trials.owners] & (contest.best.sizes[trials.owners] <= trials.sizes + 1)
            is_open = (trials.sizes < limit[trials.owners]) & ~is_beaten & np.isfinite(found)
            if self.width > 1:
                is_open[is_open] = ~_repeats(trials.owners[is_open], found[is_open])
            trials, found = trials[np.flatnonzero(is_open)], found[is_open]
            states = trials[trials.leaders(self.width, found)]

    def _extend(self, graphs: GraphSet, states: Trials, wanted: np.ndarray, tries: int) -> Trials:
        clean = graphs[states.owners]
        current = clean.apply(states.edits)
        count = wanted.max() + states.sizes.max() + 2 * tries + search.SPARE_CANDIDATES
        flips, gains = self.guide(current, count, self.constraints)
        is_new = (clean.edge_rows(flips) >= 0) == (current.edge_rows(flips) >= 0)
        flips, gains = flips[is_new], gains[is_new]
        if wanted.max() == 1:
            # Flips of equal gain mostly differ by a symmetry of the graph, so one of them speaks for all.
            flips = flips[np.lexsort((_repeats(flips[:, 0], gains), flips[:, 0]))]
            flips = flips[segments.ranks(flips[:, 0]) < tries]
            return states[flips[:, 0]].then(Edits(np.column_stack([np.arange(len(flips)), flips[:, 1:]])))
        ranks = segments.ranks(flips[:, 0])
        steps = (self.constraints.take(current, flips[ranks >= skipped], wanted) for skipped in range(self.tries))
        return Trials.concatenate([states.then(step)[np.unique(step.flips[:, 0])] for step in steps])


def _repeats(owners: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Whether an earlier row of the same owner has this value, up to rounding."""
    order = np.lexsort((-values, owners))
    owners, values, repeats = owners[order], values[order], np.zeros(len(order), bool)
    repeats[order[1:]] = (owners[1:] == owners[:-1]) & (values[:-1] - values[1:] <= 1e-5 * np.abs(values[1:]))
    return repeats
