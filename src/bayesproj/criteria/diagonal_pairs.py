"""Two Gaussians on the axes that make both covariances diagonal, and their Chernoff integral."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.bhattacharyya import Pairs
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.inverses import invert_triangular
from bayesproj.runtime.arrays import Floats, Indices, Mask


class DiagonalPairs(NamedTuple):
    """p pairs, each on its own n axes, where the covariances are I + E and I − E, E diagonal."""

    first: Floats  # (p, n) variances of the first Gaussian, increasing
    second: Floats  # (p, n) variances of the second
    differences: Floats  # (p, n) the first mean less the second
    log_weights: Floats  # (p, 2)

    def take(self, which: Indices | Mask) -> "DiagonalPairs":
        return DiagonalPairs(*(part[which] for part in self))


class SaddlePoints(NamedTuple):
    """Where M(s) / (s (1 − s)) is least on (0, 1), for M(s) = ∫ (α₁p₁)^s (α₂p₂)^(1−s) dy."""

    s: Floats  # (p,)
    log_bound: Floats  # log M(s), Chernoff's bound on the pair's error
    slope: Floats  # of log M
    width: Floats  # of the peak that M(s) / (s (1 − s)) has across the real line


def diagonalise(classes: GaussianClasses, pairs: Pairs) -> tuple[DiagonalPairs, Floats]:
    """Each pair on its own axes, and those axes as the rows of (p, n, n)."""
    first, second = classes.covariances[pairs[0]], classes.covariances[pairs[1]]
    # Whitening by a sum in which both are of one size keeps a very narrow class accurate.
    ratios = first.diagonal(axis1=1, axis2=2) / second.diagonal(axis1=1, axis2=2)
    balance = np.exp(np.log(ratios).mean(axis=1, keepdims=True))
    second *= balance[:, :, None]
    factors = np.linalg.cholesky(first + second)
    units = factors.diagonal(axis1=1, axis2=2)
    whiteners = invert_triangular(factors / units[:, :, None]) / units[:, None, :]
    first -= second
    excess, rotations = np.linalg.eigh(whiteners @ first @ whiteners.mT)
    own = np.maximum(1 + excess, np.finfo(float).eps) / 2
    other = np.maximum(1 - excess, np.finfo(float).eps) / (2 * balance)
    average = (own + other) / 2
    axes = (rotations / np.sqrt(average[:, None, :])).mT @ whiteners
    differences = np.matvec(axes, classes.means[pairs[0]] - classes.means[pairs[1]])
    with np.errstate(divide="ignore"):
        log_weights = np.log(classes.weights[np.column_stack(pairs)])
    return DiagonalPairs(own / average, other / average, differences, log_weights), axes


def expansion_terms(diagonal: DiagonalPairs, s: Floats) -> tuple[Floats, Floats, Floats]:
    """The terms in which log M is expanded about s, each (p, n).

    With D = s σ₂² + (1 − s) σ₁², they are D, b = (σ₂² − σ₁²) / D and c = Δ² σ₁² σ₂² / D³, and
    log M(s + z) = log M(s) + slope z + ½ Σ [b z − log(1 + b z) + c z² / (1 + b z)].
    """
    blend = s[:, None] * diagonal.second + (1 - s[:, None]) * diagonal.first
    curvature = (diagonal.differences / blend) ** 2 * diagonal.first * diagonal.second / blend
    return blend, (diagonal.second - diagonal.first) / blend, curvature


def saddle_points(diagonal: DiagonalPairs) -> SaddlePoints:
    """Found by Newton's method in the logit of s, inside a bracket. Any s near them would do."""
    first, second, differences, log_weights = diagonal
    at_zero = log_weights[:, 1] + np.log(first).sum(axis=1) / 2
    rise = log_weights[:, 0] + np.log(second).sum(axis=1) / 2 - at_zero
    logit = np.zeros(len(differences))
    low, high = logit - 30, logit + 30
    for _ in range(60):
        s = 1 / (1 + np.exp(-logit))
        blend, b, c = expansion_terms(diagonal, s)
        lead = s[:, None] ** 2 * second - (1 - s[:, None]) ** 2 * first
        slope = rise + ((differences / blend) ** 2 * lead - b).sum(axis=1) / 2
        width = ((b**2 / 2 + c).sum(axis=1) + 1 / s**2 + 1 / (1 - s) ** 2) ** -0.5
        residual = (slope - 1 / s + 1 / (1 - s)) * width
        moving = np.abs(residual) > 0.01
        if not moving.any():
            break
        low, high = np.where(residual < 0, logit, low), np.where(residual > 0, logit, high)
        newton = logit - np.clip(residual * width / (s * (1 - s)), -3, 3)
        inside = (low < newton) & (newton < high)
        logit = np.where(moving, np.where(inside, newton, (low + high) / 2), logit)
    quadratic = np.log(blend).sum(axis=1) + s * (1 - s) * (differences**2 / blend).sum(axis=1)
    return SaddlePoints(s, at_zero + s * rise - quadratic / 2, slope, width)
