"""The contour integral for two Gaussians."""

import numpy as np
import pytest
from gaussian_support import pair_errors, with_noise_features
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2, ncx2, norm
from support import random_classes

from bayesproj import GaussianClasses, bayes_error
from bayesproj.gaussians.scoring import invert, invert_triangular

priors = st.floats(0.001, 0.999)


@given(st.floats(-6, 1.4), st.floats(-12, 12), priors, st.sampled_from([1, 3]))
def test_matches_the_exact_line(log_gap, log_ratio, prior, n):
    variances = [[[1.0]], [[np.exp(log_ratio)]]]
    line = GaussianClasses([[0], [10**log_gap]], variances, [prior, 1 - prior])
    found = pair_errors(with_noise_features(line, n))[0]
    assert found == pytest.approx(bayes_error(line).value, rel=1e-7, abs=1e-300)


@given(st.sampled_from([2, 5, 50]), st.floats(0.1, 6), st.floats(1.1, 30), priors)
def test_spheres_follow_the_noncentral_chi_square(n, gap, ratio, prior):
    classes = GaussianClasses(
        [np.zeros(n), gap * np.eye(n)[0]], [np.eye(n), ratio * np.eye(n)], [prior, 1 - prior]
    )
    centre = gap / (ratio - 1)  # the narrow class wins in a ball this far behind its mean
    level = 2 * np.log(prior / (1 - prior)) + n * np.log(ratio) + gap * centre
    square = max(level * ratio / (ratio - 1), 0)
    expected = prior * ncx2.sf(square, n, centre**2)
    expected += (1 - prior) * ncx2.cdf(square / ratio, n, (centre + gap) ** 2 / ratio)
    assert bayes_error(classes).value == pytest.approx(expected, rel=1e-7, abs=0)


def test_a_class_twenty_orders_narrower():
    classes = GaussianClasses(np.zeros((2, 3)), [np.eye(3), 1e20 * np.eye(3)])
    square = 3 * np.log(1e20)
    expected = (chi2.sf(square, 3) + chi2.cdf(square / 1e20, 3)) / 2
    assert bayes_error(classes).value == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("prior", [0.5, 0.1])
def test_equal_classes_lose_the_smaller_prior(prior):
    classes = GaussianClasses(np.ones((2, 4)), [np.eye(4)] * 2, [prior, 1 - prior])
    assert bayes_error(classes).value == pytest.approx(prior, rel=1e-10)


def test_many_pairs_at_once():
    means = np.random.default_rng(0).normal(size=(40, 6)) * 2
    classes = GaussianClasses(means, [np.eye(6)] * 40)
    first, second = np.triu_indices(40, 1)
    expected = norm.sf(np.linalg.norm(means[first] - means[second], axis=1) / 2)
    assert 20 * pair_errors(classes) == pytest.approx(expected, rel=1e-9)


@given(st.integers(0, 10_000))
def test_pairs_bracket_the_error_of_many_classes(seed):
    classes = random_classes(seed, 4, 1, gap=3)
    errors = pair_errors(classes)
    assert errors.max() * (1 - 1e-8) <= bayes_error(classes).value <= errors.sum() * (1 + 1e-8)


@pytest.mark.parametrize(("count", "n"), [(3, 4), (700, 7), (2, 75)])
def test_stacked_inverses_match_numpy(count, n):
    matrices = random_classes(0, count, n).covariances
    logs, inverses = invert(matrices)
    assert np.allclose(2 * logs, np.linalg.slogdet(matrices)[1])
    assert np.allclose(inverses, np.linalg.inv(matrices))
    factors = np.linalg.cholesky(matrices)
    assert np.allclose(invert_triangular(factors) @ factors, np.eye(n))
    with pytest.raises(np.linalg.LinAlgError):
        invert(-matrices)
