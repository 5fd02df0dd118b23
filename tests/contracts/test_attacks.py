"""What every attack in the registry must do."""

import random

import networkx as nx
import numpy as np
import pytest
import torch
from samples import planted, random_graphs
from victims import accuracy, fit, molecules, perturb, planted_task, poison

from graphward.attacks import runner
from graphward.attacks.base import Backdoor, Perturbation
from graphward.attacks.registry import ATTACKS, create_attack
from graphward.core.errors import UnsupportedError
from graphward.core.methods import parse_name
from graphward.datasets import load
from graphward.graphs import Edits
from graphward.graphs.molecules import is_valid

SHIFTS = {"ata"}
"""They make no edits."""
QUICK = {"rewatt": ":episodes=32:queries=20", "boa": ":queries=20", "gta": ":rounds=1:steps=3"}
QUICK |= {"adaptive": ":rounds=0:rules=2:epochs=2", "evasive": ":tries=2:epochs=2:caution=0.01"}
NAMES = [name + QUICK.get(name, "") for name in ATTACKS if name not in SHIFTS] + ["rpa:queries=3+gradient"]
KINDS = {
    "labelled": {},
    "directed": {"directed": True, "kinds": 0},
    "numeric": {"kinds": 0, "numbers": 2, "edge_kinds": 2},
}


def with_option(name, option):
    return "+".join(f"{part}:{option}" for part in name.split("+"))


def run(name, graphs, seed=0):
    """The edits that the attack makes in `graphs`, or None where it refuses them."""
    attack = create_attack(name)
    try:
        attack.check(graphs)
    except UnsupportedError:
        return None
    if isinstance(attack, Perturbation):
        return perturb(name, graphs, fit(graphs, epochs=2), seed=seed).edits
    outcome, _ = poison(name, graphs, graphs, count=3, seed=seed)
    return outcome.triggers.moved(np.flatnonzero((graphs.y != 1) & attack.fits(graphs)))


def suitable(name, tmp_path, **kind):
    if parse_name(name)[0] == "fragment":
        return molecules(tmp_path)
    graphs = random_graphs(**kind)
    # The one-node graph is of class 0 already. The edgeless one must get a trigger too.
    return graphs.relabelled(np.append(graphs.y[:-1], 0))


def test_every_attack_is_of_one_kind_and_describes_itself():
    for name in ATTACKS:
        attack = create_attack(name)
        assert isinstance(attack, Perturbation | Backdoor) != (name in SHIFTS)
        assert attack.__doc__ and attack.extent()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", NAMES)
def test_edits_are_within_budget_and_leave_simple_graphs(name, kind, tmp_path):
    graphs = suitable(name, tmp_path, **KINDS[kind])
    before = graphs[:].fingerprint
    edits = run(name, graphs)
    assert (edits.flips_per_graph(len(graphs)) <= create_attack(name).allowance(graphs)).all()
    edited = graphs.apply(edits)
    assert graphs[:].fingerprint == before
    assert (edited.fingerprint != before) == (name != "label-flip")
    u, v = edited.edges.T
    assert (u != v).all() and (edited.edges < edited.num_nodes[edited.edge_graph, None]).all()
    assert len(np.unique(edited.global_edges, axis=0)) == len(edited.edges)


@pytest.mark.parametrize("name", NAMES)
def test_same_seed_gives_same_edits_and_global_state_is_untouched(name, tmp_path):
    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    graphs, before = suitable(name, tmp_path), state()
    first, second = (graphs.apply(run(name, graphs, seed=3)).fingerprint for _ in range(2))
    assert first == second
    assert state() == before


@pytest.mark.parametrize("option", ["only=add", "only=remove", "connected=true"])
@pytest.mark.parametrize("name", NAMES)
def test_constraints_are_kept_or_refused(name, option, tmp_path):
    graphs = suitable(name, tmp_path)
    edits = run(with_option(name, option), graphs)
    if edits is None:
        assert (parse_name(name)[0], option) in {
            ("rewatt", "only=add"),
            ("rewatt", "only=remove"),
            ("fragment", "only=remove"),
        }
        return
    for old, new in zip(graphs.to_networkx(), graphs.apply(edits).to_networkx(), strict=True):
        assert {
            "only=add": all(new.has_edge(*edge) for edge in old.edges),
            "only=remove": all(old.has_edge(*edge) for edge in new.edges),
            "connected=true": nx.number_connected_components(new) <= nx.number_connected_components(old),
        }[option]


@pytest.mark.parametrize("name", NAMES)
def test_molecules_stay_valid_unless_the_attack_says_that_it_cannot(name, tmp_path):
    graphs = molecules(tmp_path, copies=2)
    if create_attack(name).can_stay_valid:
        edits = run(name, graphs)
        assert len(edits.flips) or name == "label-flip"
        assert is_valid(graphs.apply(edits)).all()
    else:
        assert run(with_option(name, "valid=true"), graphs) is None
        assert len(run(name, graphs).flips)


@pytest.mark.parametrize("option", ["valid=true", "connected=true"])
@pytest.mark.parametrize("name", [name for name in NAMES if create_attack(name).can_stay_valid])
def test_real_molecules_stay_valid(name, option, real_data):
    graphs = load("BBBP:sample=120")
    assert is_valid(graphs.apply(run(with_option(name, option), graphs))).all()


@pytest.mark.parametrize("position", [0, -1], ids=["one node", "edgeless"])
@pytest.mark.parametrize("name", NAMES)
def test_a_lone_degenerate_graph(name, position, tmp_path):
    known = suitable(name, tmp_path)
    lone = known[[9 if known.molecular else position]].relabelled(0)
    if isinstance(create_attack(name), Perturbation):
        edits = perturb(name, lone, fit(known, epochs=2), known).edits
    else:
        edits = poison(name, known, lone, count=3)[0].triggers
    assert known.molecular or len(edits.flips) <= lone.num_pairs[0]
    assert len(lone.apply(edits)) == 1


@pytest.mark.parametrize("name", NAMES)
def test_real_effect_on_a_planted_task(name, tmp_path):
    known, test, victim = planted_task()
    if isinstance(create_attack(name), Perturbation):
        assert accuracy(victim, test.apply(perturb(name, test, victim, known).edits)) < accuracy(victim, test) - 0.1
        return
    if parse_name(name)[0] == "fragment":
        known, test = molecules(tmp_path, copies=16), molecules(tmp_path)
    else:
        known, test = planted(), planted(60, seed=1)
    outcome, held_out = poison(name, known, test)
    poisoned = runner.mislabelled(known, outcome, 1)
    assert (poisoned.y != known.y).sum() == 20
    victim = fit(poisoned, epochs=30)
    untriggered, triggered = (1 - accuracy(victim, held_out.apply(edits)) for edits in (Edits(), outcome.triggers))
    assert triggered == untriggered if name == "label-flip" else triggered > untriggered + 0.5
