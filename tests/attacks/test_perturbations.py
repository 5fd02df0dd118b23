"""The defining property of each perturbation."""

import networkx as nx
import numpy as np
import pytest
import torch
from samples import from_networkx, planted, random_graphs
from victims import accuracy, fit, perturb, planted_task

from graphward.attacks import spac
from graphward.attacks.contest import margins
from graphward.attacks.pair_table import PairTable
from graphward.attacks.registry import create_attack
from graphward.attacks.rewiring import Moves
from graphward.core.errors import InputError
from graphward.graphs import Edits
from graphward.graphs.constraints import Constraints


class Recording:
    """A victim with no gradients, which notes each graph that it is shown and its margin."""

    def __init__(self, model):
        self.model, self.ids, self.margins = model, np.empty(0, int), np.empty(0)

    def logits(self, graphs):
        logits = self.model.logits(graphs)
        self.ids, self.margins = np.append(self.ids, graphs.ids), np.append(self.margins, margins(logits, graphs.y))
        return logits


def test_margins_are_negative_exactly_where_the_prediction_is_wrong():
    logits = np.array([[1, 1, 0], [1, 1, 0], [0, -np.inf, -np.inf], [0, -np.inf, -np.inf]], np.float32)
    assert (margins(logits, np.array([0, 1, 0, 1])) < 0).tolist() == [False, True, False, True]


@pytest.mark.parametrize("directed", [False, True])
def test_rpa_spends_its_budget_on_both_kinds_of_flip(directed):
    graphs = planted(directed=directed)
    flips = perturb("rpa", graphs).edits.flips
    assert (np.bincount(flips[:, 0]) == 5).all()
    assert (graphs.edge_rows(flips) >= 0).mean() == pytest.approx(0.5, abs=0.05)


def test_rpa_finds_flips_in_complete_and_empty_graphs():
    graphs = from_networkx([nx.complete_graph(8), nx.empty_graph(8), nx.empty_graph(1)])
    assert perturb("rpa", graphs).edits.flips_per_graph(3).tolist() == [5, 5, 0]


@pytest.mark.parametrize("name", ["rpa", "boa"])
def test_query_attacks_keep_to_their_queries_and_return_the_best_seen(name):
    _, test, model = planted_task()
    victim = Recording(model)
    outcome = perturb(f"{name}:queries=7:budget=3", test, victim)
    assert np.bincount(victim.ids).max() == 7 and outcome.facts["queries"] == len(victim.ids)
    assert np.bincount(victim.ids[victim.margins < 0]).max() == 1
    lowest = [victim.margins[victim.ids == id_].min() for id_ in test.ids]
    assert margins(model.logits(test.apply(outcome.edits)), test.y) == pytest.approx(lowest, abs=1e-4)


@pytest.mark.parametrize("directed", [False, True])
def test_the_pair_table_lists_each_pair_once(directed):
    graphs = random_graphs(directed=directed)
    table = PairTable.of(graphs, Constraints())
    flips = np.column_stack([table.allowed.nonzero()[0], table.ends[table.allowed]])
    assert (graphs.apply(Edits(flips)).num_edges == graphs.num_pairs - graphs.num_edges).all()


def test_gradient_beats_random_flips_with_as_many_queries():
    # Nodes that all look alike tie in max pooling, and rounding would then decide the gradient.
    known, test = planted(numbers=1), planted(100, seed=1, numbers=1)
    victim = fit(known, epochs=30)
    outcomes = (perturb(name, test, victim) for name in ("gradient:budget=2", "rpa:budget=2:queries=11"))
    guided, random = (accuracy(victim, test.apply(outcome.edits)) for outcome in outcomes)
    assert guided < random - 0.2


def test_gradient_stops_at_success_unless_told_to_spend_everything():
    _, test, victim = planted_task()
    test = test.relabelled(np.append(1 - test.y[0], test.y[1:]))
    flips = perturb("gradient", test, victim).edits.flips_per_graph(len(test))
    assert flips[0] == 0 and flips[1:].min() > 0 and flips.mean() < 4
    for options in ("", ":tries=1", ":steps=2", ":steps=1:tries=1"):
        assert (perturb(f"gradient:stop=false{options}", test, victim).edits.flips_per_graph(len(test)) == 5).all()


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("connected", [False, True])
def test_legal_rewirings_are_exactly_those_to_distance_two(directed, connected):
    graphs = random_graphs(directed=directed)
    whole = nx.empty_graph(graphs.node_ptr[-1], nx.MultiGraph)
    whole.add_edges_from(graphs.global_edges.tolist())
    expected = set()
    for edge, ends in enumerate(graphs.global_edges.tolist()):
        for side, a in enumerate(ends):
            for c in nx.descendants_at_distance(whole, a, 2):
                rewired = whole.copy()
                rewired.remove_edge(*ends)
                rewired.add_edge(a, c)
                if not connected or nx.has_path(rewired, *ends):
                    expected.add((edge, side, c))
    moves = Moves(graphs, Constraints(connected=connected))
    edge, side = moves.can_pivot.nonzero()
    row, c = moves.landings(edge, side)
    assert set(zip(edge[row], side[row], c, strict=True)) == expected


