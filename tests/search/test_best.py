"""`best_projection`: global optima, plateaus, kinks, and Peters' closing sections."""

import numpy as np
import pytest
from baselines import fisher_axes
from gaussian_support import as_mixture, random_axes, reference_cases, sine, with_noise_features
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import norm
from support import model_of, random_classes

from bayesproj import (
    GaussianClasses,
    bayes_error,
    bayes_error_gradient,
    best_projection,
    bhattacharyya_bound,
)
from bayesproj.criteria.bhattacharyya import log_bound, rival_pairs, sampled_pairs
from bayesproj.criteria.chain import objective
from bayesproj.criteria.error import exact_criterion
from bayesproj.gaussians.classes import whiten
from bayesproj.search.best import QUICK, descend_error

CRITERIA = ["bayes", "bhattacharyya"]


def value_of(classes, axes, criterion):
    if criterion == "bayes":
        return bayes_error(classes, axes).value
    return bhattacharyya_bound(classes, axes)


def best_restart(classes, criterion, count):
    """The least value on one axis that SciPy's BFGS reaches from random starts."""
    function = objective(
        classes,
        exact_criterion(classes, 1)
        if criterion == "bayes"
        else log_bound(classes, rival_pairs(classes)),
    )

    def flat(axis):
        value, gradient = function(axis[None])
        return value, gradient[0]

    starts = random_axes(0, count, classes.n_features)
    return np.exp(min(minimize(flat, start, jac=True).fun for start in starts))


@pytest.mark.parametrize(("classes", "entry"), reference_cases("optima"))
def test_reference_optima(classes, entry):
    found = best_projection(classes, entry["n_components"], entry["criterion"])
    assert found.value <= entry["value"] * (1 + 1e-4)
    assert found.value == pytest.approx(value_of(classes, found.components, entry["criterion"]))


@settings(max_examples=10)
@pytest.mark.parametrize("criterion", CRITERIA)
@given(st.integers(0, 10_000), st.integers(2, 12), st.floats(0.02, 0.98), st.floats(-1.5, 0.3))
def test_no_restart_beats_the_curve(criterion, seed, n, prior, log_gap):
    classes = random_classes(seed, 2, n, 10**log_gap).with_priors([prior, 1 - prior])
    found = best_projection(classes, 1, criterion)
    assert found.value <= best_restart(classes, criterion, 4) * (1 + 1e-8)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("gap", [0, 0.5, 1.5, 2, 3])
def test_a_gap_with_no_part_along_the_extreme_eigenvector(criterion, gap):
    classes = GaussianClasses([[0, 0, 0], [0, gap, 0]], [np.eye(3), np.diag([0.9, 1, 8])])
    found = best_projection(classes, 1, criterion)
    assert found.stop == "global optimum"
    assert found.value == pytest.approx(best_restart(classes, criterion, 4), rel=1e-7)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("gap", [1, 100])
def test_equal_covariances_give_fishers_axis(criterion, gap):
    base = random_classes(0, 2, 6, gap)
    classes = base.with_moments(base.means, base.covariances[[0, 0]])
    expected = np.linalg.solve(base.covariances[0], base.means[0] - base.means[1])
    assert sine(best_projection(classes, 1, criterion).components, expected) < 1e-6


@pytest.mark.parametrize(
    ("owners", "k", "gap"),
    [([0, 1], 2, 0.3), ([0, 1, 2, 3], 2, 0.5), ([0, 1, 2, 3], 3, 4.0), ([0, 1, 2, 0, 1], 3, 0.7)],
)
def test_never_worse_than_fisher_or_the_bound(owners, k, gap):
    classes = as_mixture(random_classes(1, len(owners), 6, gap), owners)
    found = best_projection(classes, k)
    fresh = bayes_error(classes, found.components, 3e-3, random_state=1)
    assert found.value == pytest.approx(fresh.value, rel=4e-3)
    for axes in fisher_axes(classes, k), best_projection(classes, k, "bhattacharyya").components:
        rival = bayes_error(classes, axes, 3e-3, random_state=2)
        assert fresh.value <= rival.value + 3 * np.hypot(fresh.standard_error, rival.standard_error)


def test_finds_the_only_features_that_matter():
    core = random_classes(3, 4, 3)
    found = best_projection(with_noise_features(core, 8), 3)
    assert found.value == pytest.approx(bayes_error(core, rtol=2e-3).value, rel=4e-3)


@pytest.mark.parametrize(("n_classes", "k"), [(2, 1), (4, 1), (2, 2), (3, 2)])
def test_the_gradient_vanishes_at_a_smooth_optimum(n_classes, k):
    classes = random_classes(2, n_classes, 4)
    found = best_projection(classes, k)
    slope = np.linalg.norm(bayes_error_gradient(classes, found.components))
    assert slope < (0.03 if (n_classes, k) == (3, 2) else 1e-5) * found.value


@pytest.mark.parametrize(("n_classes", "k"), [(2, 1), (3, 1), (3, 2)])
def test_a_plateau_at_fishers_axes_is_left(n_classes, k):
    # The rare classes win only along the last feature, where the second is very narrow.
    means = np.vstack([np.zeros(4), 0.5 * np.eye(4)[: n_classes - 1]])
    covariances = np.tile(np.eye(4), (n_classes, 1, 1))
    covariances[1:] *= 0.9
    covariances[1, 3, 3] = 1e-3
    classes = GaussianClasses(means, covariances, [0.9, *[0.1 / (n_classes - 1)] * (n_classes - 1)])
    assert bayes_error(classes, fisher_axes(classes, k)).value == pytest.approx(0.1)
    found = best_projection(classes, k)
    assert found.stop != "plateau"
    assert found.value <= bayes_error(classes, np.eye(4)[3:]).value * (1 + 1e-6) < 0.1


