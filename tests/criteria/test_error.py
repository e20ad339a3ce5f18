"""The public error, confusion matrix and bound, against recorded and independent answers."""

import numpy as np
import pytest
from gaussian_support import (
    as_mixture,
    grid_confusion,
    off_diagonal,
    random_axes,
    reference_cases,
    with_noise_features,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from support import random_classes

from bayesproj import GaussianClasses, bayes_error, bayes_error_gradient, bhattacharyya_bound
from bayesproj.criteria.error import bayes_confusion

seeds = st.integers(0, 10_000)


@pytest.mark.parametrize(("classes", "entry"), reference_cases("errors"))
def test_reference_errors(classes, entry):
    sampled = classes.n_classes > 2 and len(entry["projection"]) > 2
    found = bayes_error(
        classes, entry["projection"], **({"rtol": entry["rtol"]} if sampled else {})
    )
    assert found.converged
    assert (found.n_points > 0) == sampled
    assert found.value == pytest.approx(entry["error"], rel=entry["rtol"], abs=0)


@pytest.mark.parametrize("gap", [0.0, 1.0, 20.0, 70.0])
@pytest.mark.parametrize("k", [1, 2, 4])
def test_evenly_spaced_classes_have_a_closed_form(gap, k):
    line = GaussianClasses(gap * np.arange(3.0)[:, None], np.ones((3, 1, 1)))
    found = bayes_error(with_noise_features(line, k), rtol=5e-3)
    assert found.value == pytest.approx(
        4 / 3 * norm.sf(gap / 2), rel=5e-3 if k > 2 else 1e-5, abs=0
    )


@given(seeds, st.sampled_from([[0, 1, 2, 3, 4], [0, 1, 0, 1, 0], [2, 0, 1, 0, 2]]))
def test_one_axis_matches_a_grid_with_and_without_subclasses(seed, owners):
    classes = as_mixture(random_classes(seed, 5, 1, gap=2), owners)
    expected = grid_confusion(classes, 40_000)
    assert bayes_error(classes).value == pytest.approx(off_diagonal(expected), abs=1e-7)
    assert bayes_confusion(classes) == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("owners", [[0, 1, 2, 3, 4], [2, 0, 1, 0, 2]])
@pytest.mark.parametrize("gap", [1.0, 5.0])
def test_two_axes_match_a_grid_with_and_without_subclasses(owners, gap):
    classes = as_mixture(random_classes(4, 5, 2, gap), owners)
    expected, confusion = grid_confusion(classes, 500), bayes_confusion(classes)
    error = off_diagonal(expected)
    assert bayes_error(classes).value == pytest.approx(error, rel=2e-3)
    assert confusion == pytest.approx(expected, abs=0.01 * error)
    assert confusion.sum(axis=1) == pytest.approx(classes.priors)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_splitting_a_class_into_copies_changes_nothing(k):
    classes, axes, copies = random_classes(2, 3, 4), random_axes(0, k, 4), [0, 1, 2, 0, 1]
    split = GaussianClasses(
        classes.means[copies], classes.covariances[copies], classes.priors, copies
    )
    expected = bayes_error(classes, axes, rtol=3e-3).value
    assert bayes_error(split, axes, rtol=3e-3).value == pytest.approx(expected, rel=4e-3)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_a_class_without_prior_takes_no_part(k):
    classes, axes = random_classes(3, 4, 4).with_priors([0.5, 0, 0.2, 0.3]), random_axes(1, k, 4)
    kept = [0, 2, 3]
    fewer = GaussianClasses(classes.means[kept], classes.covariances[kept], classes.priors[kept])
    assert bayes_error(classes, axes, 1e-2) == bayes_error(fewer, axes, 1e-2)
    assert bhattacharyya_bound(classes, axes) == bhattacharyya_bound(fewer, axes)
    confusion = bayes_confusion(classes, axes, max_points=4096)
    assert not confusion[1].any() and not confusion[:, 1].any()


def test_one_certain_class_is_never_mistaken():
    classes, axes = random_classes(0).with_priors([0, 1, 0]), random_axes(0, 2, 5)
    assert bayes_error(classes, axes).value == bhattacharyya_bound(classes, axes) == 0
    assert not bayes_error_gradient(classes, axes).any()
    assert bayes_confusion(classes, axes).tolist() == np.diag([0, 1, 0]).tolist()


@given(seeds, st.sampled_from([(4, 1), (2, 3), (3, 2)]))
def test_units_offset_and_basis_change_nothing(seed, sizes):
    n_classes, k = sizes
    classes, axes = random_classes(seed, n_classes, 4), random_axes(seed, k, 4)
    units = np.array([1e-8, 1e-2, 1e3, 1e8])
    moved = classes.with_moments(
        (classes.means + 1e4) * units, classes.covariances * np.outer(units, units)
    )
    mixed = 1e50 * random_axes(seed + 1, k, k) @ axes / units
    expected = bayes_error(classes, axes).value
    assert bayes_error(moved, mixed).value == pytest.approx(expected, rel=1e-5 if k == 2 else 1e-8)
    assert bhattacharyya_bound(moved, mixed) == pytest.approx(bhattacharyya_bound(classes, axes))


@given(seeds, st.integers(2, 5))
def test_more_axes_never_hurt_and_the_bound_holds(seed, n_classes):
    classes, axes = random_classes(seed, n_classes, 4), random_axes(seed, 3, 4)
    errors = [bayes_error(classes, axes[:k], rtol=1e-2).value for k in (1, 2, 3)]
    assert errors[0] * 1.02 >= errors[1] >= errors[2] / 1.02
    assert all(
        error <= bhattacharyya_bound(classes, axes[: i + 1]) for i, error in enumerate(errors)
    )


def test_the_bound_is_the_integral_of_the_geometric_mean():
    classes = GaussianClasses([[0.0], [1.5]], [[[1.0]], [[4.0]]], [0.3, 0.7])
    y = np.linspace(-30, 30, 2001)
    expected = np.trapezoid(np.sqrt(0.3 * norm.pdf(y) * 0.7 * norm.pdf(y, 1.5, 2)), y)
    assert bhattacharyya_bound(classes, [[1.0]]) == pytest.approx(expected, rel=1e-12)


def test_nearly_parallel_axes_keep_their_plane():
    classes, (first, second) = random_classes(0, 2), random_axes(0, 2, 5)
    expected = bayes_error(classes, [first, second]).value
    assert bayes_error(classes, [first, first + 1e-9 * second]).value == pytest.approx(
        expected, 1e-5
    )


@pytest.mark.parametrize(
    ("projection", "message"),
    [
        (np.ones((1, 4)), r"shape \(k, 5\).*\(1, 4\)"),
        (np.eye(5)[:, :2], "transpose"),
        (np.ones((6, 5)), "from 1 to 5"),
        (np.ones((0, 5)), "from 1 to 5"),
        (np.ones((2, 5)), "2 rows but rank 1"),
        (np.zeros((1, 5)), "rank 0"),
        (np.full((1, 5), np.nan), "NaN"),
        (np.ones((1, 5)) * 1j, "real numbers"),
    ],
)
@pytest.mark.parametrize(
    "function", [bayes_error, bayes_error_gradient, bayes_confusion, bhattacharyya_bound]
)
def test_a_bad_projection_is_refused(function, projection, message):
    with pytest.raises(ValueError, match=message):
        function(random_classes(0), projection)


def test_bad_settings_are_refused():
    for rtol in (0, -1, np.nan, "1e-3"):
        with pytest.raises(ValueError, match="rtol must be a positive number"):
            bayes_error(random_classes(0), rtol=rtol)
    with pytest.raises(ValueError, match="max_points"):
        bayes_error(random_classes(0), max_points=0)
    with pytest.raises(TypeError, match="GaussianClasses"):
        bayes_error(np.eye(3))
