"""The exact error of two Gaussians in any dimension, by a contour integral.

With M(s) = ∫ (α₁p₁)^s (α₂p₂)^(1−s) dy, the error is (1 / 2πi) ∫ M(s) / (s (1 − s)) ds along any
path that goes up between 0 and 1. On a vertical line the integrand oscillates and decays slowly.
The path here is a hyperbola through the saddle point, slanted to the side where the oscillation
turns into decay, so that the trapezoid rule gives about ten digits from under a hundred nodes.
"""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.bhattacharyya import Pairs
from bayesproj.criteria.chain import Criterion, Gradients
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import invert_triangular
from bayesproj.runtime.arrays import Floats, cache_blocks

#: The slant and the step of each path, in the order in which a pair tries them. The first slant is
#: tan 22.5°, halfway from the vertical to where the integrand's Gaussian factor stops decaying.
_PATHS = ((0.414, 0.1), (-0.414, 0.1), (0.124, 0.02), (-0.124, 0.02))
_AGREEMENT = 1e-5  # between all nodes and every other; the error is then about its square
_NEGLIGIBLE = -28.0  # the log of the ratio of a term to the first
_NODES_AT_ONCE, _FARTHEST = 20, 60.0


class DiagonalPairs(NamedTuple):
    """p pairs, each on its own n axes, where the covariances are I + E and I − E, E diagonal."""

    first: Floats  # (p, n) variances of the first Gaussian, increasing
    second: Floats  # (p, n) variances of the second
    differences: Floats  # (p, n) the first mean less the second
    log_weights: Floats  # (p, 2)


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
    log_weights = np.log(classes.weights[np.column_stack(pairs)])
    return DiagonalPairs(own / average, other / average, differences, log_weights), axes


class PairIntegrals(NamedTuple):
    """For each of p pairs. Derivatives are of the log of the error, on the pair's own axes."""

    log_errors: Floats
    uncertainty: Floats  # the relative change when every other node is left out
    s: Floats  # the saddle point
    log_bounds: Floats  # log M(s) there, which is Chernoff's bound on the error
    by_difference: Floats  # (p, n), or (p, 0) if not asked for
    by_covariance: Floats  # (p, 2, n, n), or (p, 2, 0, 0)


def log_pair_error_sum(pairs: Pairs) -> Criterion:
    """The log of the sum of the pairs' errors, as a criterion.

    It is the Bayes error of two Gaussians. Of more it is an upper bound, tight if errors are rare.
    """

    def criterion(projected: GaussianClasses) -> Gradients:
        diagonal, axes = diagonalise(projected, pairs)
        found = integrate(diagonal, derivatives=True)
        value = float(np.logaddexp.reduce(found.log_errors))
        shares = np.exp(found.log_errors - value)
        by_mean = shares[:, None] * np.vecmat(found.by_difference, axes)
        by_covariance = axes.mT[:, None] @ found.by_covariance @ axes[:, None]
        means, covariances = np.zeros_like(projected.means), np.zeros_like(projected.covariances)
        ends = np.column_stack(pairs)
        np.add.at(means, ends, np.stack([by_mean, -by_mean], axis=1))
        np.add.at(covariances, ends, shares[:, None, None, None] * by_covariance)
        return Gradients(value, means, covariances)

    return criterion


