"""A panel of Gaussian classifiers, from linear to quadratic, of which some suit any pair."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.frame import Frame
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage, pooled_covariance
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import slices
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows

_LINEAR_RIDGES = (1e-8, 1e-4, 1e-2, 0.3, 10.0)
#: For the quadratic classifiers, pooling is in rows for each dimension.
_LIGHT = (Shrinkage(0.05, 1e-8), Shrinkage(2.0, 1e-4))
_HEAVY = (Shrinkage(0.3, 0.1),)
_DIAGONAL = Shrinkage(10.0, 1e-3)
_WHITENING_RIDGE = 1e-2
_FRAME_WIDTH = 1024
#: Quadratic classifiers get as many dimensions as this many multiplications allow.
_QUADRATIC_WORK, _LEAST_WIDTH = 3e8, 24
#: One more gets Fisher's axes and only so many others, for differences that lie in a few.
_FEW_AXES = 8
_POWER_STEPS = 3
_BLOCK_VALUES = 2**19


def panel_scores(training: Rows, spans: Floats, test: Rows) -> Iterator[Floats]:
    """Each classifier's log densities of the test rows, (m, rows), up to a constant for each.

    The same kinds of classifier come in the same order, whatever the rows.
    """
    frame = Frame.of_rows(training, spans, _FRAME_WIDTH)
    yield _diagonal_scores(training, spans, test.X)
    training, X = frame.place(training), frame.place(test).X
    means, residuals = _class_parts(training)
    for ridge in _LINEAR_RIDGES:
        slopes = means / (frame.variances + ridge)
        yield slopes @ X.T - (slopes * means).sum(axis=1)[:, None] / 2

    m, width = means.shape
    k = max(int(np.sqrt(_QUADRATIC_WORK / (m * (len(X) + 2 * width + 1)))), _LEAST_WIDTH)
    if not width:
        yield from np.zeros((len(_LIGHT + _HEAVY) + 1, m, len(X)))
        return
    counts = training.class_counts()
    scales = (frame.variances + _WHITENING_RIDGE) ** -0.5
    fisher = np.linalg.svd(means[counts > 0] * scales, full_matrices=False)[2]
    fisher = fisher[: min(np.count_nonzero(counts) - 1, 2 * min(k, width) // 3)] * scales
    n_others = k - len(fisher) if width > k else _FEW_AXES
    unlike = _unlike_axes(residuals, counts, frame.variances, scales, n_others) * scales
    choices: list[tuple[Floats, tuple[Shrinkage, ...]]] = []
    if width > k:
        widest = np.eye(width)[np.argsort(-frame.variances)[:n_others]]
        choices += [(unlike, _LIGHT), (widest, _HEAVY)]
    else:
        yield from _quadratic_scores(training, X, _LIGHT + _HEAVY)
    choices.append((unlike[:_FEW_AXES], _LIGHT[:1]))
    for others, shrinkages in choices:
        axes = np.linalg.qr(np.concatenate([fisher, others]).T)[0]
        yield from _quadratic_scores(replace(training, X=training.X @ axes), X @ axes, shrinkages)


def _class_parts(rows: Rows) -> tuple[Floats, list[Floats]]:
    """The means, and for each class residuals R such that RᵀR is its covariance."""
    counts = rows.class_counts()
    means, residuals = np.zeros((len(counts), rows.X.shape[1])), []
    for code, count in enumerate(counts):
        members = rows.codes == code
        own, shares = rows.X[members], rows.frequencies[members] / (count or 1)
        means[code] = shares @ own
        residuals.append((own - means[code]) * np.sqrt(shares)[:, None])
    return means, residuals


def _diagonal_scores(training: Rows, spans: Floats, X: Floats) -> Floats:
    """Naive Bayes. Unlike the rest it sees the features as given, so it finds a telling few."""
    origin, scales = training.X[0], np.where(spans > 0, spans, np.inf)
    X, scaled = (np.subtract(rows, origin, dtype=np.float64) / scales for rows in (X, training.X))
    means, residuals = _class_parts(replace(training, X=scaled))
    variances = np.array([np.einsum("ij,ij->j", own, own) for own in residuals])
    sizes = training.class_sizes()
    pooled = pooled_covariance(variances, sizes)
    variances += _DIAGONAL.borrowed(sizes)[:, None] * (pooled - variances)
    variances += _DIAGONAL.ridge * pooled.mean() + 1e-10
    constants = (np.log(variances) + means**2 / variances).sum(axis=1)[:, None]
    return np.asarray((means / variances) @ X.T - ((1 / variances) @ X.T**2 + constants) / 2)


def _quadratic_scores(
    training: Rows, X: Floats, shrinkages: tuple[Shrinkage, ...]
) -> Iterator[Floats]:
    statistics = ClassStatistics.from_rows(training)
    (m, k), covariances = statistics.means.shape, statistics.covariances
    equal = np.full(m, 1 / m), np.arange(m), np.ones(m)
    for pooling, ridge in shrinkages:
        shrunk = Shrinkage(pooling * k, ridge).apply(covariances, statistics.sizes, np.ones(k))
        scorer = Scorer(GaussianClasses.unchecked(statistics.means, shrunk, *equal))
        blocks = slices(len(X), max(64, _BLOCK_VALUES // scorer.width))
        yield np.hstack([scorer.scores(X[block].T) for block in blocks])


def _unlike_axes(
    residuals: list[Floats], counts: Floats, variances: Floats, scales: Floats, k: int
) -> Floats:
    """The k white axes, best first, on which classes differ most in variance.

    They are near the leading eigenvectors of Σ count (Σ_c − pooled)², and come from a few steps of
    subspace iteration on the rows, without any class's covariance being formed.
    """
    white = [(own * scales).astype(np.float32) for own in residuals]
    pooled = (variances * scales**2).astype(np.float32)[:, None]
    unlike = sum(
        count * ((own**2).sum(axis=0) - pooled[:, 0]) ** 2
        for own, count in zip(white, counts, strict=True)
    )
    axes = np.eye(len(scales), dtype=np.float32)[:, np.argsort(-unlike)[:k]]
    for _ in range(_POWER_STEPS):
        image = np.zeros_like(axes)
        for own, share in zip(white, (counts / counts.sum()).tolist(), strict=True):
            once = own.T @ (own @ axes) - pooled * axes
            image += share * (own.T @ (own @ once) - pooled * once)
        axes = np.linalg.svd(image, full_matrices=False)[0]
    return np.asarray(axes.T, np.float64)
