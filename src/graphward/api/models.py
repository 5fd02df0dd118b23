"""`fit` and `harden`: models that users keep."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphward.api.naming import name_of
from graphward.core.errors import InputError, unknown
from graphward.core.files import check_unused
from graphward.core.seeds import check_seed
from graphward.datasets import load
from graphward.defenses.registry import create_defenses
from graphward.graphs import GraphSet
from graphward.study.adversary import adversary
from graphward.study.floors import measure_floors
from graphward.study.model_folder import FittedModel, Provenance
from graphward.study.partition import Division, Partition, default_rule
from graphward.study.pipeline import Pipeline, create_spec
from graphward.study.resolver import needed_columns
from graphward.training.loop import check_trainable
from graphward.training.protocols import protocol_named
from graphward.training.runtime import check_device

_HARDEN_SHARES = (0.05, 0.1)
"""Less is held out than in an audit, since this model is the one that gets used."""
_MAX_ATTACKED = 500


def fit(
    graphs: Any,
    model: Any = "gin",
    *,
    defense: str = "none",
    protocol: str | None = None,
    seed: int = 0,
    label: Any = None,
    train: Any = None,
    device: str = "cpu",
    **options: Any,
) -> FittedModel:
    """Train on all of `graphs`. `options`, such as `hidden=(16, 8)` or `epochs=50`, go to the model."""
    graphs = load(graphs, label, columns=needed_columns(None, (defense,)))
    pipeline = _pipeline(graphs, model, defense, protocol, train, options)
    return _fitted(pipeline, graphs, (graphs, None), name_of(model), defense, seed, device)


def harden(
    graphs: Any,
    model: Any = "gin",
    *,
    defense: str = "ward",
    out: str | Path | None = None,
    protocol: str | None = None,
    split: str | None = None,
    seed: int = 0,
    label: Any = None,
    directed: bool = False,
    device: str = "cpu",
    **options: Any,
) -> FittedModel:
    """Train a defended model, measure it on held-out graphs for its card, and with `out` save its folder."""
    if out is not None:
        check_unused(Path(out))
    graphs = load(graphs, label, directed=directed, columns=needed_columns(split, (defense,)))
    pipeline = _pipeline(graphs, model, defense, protocol, None, options)
    partition = Partition(graphs, Division(split or default_rule(graphs, False), _HARDEN_SHARES, check_seed(seed)))
    parts, test = partition.for_training(), partition.test
    fitted = _fitted(pipeline, graphs, parts, name_of(model), defense, seed, device)
    fitted.provenance.test_ids = test.ids.tolist()
    fitted.provenance.measured = _measure(fitted, parts[0], test, seed)
    if out is not None:
        fitted.save(out)
    return fitted


def _pipeline(
    graphs: GraphSet, model: Any, defense: str, protocol: str | None, train: Any, options: Mapping[str, Any]
) -> Pipeline:
    check_trainable(graphs)
    if not (isinstance(model, str) or callable(model)) or hasattr(model, "state_dict"):
        raise InputError("Training starts from a model's name, FILE.py:FACTORY or a factory, not from a trained model.")
    spec = create_spec(model, protocol_named(protocol).model | dict(options), train, raw=graphs.origin.format == "pyg")
    for option in options:
        if option not in type(spec).model_fields:
            raise unknown(f"option of {name_of(model)}:", option, type(spec).model_fields)
    pipeline = Pipeline(spec, create_defenses(defense))
    pipeline.check(graphs)
    return pipeline


def _fitted(
    pipeline: Pipeline,
    graphs: GraphSet,
    parts: tuple[GraphSet, GraphSet | None],
    model: str,
    defense: str,
    seed: int,
    device: str,
) -> FittedModel:
    check_device(device)
    provenance = Provenance(
        model=Path(model).name,
        defense=defense,
        data=graphs.origin.name,
        data_format=graphs.origin.format,
        fingerprint=graphs.fingerprint,
        directed=graphs.directed,
        molecular=graphs.molecular,
        training_graphs=len(parts[0]),
    )
    return FittedModel(
        **vars(pipeline.train(*parts, check_seed(seed), device)), pipeline=pipeline, provenance=provenance
    )


def _measure(model: FittedModel, train: GraphSet, test: GraphSet, seed: int) -> dict[str, float]:
    is_right = model.logits(test).argmax(axis=1) == test.y
    floors = measure_floors(train, test, seed)
    sample = test[:: -(-len(test) // _MAX_ATTACKED)]
    attacked = sample.apply(adversary("gradient", sample, model, seed))
    measured = {
        "test_graphs": len(test),
        "accuracy": is_right.mean(),
        "balanced_accuracy": np.mean([is_right[test.y == label].mean() for label in np.unique(test.y)]),
        "majority_floor": np.mean(test.y == floors.majority),
        "edge_blind_floor": np.mean(test.y == floors.edge_blind.predicted),
        "robust_accuracy": np.mean(model.logits(attacked).argmax(axis=1) == sample.y),
    }
    return {name: float(value) for name, value in (measured | model.pipeline.measure(model, test)).items()}
