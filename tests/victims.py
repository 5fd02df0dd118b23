"""Victims and molecules that the tests of attacks share."""

from functools import cache

import numpy as np
from samples import planted

from graphward.attacks import runner
from graphward.attacks.registry import create_attack
from graphward.datasets import load
from graphward.graphs.molecules import sanitize, to_rdkit, write_smiles
from graphward.training.loop import Training, train
from graphward.training.specs import MODELS

SMILES = (
    "CC(=O)Oc1ccccc1C(=O)O",
    "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "c1ccc2[nH]ccc2c1",
    "c1ccc2cccc2cc1",
    "C[N+](C)(C)CC(=O)[O-]",
    "CS(=O)(=O)Nc1ccc(C#N)cc1",
    "C1CC2CCC1C2",
    "CC(=O)[O-].[Na+]",
    "O=C=O",
    "C",
    "OCC1OC(O)C(O)C(O)C1O",
    "c1ccc(-c2ccncc2)cc1",
)


def molecules(folder, copies=1):
    rows = [f"{text},{i % 2}" for i, text in enumerate(SMILES * copies)]
    path = folder / "molecules.csv"
    path.write_text("\n".join(["smiles,label", *rows]))
    return load(path, label="label")


def to_smiles(graphs):
    """Canonical SMILES of valid molecules, as they are now."""
    built = [to_rdkit(graphs, position) for position in range(len(graphs))]
    assert not any(map(sanitize, built))
    return np.array([write_smiles(molecule) for molecule in built])


def fit(graphs, model="gin", epochs=12):
    return train(Training(graphs, MODELS.create(model, {"hidden": "16x16", "epochs": epochs, "lr": 0.02})))


@cache
def planted_task(model="gin"):
    """Training graphs, test graphs, and a model that has solved the task."""
    known, test = planted(kinds=1), planted(60, seed=1, kinds=1)
    victim = fit(known, model, epochs=30)
    assert accuracy(victim, test) > 0.95
    return known, test, victim


def accuracy(victim, graphs):
    return np.mean(victim.logits(graphs).argmax(axis=1) == graphs.y)


def perturb(name, graphs, victim=None, known=None, seed=0):
    return runner.perturb(create_attack(name), graphs, victim, graphs if known is None else known, seed)


def poison(name, known, held_out, count=20, seed=0):
    """A backdoor toward class 1. It returns the outcome, and the held-out graphs that its triggers refer to."""
    attack = create_attack(name)
    held_out = held_out[(held_out.y != 1) & attack.fits(held_out)]
    donors = runner.draw_donors(known, attack.fits(known), 1, count / len(known), seed)
    return runner.poison(attack, known, donors, held_out, 1, seed), held_out
