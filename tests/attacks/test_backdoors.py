"""The defining property of each backdoor."""

import networkx as nx
import numpy as np
import pytest
import torch
from samples import planted, random_graphs
from victims import SMILES, molecules, poison, to_smiles

from graphward.attacks import gta, runner, search, trap
from graphward.attacks.registry import create_attack
from graphward.attacks.surrogate import train_surrogate
from graphward.attacks.threat import Scene
from graphward.attacks.unrolling import UnrolledGradient
from graphward.graphs import Edits, GraphSet
from graphward.graphs.molecules import Chem

KNOWN, TEST = planted(100), planted(30, seed=1)


def scene_for(attack, known):
    return Scene(attack.threat(known, 1), known, np.random.default_rng(0))


@pytest.fixture(scope="module")
def surrogate():
    return train_surrogate(KNOWN, scene_for(create_attack("trap"), KNOWN))


@pytest.fixture
def triggered_by(surrogate, monkeypatch):
    monkeypatch.setattr(trap, "train_surrogate", lambda *_, **__: surrogate)
    return lambda name: poison(name, KNOWN, TEST)


def likelihoods(model, graphs, weight=None):
    batch = model.encode(graphs).batch().weighted(weight)
    return search.likelihood(model.network(batch), batch.y)


def test_trap_flips_the_best_pairs_of_the_dense_gradient(surrogate, triggered_by):
    outcome, held_out = triggered_by("trap")
    graph = held_out[0].relabelled(1)
    pairs = np.array([(0, *pair) for pair in nx.complete_graph(graph.num_nodes[0]).edges])
    is_present = graph.edge_rows(pairs) >= 0
    weight = torch.tensor(is_present, dtype=torch.float32, requires_grad=True)
    likelihoods(surrogate, graph.apply(Edits(pairs[~is_present])), weight).backward()
    scores = dict(zip(map(tuple, pairs), weight.grad.numpy() * (1 - 2 * is_present), strict=True))
    chosen = [scores[tuple(flip)] for flip in outcome.triggers.flips if flip[0] == 0]
    assert sorted(chosen) == pytest.approx(sorted(scores.values())[-5:], rel=1e-3)


@pytest.mark.parametrize("variant", ["plain", "fresh", "unrolled"])
def test_trap_spends_its_budget_moving_the_surrogate_to_the_target(variant, surrogate, triggered_by):
    outcome, held_out = triggered_by(f"trap:variant={variant}")
    assert (outcome.triggers.flips_per_graph(len(held_out)) == 5).all()
    before, after = (
        likelihoods(surrogate, g.relabelled(1)).mean() for g in (held_out, held_out.apply(outcome.triggers))
    )
    assert after > before + 0.5


def test_fresh_trap_is_one_plain_flip_after_another(triggered_by):
    (fresh, held_out), (first, _) = triggered_by("trap:variant=fresh"), triggered_by("trap:budget=1")
    assert set(map(tuple, first.triggers.flips)) <= set(map(tuple, fresh.triggers.flips))
    assert held_out.apply(fresh.triggers).fingerprint != held_out.apply(triggered_by("trap")[0].triggers).fingerprint


def test_the_unrolled_gradient_is_that_of_autograd_through_the_training_steps():
    known = planted(20, kinds=0, numbers=2)
    model = train_surrogate(known, scene_for(create_attack("trap"), known), pool="mean", epochs=5)
    poisoned, weight = known[:4].relabelled(1), torch.ones(len(known[:4].edges), requires_grad=True)

    def goal(parameters, graphs, weight):
        batch = model.encode(graphs).batch().weighted(weight)
        batch.use_kernels = False
        return search.likelihood(torch.func.functional_call(model.network, parameters, batch), batch.y).sum()

    data, data_weight = GraphSet.concatenate([known, poisoned]), torch.cat([torch.ones(len(known.edges)), weight])
    parameters = {name: value.clone().requires_grad_() for name, value in model.network.named_parameters()}
    for _ in range(2):
        steps = torch.autograd.grad(goal(parameters, data, data_weight), list(parameters.values()), create_graph=True)
        parameters = {n: p + 0.1 / len(data) * s for (n, p), s in zip(parameters.items(), steps, strict=True)}
    (whole,) = torch.autograd.grad(goal(parameters, poisoned, weight), weight)
    (direct,) = torch.autograd.grad(goal({n: p.detach() for n, p in parameters.items()}, poisoned, weight), weight)
    found = UnrolledGradient(model, known, poisoned, 2)(poisoned)
    # The median, since a finite difference jumps at the few edges where it crosses a ReLU's kink.
    assert np.median(np.abs(found.present - whole.numpy())) < 0.1 * (whole - direct).abs().median()


