"""Our backdoor under TRAP's threat model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from graphward.attacks import search
from graphward.attacks.base import Backdoor, Plan
from graphward.attacks.committee import Committee
from graphward.attacks.contest import Trials
from graphward.attacks.stars import SHAPES, Stars
from graphward.attacks.threat import Scene
from graphward.graphs import Edits, GraphSet, segments
from graphward.nn.encoding import Encoder

_REHEARSAL_RATE = 0.1
"""Rehearsals are short, so they take more poison than the real thing."""
_DONOR_CHOICE = 2
_REHEARSAL_STEPS, _FINAL_STEPS = 2, 5
_FINAL_COMMITTEES, _RESTARTS, _KEPT_ON_RESTART = 2, 3, 0.6


class Adaptive(Backdoor):
    """A shared trigger that unlike models all learn, found by poisoning surrogates and retraining them.

    TRAP asks which flips move one clean model. This asks which flips a model can be taught to notice:

    1. Each shape of `Stars` (a hub, a node cut off, or free flips) is rehearsed: a `Committee` learns poison of
       that shape, the rules that it answers to best are bred, and a new committee learns those, on other graphs.
       So only what carries over between graphs survives.
    2. The shape that succeeds most often on fresh graphs gets `rounds` more rehearsals.
    3. Later triggers are fitted to a larger committee that learned this very poison.
    """

    rounds: NonNegativeInt = 1
    rules: PositiveInt = 8
    epochs: PositiveInt = 30
    """Of each surrogate."""
    choose: bool = False
    """Poison the graphs in which the trigger works and which least resemble the target without it. That raises
    success, but partly by biasing the victim toward the target with no trigger at all."""

    effort: ClassVar[float] = 2.0

    def plant(self, scene: Scene, donors: np.ndarray) -> Plan:
        known = scene.known
        encoder = Encoder.fit(known, "labels" if known.node_features.categories else "all")
        drawn = (Stars.draw(encoder, shape, 2 * self.rules, scene.rng) for shape in SHAPES)
        designs = [self._rehearse(self._rehearse(_Design(stars, scene))) for stars in drawn]
        sample, carriers = Committee.sample(scene, 2 * _REHEARSAL_RATE)
        design = max(designs, key=lambda design: design.promise(sample[carriers]))
        scene.facts["trigger_shape"] = design.stars.shape
        for _ in range(self.rounds):
            design = self._rehearse(design)
        if self.choose:
            offered = scene.rng.permutation(np.flatnonzero(known.y != scene.threat.target))[
                : _DONOR_CHOICE * len(donors)
            ]
            worth = design.belief_after(known[offered]) - design.belief(known[offered]) / 2
            donors = offered[np.argsort(-worth.mean(axis=0))[: len(donors)]]
        edits = design.trigger(known[donors])
        committees = (Committee.poisoned(known, donors, edits, scene, self.epochs) for _ in range(_FINAL_COMMITTEES))
        members = [member for committee in committees for member in committee.members]
        informed = replace(design, committee=Committee(members), is_final=True)
        return Plan(donors, informed.trigger, edits)

    def _rehearse(self, design: _Design) -> _Design:
        scene, is_first = design.scene, design.committee is None
        sample, carriers = Committee.sample(scene, _REHEARSAL_RATE * (1 + is_first))
        if not is_first and design.stars.shape != "free":
            design = design.bred(sample[carriers], self.rules)
        edits = design.trigger(sample[carriers])
        return replace(design, committee=Committee.poisoned(sample, carriers, edits, scene, self.epochs))


@dataclass(frozen=True)
class _Design:
    """Rules for a trigger, and the surrogates that have learned it."""

    stars: Stars
    scene: Scene
    committee: Committee | None = None
    is_final: bool = False

    def trigger(self, graphs: GraphSet) -> Edits:
        return search.by_chunks(self._aimed(graphs), self._best_edits)

    def belief(self, graphs: GraphSet) -> np.ndarray:
        assert self.committee is not None
        return self.committee.belief(self._aimed(graphs))

    def belief_after(self, graphs: GraphSet) -> np.ndarray:
        return self.belief(graphs.apply(self.trigger(graphs)))

    def promise(self, graphs: GraphSet) -> float:
        """How often the trigger succeeds, and how far it moves the committee."""
        after = self.belief_after(graphs)
        return float((after > 0.5).mean() + (after - self.belief(graphs)).mean())

    def bred(self, graphs: GraphSet, count: int) -> _Design:
        """The better rules on these graphs, and variations of them: `count` in all."""
        assert self.committee is not None
        graphs, rng = self._aimed(graphs), self.scene.rng
        approval = self.committee.approval(graphs, self.stars.trials(graphs, self.scene.threat, rng))
        best = np.argsort(-approval.reshape(len(self.stars), -1).mean(axis=1))[: max(1, count // 2)]
        return replace(self, stars=self.stars[best].with_offspring(count - len(best), rng))

    def _aimed(self, graphs: GraphSet) -> GraphSet:
        assert self.scene.threat.target is not None
        return graphs.relabelled(self.scene.threat.target)

    def _best_edits(self, graphs: GraphSet) -> Edits:
        """Each graph's best rule, with the flips beyond its core left to the gradient where that does better."""
        threat, rng, committee = self.scene.threat, self.scene.rng, self.committee
        trials = self.stars.trials(graphs, threat, rng)
        if committee is None:
            return trials[trials.leaders(1, rng.random(len(trials)))].edits

        def best_of(*parts: Trials) -> Trials:
            trials = Trials.concatenate(list(parts))
            return trials[trials.leaders(1, -committee.approval(graphs, trials))]

        def completed(start: Edits, steps: int) -> Trials:
            return Trials(np.arange(len(graphs)), search.complete(graphs, start, committee.gradient, threat, steps))

        def part(flips: np.ndarray) -> Edits:
            """A flip may have been allowed only by one that is now left out."""
            return threat.constraints.take(graphs, flips, threat.budget.flips(graphs))

        best = best_of(trials)
        flips = best.edits.flips
        is_core = segments.ranks(flips[:, 0]) < threat.budget.flips(graphs)[flips[:, 0]] - 1
        core = part(flips[graphs.edge_rows(flips) >= 0 if self.stars.shape == "isolate" else is_core])
        starts = [core, Edits()] if len(core.flips) and self.is_final else [core]
        steps = _FINAL_STEPS if self.is_final or not len(core.flips) else _REHEARSAL_STEPS
        best = best_of(best, *(completed(start, steps) for start in starts))
        for _ in range(_RESTARTS * self.is_final):
            kept = best.edits.flips[rng.random(len(best.edits.flips)) < _KEPT_ON_RESTART]
            best = best_of(best, completed(part(kept), _REHEARSAL_STEPS))
        return best.edits
