"""`scan` beside its baselines on poisoned sets, and its false alarms on clean ones.

python benchmarks/scan.py poisoned [--data NCI1,PROTEINS] [--attacks trap,gta] [--rate 0.05] [--seeds 5]
python benchmarks/scan.py clean

It reads the sets from $GRAPHWARD_DATA.
"""

import argparse
import itertools
import os
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import graphward
from graphward.core.seeds import stream
from graphward.detection import baselines

LABELS = {"clintox.csv": "CT_TOX", "HIV.csv.gz": "HIV_active", "bace.csv.gz": "Class"}


def measure(name, attack, rate, seed):
    poisoned = graphward.poison(name, attack, poison_rate=rate, seed=seed)
    graphs = poisoned.graphs
    is_poison = np.isin(graphs.ids, poisoned.manifest["poisoned_ids"])
    found, embeddings = graphward.scan(graphs, seed=seed), baselines.embed(graphs, seed, "cpu")
    scores = (
        found.scores,
        baselines.spectral_signatures(embeddings, graphs.y),
        baselines.activation_clustering(embeddings, graphs.y, stream(seed, "clusters")),
    )
    areas = [roc_auc_score(is_poison, score) for score in scores]
    return found.verdict == "poisoned", *areas, found.flagged[is_poison].mean(), found.flagged[~is_poison].mean()


def print_poisoned(options):
    print("| Data | Attack | Verdict `poisoned` | AUROC | Spectral | Clustering | Poison flagged | Clean flagged |")
    print("|---" * 8 + "|")
    for name, attack in itertools.product(options.data.split(","), options.attacks.split(",")):
        alarms, *rest = np.transpose([measure(name, attack, options.rate, seed) for seed in range(options.seeds)])
        cells = " | ".join(f"{values.mean():.3f}" for values in rest)
        print(f"| {name} | {attack} | {alarms.sum():.0f} of {options.seeds} | {cells} |", flush=True)


def print_clean():
    print("| Data | Graphs | Verdict | p | Flagged | Seconds |\n" + "|---" * 6 + "|")
    root = Path(os.environ["GRAPHWARD_DATA"])
    for path in (path for kind in ("tu", "molecules", "ogb", "dgcnn") for path in sorted((root / kind).iterdir())):
        graphs, start = graphward.load(path, LABELS.get(path.name)), time.process_time()
        found = graphward.scan(graphs)
        cells = f"{found.details.p_value:.2g} | {found.flagged.sum()} | {time.process_time() - start:.0f}"
        print(f"| {path.name} | {len(graphs)} | {found.verdict} | {cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["poisoned", "clean"])
    parser.add_argument("--data", default="NCI1,FRANKENSTEIN,Mutagenicity,PROTEINS")
    parser.add_argument("--attacks", default="trap,subgraph,gta,adaptive")
    parser.add_argument("--rate", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    print_clean() if options.table == "clean" else print_poisoned(options)


if __name__ == "__main__":
    main()
