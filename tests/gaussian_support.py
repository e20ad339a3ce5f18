"""Reference problems, and slow but plain ways to the answers that the criteria compute."""

import json

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from support import ROOT

from bayesproj import GaussianClasses
from bayesproj.criteria.bhattacharyya import rival_pairs
from bayesproj.criteria.pair_error import diagonalise, integrate

REFERENCE = json.loads((ROOT / "tests/fixtures/gaussian_problems.json").read_text())


def reference_cases(kind, having="name"):
    """Each recorded problem of a kind, as the parameters `classes, entry`."""
    return [
        pytest.param(
            GaussianClasses(entry["means"], entry["covariances"], entry["priors"]),
            entry,
            id=entry["name"],
        )
        for entry in REFERENCE[kind]
        if having in entry
    ]


def random_axes(seed, k, n):
    return np.random.default_rng(seed).normal(size=(k, n))


def grid_confusion(classes, size, reach=9.0):
    """The confusion matrix of classes in one or two dimensions, summed over a regular grid."""
    deviations = np.sqrt(classes.covariances.diagonal(axis1=1, axis2=2))
    low = (classes.means - reach * deviations).min(axis=0)
    high = (classes.means + reach * deviations).max(axis=0)
    points = np.stack(np.meshgrid(*np.linspace(low, high, size).T), axis=-1).reshape(-1, len(low))
    densities = np.zeros((classes.n_classes, len(points)))
    for owner, weight, mean, covariance in zip(
        classes.owners, classes.weights, classes.means, classes.covariances, strict=True
    ):
        densities[owner] += weight * multivariate_normal(mean, covariance).pdf(points)
    decided = np.eye(classes.n_classes)[densities.argmax(axis=0)]
    return densities @ decided * np.prod((high - low) / (size - 1))


def pair_errors(classes):
    """The contour integral of each pair of rival Gaussians."""
    return np.exp(integrate(diagonalise(classes, rival_pairs(classes))[0]).log_errors)


def off_diagonal(confusion):
    return confusion[~np.eye(len(confusion), dtype=bool)].sum()


def with_noise_features(classes, n, seed=0):
    """The same problem, with features that say nothing added and all n then mixed."""
    n_gaussians, k = classes.means.shape
    covariances = np.tile(np.eye(n), (n_gaussians, 1, 1))
    covariances[:, :k, :k] = classes.covariances
    means, mixing = np.pad(classes.means, ((0, 0), (0, n - k))), random_axes(seed, n, n)
    return classes.with_moments(means, covariances).project(mixing)


def as_mixture(classes, owners):
    """The same Gaussians, as subclasses with unequal shares and priors."""
    priors = np.bincount(owners, classes.weights)
    return GaussianClasses(classes.means, classes.covariances, priors, owners, classes.weights)


def sine(first, second):
    """Of the largest angle between two row spaces."""
    ours, theirs = (np.linalg.qr(np.atleast_2d(axes).T)[0] for axes in (first, second))
    return np.linalg.norm(ours - theirs @ (theirs.T @ ours), 2)
