"""Peters' sections 2 and 3: the gradient, and the kinks where there is none."""

import numpy as np
import pytest
from gaussian_support import as_mixture, random_axes, reference_cases
from hypothesis import given, settings
from hypothesis import strategies as st
from support import numerical_gradient, random_classes

from bayesproj import GaussianClasses, bayes_error, bayes_error_gradient, bhattacharyya_bound
from bayesproj.criteria.bhattacharyya import log_bound, rival_pairs
from bayesproj.criteria.chain import objective
from bayesproj.criteria.error import CoincidingClassesError
from bayesproj.criteria.pair_error import log_pair_error_sum


def assert_near(gradient, expected, rtol):
    assert np.linalg.norm(gradient - expected) <= rtol * np.linalg.norm(expected) + 1e-9 * rtol


@pytest.mark.parametrize(("classes", "entry"), reference_cases("errors", having="gradient"))
def test_reference_gradients(classes, entry):
    gradient = bayes_error_gradient(classes, entry["projection"])
    expected = np.array(entry["gradient"])
    assert type(gradient) is np.ndarray and gradient.shape == expected.shape
    assert np.linalg.norm(gradient - expected) <= entry["gradient_rtol"] * np.linalg.norm(expected)


@settings(max_examples=8)
@pytest.mark.parametrize(
    ("owners", "k"),
    [([0, 1, 2, 3], 1), ([0, 1, 0, 1], 1), ([0, 1], 2), ([0, 1], 3)],
)
@given(seed=st.integers(0, 10_000))
def test_exact_gradients_match_differences(owners, k, seed):
    classes, axes = (
        as_mixture(random_classes(seed, len(owners), 4), owners),
        random_axes(seed, k, 4),
    )
    direction, step = random_axes(seed + 1, k, 4), 1e-4
    after, before = (bayes_error(classes, axes + s * direction, 1e-6).value for s in (step, -step))
    gradient = bayes_error_gradient(classes, axes, 1e-6)
    assert np.vdot(gradient, direction) == pytest.approx(
        (after - before) / (2 * step), abs=1e-4 * np.linalg.norm(gradient) + 1e-10
    )


@pytest.mark.parametrize("gap", [1.0, 6.0])
@pytest.mark.parametrize(("owners", "k"), [([0, 1, 2, 3], 2), ([0, 1, 0, 2], 3)])
def test_sampled_gradients_match_differences(gap, owners, k):
    classes, axes = as_mixture(random_classes(5, 4, 4, gap), owners), random_axes(5, k, 4)
    expected = numerical_gradient(
        lambda B: bayes_error(classes, B, 1e-5, max_points=2**14).value, axes
    )
    assert_near(bayes_error_gradient(classes, axes, 3e-3), expected, 0.05)


@pytest.mark.parametrize(("owners", "k"), [([0, 1, 2, 3], 2), ([0, 0, 1, 2], 3), ([0, 1], 8)])
def test_the_criteria_of_the_descent_match_differences(owners, k):
    classes = as_mixture(random_classes(0, len(owners), k + 1, gap=0.5), owners)
    axes, direction = random_axes(0, k, k + 1), random_axes(1, k, k + 1)
    for criterion in (
        log_bound(classes, rival_pairs(classes)),
        log_pair_error_sum(rival_pairs(classes)),
    ):
        function = objective(classes, criterion)
        difference = function(axes + 1e-6 * direction)[0] - function(axes - 1e-6 * direction)[0]
        assert np.vdot(function(axes)[1], direction) == pytest.approx(difference / 2e-6, rel=1e-5)


@pytest.mark.parametrize("k", [2, 11])
def test_the_bound_of_many_classes_matches_its_sum_and_differences(k):
    classes, axes = random_classes(0, 70, 12), random_axes(0, k, 12)
    direction = random_axes(1, k, 12)
    value, gradient = objective(classes, log_bound(classes, rival_pairs(classes)))(axes)
    after, before = (bhattacharyya_bound(classes, axes + s * direction) for s in (1e-6, -1e-6))
    assert np.exp(value) == pytest.approx(bhattacharyya_bound(classes, axes))
    assert np.vdot(gradient, direction) == pytest.approx(np.log(after / before) / 2e-6, rel=1e-5)


def test_all_the_features_have_no_gradient():
    assert bayes_error_gradient(random_classes(0), None).tolist() == np.zeros((5, 5)).tolist()


def twins(priors=(0.5, 0.5)):
    """Two classes that differ only in the last feature."""
    return GaussianClasses([[0, 0, -1], [0, 0, 1]], [np.eye(3)] * 2, priors)


def test_one_sided_derivatives_differ_where_classes_coincide():
    # Peters: they are ∓ ¼ ∫ |δp₁ − δp₂| dy, which is ∓ 1 / √(2π) for these classes.
    axis, direction = np.array([[1.0, 0, 0]]), np.array([[0, 0, 1.0]])
    for step in (1e-6, -1e-6):
        slope = (bayes_error(twins(), axis + step * direction).value - 0.5) / step
        assert slope == pytest.approx(-np.sign(step) / np.sqrt(2 * np.pi), rel=1e-6)


@pytest.mark.parametrize("k", [1, 2])
def test_the_gradient_names_the_classes_that_coincide(k):
    means = [[9, 9, 9], [0, 0, -1], [3, 0, 0], [0, 0, 1]]
    classes = GaussianClasses(means, [np.eye(3)] * 4, [0, 0.3, 0.4, 0.3])
    with pytest.raises(ValueError, match="classes 1 and 3 coincide") as raised:
        bayes_error_gradient(classes, np.eye(3)[:k])
    assert isinstance(raised.value, CoincidingClassesError)
    assert raised.value.groups == ((1, 3),)


def test_classes_made_of_the_same_subclasses_coincide():
    means = [[0, 1], [4, 1], [4, -1], [0, -1]]
    with pytest.raises(CoincidingClassesError):
        bayes_error_gradient(GaussianClasses(means, [np.eye(2)] * 4, owners=[0, 0, 1, 1]), [[1, 0]])


@pytest.mark.parametrize("k", [1, 2])
def test_unequal_priors_remove_the_kink(k):
    gradient = bayes_error_gradient(twins((0.499, 0.501)), np.eye(3)[:k])
    assert gradient == pytest.approx(np.zeros((k, 3)), abs=1e-9)


def test_classes_that_are_equal_in_all_features_leave_the_error_smooth():
    base, axis = random_classes(0, 2, 3), random_axes(0, 1, 3)
    classes = GaussianClasses(base.means[[0, 0, 1]], base.covariances[[0, 0, 1]])
    expected = numerical_gradient(lambda B: bayes_error(classes, B).value, axis)
    assert_near(bayes_error_gradient(classes, axis), expected, 1e-6)
