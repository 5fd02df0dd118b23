"""Judging candidate edits on the really edited graphs, and keeping each graph's best."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphward.graphs import Edits, GraphSet, segments
from graphward.nn.batch import NODES_PER_CHUNK
from graphward.training.classifier import Classifier

_NODES_PER_CALL = 4 * NODES_PER_CHUNK
_REPEATS = 8


@dataclass(frozen=True)
class Trials:
    """Alternative edits of one set. Trial `i` edits the graph at `owners[i]`, and `edits` are numbered by trial."""

    owners: np.ndarray
    edits: Edits

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, rows: np.ndarray) -> Trials:
        """The trials at these rows, which may repeat."""
        whole_ptr, pairs = self._packed
        chosen, ptr = segments.select(whole_ptr, rows)
        return Trials(self.owners[rows], Edits(np.column_stack([segments.owners(ptr), pairs[chosen]])))

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray]:
        flips = self.edits.flips
        return segments.pointers(self.sizes), flips[np.argsort(flips[:, 0], kind="stable"), 1:]

    @property
    def sizes(self) -> np.ndarray:
        return self.edits.flips_per_graph(len(self))

    def then(self, more: Edits) -> Trials:
        return Trials(self.owners, self.edits + more)

    def chunks(self, graphs: GraphSet, nodes: int = _NODES_PER_CALL) -> list[np.ndarray]:
        """Runs of rows that are small enough to make at once."""
        return segments.chunks(segments.pointers(graphs.num_nodes[self.owners]), nodes)

    def leaders(self, count: int, *keys: np.ndarray) -> np.ndarray:
        """The rows of each graph's `count` trials with the lowest keys. The first key counts most."""
        order = np.lexsort((*keys[::-1], self.owners))
        return order[segments.ranks(self.owners[order]) < count]

    @staticmethod
    def concatenate(parts: list[Trials]) -> Trials:
        starts = segments.pointers(np.array([len(part) for part in parts]))
        edits = [part.edits.moved(start + np.arange(len(part))) for part, start in zip(parts, starts, strict=False)]
        return Trials(
            np.concatenate([np.empty(0, np.int64), *(part.owners for part in parts)]), Edits.concatenate(edits)
        )


def margins(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The lead of `y` over the best other class. It is negative exactly where the prediction is wrong."""
    rows, others = np.arange(len(y)), np.nan_to_num(logits).astype(np.float64)
    own, others[rows, y] = others[rows, y], -np.inf
    lead = own - others.max(axis=1)
    return np.where(logits.argmax(axis=1) == y, lead, np.minimum(lead, -1e-9))


class Contest:
    """Each graph's best edits so far: the fewest flips that break it, or else those of the lowest margin.

    Unless `thrifty`, the most flips win instead, and no graph is ever done.
    """

    def __init__(self, graphs: GraphSet, victim: Classifier, *, thrifty: bool = True) -> None:
        self.graphs, self.victim, self.thrifty = graphs, victim, thrifty
        self.best = Trials(np.arange(len(graphs)), Edits())
        self.margins = np.full(len(graphs), np.inf)

    @property
    def is_done(self) -> np.ndarray:
        return (self.margins < 0) & self.thrifty

    @property
    def holding(self) -> np.ndarray:
        """The positions that are still worth attacking."""
        return np.flatnonzero(~self.is_done)

    def offer(self, trials: Trials) -> np.ndarray:
        """Show the victim each trial, keep those that are better, and return their margins."""
        found = self.judge(trials)
        # A newcomer wins a tie, so that a search can cross the plateaus of a victim that votes.
        entries, scores = Trials.concatenate([trials, self.best]), np.concatenate([found, self.margins])
        cost = np.where(scores < 0, entries.sizes, np.inf) if self.thrifty else -entries.sizes
        winners = entries.leaders(1, cost, scores)
        self.best, self.margins = entries[winners], scores[winners]
        return found

    def judge(self, trials: Trials) -> np.ndarray:
        return self._ask(trials)

    def accuracy(self) -> float:
        """The victim's accuracy under the best edits."""
        return float((self.margins >= 0).mean())

    def _ask(self, trials: Trials) -> np.ndarray:
        found = np.empty(len(trials))
        for rows in trials.chunks(self.graphs):
            edited = self.graphs[trials.owners[rows]].apply(trials[rows].edits)
            found[rows] = margins(self.victim.logits(edited), edited.y)
        return found


class NoisyContest(Contest):
    """For a randomised victim, where the best of many single answers is mostly luck.

    One answer picks each graph's finalist, and fresh answers score it. It is a success only if their mean
    margin is two standard deviations below zero.
    """

    def judge(self, trials: Trials) -> np.ndarray:
        finalists = trials.leaders(1, self._ask(trials))
        answers = self._ask_repeatedly(trials[finalists])
        mean, found = answers.mean(axis=1), np.full(len(trials), np.inf)
        found[finalists] = np.where(mean + 2 * answers.std(axis=1, ddof=1) < 0, mean, np.logaddexp(0, mean))
        return found

    def accuracy(self) -> float:
        return float((self._ask_repeatedly(self.best) >= 0).mean())

    def _ask_repeatedly(self, trials: Trials) -> np.ndarray:
        return self._ask(trials[np.repeat(np.arange(len(trials)), _REPEATS)]).reshape(-1, _REPEATS)
