from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import multivariate_normal
from support import draw, random_classes

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.selection.settings import SelectionSettings
from bayesproj.selection.subset_fit import SubsetFit
from bayesproj.selection.subset_loss import SubsetLoss
from bayesproj.selection.subset_scope import shortlist
from bayesproj.selection.subset_search import SubsetSearch
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import make_splits

SHRINKAGE, PRIORS = Shrinkage(7.0, 0.02), np.array([0.5, 0.2, 0.3])


def problem(seed, n_rows=150, n_features=6, worst_pair=False):
    X, y = draw(random_classes(seed, 3, n_features, 0.5), n_rows, seed)
    rows = Rows.checked(X, y, np.random.default_rng(seed).integers(1, 4, n_rows))
    splits = make_splits(Summary.of(rows))
    loss = SubsetLoss(rows, splits, PRIORS, np.ones(n_features), SHRINKAGE, worst_pair)
    return rows, splits, loss


def held_out_densities(rows, splits, subset):
    """(rows, classes), by refitting in every fold."""
    X, densities = rows.X[:, subset], np.empty((len(rows), 3))
    for train, test in splits:
        fold = ClassStatistics.from_data(X[train], rows.codes[train], rows.weights[train])
        covariances = SHRINKAGE.apply(fold.covariances, fold.sizes, np.ones(len(subset)))
        for code in range(3):
            gaussian = multivariate_normal(fold.means[code], covariances[code])
            densities[test, code] = gaussian.logpdf(X[test])
    return densities


def class_mean(values, rows, code):
    return np.average(values, weights=rows.weights * (rows.codes == code))


def test_the_loss_is_the_cross_validated_smooth_error():
    rows, splits, loss = problem(0)
    posteriors = softmax(held_out_densities(rows, splits, [0, 2, 5]) + np.log(PRIORS), axis=1)
    by_class = [class_mean(1 - posteriors[:, code] ** 0.5, rows, code) for code in range(3)]
    assert loss.value((0, 2, 5)) == pytest.approx(PRIORS @ by_class, rel=1e-4)


def test_the_worst_pair_loss_takes_each_pair_alone():
    rows, splits, loss = problem(0, worst_pair=True)
    densities, pairs = held_out_densities(rows, splits, [1, 3]), []
    for a, b in combinations(range(3), 2):
        losses = 1 - softmax(densities[:, [a, b]], axis=1) ** 0.5
        pairs.append((class_mean(losses[:, 0], rows, a) + class_mean(losses[:, 1], rows, b)) / 2)
    assert loss.value((1, 3)) == pytest.approx(max(pairs) + 0.02 * np.mean(pairs), rel=1e-4)


@given(st.integers(0, 10**6), st.sets(st.integers(0, 5), max_size=5), st.booleans())
def test_rank_one_updates_equal_refitting(seed, chosen, worst_pair):
    _, _, loss = problem(seed, worst_pair=worst_pair)
    additions = loss.additions(tuple(sorted(chosen)))
    assert set(additions) == set(range(6)) - chosen
    for column, value in additions.items():
        assert value == pytest.approx(loss.value(tuple(sorted({*chosen, column}))), rel=2e-4)


@pytest.mark.parametrize("worst_pair", [False, True])
def test_screening_keeps_the_best_addition(worst_pair):
    _, _, loss = problem(1, 4000, 80, worst_pair)
    additions = loss.additions((0, 1))
    assert len(additions) <= 16
    best = min(range(2, 80), key=lambda column: loss.value((0, 1, column)))
    assert min(additions, key=additions.get) == best


def test_the_search_equals_exhaustive_search_where_forward_steps_do_not():
    found = forward = 0
    for seed in range(8):
        summary = Summary.of(Rows.checked(*draw(random_classes(seed, 2, 12, 0.3), 200, seed)))
        fit = SubsetFit(summary, make_splits(summary), SelectionSettings(4), 4)
        chosen = fit.polish(4)
        best = min(combinations(range(12), 4), key=fit.loss.value)
        found += chosen == best
        forward += SubsetSearch(fit.loss).best(4) == best
    assert found == 8 > forward


def test_a_shortlist_holds_the_best_and_covers_the_rest():
    merit = np.exp(-(((np.arange(20_000) - 5000) / 2000) ** 2))
    merit[[7, 8]] = np.inf, -np.inf
    kept = shortlist(merit, 5, 10)
    assert len(set(kept)) == 2500 and {7, 5000} <= set(kept) and 8 not in kept
    assert np.diff(kept).max() < 30
