import networkx as nx
import numpy as np
import pytest
from samples import from_networkx
from victims import perturb, planted_task

from graphward.attacks import runner, search
from graphward.attacks.base import Backdoor, Perturbation, Plan
from graphward.attacks.registry import create_attack
from graphward.attacks.threat import Budget
from graphward.core.errors import InputError, UnsupportedError
from graphward.graphs import Edits

PATHS = from_networkx([nx.path_graph(6)] * 6)


def scripted(act, **options):
    class Scripted(Perturbation):
        def propose(self, graphs, victim, scene):
            return act(graphs, victim)

    return Scripted(**options)


@pytest.mark.parametrize(
    ("options", "flips", "rule"),
    [
        ({"budget": 1}, [(2, 0, 2), (2, 0, 3)], "its budget on graph 3"),
        ({"only": "add"}, [(0, 0, 1)], "its constraints"),
        ({"only": "remove"}, [(0, 0, 2)], "its constraints"),
        ({"connected": True}, [(0, 0, 1)], "its constraints"),
    ],
)
def test_overstepping_is_caught(options, flips, rule):
    with pytest.raises(runner.ViolationError, match=rule):
        runner.perturb(scripted(lambda *_: Edits(np.array(flips)), **options), PATHS, None, PATHS, 0)


def test_a_flip_that_is_undone_costs_nothing():
    attack = scripted(lambda *_: Edits(np.array([(0, 0, 2), (0, 1, 3), (0, 2, 0)])), budget=1)
    assert runner.perturb(attack, PATHS, None, PATHS, 0).edits.flips.tolist() == [[0, 1, 3]]


def test_an_edge_attack_may_not_change_nodes():
    attack = scripted(lambda graphs, _: Edits(nodes=np.array([(0, 0)]), node_features=graphs.node_features[[1]]))
    with pytest.raises(runner.ViolationError, match="not change nodes"):
        runner.perturb(attack, PATHS, None, PATHS, 0)


def test_access_is_limited_and_counted():
    _, test, victim = planted_task()
    with pytest.raises(runner.ViolationError, match="may not query"):
        runner.Limited(victim, "none").logits(test)
    with pytest.raises(runner.ViolationError, match="gradients"):
        runner.Limited(victim, "scores").pair_gradient(test, search.margin)
    limited = runner.Limited(victim, "labels")
    assert (limited.logits(test) == np.eye(2)[victim.logits(test).argmax(axis=1)]).all()
    assert limited.queries == len(test)


def test_a_share_is_the_same_graphs_for_every_attack():
    first, second = (perturb(f"{name}:share=0.5", PATHS) for name in ("rpa", "spac"))
    assert len(first.attacked) == 3
    for outcome in (first, second):
        assert np.unique(outcome.edits.flips[:, 0]).tolist() == first.attacked.tolist()


@pytest.mark.parametrize("poisoned", [[0, 2, 4], [0, 0], [1]], ids=["too many", "repeated", "of the target class"])
def test_a_backdoor_may_not_poison_more_or_other_graphs(poisoned):
    class Greedy(Backdoor):
        def plant(self, scene, donors):
            return Plan(np.array(poisoned), lambda graphs: Edits())

    with pytest.raises(runner.ViolationError, match="at most 2"):
        runner.poison(Greedy(), PATHS, np.array([0, 2]), PATHS, 1, 0)


def test_budgets():
    graphs = from_networkx([nx.path_graph(2), nx.path_graph(11), nx.complete_graph(15)])
    assert Budget.parse("3%").flips(graphs).tolist() == [1, 1, 3]
    assert Budget.parse(5).flips(graphs).tolist() == [1, 5, 5]
    for text in ("0", "-1", "1.5", "101%", "many"):
        with pytest.raises(InputError, match="Impossible budget"):
            create_attack(f"rpa:budget={text}")


@pytest.mark.parametrize(
    ("name", "reason"),
    [("rpa:valid=true", "not molecules"), ("fragment", "needs molecules"), ("rewatt:budget=1", "two flips")],
)
def test_planning_refuses_what_cannot_work(name, reason):
    with pytest.raises(UnsupportedError, match=reason):
        create_attack(name).check(PATHS)


def test_a_size_limit_is_named():
    with pytest.raises(UnsupportedError, match="up to 1000 nodes, and the largest has 1001"):
        create_attack("spac").check(from_networkx([nx.path_graph(1001)]))
