"""A panel of Gaussian classifiers, from linear to quadratic, of which some suit any pair."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesproj.gaussians.basis import Basis
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.residuals import class_residuals
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.cache import cache_blocks
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows

_LINEAR_RIDGES = (1e-8, 1e-3, 0.3)
#: For the quadratic classifiers, pooling is in rows for each dimension.
_QUADRATIC = (Shrinkage(0.05, 1e-8), Shrinkage(0.3, 0.1))
_DIAGONAL = Shrinkage(10.0, 1e-3)
_MOST_DIRECTIONS = 1024
#: Quadratic classifiers get as many dimensions as this many multiplications allow.
_QUADRATIC_WORK, _LEAST_WIDTH = 3e8, 24


def panel_scores(training: Rows, spans: Floats, X: Floats) -> Iterator[Floats]:
    """Each classifier's log densities of the rows X, (m, rows), up to a constant for each."""
    basis = Basis.of_rows(training, spans, _MOST_DIRECTIONS)
    yield _naive_bayes(training, basis.ridge, X)
    training, X = basis.place(training), (X - basis.centre) @ basis.vectors.T
    means = class_residuals(training).means
    for ridge in _LINEAR_RIDGES:
        normals = means / (basis.variances + ridge)
        yield normals @ X.T - (normals * means).sum(axis=1)[:, None] / 2

    m, width = means.shape
    k = max(int(np.sqrt(_QUADRATIC_WORK / (m * (len(X) + 2 * width + 1)))), _LEAST_WIDTH)
    if width > k:  # keep Fisher's axes, and the widest directions beside them
        scales = (basis.variances + _LINEAR_RIDGES[1]) ** -0.5
        fisher = np.linalg.svd(means * scales, full_matrices=False)[2][: 2 * k // 3] * scales
        widest = np.eye(width)[np.argsort(-basis.variances)]
        axes = np.linalg.qr(np.concatenate([fisher[: m - 1], widest])[:k].T)[0]
        training, X = replace(training, X=training.X @ axes), X @ axes
    if not (k := X.shape[1]):
        yield from np.zeros((len(_QUADRATIC), m, len(X)))
        return
    moments = ClassStatistics.from_rows(training)
    means, covariances, sizes = moments.means, moments.covariances, moments.sizes
    for pooling, ridge in _QUADRATIC:
        shrunk = Shrinkage(pooling * k, ridge).apply(covariances, sizes, np.ones(k))
        scorer = Scorer(GaussianClasses.single(means, shrunk, np.full(m, 1 / m)))
        blocks = cache_blocks(len(X), scorer.width, least=256)
        yield np.hstack([scorer.scores(X[block].T) for block in blocks])


def _naive_bayes(training: Rows, ridge_shape: Floats, X: Floats) -> Floats:
    """Unlike the others it sees the original features, so it finds a useful few among many."""
    means, variances, sizes, _, _ = class_residuals(training)
    variances = _DIAGONAL.pool(variances, sizes) + _DIAGONAL.ridge * ridge_shape
    variances[:, ridge_shape == 0] = 1  # a constant feature
    origin = training.X[0].astype(np.float64)
    means, X = means - origin, X - origin
    constants = (np.log(variances / variances[0]) + means**2 / variances).sum(axis=1)[:, None]
    return np.asarray((means / variances) @ X.T - ((1 / variances) @ X.T**2 + constants) / 2)
