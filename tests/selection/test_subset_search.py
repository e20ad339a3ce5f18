from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import multivariate_normal
from support import draw, random_classes

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.selection.candidates import candidates
from bayesproj.selection.settings import SelectionSettings
from bayesproj.selection.subset_loss import SubsetLoss
from bayesproj.selection.subset_search import SubsetSearch
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import make_splits

SHRINKAGE, PRIORS = Shrinkage(7.0, 0.02), np.array([0.5, 0.2, 0.3])


def problem(seed, n_rows=150, n_features=6, worst_pair=False, costs=None):
    X, y = draw(random_classes(seed, 3, n_features, 0.5), n_rows, seed)
    rows = Rows.checked(X, y, np.random.default_rng(seed).integers(1, 4, n_rows))
    splits = make_splits(Summary.of(rows))
    loss = SubsetLoss(rows, splits, PRIORS, np.ones(n_features), costs, worst_pair)
    return rows, splits, loss


def value(loss, *subset):
    return loss.values(loss.fit(np.array([subset], int), SHRINKAGE))[0]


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
    assert value(loss, 0, 2, 5) == pytest.approx(PRIORS @ by_class, rel=1e-4)


def test_the_worst_pair_loss_takes_each_pair_alone():
    rows, splits, loss = problem(0, worst_pair=True)
    densities, pairs = held_out_densities(rows, splits, [1, 3]), []
    for a, b in combinations(range(3), 2):
        losses = 1 - softmax(densities[:, [a, b]], axis=1) ** 0.5
        pairs.append((class_mean(losses[:, 0], rows, a) + class_mean(losses[:, 1], rows, b)) / 2)
    assert value(loss, 1, 3) == pytest.approx(max(pairs) + 0.02 * np.mean(pairs), rel=1e-4)


def test_with_costs_a_row_loses_what_its_rivals_would_cost():
    costs = np.array([[0, 1, 3], [0, 0, 2], [9, 5, 0]])
    rows, splits, loss = problem(0, costs=costs)
    dearness = costs.sum(axis=1) / 2
    posteriors = softmax(held_out_densities(rows, splits, [1, 4]) + np.log(PRIORS * dearness), 1)
    own = posteriors[np.arange(len(rows)), rows.codes]
    losses = (1 - own**0.5) * (posteriors * costs[rows.codes]).sum(axis=1) / (1 - own)
    expected = PRIORS @ [class_mean(losses, rows, code) for code in range(3)]
    assert value(loss, 1, 4) == pytest.approx(expected, rel=1e-4)


@given(st.integers(0, 10**6), st.integers(0, 5), st.booleans())
def test_scanning_many_subsets_equals_fitting_each_in_any_order(seed, size, worst_pair):
    _, _, loss = problem(seed, worst_pair=worst_pair)
    subsets = np.random.default_rng(seed).permuted(np.tile(np.arange(6), (2, 1)), axis=1)[:, :size]
    scanned = loss.additions(loss.fit(subsets, SHRINKAGE), np.arange(6), SHRINKAGE)
    for subset, losses in zip(subsets, scanned, strict=True):
        expected = [np.inf if c in subset else value(loss, c, *subset) for c in range(6)]
        assert losses == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize("worst_pair", [False, True])
def test_screening_keeps_the_best_addition(worst_pair):
    _, _, loss = problem(1, 4000, 80, worst_pair)
    fitted = loss.fit(np.array([[0, 1]]), SHRINKAGE)
    (estimates,) = loss.screen(fitted, SHRINKAGE)
    assert np.isfinite(estimates).sum() <= 32
    assert loss.additions(fitted, np.arange(80), SHRINKAGE).argmin() in estimates.argsort()[:4]


def test_the_search_equals_exhaustive_search_where_forward_steps_do_not():
    found = forward = 0
    for seed in range(8):
        summary = Summary.of(Rows.checked(*draw(random_classes(seed, 2, 12, 0.3), 200, seed)))
        wide, plain = (
            SubsetSearch(summary, make_splits(summary), SelectionSettings(4), 4) for _ in range(2)
        )
        wide.thorough(4)
        plain.forward(4)
        every = wide.loss.fit(np.array(list(combinations(range(12), 4))), wide.shrinkage)
        least = pytest.approx(wide.loss.values(every).min(), rel=1e-4)
        found += wide.value == least
        forward += plain.value == least
    assert found == 8 > forward


def test_many_bands_of_small_classes_that_share_a_covariance_are_pooled():
    rng = np.random.default_rng(0)
    y = np.arange(2060) % 4
    X = (rng.normal(size=(2060, 16)) + 0.6 * rng.normal(size=(4, 16))[y]) @ rng.random((16, 16))
    summary = Summary.of(Rows.checked(X[:60], y[:60]))
    search = SubsetSearch(summary, make_splits(summary), SelectionSettings(16), 16)
    first = search.shrinkage
    search.forward(16)
    tuned, plain = (
        np.mean(search.classifier()._replace(shrinkage=each).scores(X[60:]).argmax(0) != y[60:])
        for each in (search.shrinkage, first)
    )
    assert search.shrinkage.pooling > first.pooling and tuned < 0.9 * plain


def test_a_shortlist_of_a_spectrum_holds_the_best_and_covers_the_rest():
    y, bands = np.arange(40) % 2, np.arange(3000)
    X = np.random.default_rng(0).normal(size=(40, 3000))
    X += 9 * np.outer(y, np.exp(-(((bands - 700) / 300) ** 2)))
    settings = SelectionSettings(5, include=(7,), exclude=(700,))
    kept = candidates(Summary.of(Rows.checked(X, y)), np.ones(2) / 2, settings, 5, 600).columns
    assert len(set(kept)) == 600 and kept[0] == 7 and 700 not in kept
    assert np.isin(range(650, 750), kept).mean() > 0.9 and np.diff(np.sort(kept)).max() < 120
