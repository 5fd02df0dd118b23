"""`poison`: a marked copy, for testing a pipeline that graphward cannot call."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphward import io
from graphward.analysis.records import FORMAT
from graphward.api.models import fit
from graphward.attacks import runner
from graphward.attacks.base import Backdoor, Perturbation
from graphward.attacks.registry import create_attack
from graphward.core.errors import InputError
from graphward.core.files import check_unused, new_folder, write_atomically
from graphward.core.methods import validated
from graphward.core.seeds import check_seed, stream
from graphward.core.version import VERSION
from graphward.datasets import load
from graphward.graphs import Edits, GraphSet, Label
from graphward.study.config import DEFAULT_POISON_RATE, Grid
from graphward.study.partition import MAX_HELD_OUT, target_class
from graphward.training.loop import check_trainable
from graphward.training.protocols import protocol_named
from graphward.training.runtime import check_device

_TRIGGERED_SHARE = 0.1
_WARNING = "This copy was poisoned on purpose, to test a training pipeline. Never train a model for real use on it."


@dataclass(frozen=True, repr=False)
class PoisonResult:
    graphs: GraphSet
    """Every graph of the input, with the poison among them."""
    triggered: GraphSet | None
    """A backdoor's test: other graphs with the trigger, under their true labels. Keep their ids out of training."""
    manifest: dict[str, Any]

    def to_frame(self) -> Any:
        """One row for each poisoned graph, as a polars frame."""
        import polars

        return polars.DataFrame(self.manifest["poisoned"], infer_schema_length=None, strict=False)

    def __repr__(self) -> str:
        return (
            f"PoisonResult({self.manifest['attack']!r}, {len(self.manifest['poisoned'])} of {len(self.graphs)} graphs)"
        )

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()


def poison(
    graphs: Any,
    attack: str = "trap",
    *,
    out: str | Path | None = None,
    poison_rate: float | str = DEFAULT_POISON_RATE,
    target: Label | None = None,
    budget: int | str | None = None,
    model: Any = "gin",
    protocol: str | None = None,
    seed: int = 0,
    label: Any = None,
    directed: bool = False,
    device: str = "cpu",
) -> PoisonResult:
    """Poison a copy of `graphs`, sparing the test part of its own split. A perturbation faces `model`."""
    if out is not None:
        check_unused(Path(out))
    check_seed(seed)
    check_device(device)
    rate = validated(Grid, {"data": "graphs", "poison_rate": poison_rate}, "poison").poison_rate[0]
    method = create_attack(attack, {"budget": protocol_named(protocol).budget if budget is None else budget})
    graphs = load(graphs, label, directed=directed)
    check_trainable(graphs)
    method.check(graphs)
    is_test = graphs.columns["split"] == "test" if "split" in graphs.columns else np.zeros(len(graphs), bool)
    about: dict[str, Any] = {"attack": attack, "options": method.model_dump(mode="json"), "seed": seed}
    y, triggered = graphs.y.copy(), None
    if isinstance(method, Backdoor):
        code = target_class(graphs, target)
        known, outcome, triggered = _plant(method, graphs, is_test, code, rate, seed, device)
        y[known[outcome.attacked]] = code
        about |= {"target": graphs.classes[code], "poison_rate": rate, "triggered_ids": triggered.ids.tolist()}
    elif isinstance(method, Perturbation):
        known = np.flatnonzero(~is_test)
        victim = (
            None if method.access == "none" else fit(graphs[known], model, protocol=protocol, seed=seed, device=device)
        )
        outcome = runner.perturb(method, graphs[known], victim, graphs[known], seed, device)
    else:
        raise InputError(f"'{attack}' makes no edits, so there is nothing to write.")
    edits, attacked = outcome.edits.moved(known), known[outcome.attacked]
    poisoned = graphs.apply(edits).relabelled(y)
    about |= {"poisoned_ids": graphs.ids[attacked].tolist(), "poisoned": _changes(graphs, poisoned, edits, attacked)}
    heading = {"format": FORMAT, "graphward": VERSION, "warning": _WARNING, "data": graphs.origin.name}
    result = PoisonResult(poisoned, triggered, heading | about)
    if out is not None:
        with new_folder(Path(out)) as draft:
            io.write(poisoned, graphs, draft / "data")
            if triggered:
                io.write(triggered, graphs, draft / "triggered")
            write_atomically(draft / "manifest.json", json.dumps(result.manifest))
            write_atomically(draft / "POISONED.txt", f"{_WARNING}\nmanifest.json lists every change.\n")
    return result


def _plant(
    attack: Backdoor, graphs: GraphSet, is_test: np.ndarray, target: int, rate: float, seed: int, device: str
) -> tuple[np.ndarray, runner.Outcome, GraphSet]:
    """The positions that the attack could poison, what it did there, and the triggered graphs."""
    fits, trainable = attack.fits(graphs), np.flatnonzero(~is_test)
    donors = trainable[runner.draw_donors(graphs[trainable], fits[trainable], target, rate, seed)]
    offered = np.setdiff1d(np.flatnonzero((graphs.y != target) & fits & (is_test | ~is_test.any())), donors)
    count = MAX_HELD_OUT if is_test.any() else min(int(np.ceil(_TRIGGERED_SHARE * len(offered))), MAX_HELD_OUT)
    held_out = np.sort(stream(seed, "held out").permutation(offered)[:count])
    known = np.setdiff1d(trainable, held_out)
    outcome = runner.poison(
        attack, graphs[known], np.searchsorted(known, donors), graphs[held_out], target, seed, device
    )
    return known, outcome, graphs[held_out].apply(outcome.triggers)


def _changes(before: GraphSet, after: GraphSet, edits: Edits, attacked: np.ndarray) -> list[dict[str, Any]]:
    """Nodes are numbered from 0 within their graph."""
    changes: dict[int, dict[str, Any]] = {
        position: {
            "id": int(before.ids[position]),
            "original_label": before.classes[before.y[position]],
            "label": after.classes[after.y[position]],
            "added": [],
            "removed": [],
            "changed_nodes": [],
        }
        for position in attacked.tolist()
    }
    for (position, u, v), row in zip(edits.flips.tolist(), after.edge_rows(edits.flips), strict=True):
        changes[position]["added" if row >= 0 else "removed"].append([u, v])
    for position, node in edits.nodes.tolist():
        changes[position]["changed_nodes"].append(node)
    return list(changes.values())
