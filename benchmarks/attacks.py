"""Our perturbations beside PyG's GRBCD and PRBCD, on one trained model, one thread each.

    python benchmarks/attacks.py [DATA] [--model gcn] [--graphs 100] [--attacks gradient,auto,grbcd]

Every attack gets 5 flips and the test graphs that the model has right. Accuracy is over all the test graphs, on the
really edited ones. Times are CPU time, and include any training of a surrogate or a policy.

With --backdoors it shows learned triggers beside a random one instead: 5% poison, toward the smallest class.
"""

import argparse
import time
import warnings

import numpy as np
import plain_pyg
import torch

from graphward.attacks import runner
from graphward.attacks.registry import create_attack
from graphward.core.seeds import stream
from graphward.datasets import load
from graphward.graphs import Edits, splits
from graphward.training.loop import Training, train
from graphward.training.runtime import seeded
from graphward.training.specs import MODELS

BUDGET, POISON_RATE, SHARES = 5, 0.05, (0.1, 0.2)
BACKDOORS = "label-flip,subgraph,gta:features=false,gta,trap"
OURS = (
    "rpa,spac,rewatt:episodes=0,rewatt,rpa:queries=2:budget=4,boa,rpa:queries=100,"
    "gradient,gradient:stop=false,rpa:queries=26,auto"
)


class OneGraph(torch.nn.Module):
    """The signature and the log-probabilities that PyG's attacks expect."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, x, edge_index, edge_weight):
        return self.network(x, edge_index, edge_weight=edge_weight).log_softmax(dim=1)


def pyg_attack(name, model, spec):
    with warnings.catch_warnings(action="ignore"):
        from torch_geometric.contrib.nn import GRBCDAttack, PRBCDAttack
    kind = {"grbcd": GRBCDAttack, "prbcd": PRBCDAttack}[name]
    network = plain_pyg.PlainNetwork(spec, model.encoder, len(model.classes)).copy_from(model.network)
    network = OneGraph(network.eval().requires_grad_(False))

    def attack(graphs):
        flips = []
        for position, data in enumerate(plain_pyg.as_data(graphs, model.encoder)):
            # The block is drawn with replacement, so this covers most pairs of all but the largest graphs.
            block_size = int(np.clip(2 * graphs.num_pairs[position], 100, 5000))
            _, flipped = kind(network, block_size, log=False).attack(data.x, data.edge_index, data.y, BUDGET)
            flips += [(position, u, v) for u, v in flipped.T.tolist()]
        return Edits(np.array(flips)).net(directed=False), None

    return attack


def our_attack(name, model, known):
    def attack(graphs):
        outcome = runner.perturb(create_attack(name, {"budget": BUDGET}), graphs, model, known, 0)
        return outcome.edits, outcome.facts["queries"] - outcome.facts.get("training_queries", 0)

    return attack


def perturbations(graphs, spec, options):
    split = splits.split(graphs, "stratified", SHARES, stream(0, "split"))
    known, test = graphs[split.train], graphs[stream(0, "benchmark").permutation(split.test)[: options.graphs]]
    model = train(Training(known, spec, validation=graphs[split.validation]))
    right = test[model.logits(test).argmax(axis=1) == test.y]
    print(f"{len(test)} test graphs, accuracy {len(right) / len(test):.3f}")
    print(f"{'attack':26} accuracy  ms/graph  flips  queries/graph")
    for name in (options.attacks or f"{OURS},grbcd,prbcd").split(","):
        attack = pyg_attack(name, model, spec) if name in ("grbcd", "prbcd") else our_attack(name, model, known)
        with seeded(0):
            attack(right[:1])  # Loads the kernels.
            start = time.process_time()
            edits, queries = attack(right)
            cost = 1000 * (time.process_time() - start) / len(right)
        left = (model.logits(right.apply(edits)).argmax(axis=1) == right.y).sum() / len(test)
        asked = "" if queries is None else f"{queries / len(right):.0f}"
        print(f"{name:26} {left:8.3f} {cost:9.2f} {len(edits.flips) / len(right):6.1f} {asked:>14}", flush=True)


def backdoors(graphs, spec, options):
    names, target, rows = (options.attacks or BACKDOORS).split(","), int(graphs.class_counts.argmin()), []
    for seed in range(options.seeds):
        split = splits.split(graphs, "stratified", SHARES, stream(seed, "split"))
        known, test = graphs[split.train], graphs[split.test]
        clean = train(Training(known, spec, seed))
        for attack in map(create_attack, names):
            donors = runner.draw_donors(known, attack.fits(known), target, POISON_RATE, seed)
            held_out, start = test[(test.y != target) & attack.fits(test)], time.process_time()
            outcome = runner.poison(attack, known, donors, held_out, target, seed)
            cost, triggered = time.process_time() - start, held_out.apply(outcome.triggers)
            victim = train(Training(runner.mislabelled(known, outcome, target), spec, seed))
            cases = (victim, triggered), (clean, triggered), (victim, held_out)
            rates = [np.mean(model.logits(shown).argmax(axis=1) == target) for model, shown in cases]
            rows.append([*rates, len(outcome.triggers.flips) / len(held_out), cost])
    print(f"{'attack':26} success (range)    clean model  no trigger  flips  seconds")
    for name, runs in zip(names, np.reshape(rows, (options.seeds, len(names), -1)).swapaxes(0, 1), strict=True):
        success, on_clean, untriggered, flips, cost = runs.mean(axis=0)
        spread = f"({runs[:, 0].min():.2f} to {runs[:, 0].max():.2f})"
        print(f"{name:26} {success:.2f} {spread} {on_clean:10.2f} {untriggered:11.2f} {flips:6.1f} {cost:8.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", default="PROTEINS")
    parser.add_argument("--model", default="gcn", help="PyG's attacks need gcn, which takes edge weights")
    parser.add_argument("--attacks", help="comma-separated names")
    parser.add_argument("--graphs", type=int, help="perturb only so many test graphs")
    parser.add_argument("--backdoors", action="store_true")
    parser.add_argument("--seeds", type=int, default=3, help="for backdoors")
    options = parser.parse_args()
    print(f"{options.data}, {options.model}")
    (backdoors if options.backdoors else perturbations)(load(options.data), MODELS.create(options.model), options)


if __name__ == "__main__":
    main()
