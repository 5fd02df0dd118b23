import itertools

import networkx as nx
import numpy as np
import pytest
from samples import from_networkx, random_graphs
from victims import molecules

from graphward.graphs import Edits
from graphward.graphs.constraints import Constraints
from graphward.graphs.molecules import is_valid


def every_flip(graphs):
    choose = itertools.permutations if graphs.directed else itertools.combinations
    return np.array([(i, *pair) for i, size in enumerate(graphs.num_nodes) for pair in choose(range(size), 2)])


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("rule", [{}, {"add": False}, {"remove": False}, {"connected": True}])
def test_a_single_flip_is_allowed_exactly_when_it_breaks_nothing(rule, directed):
    graphs, constraints = random_graphs(directed=directed), Constraints(**rule)
    flips = every_flip(graphs)
    one_each = Edits(np.column_stack([np.arange(len(flips)), flips[:, 1:]]))
    allowed = constraints.allows(graphs, flips)
    assert (allowed != constraints.broken_by(graphs[flips[:, 0]], one_each)).all()
    assert allowed.any() and allowed.all() == (not rule)


def test_take_keeps_each_graphs_order_and_budget():
    graphs = from_networkx([nx.path_graph(4)] * 3)
    candidates = np.array([(1, 0, 3), (0, 2, 2), (0, 1, 3), (1, 0, 1), (0, 0, 2), (2, 0, 2), (1, 0, 2)])
    taken = Constraints().take(graphs, candidates, np.array([1, 2, 0]))
    assert taken.flips.tolist() == [[0, 1, 3], [1, 0, 3], [1, 0, 1]]


def test_take_stops_removing_once_only_a_spanning_tree_is_left():
    graphs = from_networkx([nx.complete_graph(5), nx.cycle_graph(6)])
    removals = np.column_stack([graphs.edge_graph, graphs.edges])
    edited = graphs.apply(Constraints(connected=True).take(graphs, removals, 100))
    assert all(nx.is_tree(graph) for graph in edited.to_networkx())


def test_flips_that_are_allowed_alone_can_break_a_rule_together():
    graphs, constraints = from_networkx([nx.cycle_graph(4)] * 2), Constraints(connected=True)
    edits = Edits(np.array([(0, 0, 1), (0, 2, 3), (1, 0, 1), (1, 2, 3), (1, 0, 2)]))
    assert constraints.allows(graphs, edits.flips).all()
    assert constraints.broken_by(graphs, edits).tolist() == [True, False]


def test_valid_flips_pass_sanitisation_however_many_are_taken(tmp_path):
    graphs, constraints = molecules(tmp_path, copies=5), Constraints(valid=True)
    candidates = np.random.default_rng(0).permutation(every_flip(graphs))
    for budget in (1, 5, 100):
        edits = constraints.take(graphs, candidates, budget)
        assert len(edits.flips) >= 50
        assert is_valid(graphs.apply(edits)).all() and not constraints.broken_by(graphs, edits).any()
    free = Constraints().take(graphs, candidates, 5)
    is_invalid = ~is_valid(graphs.apply(free))
    assert is_invalid.mean() > 0.5 and constraints.broken_by(graphs, free)[is_invalid].all()
