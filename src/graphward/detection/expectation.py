"""What label a graph is expected to have, by models that were not trained on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.tree import ExtraTreeRegressor

from graphward.core.seeds import draw_seed

FOLDS = 4
_STEPS = 40
_EARLY_STEP = 5
_TREES_PER_FOLD = 16
_TREE_SAMPLE = 3000
_DOUBT = 0.01
"""No label is expected with less than about this probability."""


@dataclass(frozen=True)
class Lesson:
    """What to learn from each graph. A model for each fold learns from the other folds."""

    wanted: np.ndarray
    """`[graphs, classes]` probabilities."""
    folds: np.ndarray
    trust: np.ndarray
    """The weight of each graph, from 0 to 1."""


@dataclass(frozen=True)
class Linear:
    """Softmax regression on bags of substructures."""

    weights: np.ndarray
    """`[columns + 1, folds, classes]`. The last row is the bias."""
    early: np.ndarray
    """The weights after a few steps."""

    @classmethod
    def fit(cls, counts: sparse.csr_array, lesson: Lesson) -> Linear:
        """Accelerated gradient descent on all folds at once, with a step size for each column."""
        x, wanted = _inputs(counts), lesson.wanted.astype(np.float32)[:, None]
        trust = ((lesson.folds[:, None] != np.arange(FOLDS)) * lesson.trust[:, None]).astype(np.float32)[..., None]
        # Row sums of X'X bound the curvature. The constant, and stopping early, keep rare columns from overfitting.
        steps = (2 / (x.T @ (x @ np.ones(x.shape[1], np.float32)) + 20))[:, None, None]
        weights = np.zeros((x.shape[1], FOLDS, wanted.shape[2]), np.float32)
        weights[-1] = np.log((trust * wanted).sum(axis=0) + 1)
        early = previous = weights
        for step in range(_STEPS):
            ahead = weights + np.float32(step / (step + 3)) * (weights - previous)
            errors = (softmax(_product(x, ahead), axis=2) - wanted) * trust
            previous, weights = weights, ahead - steps * _product(x.T, errors)
            early = weights if step == _EARLY_STEP else early
        return cls(weights, early)

    def log_proba(self, counts: sparse.csr_array, folds: np.ndarray, early: bool = False) -> np.ndarray:
        logits = _product(_inputs(counts), self.early if early else self.weights)
        return log_softmax(logits[np.arange(len(folds)), folds].astype(np.float64), axis=1)


def _inputs(counts: sparse.csr_array) -> sparse.csr_array:
    bias = sparse.csr_array(np.ones((counts.shape[0], 1), np.float32))
    return normalize(sparse.hstack([counts.sqrt(), bias], format="csr"))


def _product(matrix: sparse.csr_array, cube: np.ndarray) -> np.ndarray:
    return (matrix @ cube.reshape(len(cube), -1)).reshape(-1, *cube.shape[1:])


@dataclass(frozen=True)
class Forest:
    """Extremely randomised trees on pooled node features: a model that no edit of the edges can reach."""

    trees: list[list[ExtraTreeRegressor]]

    @classmethod
    def fit(cls, table: np.ndarray, lesson: Lesson, rng: np.random.Generator) -> Forest:
        def tree(fold: int) -> ExtraTreeRegressor:
            is_taught = lesson.folds != fold
            is_trusted = lesson.trust >= lesson.trust[is_taught].max() / 1000
            rows = rng.permutation(np.flatnonzero(is_taught & is_trusted))[:_TREE_SAMPLE]
            grown = ExtraTreeRegressor(min_samples_leaf=4, max_features=0.3, random_state=draw_seed(rng))
            return grown.fit(table[rows], lesson.wanted[rows], lesson.trust[rows], check_input=False)

        return cls([[tree(fold) for _ in range(_TREES_PER_FOLD)] for fold in range(FOLDS)])

    def log_proba(self, table: np.ndarray, folds: np.ndarray) -> np.ndarray:
        chances = np.empty((len(table), self.trees[0][0].n_outputs_))
        for fold in np.unique(folds):
            rows = table[folds == fold]
            chances[folds == fold] = np.mean(
                [tree.predict(rows, check_input=False) for tree in self.trees[fold]], axis=0
            )
        return np.log(doubted(chances))


@dataclass(frozen=True)
class View:
    """Graphs as the two models see them."""

    counts: sparse.csr_array
    pooled: np.ndarray
    """float32 and finite, so that trees need not check it again and again."""


@dataclass(frozen=True)
class Expectation:
    """A structure-aware and an edge-blind model, blended and calibrated on their held-out predictions."""

    linear: Linear
    forest: Forest
    blend: LogisticRegression
    folds: np.ndarray

    @classmethod
    def fit(cls, view: View, lesson: Lesson, rng: np.random.Generator) -> Expectation:
        linear, forest = Linear.fit(view.counts, lesson), Forest.fit(view.pooled, lesson, rng)
        model = cls(linear, forest, LogisticRegression(max_iter=1000), lesson.folds)
        model.blend.fit(model._opinions(view), lesson.wanted.argmax(axis=1), lesson.trust)
        return model

    def __call__(self, view: View) -> np.ndarray:
        """`[graphs, classes]` probabilities, each graph's by the models that did not see its fold."""
        return doubted(self.blend.predict_proba(self._opinions(view)))

    def _opinions(self, view: View) -> np.ndarray:
        opinions = self.linear.log_proba(view.counts, self.folds), self.forest.log_proba(view.pooled, self.folds)
        return np.hstack([opinion - opinion.mean(axis=1, keepdims=True) for opinion in opinions])


def doubted(chances: np.ndarray) -> np.ndarray:
    return (chances + _DOUBT) / (1 + _DOUBT * chances.shape[1])
