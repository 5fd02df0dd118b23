"""`fit` beside a plain PyG loop with the same model and recipe, one thread each.

python benchmarks/training.py [--data PROTEINS,NCI1] [--widths 16x8,128x128] [--epochs 50] [--seeds 1]
"""

import argparse
import itertools
import time

import numpy as np
import plain_pyg

import graphward
from graphward.core.seeds import stream
from graphward.graphs import splits
from graphward.training.runtime import seeded

LAYERS = ("gcn", "gin", "sage", "gat")


def timed(work, *arguments, **named):
    start = time.process_time()
    return work(*arguments, **named), time.process_time() - start


def compare(graphs, layer, widths, epochs, seed):
    """Seconds and test accuracy, ours and then PyG's. Ours includes encoding; PyG gets its `Data` ready-made."""
    parts = splits.split(graphs, "stratified", (0, 0.2), stream(seed, "split"))
    train, test = graphs[parts.train], graphs[parts.test]
    ours, our_time = timed(graphward.fit, train, layer, hidden=widths, epochs=epochs, protocol="trap", seed=seed)
    spec, dataset = ours.pipeline.spec, plain_pyg.as_data(train, ours.encoder)
    with seeded(seed):
        network = plain_pyg.PlainNetwork(spec, ours.encoder, len(graphs.classes))
        theirs, their_time = timed(plain_pyg.fit, network, dataset, spec)
        their_logits = plain_pyg.logits(theirs, plain_pyg.as_data(test, ours.encoder))
    return our_time, their_time, *(np.mean(logits.argmax(1) == test.y) for logits in (ours.logits(test), their_logits))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="PROTEINS,NCI1")
    parser.add_argument("--widths", default="16x8,128x128")
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    for layer in LAYERS:
        compare(graphward.load("spurious-motif:train_graphs=60:validation_graphs=3:test_graphs=3"), layer, "16x8", 1, 0)
    print(
        "| Data | Widths | Layer | graphward, s | PyG, s | Speed-up | Accuracy | PyG's accuracy |\n" + "|---" * 8 + "|"
    )
    for name, widths in itertools.product(options.data.split(","), options.widths.split(",")):
        graphs, ratios = graphward.load(name), []
        for layer in LAYERS:
            runs = [compare(graphs, layer, widths, options.epochs, seed) for seed in range(options.seeds)]
            ours, theirs, accuracy, their_accuracy = np.mean(runs, axis=0)
            ratios.append(theirs / ours)
            cells = f"{ours:.2f} | {theirs:.2f} | {ratios[-1]:.1f}x | {accuracy:.2f} | {their_accuracy:.2f}"
            print(f"| {name} | {widths} | {layer} | {cells} |", flush=True)
        print(f"| {name} | {widths} | **geometric mean** | | | **{np.exp(np.log(ratios).mean()):.1f}x** | | |")


if __name__ == "__main__":
    main()
