"""Problems and data that several test files use."""

from pathlib import Path

import numpy as np
import pytest

from bayesproj import FittedModel, GaussianClasses
from bayesproj.model.columns.step import Columns
from bayesproj.model.decision import Decision
from bayesproj.model.ensemble import Ensemble
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.model.novelty.record import Novelty
from bayesproj.model.record import Features, FitRecord, MemberParameters
from bayesproj.validation.evaluation import Evaluation
from bayesproj.validation.splits import outer_splits

ROOT = Path(__file__).resolve().parents[1]


def shared(*parts):
    """A path among the real data sets, which are too large to ship. Skips if they are absent."""
    path = ROOT.parent.joinpath("shared", *parts)
    if not path.exists():
        pytest.skip(f"needs ../shared/{'/'.join(parts)}, which is not in the repository")
    return path


def shared_table(name):
    """X, y, X_test, y_test of a real table."""
    table = np.load(shared("data", "tables", f"{name}.npz"))
    X, y, test = table["X"].astype(float), table["y"], table["test"]
    return X[~test], y[~test], X[test], y[test]


def random_classes(seed, n_classes=3, n_features=5, gap=1.0):
    """Gaussians with correlated features, unequal covariances and unequal priors."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n_classes, n_features, 2 * n_features))
    covariances = factors @ factors.mT / (2 * n_features) + 0.05 * np.eye(n_features)
    means = gap * rng.normal(size=(n_classes, n_features))
    return GaussianClasses(means, covariances, rng.dirichlet(np.full(n_classes, 5.0)))


def draw(classes, n_rows, seed=0):
    """Rows X and class numbers y drawn from Gaussian classes."""
    rng = np.random.default_rng(seed)
    which = rng.choice(len(classes.means), n_rows, p=classes.weights)
    X = rng.normal(size=(n_rows, classes.n_features))
    for index, factor in enumerate(np.linalg.cholesky(classes.covariances)):
        X[which == index] = X[which == index] @ factor.T + classes.means[index]
    return X, classes.owners[which]


def model_of(labels, components, gaussians):
    """The model with these axes, and these classes on them."""
    (k, n), priors = components.shape, gaussians.priors
    member = GaussianMember(
        Columns.plain(np.zeros(n), np.ones(n)),
        None,
        np.zeros(n),
        components,
        gaussians,
        MemberParameters(k),
    )
    features, record = Features(n), FitRecord(member.parameters)
    novelty = Novelty.on_axes(components, np.zeros(n), gaussians, np.ones(n))
    ensemble, decision = Ensemble((member,)), Decision(priors, priors)
    return FittedModel(labels, features, (), ensemble, decision, record, novelty)


def at_temperature(model, temperature):
    parameters = model.record.parameters._replace(temperature=temperature)
    return model.with_first_member(parameters=parameters)


def numerical_gradient(function, point, step=1e-6):
    """Central differences."""
    gradient = np.empty_like(point)
    for index in np.ndindex(point.shape):
        move = np.zeros_like(point)
        move[index] = step
        gradient[index] = (function(point + move) - function(point - move)) / (2 * step)
    return gradient


def cross_validate(summary, fit):
    splits = outer_splits(summary)
    return Evaluation.of(summary, splits, [fit(summary.subset(train)) for train, _ in splits])
