from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import multivariate_normal
from support import draw, random_classes

from bayesproj import BayesSelector
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.selection.candidates import Candidates, candidates, possible_runs
from bayesproj.selection.fit import SubsetSearch
from bayesproj.selection.settings import SelectionSettings
from bayesproj.selection.subset_loss import SubsetLoss
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split, make_splits

SHRINKAGE, PRIORS = Shrinkage(7.0, 0.02), np.array([0.5, 0.2, 0.3])


def problem(seed, n_rows=300, n_features=6, worst_pair=False, costs=None):
    X, y = draw(random_classes(seed, 3, n_features, 0.5), n_rows, seed)
    rows = Rows.checked(X, y, np.random.default_rng(seed).integers(1, 4, n_rows))
    splits = make_splits(Summary.of(rows))
    columns = np.arange(n_features)
    table = Candidates(columns, 1, rows, np.ones(n_features), columns[None])
    loss = SubsetLoss(table, splits, PRIORS, costs, worst_pair)
    return rows, splits, loss


def fit_all_rows(loss, subsets, shrinkage=SHRINKAGE):
    """The subsets in the last search, which follows those of five splits."""
    return loss.fit(np.full(len(subsets), 5), np.array(subsets, int), shrinkage)


def value(loss, *subset):
    return loss.values(fit_all_rows(loss, [subset]))[0]


def sharpened(scores):
    return softmax(1.5 * scores, axis=1)


def search(X, y, size):
    rows = Rows.checked(X, y)
    splits, priors = make_splits(Summary.of(rows)), np.bincount(y) / len(y)
    found = SubsetSearch(rows, possible_runs(rows, SelectionSettings(size)), splits, priors)
    found.grow_to(size)
    return found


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
    posteriors = sharpened(held_out_densities(rows, splits, [0, 2, 5]) + np.log(PRIORS))
    by_class = [class_mean(1 - posteriors[:, code] ** 0.5, rows, code) for code in range(3)]
    assert value(loss, 0, 2, 5) == pytest.approx(PRIORS @ by_class, rel=1e-4)


def test_the_search_of_a_split_sees_only_its_training_rows():
    rows, splits, loss = problem(0)
    subsets = np.array([[0, 1], [1, 2], [2, 3], [3, 4], [4, 5]])
    fits = loss.fit(np.arange(5), subsets, SHRINKAGE)
    found = np.split(loss.held_out_log_densities(fits), np.cumsum([len(s.test) for s in splits]), 1)
    for at, (train, test) in enumerate(splits):
        expected = held_out_densities(rows, [splits[at]], subsets[at])[test]
        assert softmax(found[at].T, axis=1) == pytest.approx(softmax(expected, axis=1), abs=1e-4)
        inner = [Split(np.intersect1d(train, a), b) for a, b in splits if b is not test]
        densities = held_out_densities(rows, inner, subsets[at])[train]
        losses, part = 1 - sharpened(densities + np.log(PRIORS)) ** 0.5, rows.take(train)
        by_class = [class_mean(losses[:, code], part, code) for code in range(3)]
        assert loss.values(fits)[at] == pytest.approx(PRIORS @ by_class, rel=1e-4)


def test_the_worst_pair_loss_takes_each_pair_alone():
    rows, splits, loss = problem(0, worst_pair=True)
    densities, pairs = held_out_densities(rows, splits, [1, 3]), []
    for a, b in combinations(range(3), 2):
        losses = 1 - sharpened(densities[:, [a, b]]) ** 0.5
        pairs.append((class_mean(losses[:, 0], rows, a) + class_mean(losses[:, 1], rows, b)) / 2)
    assert value(loss, 1, 3) == pytest.approx(max(pairs) + 0.02 * np.mean(pairs), rel=1e-4)


def test_with_costs_a_row_loses_what_its_rivals_would_cost():
    costs = np.array([[0, 1, 3], [0, 0, 2], [9, 5, 0]])
    rows, splits, loss = problem(0, costs=costs)
    mean_costs = costs.sum(axis=1) / 2
    posteriors = sharpened(held_out_densities(rows, splits, [1, 4]) + np.log(PRIORS * mean_costs))
    own = posteriors[np.arange(len(rows)), rows.codes]
    losses = (1 - own**0.5) * (posteriors * costs[rows.codes]).sum(axis=1) / (1 - own)
    expected = PRIORS @ [class_mean(losses, rows, code) for code in range(3)]
    assert value(loss, 1, 4) == pytest.approx(expected, rel=1e-4)


@given(st.integers(0, 10**6), st.integers(0, 5), st.booleans())
def test_scanning_many_subsets_equals_fitting_each_in_any_order(seed, size, worst_pair):
    _, _, loss = problem(seed, worst_pair=worst_pair)
    subsets = np.random.default_rng(seed).permuted(np.tile(np.arange(6), (2, 1)), axis=1)[:, :size]
    scanned = loss.additions(fit_all_rows(loss, subsets), np.tile(np.arange(6), (2, 1)), SHRINKAGE)
    for subset, losses in zip(subsets, scanned, strict=True):
        expected = [np.inf if c in subset else value(loss, c, *subset) for c in range(6)]
        assert losses == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize("worst_pair", [False, True])
def test_screening_keeps_the_best_addition(worst_pair):
    _, _, loss = problem(1, 4000, 80, worst_pair)
    fits, columns = fit_all_rows(loss, [[0, 1]]), np.arange(80)[None]
    (kept,), (estimates,) = loss.screen(fits, columns, SHRINKAGE)
    assert len(kept) <= 32
    assert loss.additions(fits, columns, SHRINKAGE).argmin() in kept[estimates.argsort()[:4]]


def test_the_search_equals_exhaustive_search():
    for seed in range(6):
        found = search(*draw(random_classes(seed, 2, 12, 0.3), 200, seed), 4)
        found.finish(4)
        every = fit_all_rows(found.loss, list(combinations(range(12), 4)), found.shrinkage)
        least = found.loss.values(every).min()
        assert found.loss.values(found.leaders)[-1] == pytest.approx(least, rel=1e-4)


def test_many_bands_of_small_classes_that_share_a_covariance_are_pooled():
    rng = np.random.default_rng(0)
    y = np.arange(100) % 4
    X = (rng.normal(size=(100, 16)) + 0.6 * rng.normal(size=(4, 16))[y]) @ rng.random((16, 16))
    assert search(X, y, 16).shrinkage.pooling > 25


def test_a_column_that_is_all_but_constant_in_one_class_is_judged_as_qda_would_judge_it():
    """Pooling would make the narrow class seem wide, and hide that column 1 alone finds it."""
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    X = rng.normal(size=(120, 2)) * np.where(y[:, None], 1, [1, 1e-3]) + np.outer(y, [3, 0])
    assert BayesSelector(1).fit(X, y).get_support(indices=True).tolist() == [1]


def test_a_shortlist_of_a_spectrum_holds_the_best_and_covers_the_rest():
    y, bands = np.arange(40) % 2, np.arange(3000)
    X = np.random.default_rng(0).normal(size=(40, 3000))
    X += 9 * np.outer(y, np.exp(-(((bands - 700) / 300) ** 2)))
    settings = SelectionSettings(5, include=(7,), exclude=(700,))
    rows = Rows.checked(X, y)
    kept = candidates(rows, possible_runs(rows, settings), [], np.ones(2) / 2, 600).starts
    assert len(set(kept)) == 600 and kept[0] == 7 and 700 not in kept
    assert np.isin(range(650, 750), kept).mean() > 0.9 and np.diff(np.sort(kept)).max() < 120
