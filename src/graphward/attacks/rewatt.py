"""ReWatt (Ma et al. 2021)."""

from typing import ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt

from graphward.attacks import search
from graphward.attacks.base import Access, Perturbation
from graphward.attacks.rewiring import Action, Policy
from graphward.attacks.threat import Scene
from graphward.core.errors import UnsupportedError
from graphward.graphs import Edits, GraphSet
from graphward.nn.encoding import Encoder
from graphward.training.adam import Adam
from graphward.training.classifier import Classifier

_RATE, _DISCOUNT, _EPISODES_PER_UPDATE = 0.003, 0.99, 16
_LONGEST_LESSON = 8
"""Rewirings in a training episode, which holds the activations of each."""


class Episodes(NamedTuple):
    """One episode on each graph."""

    edits: Edits
    is_won: np.ndarray
    queries: np.ndarray
    actions: list[Action]


class ReWatt(Perturbation):
    """Rewirings that keep the edge count, picked by a policy learned from the victim's labels (Ma et al. 2021).

    A rewiring removes a-b and adds a-c, for a node c two steps from a, and costs two flips. REINFORCE rewards
    +1 for a success and -1/K for each other of the K moves. Unlike the authors' code, c is never a, success is
    a wrong label and not a changed one, and the policy learns on the training graphs, from 16 episodes at a time
    with their mean return as the baseline.
    """

    episodes: NonNegativeInt = 2000
    """Episodes that train the policy. With 0 it rewires at random."""
    queries: PositiveInt | None = None
    """For each attacked graph, spent on one episode after another. By default there is one, as in the paper."""

    access: ClassVar[Access] = "labels"

    def allowance(self, graphs: GraphSet) -> np.ndarray:
        """A percentage gives at least one rewiring."""
        return np.maximum(super().allowance(graphs), 2)

    def check(self, graphs: GraphSet) -> None:
        if self.only:
            raise UnsupportedError(f"only={self.only} does not apply: a rewiring both removes and adds an edge.")
        if self.budget == "1":
            raise UnsupportedError("A rewiring costs two flips, so it needs a budget of at least 2.")
        super().check(graphs)

    def propose(self, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        policy = self._learn(victim, scene)
        with torch.no_grad():
            return search.by_chunks(graphs, lambda chunk: self._attack(policy, chunk, victim, scene))

    def _learn(self, victim: Classifier, scene: Scene) -> Policy:
        policy, queries = Policy(Encoder.fit(scene.known), scene.device), 0
        optimizer = Adam(policy.parameters(), _RATE)
        lessons = np.resize(scene.rng.permutation(len(scene.known)), self.episodes)
        for start in range(0, self.episodes, _EPISODES_PER_UPDATE):
            graphs = scene.known[lessons[start : start + _EPISODES_PER_UPDATE]]
            moves = np.minimum(self.allowance(graphs) // 2, _LONGEST_LESSON)
            played = _play(policy, graphs, moves, victim, scene)
            queries += int(played.queries.sum())
            if played.actions:
                log_chances = torch.cat([action.log_chances for action in played.actions])
                advantages = log_chances.new_tensor(_advantages(played, moves))
                optimizer.minimize(-(log_chances * advantages).sum() / len(graphs))
        scene.facts["training_queries"] = queries
        return policy

    def _attack(self, policy: Policy, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        moves = self.allowance(graphs) // 2
        left, edits = np.full(len(graphs), self.queries or moves), Edits()
        while left.any():
            played = _play(policy, graphs, np.minimum(moves, left), victim, scene)
            edits = edits.only(played.queries == 0) + played.edits
            # A graph with no move also pays, so that the loop ends.
            left = np.maximum(left - np.maximum(played.queries, 1), 0) * ~played.is_won * bool(self.queries)
        return edits


def _play(policy: Policy, graphs: GraphSet, moves: np.ndarray, victim: Classifier, scene: Scene) -> Episodes:
    edits, actions = Edits(), []
    is_won, queries = np.zeros(len(graphs), bool), np.zeros(len(graphs), np.int64)
    for step in range(moves.max()):
        if not len(playing := np.flatnonzero(~is_won & (moves > step))):
            break
        current = graphs.apply(edits)[playing]
        action = policy.act(current, scene.threat.constraints, scene.rng)
        if len(moved := playing[action.moved]):
            is_won[moved] = victim.logits(current.apply(action.edits)[action.moved]).argmax(axis=1) != graphs.y[moved]
            queries[moved] += 1
            edits += action.edits.moved(playing)
            actions.append(action._replace(moved=moved))
    return Episodes(edits, is_won, queries, actions)


def _advantages(played: Episodes, moves: np.ndarray) -> np.ndarray:
    """Each action's discounted return, less the mean return of the actions at the same step."""
    returns, is_last, advantages = np.zeros(len(moves)), np.ones(len(moves), bool), []
    for action in reversed(played.actions):
        moved = action.moved
        rewards = np.where(played.is_won[moved] & is_last[moved], 1, -1 / moves[moved])
        returns[moved], is_last[moved] = rewards + _DISCOUNT * returns[moved], False
        advantages.append(returns[moved] - returns[moved].mean())
    return np.concatenate(advantages[::-1])
