import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from support import draw, numerical_gradient, random_classes

from bayesproj import GaussianClasses
from bayesproj.criteria.sample_loss import LossRows, MixtureLoss, sample_loss


def loss_rows(X, y, weights, stakes=None):
    own = np.eye(y.max() + 1, dtype=np.float32)[:, y]
    return LossRows(X.T.astype(np.float32), own, weights.astype(np.float32), stakes)


def true_posteriors(classes, points, y, sharpness=1, stakes=1):
    moments = zip(classes.means, classes.covariances, strict=True)
    logs = np.array([multivariate_normal(*pair).logpdf(points) for pair in moments])
    odds = softmax(sharpness * (logs + np.log(classes.weights)[:, None]), axis=0)
    odds = np.eye(classes.n_classes)[:, classes.owners] @ odds * stakes
    return odds[y, np.arange(len(y))] / odds.sum(axis=0)


@pytest.mark.parametrize("k", [1, 3])
def test_value_and_gradient_of_two_folds_match_scipys_densities(k):
    rng, folds = np.random.default_rng(0), [random_classes(seed, 4, 5) for seed in (1, 2)]
    samples = [draw(classes, 300) for classes in folds]
    weights, projection = rng.dirichlet(np.ones(600)).reshape(2, -1), rng.normal(size=(2, k, 5))
    stakes = [np.where(np.eye(4)[:, y], 1, rng.random((4, 300))) for _, y in samples]

    def expected(stack):
        losses = [
            1 - true_posteriors(classes.project(B), X @ B.T, y, 2, stake) ** 0.3
            for classes, B, (X, y), stake in zip(folds, stack, samples, stakes, strict=True)
        ]
        return np.log(np.vdot(weights, losses) + 1e-4)

    parts = [loss_rows(*samples[f], weights[f], stakes[f].astype(np.float32)) for f in (0, 1)]
    both = GaussianClasses.single(
        *(
            np.concatenate([vars(c)[name] for c in folds])
            for name in ("means", "covariances", "priors")
        )
    )
    rows = LossRows(*map(np.array, zip(*parts, strict=True)))
    value, gradient = sample_loss(both, rows, (2, 0.3))(projection)
    assert value == pytest.approx(expected(projection), abs=1e-4)
    assert gradient == pytest.approx(numerical_gradient(expected, projection), abs=1e-4)


def test_the_gradient_in_the_gaussians_and_axes_matches_differences():
    rng, parts = np.random.default_rng(0), random_classes(0, 5, 4)
    truth = GaussianClasses(parts.means, parts.covariances, [0.3, 0.7], [0, 0, 1, 1, 1])
    (X, y), axes = draw(truth, 200), rng.normal(size=(2, 4))
    loss = MixtureLoss(truth.project(axes), axes, rng.random(4), 0.2)
    point = rng.normal(size=loss.size) / 10
    loss.moves(point).gaussians[:, 0, 2] = 0

    def expected(parameters):
        loss.moves(parameters).gaussians[:, 0, 2] = 0
        moved, classes = loss.model(parameters)
        return np.mean(1 - true_posteriors(classes, X @ moved.T, y) ** 0.2)

    gradient = loss.gradient(point.astype(np.float32), loss_rows(X, y, np.full(200, 1 / 200)))
    assert 0.2 * gradient == pytest.approx(numerical_gradient(expected, point), abs=1e-5)
