import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import draw, random_classes

from bayesproj import ClassStatistics, GaussianClasses
from bayesproj.gaussians.basis import Basis
from bayesproj.statistics.rows import Rows

MEANS, COVARIANCES = np.eye(2), np.array([np.eye(2)] * 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MEANS, COVARIANCES[0]), "must have shape"),
        ((MEANS * np.nan, COVARIANCES), "index 0 holds NaN"),
        ((MEANS, [np.eye(2), np.ones((2, 2))]), "index 1 is not positive definite"),
        ((MEANS, [np.eye(2), [[1, 0.5], [0, 1]]]), "index 1 is not symmetric"),
        ((MEANS, COVARIANCES, [1.5, -0.5]), "not be negative"),
        ((MEANS, COVARIANCES, [0.5, 0.3]), "sum to 0.8"),
        ((MEANS, COVARIANCES, [1.0]), "2 classes"),
        ((MEANS[:1], COVARIANCES[:1]), "1 class"),
        ((MEANS, COVARIANCES, None, [0, 2]), "none left out"),
    ],
)
def test_unsound_classes_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        GaussianClasses(*arguments)


@given(st.integers(0, 2**31), st.sampled_from([(200, 6), (24, 60)]))
def test_a_frame_makes_the_pooled_covariance_diagonal_and_the_ridge_spherical(seed, shape):
    X, y = draw(random_classes(seed, 2, shape[1]), shape[0], seed)
    X *= 10.0 ** np.linspace(-6, 6, shape[1])
    residuals = X - np.array([X[y == c].mean(axis=0) for c in (0, 1)])[y]
    for basis in (
        Basis.of_rows(Rows.checked(X, y), np.ptp(X, axis=0), 10),
        Basis.of_statistics(ClassStatistics.from_data(X, y), 10),
    ):
        placed = residuals @ basis.vectors.T
        assert_allclose(placed.T @ placed / (len(X) - 2), np.diag(basis.variances), atol=1e-8)
        assert_allclose(
            basis.vectors * basis.ridge @ basis.vectors.T, np.eye(len(placed.T)), atol=1e-8
        )
