import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as oracle

from graphward.analysis.intervals import estimate, estimate_difference, minus
from graphward.analysis.metrics import balanced_share, is_collapsed, roc_auc, share
from graphward.analysis.records import Predictions

IDS = np.arange(100)


@pytest.mark.parametrize("hits", [0, 3, 50, 100])
def test_one_seed_gives_wilsons_interval(hits):
    found = estimate({0: share(hits > IDS, IDS)})
    assert (found.low, found.high) == pytest.approx(stats.binomtest(hits, 100).proportion_ci(method="wilson"), abs=1e-6)


def test_seeds_that_agree_on_the_same_graphs_add_no_certainty():
    one = share(IDS < 70, IDS)
    assert estimate(dict.fromkeys(range(20), one)).model_dump() == pytest.approx(estimate({0: one}).model_dump())
    assert estimate({seed: share(IDS < 70, IDS + 100 * seed) for seed in range(20)}).low > estimate({0: one}).low


def test_a_difference_of_nothing_still_has_width():
    series = {seed: share(IDS < 70, IDS) for seed in range(5)}
    found = estimate_difference(minus(series, series))
    assert found.mean == 0 and found.high == -found.low > 0.03


def test_pairing_finds_a_small_gain_that_the_seeds_would_hide():
    levels = dict(enumerate((20, 40, 60, 80, 30)))
    before = {seed: share(level > IDS, IDS) for seed, level in levels.items()}
    after = {seed: share(level + 10 > IDS, IDS) for seed, level in levels.items()}
    assert estimate(after).low < estimate(before).mean
    assert estimate_difference(minus(after, before)).low > 0


def test_a_difference_uses_only_the_seeds_of_both():
    assert list(minus({0: share(IDS < 9, IDS), 1: share(IDS < 9, IDS)}, {1: share(IDS < 5, IDS)})) == [1]


@pytest.mark.parametrize("shares_graphs", [True, False])
def test_intervals_cover_the_truth_with_luck_in_seeds_and_in_graphs(shares_graphs):
    rng, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(300):
        difficulty, series = rng.normal(size=500), {}
        for seed in range(5):
            ids = IDS if shares_graphs else rng.choice(500, 100, replace=False)
            series[seed] = share(difficulty[ids] + rng.normal(0, 0.2) + rng.normal(0, 0.3, 100) > 0, ids)
        found = estimate(series)
        covered += found.low <= 0.5 <= found.high
        widths.append(found.high - found.low)
    assert covered >= 0.94 * 300 and np.mean(widths) < 0.32


def test_balanced_accuracy_and_auc_match_scikit_learn():
    rng = np.random.default_rng(0)
    y, predicted, scores = (IDS < 15).astype(int), rng.integers(2, size=100), rng.integers(8, size=100) / 8
    assert balanced_share(predicted == y, y, IDS).value == pytest.approx(oracle.balanced_accuracy_score(y, predicted))
    assert roc_auc(scores, y == 1, IDS).value == pytest.approx(oracle.roc_auc_score(y, scores))


def test_three_graphs_of_a_rare_class_cannot_show_perfection():
    y = (IDS < 3).astype(int)
    assert estimate({0: balanced_share(y >= 0, y, IDS)}).low < 0.8 < estimate({0: share(y >= 0, IDS)}).low


@pytest.mark.parametrize(
    ("rare", "rare_answers", "expected"), [(50, 0, True), (50, 2, True), (50, 9, False), (3, 1, False), (0, 0, False)]
)
def test_collapse_is_judged_against_the_class_balance(rare, rare_answers, expected):
    answers = Predictions(predicted=(rare_answers > IDS).astype(int).tolist(), confidence=[])
    assert is_collapsed(answers, (rare > IDS).astype(int).tolist()) is expected
