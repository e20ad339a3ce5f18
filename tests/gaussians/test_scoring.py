import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal
from support import draw, random_classes

from bayesproj import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.products import times_columns


def expected_posteriors(classes, X):
    moments = zip(classes.means, classes.covariances, strict=True)
    logs = np.array([multivariate_normal(*pair).logpdf(X) for pair in moments])
    parts = softmax(logs + np.log(classes.weights)[:, None], axis=0)
    return np.array([parts[classes.owners == c].sum(axis=0) for c in range(classes.n_classes)])


@given(
    st.integers(0, 2**31), st.integers(1, 20), st.sampled_from([[0, 1], [0, 1, 2, 3], [1, 0, 1]])
)
def test_posteriors_and_labels_are_scipys(seed, k, owners):
    parts = random_classes(seed, len(owners), k)
    classes = GaussianClasses(parts.means, parts.covariances, owners=owners)
    X = draw(classes, 2_000, seed)[0]
    expected = expected_posteriors(classes, X)
    assert_allclose(softmax(Scorer(classes).class_scores(X.T), axis=0), expected, atol=1e-10)
    best = np.empty(len(X), np.float32)
    assert_array_equal(Scorer(classes).decide(X.T, best), expected.argmax(axis=0))
    assert_allclose(best, Scorer(classes).scores(X.T).max(axis=0), atol=0.01)
    assert_allclose(softmax(Scorer(classes).rough_class_scores(X.T), axis=0), expected, atol=1e-3)


def test_points_closer_to_a_boundary_than_single_precision_sees_are_still_right():
    classes = GaussianClasses([[10.0], [12.0]], [[[1.0]], [[1.0]]])
    offsets = np.linspace(-1e-7, 1e-7, 1_000)
    assert_array_equal(Scorer(classes).decide(11 + offsets[None]), offsets > 0)


def test_tight_classes_far_from_the_centre_keep_their_digits():
    classes = GaussianClasses([[-1e3], [1e3], [1e3 + 2e-6]], [[[1.0]], [[1e-12]], [[1e-12]]])
    X = 1e3 + np.linspace(0, 2e-6, 600)[:, None]
    assert_allclose(
        softmax(Scorer(classes).class_scores(X.T), axis=0),
        expected_posteriors(classes, X),
        atol=1e-6,
    )


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("count", [5, 1_728, 2_001])
def test_a_stack_of_products_is_the_product(count, order, monkeypatch):
    monkeypatch.setattr("bayesproj.runtime.products.blas_architectures", lambda: {"SkylakeX"})
    rng = np.random.default_rng(0)
    matrix, columns = rng.normal(size=(3, 7)), np.asarray(rng.normal(size=(7, count)), order=order)
    assert_allclose(times_columns(matrix, columns), matrix @ columns, atol=1e-13)
