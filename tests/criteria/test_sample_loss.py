import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from support import draw, numerical_gradient, random_classes

from bayesproj import GaussianClasses
from bayesproj.criteria.sample_loss import LossShape, SampleLoss


@pytest.mark.parametrize("owners", [[0, 1, 2, 3], [0, 1, 0, 1]])
@pytest.mark.parametrize("k", [1, 3])
def test_value_and_gradient_match_scipys_densities(k, owners):
    parts = random_classes(k, 4, 5)
    classes = GaussianClasses(parts.means, parts.covariances, owners=owners)
    X, y = draw(classes, 300)
    rng = np.random.default_rng(0)
    weights, projection = rng.dirichlet(np.ones(300)), rng.normal(size=(k, 5))

    def expected(B):
        logs = [
            multivariate_normal(B @ mean, B @ covariance @ B.T).logpdf(X @ B.T)
            for mean, covariance in zip(classes.means, classes.covariances, strict=True)
        ]
        true = (softmax(2 * np.array(logs), axis=0) * (classes.owners[:, None] == y)).sum(axis=0)
        return np.log(weights @ (1 - true**0.3) + 1e-4)

    loss = SampleLoss(classes, X.T.astype(np.float32), y, weights)
    value, gradient = loss.objective(LossShape(2, 0.3))(projection)
    assert value == pytest.approx(expected(projection), abs=1e-4)
    assert gradient == pytest.approx(numerical_gradient(expected, projection), abs=1e-4)
