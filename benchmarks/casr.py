"""CASR beside plain training and the other defenses, with one recipe for all, on one thread.

python benchmarks/casr.py [TABLE ...] [--seeds 5] [--full]

A seed draws the Spurious-Motif graphs as well as the weights. `--full` takes the data's and the model's default sizes.
"""

import argparse
import time
from dataclasses import replace
from functools import cache

import numpy as np
import scipy.stats
from sklearn.metrics import roc_auc_score

from graphward.core.seeds import stream
from graphward.datasets import load
from graphward.defenses.base import defended
from graphward.defenses.registry import create_defenses
from graphward.graphs import splits
from graphward.study.adversary import adversary
from graphward.training.loop import Training, train
from graphward.training.specs import MODELS

RECIPE = {"hidden": (32, 32, 32), "epochs": 20}
SIZES = {
    "spurious-motif": ":train_graphs=3000:validation_graphs=600:test_graphs=1500",
    "mnist-75sp": ":train_graphs=5000:validation_graphs=500:test_graphs=2000",
}
COUNTED = "gin:counts=cycles"
HEADLINE = [(COUNTED, "none"), ("gin", "none"), ("gin", "casr")]
STAGES = ["regulators=0:feedback=0", "feedback=0", "rationale=false", "form=paper:share=0.25"]
TUNED = ["vrex:weight=1|10|100", "mdc:weight=1|10|100", "ladg:weight=0.03|0.1|0.3", "uag:dropout=0.1|0.3|0.5"]
"""Of the values between bars, each seed takes the one with the best validation accuracy."""
TABLES = {
    "bias-0.9": ("spurious-motif:bias=0.9", HEADLINE),
    "bias-0.7": ("spurious-motif:bias=0.7", HEADLINE),
    "nci1": ("NCI1", HEADLINE),
    "mnist": ("mnist-75sp", HEADLINE),
    "ablation": ("spurious-motif:bias=0.9", [("gin", "casr"), *(("gin", f"casr:{stages}") for stages in STAGES)]),
    "others": (
        "spurious-motif:bias=0.9",
        [(COUNTED, name) for name in ("none", *TUNED)] + [("gat", "none"), ("sep", "none")],
    ),
}
"""Each row's accuracy is paired with the first row's."""


@cache
def divided(data, seed, full):
    """Training graphs, validation graphs, and test sets by name."""
    kind = data.partition(":")[0]
    name = data + ("" if full else SIZES.get(kind, "")) + (f":seed={seed}" if kind == "spurious-motif" else "")
    graphs = load(name)
    parts = splits.split(graphs, "own" if kind in SIZES else "stratified", (0.1, 0.2), stream(seed, "split"))
    tests = {"accuracy": graphs[parts.test]}
    if kind == "mnist-75sp":
        tests |= {shift: load(f"{name}:variant={shift}")[parts.test] for shift in ("noise", "color", "noise-color")}
    return graphs[parts.train], graphs[parts.validation], tests


@cache
def measure(data, model_name, defense, seed, full):
    known, validation, tests = divided(data, seed, full)
    starts = []

    def note_time(graphs, _):
        starts.append(time.process_time())
        return graphs

    training = Training(known, MODELS.create(model_name, {} if full else RECIPE), seed, validation)
    training = defended(replace(training, resamplers=(note_time,)), create_defenses(defense), adversary)
    model, test = train(training), tests["accuracy"]
    figures = {name: np.mean(model.logits(graphs).argmax(axis=1) == graphs.y) for name, graphs in tests.items()}
    if data.startswith("spurious-motif"):
        figures["rationale AUC"] = roc_auc_score(test.edge_truth, model.explain(test))
    # The second half, when every stage of a defense is running.
    figures["s an epoch"] = np.diff(starts[len(starts) // 2 :]).mean()
    return np.mean(model.logits(validation).argmax(axis=1) == validation.y), figures


def tuned(data, model_name, defense, seed, full):
    name, equals, values = defense.rpartition("=")
    runs = (measure(data, model_name, name + equals + value, seed, full) for value in values.split("|"))
    return max(runs, key=lambda run: run[0])[1]


def interval(values, sign=""):
    """The mean over seeds, with the half-width of Student's 95% interval."""
    reach = f" ± {scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values):.3f}" if len(values) > 1 else ""
    return f"{np.mean(values):{sign}.3f}{reach}"


def print_table(data, rows, seeds, full):
    # Seed by seed, so that a change in the machine's load reaches every row alike.
    runs = [[tuned(data, *row, seed, full) for row in rows] for seed in range(seeds)]
    names = list(runs[0][0])
    values = np.array([[list(figures.values()) for figures in run] for run in runs])
    print(f"\n{data}\n\n| model | defense | {' | '.join(names)} | paired gain |\n{'|---' * (len(names) + 3)}|")
    for position, row in enumerate(rows):
        gain = interval(values[:, position, 0] - values[:, 0, 0], "+") if position else ""
        cells = [*(name.replace("|", "/") for name in row), *map(interval, values[:, position].T), gain]
        print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; all by default")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    for table in arguments.tables or TABLES:
        print_table(*TABLES[table], arguments.seeds, arguments.full)


if __name__ == "__main__":
    main()
