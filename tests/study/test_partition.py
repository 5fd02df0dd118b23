from dataclasses import replace

import numpy as np
import pytest
from samples import planted

from graphward.core.seeds import stream
from graphward.graphs import splits
from graphward.study.floors import measure_floors
from graphward.study.partition import Division, Partition, target_class

GRAPHS = planted(400)


def test_the_trap_split_is_seventy_twenty_and_two_fives():
    partition = Partition(GRAPHS, Division("random", (0, 0.2), seed=3, reserved=(1, 0.05)))
    donors, held_out = partition.donors(np.ones(300, bool), 1, 0.05), partition.held_out(1)
    parts = partition.for_training()[0], partition.test, partition.known[donors], held_out
    assert [len(part) for part in parts] == [280, 80, 20, 20]
    assert sorted(np.concatenate([part.ids for part in parts])) == GRAPHS.ids.tolist()
    assert not parts[2].y.any() and not held_out.y.any()
    assert len(partition.for_training(partition.known, donors)[0]) == 300


def test_by_default_validation_is_poisoned_too_and_success_is_measured_on_test_graphs():
    partition = Partition(GRAPHS, Division("stratified", (0.1, 0.2), seed=0))
    donors = partition.known[partition.donors(np.ones(320, bool), 0, 0.2)]
    train, validation = partition.for_training()
    assert len(donors) == 64 and donors.y.all()
    assert set(donors.ids) & set(validation.ids) and set(donors.ids) & set(train.ids)
    assert set(partition.held_out(0).ids) == set(partition.test.ids[partition.test.y == 1])


@pytest.mark.parametrize("rule", ["stratified", "random", "size", "group:site"])
def test_every_rule_divides_the_whole_set(rule):
    graphs = replace(GRAPHS, columns={"site": (np.arange(400) // 8).astype(str)})
    parts = splits.split(graphs, rule, (0.1, 0.2), stream(0, "split"))
    assert sorted(np.concatenate(parts)) == list(range(400))
    assert [len(part) for part in parts] == [280, 40, 80]
    train, test = graphs[parts.train], graphs[parts.test]
    assert rule != "stratified" or test.class_counts.tolist() == [40, 40]
    assert rule != "size" or train.num_nodes.max() <= test.num_nodes.min()
    assert rule != "group:site" or not set(train.columns["site"]) & set(test.columns["site"])


def test_the_target_is_the_smallest_class_or_the_label_as_typed():
    graphs = replace(GRAPHS[:5], classes=(-1.0, 1.0))
    assert [target_class(graphs, label) for label in (None, "-1", "1.0", 1)] == [1, 0, 1, 1]


def test_the_edge_blind_floor_cannot_read_structure_and_duplicates_are_counted():
    floors = measure_floors(GRAPHS[:300], GRAPHS[290:], seed=0)
    assert np.mean(np.equal(floors.y, floors.edge_blind.predicted)) < 0.7
    assert floors.duplicates == 10
