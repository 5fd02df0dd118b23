"""`fit` and `predict` beside a plain PyG loop with the same model and recipe, one thread each.

python benchmarks/training.py [--data PROTEINS,NCI1] [--widths 16x8,128x128] [--epochs 50] [--seeds 1] [--own]

Our times include encoding the graphs, while PyG gets its `Data` ready-made. With --own, our side trains the PyG module
itself, as it would a user's model.
"""

import argparse
import itertools
import time

import numpy as np
import plain_pyg

import graphward
from graphward.core.seeds import stream
from graphward.graphs import splits
from graphward.nn.encoding import Encoder
from graphward.training.protocols import TRAP_MODEL
from graphward.training.runtime import seeded
from graphward.training.specs import MODELS

LAYERS = ("gcn", "gin", "sage", "gat")
PREDICTIONS = 3


def timed(work, *arguments, **named):
    start = time.process_time()
    return work(*arguments, **named), time.process_time() - start


def compare(graphs, layer, widths, epochs, seed, own):
    """Seconds of training, seconds of predicting and test accuracy: each ours, and then PyG's."""
    parts = splits.split(graphs, "stratified", (0, 0.2), stream(seed, "split"))
    train, name = graphs[parts.train], f"{layer}:hidden={widths}"
    spec = MODELS.create(name, TRAP_MODEL | {"epochs": epochs})
    encoder = Encoder.fit(train, spec.features)

    def build(in_channels, num_classes):
        return plain_pyg.PlainNetwork(spec, encoder, num_classes)

    ours, our_time = timed(graphward.fit, train, build if own else name, epochs=epochs, protocol="trap", seed=seed)
    dataset = plain_pyg.as_data(graphs, encoder)
    with seeded(seed):
        network = build(encoder.nodes.width, len(graphs.classes))
        theirs, their_time = timed(plain_pyg.fit, network, [dataset[position] for position in parts.train], spec)
        calls = (ours.logits, graphs), (plain_pyg.logits, theirs, dataset)
        answers = [min((timed(*call) for _ in range(PREDICTIONS)), key=lambda run: run[1]) for call in calls]
    accuracies = (np.mean((logits.argmax(axis=1) == graphs.y)[parts.test]) for logits, _ in answers)
    return our_time, their_time, *(seconds for _, seconds in answers), *accuracies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="PROTEINS,NCI1")
    parser.add_argument("--widths", default="16x8,128x128")
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--own", action="store_true")
    options = parser.parse_args()
    for layer in LAYERS:
        tiny = graphward.load("spurious-motif:train_graphs=60:validation_graphs=3:test_graphs=3")
        compare(tiny, layer, "64x64", 1, 0, options.own)
    print("| Data | Widths | Layer | fit, s | PyG, s | Speed-up | Of predict | Accuracy | PyG's |\n" + "|---" * 9 + "|")
    for name, widths in itertools.product(options.data.split(","), options.widths.split(",")):
        graphs, ratios = graphward.load(name), []
        for layer in LAYERS:
            runs = [compare(graphs, layer, widths, options.epochs, seed, options.own) for seed in range(options.seeds)]
            times, answers, accuracies = np.mean(runs, axis=0).reshape(3, 2)
            ratios.append([times[1] / times[0], answers[1] / answers[0]])
            cells = "{:.2f} | {:.2f} | {:.1f}x | {:.1f}x | {:.2f} | {:.2f}".format(*times, *ratios[-1], *accuracies)
            print(f"| {name} | {widths} | {layer} | {cells} |", flush=True)
        means = "**{:.1f}x** | **{:.1f}x**".format(*np.exp(np.log(ratios).mean(axis=0)))
        print(f"| {name} | {widths} | **geometric mean** | | | {means} | | |")


if __name__ == "__main__":
    main()