@pytest.mark.parametrize(("n_classes", "k"), [(2, 1), (3, 1), (3, 2)])
def test_a_plateau_with_no_way_off_is_reported(n_classes, k):
    covariances = [np.eye(3), *[0.8 * np.eye(3)] * (n_classes - 1)]
    priors = [0.9, *[0.1 / (n_classes - 1)] * (n_classes - 1)]
    found = best_projection(GaussianClasses(0.1 * np.eye(3)[:n_classes], covariances, priors), k)
    assert (found.stop, found.value) == ("plateau", pytest.approx(0.1))


@pytest.mark.parametrize("k", [1, 2])
def test_a_descent_escapes_a_kink_and_reports_the_true_priors(k):
    white = GaussianClasses([[0, 0, -1], [0, 0, 1]], [np.eye(3)] * 2)
    found = descend_error(white, np.eye(3)[:k], QUICK._replace(max_steps=30))
    assert np.exp(found.value) == pytest.approx(bayes_error(white, found.point).value, rel=1e-9)
    assert np.exp(found.value) == pytest.approx(norm.sf(1), rel=1e-3)


def test_the_closing_conjecture_fails_for_classes_that_never_win():
    means = [[-2, 0], [2, 0], [2, 0.1], [2, -0.1]]
    covariances = np.array([1, 1, 0.81, 0.81])[:, None, None] * np.eye(2)
    classes = GaussianClasses(means, covariances, [0.49, 0.49, 0.01, 0.01])
    assert sine(best_projection(classes, 1).components, [1, 0]) < 1e-5
    assert bayes_error_gradient(classes, [[1, 0]]) == pytest.approx(np.zeros((1, 2)), abs=1e-12)


@given(st.integers(0, 10_000), st.floats(0, 1))
def test_the_best_error_is_lipschitz_in_the_priors(seed, prior):
    classes = random_classes(seed, 2, 4, gap=0.5)
    found = best_projection(classes, 1)
    model = model_of(np.arange(2), found.components, classes.project(found.components))
    changed, bound = model.with_priors([0.01 + 0.98 * prior, 0.99 - 0.98 * prior])
    best = best_projection(classes.with_priors(changed.priors_), 1).value
    assert bound == pytest.approx(np.abs(changed.priors_ - classes.priors).sum())
    assert abs(best - found.value) <= bound + 1e-12
    assert best - 1e-9 <= changed.bayes_error_ <= found.value + bound + 1e-12


def test_the_lipschitz_bound_with_many_classes():
    classes = random_classes(0, 4, 3)
    nudged = classes.with_priors(classes.priors + np.array([0.01, -0.01, 0.005, -0.005]))
    assert 0 < abs(best_projection(classes, 1).value - best_projection(nudged, 1).value) <= 0.03


@pytest.mark.parametrize(("n_classes", "k"), [(2, 1), (4, 3), (3, 4)])
def test_axes_are_canonical_whatever_the_units(n_classes, k):
    classes, units = random_classes(0, n_classes, 4), np.array([1e-8, -1e-2, 1e3, 1e8])
    moved = classes.with_moments(
        (classes.means + 1e3) * units, classes.covariances * np.outer(units, units)
    )
    axes = best_projection(classes, k, "bhattacharyya").components
    assert axes @ classes.pooled_covariance @ axes.T == pytest.approx(np.eye(k), abs=1e-9)
    found = best_projection(moved, k, "bhattacharyya").components * units
    assert found == pytest.approx(axes, abs=1e-3)


def test_classes_without_prior_take_no_part():
    classes = random_classes(0, 3).with_priors([0.4, 0, 0.6])
    pair = GaussianClasses(classes.means[::2], classes.covariances[::2], [0.4, 0.6])
    assert np.array_equal(
        best_projection(classes, 1).components, best_projection(pair, 1).components
    )


def test_a_weighted_sample_of_pairs_stands_for_all_of_them():
    classes = random_classes(0, 100, 4, gap=3)
    pairs, log_counts = sampled_pairs(classes, 1500)
    assert len(pairs[0]) == 1500 and log_counts.min() == 0 < log_counts.max()
    found = np.exp(log_bound(classes, pairs, log_counts)(classes).value)
    assert found == pytest.approx(bhattacharyya_bound(classes), rel=0.05)


@pytest.mark.parametrize(("k", "gap"), [(1, 1.0), (2, 0.5), (3, 0.5), (3, 4.0)])
def test_the_quick_descent_improves_a_poor_start_and_keeps_a_good_one(k, gap):
    white, start = whiten(random_classes(6, 4, 6, gap))[0], np.eye(6)[:k]
    once = descend_error(white, start).point
    twice = descend_error(white, once, random_state=1).point
    errors = [bayes_error(white, axes, 5e-3).value for axes in (start, once, twice)]
    assert errors[1] < 0.95 * errors[0]
    assert errors[2] < 1.01 * errors[1]


def test_bad_requests_are_refused():
    classes = random_classes(0)
    for k in (0, 6, 1.5, True, "2"):
        with pytest.raises(ValueError, match="integer from 1 to the 5 features"):
            best_projection(classes, k)
    with pytest.raises(ValueError, match="criterion must be"):
        best_projection(classes, 1, "fisher")
    with pytest.raises(ValueError, match="only 1 class has a positive prior"):
        best_projection(classes.with_priors([1, 0, 0]), 1)
