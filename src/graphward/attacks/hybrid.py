"""Mixtures of perturbations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from pydantic import SerializeAsAny

from graphward.attacks.base import Access, Perturbation
from graphward.attacks.runner import Limited, checked
from graphward.attacks.threat import Scene
from graphward.graphs import Edits, GraphSet
from graphward.training.classifier import Classifier


class Hybrid(Perturbation):
    """Deals the graphs out evenly to several perturbations, as in `rewatt+boa`. Each keeps its own threat."""

    parts: tuple[SerializeAsAny[Perturbation], ...]

    @classmethod
    def of(cls, parts: Sequence[Perturbation], settings: Mapping[str, Any]) -> Hybrid:
        """The whole has these `settings`, and those options on which its parts agree."""
        agreed = {
            name: getattr(parts[0], name)
            for name in Perturbation.model_fields
            if all(getattr(part, name) == getattr(parts[0], name) for part in parts)
        }
        return cls.model_validate({"parts": parts, "budget": parts[0].budget, "valid": False, **agreed, **settings})

    @property
    def access(self) -> Access:  # type: ignore[override]
        return max((part.access for part in self.parts), key=get_args(Access).index)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"parts": [part.identity() for part in self.parts]}

    def allowance(self, graphs: GraphSet) -> np.ndarray:
        return np.max([part.allowance(graphs) for part in self.parts], axis=0)

    def extent(self) -> str:
        return " or ".join(dict.fromkeys(part.extent() for part in self.parts))

    def check(self, graphs: GraphSet) -> None:
        for part in self.parts:
            part.check(graphs)

    def propose(self, graphs: GraphSet, victim: Classifier, scene: Scene) -> Edits:
        edits, scene.facts["parts"] = [], []
        hands = np.array_split(scene.rng.permutation(len(graphs)), len(self.parts))
        for part, hand in zip(self.parts, map(np.sort, hands), strict=True):
            own, limited = replace(scene, threat=part.threat(graphs), facts={}), Limited(victim, part.access)
            if len(hand):
                edits.append(checked(part, graphs[hand], part.propose(graphs[hand], limited, own)).moved(hand))
            scene.facts["parts"].append(own.facts | {"graphs": len(hand), "queries": limited.queries})
        return Edits.concatenate(edits)
