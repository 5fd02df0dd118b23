from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter
from samples import chains, random_graphs
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from graphward.detection import tampering
from graphward.detection.plausibility import EdgeModel, NodeModel
from graphward.detection.trees import Trees


@pytest.fixture(scope="module")
def boosted():
    table = np.random.default_rng(0).normal(size=(400, 4)).round(1).astype(np.float32)
    return table, HistGradientBoostingClassifier(max_iter=12).fit(table, table[:, 0] * table[:, 1] > 0.2)


def test_stored_trees_answer_as_scikit_learn_does(boosted):
    table, fitted = boosted
    np.testing.assert_allclose(Trees.of(fitted).log_odds(table), fitted.decision_function(table), atol=1e-9)


@pytest.mark.parametrize("damage", [10**6, 0, -1])
def test_damaged_trees_are_refused(boosted, damage):
    trees = Trees.of(boosted[1])
    with pytest.raises(ValueError, match="do not form trees"):
        replace(trees, children=np.vstack([trees.children[:-1], [damage, damage]]))


def test_added_edges_stand_out_in_unseen_graphs():
    edited, is_added = tampering.with_added_edges(chains(100, seed=1), np.random.default_rng(1))
    assert roc_auc_score(is_added, EdgeModel.fit(chains(200)).scores(edited)) > 0.9


@pytest.mark.parametrize("kind", [EdgeModel, NodeModel])
@pytest.mark.parametrize("features", [{"kinds": 3}, {"kinds": 0, "numbers": 2}])
def test_a_model_survives_json(kind, features):
    graphs, stored = random_graphs(40, **features), TypeAdapter(kind)
    model = kind.fit(graphs)
    assert np.array_equal(stored.validate_json(stored.dump_json(model)).scores(graphs), model.scores(graphs))
