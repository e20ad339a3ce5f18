"""Two Gaussians on the axes that make both covariances diagonal, and their Chernoff integral."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.bhattacharyya import Pairs
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.inverses import invert_triangular
from bayesproj.runtime.arrays import Floats, Indices, Mask

_ROUNDING = 1e-16


class PairFrames(NamedTuple):
    """p pairs, each on its own n axes, where the covariances are I + E and I − E, E diagonal."""

    first: Floats  # (p, n) variances of the first Gaussian, increasing
    second: Floats  # (p, n) variances of the second
    gaps: Floats  # (p, n) the first mean less the second
    log_weights: Floats  # (p, 2)

    def take(self, which: Indices | Mask) -> "PairFrames":
        return PairFrames(*(part[which] for part in self))


class Saddles(NamedTuple):
    """Where M(s) / (s (1 − s)) is least on (0, 1), for M(s) = ∫ (α₁p₁)^s (α₂p₂)^(1−s) dy."""

    s: Floats  # (p,)
    log_bound: Floats  # log M(s), Chernoff's bound on the pair's error
    slope: Floats  # of log M
    width: Floats  # of the peak that M(s) / (s (1 − s)) has across the real line


def diagonalise(classes: GaussianClasses, pairs: Pairs) -> tuple[PairFrames, Floats]:
    """The frames of the pairs, and their axes as the rows of (p, n, n)."""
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
    own = np.maximum(1 + excess, _ROUNDING) / 2
    other = np.maximum(1 - excess, _ROUNDING) / (2 * balance)
    average = (own + other) / 2
    axes = (rotations / np.sqrt(average[:, None, :])).mT @ whiteners
    gaps = axes @ (classes.means[pairs[0]] - classes.means[pairs[1]])[:, :, None]
    with np.errstate(divide="ignore"):
        log_weights = np.log(classes.weights[np.column_stack(pairs)])
    return PairFrames(own / average, other / average, gaps[:, :, 0], log_weights), axes


def tilt(frames: PairFrames, s: Floats) -> tuple[Floats, Floats, Floats]:
    """The terms in which log M is expanded about s, each (p, n).

    With D = s σ₂² + (1 − s) σ₁², they are D, b = (σ₂² − σ₁²) / D and c = Δ² σ₁² σ₂² / D³, and
    log M(s + z) = log M(s) + slope z + ½ Σ [b z − log(1 + b z) + c z² / (1 + b z)].
    """
    blend = s[:, None] * frames.second + (1 - s[:, None]) * frames.first
    curvature = (frames.gaps / blend) ** 2 * frames.first * frames.second / blend
    return blend, (frames.second - frames.first) / blend, curvature


def saddles(frames: PairFrames) -> Saddles:
    """Found by Newton's method in the logit of s, inside a bracket. Any s near them would do."""
    first, second, gaps, log_weights = frames
    at_zero = log_weights[:, 1] + np.log(first).sum(axis=1) / 2
    rise = log_weights[:, 0] + np.log(second).sum(axis=1) / 2 - at_zero
    logit = np.zeros(len(gaps))
    low, high = logit - 30, logit + 30
    for _ in range(60):
        s = 1 / (1 + np.exp(-logit))
        blend, b, c = tilt(frames, s)
        pull = (gaps / blend) ** 2 * (s[:, None] ** 2 * second - (1 - s[:, None]) ** 2 * first)
        slope = rise + (pull - b).sum(axis=1) / 2
        width = ((b**2 / 2 + c).sum(axis=1) + 1 / s**2 + 1 / (1 - s) ** 2) ** -0.5
        miss = (slope - 1 / s + 1 / (1 - s)) * width
        moving = np.abs(miss) > 0.01
        if not moving.any():
            break
        low, high = np.where(miss < 0, logit, low), np.where(miss > 0, logit, high)
        newton = logit - np.clip(miss * width / (s * (1 - s)), -3, 3)
        inside = (low < newton) & (newton < high)
        logit = np.where(moving, np.where(inside, newton, (low + high) / 2), logit)
    spent = np.log(blend).sum(axis=1) + s * (1 - s) * (gaps**2 / blend).sum(axis=1)
    return Saddles(s, at_zero + s * rise - spent / 2, slope, width)
