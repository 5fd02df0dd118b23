"""The README of a model folder."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphward.analysis.intervals import estimate
from graphward.analysis.metrics import MEASURES, share
from graphward.analysis.wording import markdown_text
from graphward.graphs import Label

_MEANINGS = {
    "accuracy": "On the held-out graphs.",
    "balanced_accuracy": "The same, with each class counting equally.",
    "majority_floor": "Always answering the commonest class.",
    "edge_blind_floor": "A model that reads no edges, and that no edge attack can move.",
    "robust_accuracy": "With 5 flips of the `gradient` attack in each graph. A stronger attack may leave less.",
} | MEASURES
_MOST_ITEMS = 20


def model_card(provenance: dict[str, Any], classes: Sequence[Label], facts: dict[str, Any]) -> str:
    """Markdown. `provenance` is a model folder's, and `facts` are what its defenses reported in training."""
    model, defense, data = (markdown_text(provenance[key]) for key in ("model", "defense", "data"))
    measured = dict(provenance["measured"])
    sections = [
        f"# {model} for {data}",
        f"A graph classifier trained by graphward on {provenance['training_graphs']:,} "
        f"{'molecules' if provenance['molecular'] else 'graphs'} of {data} "
        f"(fingerprint {provenance['fingerprint'][:12]}), with {'no defense' if defense == 'none' else defense}. "
        f"Its classes are {', '.join(f'“{markdown_text(label)}”' for label in classes)}.",
        "## What was measured",
        *(
            _measurements(int(measured.pop("test_graphs")), measured)
            if measured
            else ["Nothing: no graph was held out."]
        ),
    ]
    if facts:
        lines = (f"- {markdown_text(name.replace('_', ' '))}: {_fact(value)}" for name, value in facts.items())
        sections += ["## What happened in training", "\n".join(lines)]
    sections += [
        "## Use",
        "```text\ngraphward predict MODEL_DIR DATA --out predictions.csv\n"
        "graphward audit DATA --model MODEL_DIR --out audit\n```",
        "## Limits",
        "- These figures come from one split and one seed, and hold for graphs like the training graphs.\n"
        "- Nothing here shows that the model holds no backdoor. If the data was poisoned, so are the held-out graphs.",
    ]
    return "\n\n".join(sections) + "\n"


def _measurements(graphs: int, measured: dict[str, float]) -> list[str]:
    rows = (
        f"| {markdown_text(name.replace('_', ' '))} | {value:.3f} | {_MEANINGS.get(name, '')} |"
        for name, value in measured.items()
    )
    ids = np.arange(graphs)
    accuracy = estimate({0: share(ids < round(measured["accuracy"] * graphs), ids)})
    paragraphs = [
        f"On {graphs:,} graphs that training never saw, accuracy has a 95% interval of "
        f"{accuracy.low:.2f} to {accuracy.high:.2f}.",
        "\n".join(["| Measure | Value | Meaning |", "|---|---|---|", *rows]),
    ]
    if measured["accuracy"] <= max(measured["majority_floor"], measured["edge_blind_floor"]):
        paragraphs.append("**Its accuracy is not above the floors**, so its robustness to edge attacks proves little.")
    return paragraphs


def _fact(value: Any) -> str:
    if isinstance(value, list | tuple):
        more = f" and {len(value) - _MOST_ITEMS:,} more" if len(value) > _MOST_ITEMS else ""
        return (", ".join(map(_fact, value[:_MOST_ITEMS])) or "none") + more
    return f"{value:.3g}" if isinstance(value, float) else markdown_text(value)