@pytest.mark.parametrize("directed", [False, True])
def test_rewatt_keeps_the_edge_count_and_moves_one_end_by_two_steps(directed):
    graphs = planted(20, directed=directed)
    victim = fit(graphs, epochs=2)
    assert (
        graphs.apply(perturb("rewatt:episodes=0:budget=8", graphs, victim).edits).num_edges == graphs.num_edges
    ).all()
    edited = graphs.apply(perturb("rewatt:episodes=0:budget=3%", graphs, victim).edits)
    for old, new in zip(graphs.to_networkx(), edited.to_networkx(), strict=True):
        (gone,), (added,) = old.edges - new.edges, new.edges - old.edges
        assert gone[0] == added[0] or gone[1] == added[1] if directed else set(gone) & set(added)
        assert nx.shortest_path_length(old.to_undirected(), *added) == 2


def test_rewatt_returns_a_complete_graph_as_it_came():
    graphs = from_networkx([nx.complete_graph(5)] * 2)
    assert not len(perturb("rewatt:episodes=16:queries=5", graphs, fit(graphs, epochs=1)).edits.flips)


def test_rewatt_keeps_to_its_queries():
    known, test, model = planted_task()
    victim = Recording(model)
    perturb("rewatt:episodes=0:queries=5", test, victim, known)
    assert np.bincount(victim.ids).max() == 5


def test_rewatt_learns_to_beat_random_rewiring():
    known, test = planted(kinds=0), planted(100, seed=1, kinds=0)
    victim = fit(known)
    learned, random = (
        accuracy(victim, test.apply(perturb(f"rewatt:episodes={count}", test, victim, known).edits))
        for count in (1000, 0)
    )
    assert learned < random - 0.1


def spectral_distance(first, second):
    return (spac._spectra(spac._adjacency(first)) - spac._spectra(spac._adjacency(second))).norm(dim=1)


def test_the_spectrum_is_that_of_the_normalised_adjacency_whatever_the_node_order():
    graph = nx.gnp_random_graph(9, 0.4, seed=1)
    renumbered = nx.relabel_nodes(graph, dict(enumerate(np.random.default_rng(0).permutation(9))))
    assert spectral_distance(from_networkx([graph]), from_networkx([renumbered])) < 1e-9
    looped = nx.Graph([*graph.edges, *((node, node) for node in graph)])
    expected = np.sort(1 - nx.normalized_laplacian_spectrum(looped))
    assert spac._spectra(spac._adjacency(from_networkx([graph])))[0].numpy() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("directed", [False, True])
def test_spac_moves_the_spectrum_further_than_random_flips(directed):
    graphs = planted(30, directed=directed)
    ours, random = (spectral_distance(graphs, graphs.apply(perturb(n, graphs).edits)).mean() for n in ("spac", "rpa"))
    assert ours > 1.5 * random


def test_spac_projects_onto_the_budget():
    projected = spac._project(torch.tensor([[3.0, 0.9, 0.5, -1.0], [0.2, 0.3, -0.1, 1.2]]), torch.tensor([[2], [2]]))
    assert projected.numpy() == pytest.approx(np.array([[1, 0.7, 0.3, 0], [0.2, 0.3, 0, 1]]), abs=1e-3)


def test_a_hybrid_gives_each_part_half_of_the_graphs_and_its_own_threat():
    known, test, victim = planted_task()
    outcome = perturb("rpa:only=add:budget=2+boa:only=remove:budget=3:queries=2:share=0.5", test, victim, known)
    change = test.apply(outcome.edits).num_edges - test.num_edges
    assert [(change == value).sum() for value in (2, -3, 0)] == [15, 15, 30]
    assert [part["queries"] > 0 for part in outcome.facts["parts"]] == [False, True]


def test_hybrid_names():
    hybrid = create_attack("rewatt:stage=train + boa:share=0.4", {"budget": "3%"})
    assert (hybrid.stage, hybrid.share, hybrid.access) == ("train", 0.4, "scores")
    assert [part.budget for part in hybrid.parts] == ["3%", "3%"]
    assert create_attack("rpa+spac").access == "none"
    assert len({str(create_attack(name).identity()) for name in ("rpa+boa", "rpa+spac", "rpa+boa:queries=2")}) == 3
    for name, reason in (("rpa+trap", "'trap' is not one"), ("rpa:share=0.1+boa:share=0.2", "differ in share")):
        with pytest.raises(InputError, match=reason):
            create_attack(name)