def pair_blocks(n_pairs: int, n: int) -> list[slice]:
    """Runs of pairs in n dimensions whose axes and nodes fit in the processor's cache."""
    return cache_blocks(n_pairs, n * max(2 * _NODES_AT_ONCE, n // 2))


def integrate(pairs: DiagonalPairs, derivatives: bool = False, attempt: int = 0) -> PairIntegrals:
    """The pairs' errors, each by the first path on which halving the nodes changes little."""
    found = _on_path(pairs, *_PATHS[attempt], derivatives)
    if len(failed := np.flatnonzero(found.uncertainty > _AGREEMENT)) and attempt + 1 < len(_PATHS):
        retried = integrate(DiagonalPairs(*(x[failed] for x in pairs)), derivatives, attempt + 1)
        better = retried.uncertainty < found.uncertainty[failed]
        for kept, new in zip(found, retried, strict=True):
            kept[failed[better]] = new[better]
    return found


def _on_path(pairs: DiagonalPairs, slant: float, step: float, derivatives: bool) -> PairIntegrals:
    """Sum the upper half of the path, a stretch at a time, until the terms are negligible."""
    centre, log_bounds, slope, width, blends, b, c = _saddle_points(pairs)
    tangents = np.where(_growth_rate(slope, width, b, c) > 0, -slant, slant)[:, None]
    which, n = np.arange(len(b)), b.shape[1] if derivatives else 0
    total, alternating = np.zeros((2, len(b)))
    by_difference, by_covariance = np.zeros((len(b), n)), np.zeros((len(b), 2, n, n))
    for u in np.arange(round(_FARTHEST / step)).reshape(-1, _NODES_AT_ONCE) * step:
        z = width[which, None] * (tangents[which] * (np.cosh(u) - 1) + 1j * np.sinh(u))
        factors = 1 + b[which, :, None] * z[:, None]
        logs = np.log(abs(factors)).sum(axis=1) + 1j * np.angle(factors).sum(axis=1)
        exponents = (slope + b.sum(axis=1) / 2)[which, None] * z - logs / 2
        exponents += z**2 * (c[which, :, None] / factors).sum(axis=1) / 2
        # Past a negligible term the path could go straight up, where nothing more is gathered.
        significant = np.logical_and.accumulate(exponents.real - u / 4 > _NEGLIGIBLE, axis=1)
        exponents.real = np.clip(exponents.real, -100, 100)
        speeds = width[which, None] * (np.cosh(u) - 1j * tangents[which] * np.sinh(u))
        terms = np.exp(exponents) * speeds * (significant * np.where(u > 0, step, step / 2) / np.pi)
        s = centre[which, None] + z
        values = (terms / (s * (1 - s))).real
        total[which] += values.sum(axis=1)
        alternating[which] += values[:, ::2].sum(axis=1) - values[:, 1::2].sum(axis=1)
        if derivatives:
            first, second, differences, _ = (part[which] for part in pairs)
            inverses = 1 / (blends[which, :, None] * factors)
            sums, normals = np.matvec(inverses, terms).real, differences[:, :, None] * inverses
            by_difference[which] -= differences * sums
            for side, (part, ratio) in enumerate([(1 - s, second / first), (s, first / second)]):
                matrices = ((normals * (terms * part)[:, None]) @ normals.mT).real
                matrices[:, range(n), range(n)] += (ratio - 1) * sums
                by_covariance[which, side] += matrices / 2
        if not len(which := which[significant[:, -1]]):
            break
    size = np.maximum(np.abs(total), 1e-100)
    uncertainty = (np.abs(alternating) + 2 * np.maximum(-total, 0)) / size
    gradients = by_difference / size[:, None], by_covariance / size[:, None, None, None]
    return PairIntegrals(log_bounds + np.log(size), uncertainty, centre, log_bounds, *gradients)


def _saddle_points(pairs: DiagonalPairs) -> tuple[Floats, ...]:
    """Where M(s) / (s (1 − s)) is least on (0, 1), by a bracketed Newton's method in the logit.

    Returns s, log M(s), its slope, the width of the integrand's peak, and three arrays (p, n):
    D = s σ₂² + (1 − s) σ₁², b = (σ₂² − σ₁²) / D and c = Δ² σ₁² σ₂² / D³. With those,
    log M(s + z) = log M(s) + slope z + ½ Σ [b z − log(1 + b z) + c z² / (1 + b z)].
    """
    first, second, differences, log_weights = pairs
    at_zero = log_weights[:, 1] + np.log(first).sum(axis=1) / 2
    rise = log_weights[:, 0] + np.log(second).sum(axis=1) / 2 - at_zero
    logit = np.zeros(len(differences))
    low, high = logit - 30, logit + 30
    for _ in range(60):
        s = 1 / (1 + np.exp(-logit))
        blend = s[:, None] * second + (1 - s[:, None]) * first
        b, c = (second - first) / blend, (differences / blend) ** 2 * first * second / blend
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
    return s, at_zero + s * rise - quadratic / 2, slope, width, blend, b, c


def _growth_rate(slope: Floats, width: Floats, b: Floats, c: Floats) -> Floats:
    """How log |M| grows to the right, at the height where a vertical path would end."""
    heights = width[:, None] * 8.0 ** np.arange(1, 7)
    q = (heights[:, :, None] * b[:, None]) ** 2
    fall = (np.log1p(q) / 4 + c[:, None] * heights[:, :, None] ** 2 / (2 + 2 * q)).sum(axis=2)
    level = np.minimum((fall < -_NEGLIGIBLE / 2).sum(axis=1), heights.shape[1] - 1)
    height, q = heights[range(len(b)), level, None], q[range(len(b)), level]
    parts = b * (q + c * height**2 * (3 + q) / (1 + q)) / (1 + q)
    return np.asarray(slope + parts.sum(axis=1) / 2)