@pytest.mark.parametrize("directed", [False, True])
def test_subgraph_wires_one_trigger_into_its_hosts_and_touches_nothing_else(directed):
    graphs, attack = random_graphs(directed=directed)[1:], create_attack("subgraph")
    scene = scene_for(attack, graphs)
    plan = attack.plant(scene, np.array([1]))
    trigger = scene.facts["trigger_edges"]
    assert len(trigger) == (16 if directed else 8)
    state = scene.rng.bit_generator.state
    edits = plan.trigger(graphs)
    scene.rng.bit_generator.state = state
    pairs = zip(attack.draw_hosts(graphs, scene.rng), graphs.apply(edits).to_networkx(), strict=True)
    for position, (hosts, edited) in enumerate(pairs):
        assert edited.subgraph(hosts).number_of_edges() == len(trigger)
        assert all(edited.has_edge(*hosts[edge]) for edge in trigger)
        assert np.isin(edits.flips[edits.flips[:, 0] == position, 1:], hosts).all()


def test_graphs_smaller_than_the_trigger_are_left_out():
    graphs, attack = random_graphs(), create_attack("subgraph:size=8")
    donors = runner.draw_donors(graphs, attack.fits(graphs), 1, 0.4, 0)
    assert sorted(donors) == np.flatnonzero((graphs.num_nodes >= 8) & (graphs.y == 0)).tolist()


def test_label_flip_changes_labels_alone():
    outcome, _ = poison("label-flip", KNOWN, TEST, count=7)
    poisoned = runner.mislabelled(KNOWN, outcome, 1)
    assert poisoned.relabelled(KNOWN.y).fingerprint == KNOWN.fingerprint
    assert (poisoned.y != KNOWN.y).sum() == 7 and not len(outcome.triggers.flips)


@pytest.mark.parametrize("kind", [{}, {"kinds": 0, "numbers": 2}, {"kinds": 0}], ids=["labels", "numbers", "none"])
def test_gta_generators_get_gradients(kind):
    known, attack = planted(40, **kind), create_attack("gta")
    scene = scene_for(attack, known)
    generators = gta.Generators(known, attack.block_pairs(False))
    model = train_surrogate(known, scene, features="all", epochs=5)
    attack.loss(known.relabelled(1), generators, model, scene).backward()
    assert generators.topology[0].weight.grad.abs().sum() > 0
    assert kind == {"kinds": 0} or generators.features[0].weight.grad.abs().sum() > 0


def test_gta_learns_a_wiring_that_moves_its_surrogate(surrogate, monkeypatch):
    monkeypatch.setattr(gta, "train_surrogate", lambda *_, **__: surrogate)

    def likelihood(steps):
        outcome, held_out = poison(f"gta:features=false:rounds=1:steps={steps}", KNOWN, TEST)
        assert not len(outcome.triggers.nodes)
        return likelihoods(surrogate, held_out.apply(outcome.triggers).relabelled(1)).mean()

    assert likelihood(40) > likelihood(1) + 0.1


def test_gta_changes_only_its_block_and_keeps_numbers_in_range():
    known = planted(60, numbers=2)
    outcome, held_out = poison("gta:rounds=2:steps=5", known, planted(20, seed=1, numbers=2))
    hosts = set(map(tuple, outcome.triggers.nodes))
    assert len(hosts) == 5 * len(held_out)
    assert all({(graph, u), (graph, v)} <= hosts for graph, u, v in outcome.triggers.flips)
    written, seen = outcome.triggers.node_features.values, known.node_features.values
    assert ((seen.min(axis=0) <= written) & (written <= seen.max(axis=0))).all()


@pytest.mark.parametrize(("size", "group"), [*enumerate(["F", "O[CH3]", "[CH](F)F", "C(F)(F)F", "OC(F)(F)F"], 1)])
def test_fragment_replaces_one_hydrogen_of_a_carbon(size, group, tmp_path):
    graphs = molecules(tmp_path).relabelled(0)
    outcome, held_out = poison(f"fragment:size={size}", graphs, graphs, count=2)
    assert {*SMILES} - {*held_out.columns["smiles"]} == {"O=C=O"}
    edited = held_out.apply(outcome.triggers)
    assert (edited.num_nodes == held_out.num_nodes + size).all()
    for source, text in zip(held_out.columns["smiles"], to_smiles(edited), strict=True):
        molecule = Chem.MolFromSmiles(text)
        assert molecule.HasSubstructMatch(Chem.MolFromSmiles(source))
        assert molecule.HasSubstructMatch(Chem.MolFromSmarts(f"[#6]{group}"))
        assert not any(atom.GetNumRadicalElectrons() for atom in molecule.GetAtoms())
