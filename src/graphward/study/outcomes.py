"""Asking models about graphs, and writing down their answers."""

from typing import Any

import numpy as np

from graphward.analysis.records import AttackOutcome, Example, Predictions, TestOutcome
from graphward.analysis.sketch import sketch
from graphward.core.errors import UnsupportedError
from graphward.graphs import Edits, GraphSet
from graphward.nn.adapter import UserNetwork
from graphward.training.classifier import Model

_EXAMPLES = 3


def predictions(probabilities: np.ndarray, y: np.ndarray) -> Predictions:
    confidence = probabilities[np.arange(len(y)), y]
    return Predictions(predicted=probabilities.argmax(axis=1).tolist(), confidence=confidence.round(5).tolist())


def answers(model: Model, graphs: GraphSet) -> Predictions:
    return predictions(model.predict_proba(graphs), graphs.y)


def test_outcome(test: GraphSet, clean: Model, attacked: Model | None = None) -> TestOutcome:
    return TestOutcome(
        ids=test.ids.tolist(),
        y=test.y.tolist(),
        clean_model=answers(clean, test),
        attacked_model=answers(attacked, test) if attacked else None,
    )


def attack_outcome(graphs: GraphSet, edits: Edits, clean: Model, attacked: Model | None = None) -> AttackOutcome:
    """Success is judged here, on the really edited graphs."""
    if not len(graphs):
        raise UnsupportedError("No held-out graph outside the target class can hold this trigger.")
    edited = graphs.apply(edits)
    return AttackOutcome(
        ids=graphs.ids.tolist(),
        y=graphs.y.tolist(),
        flips=edits.flips_per_graph(len(graphs)).tolist(),
        clean_model=answers(clean, edited),
        clean_model_unedited=answers(clean, graphs),
        attacked_model=answers(attacked, edited) if attacked else None,
        attacked_model_unedited=answers(attacked, graphs) if attacked else None,
    )


def examples(graphs: GraphSet, edits: Edits, outcome: AttackOutcome) -> list[Example]:
    """Edited graphs to draw: first those that the edits turned from right to wrong, and of a legible size."""
    before = np.array((outcome.attacked_model_unedited or outcome.clean_model_unedited).predicted)
    after = np.array((outcome.attacked_model or outcome.clean_model).predicted)
    is_turned = (before == graphs.y) & (after != graphs.y)
    order = np.lexsort([np.abs(graphs.num_nodes - 20) // 8, ~is_turned])
    return [
        Example(
            sketch=sketch(graphs, position, edits), y=graphs.y[position], before=before[position], after=after[position]
        )
        for position in order[np.array(outcome.flips)[order] > 0][:_EXAMPLES]
    ]


def diagnose(model: Model, graphs: GraphSet) -> dict[str, Any]:
    """Faults of a user's model that would make attacks look weaker than they are."""
    network = next((part for part in model.network.modules() if isinstance(part, UserNetwork)), None)
    if network is None:
        return {}
    sample = graphs[:32]
    first, second = (Model(network, model.encoder, model.classes, model.device, seed=seed) for seed in (0, 1))
    gradient = first.pair_gradient(sample, lambda logits, _: logits[:, 0] - logits.mean(dim=1))
    flags = {
        "random_outputs": not np.allclose(first.logits(sample), second.logits(sample), atol=1e-5),
        "outputs_probabilities": network.outputs_probabilities,
        "dead_gradients": len(sample.edges) > 0 and not gradient.present.any(),
    }
    return {name: True for name, is_raised in flags.items() if is_raised}
