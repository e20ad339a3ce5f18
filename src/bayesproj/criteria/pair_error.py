"""The exact error of two Gaussians in any dimension, by a contour integral.

With M(s) = ∫ (α₁p₁)^s (α₂p₂)^(1−s) dy, the error is (1 / 2πi) ∫ M(s) / (s (1 − s)) ds along any
path that goes up between 0 and 1. On a vertical line the integrand oscillates and decays slowly.
The path here is a hyperbola through the saddle point, slanted to the side where the oscillation
turns into decay, so that the trapezoid rule gives about ten digits from under a hundred nodes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.criteria.bhattacharyya import Pairs
from bayesproj.criteria.chain import Criterion, Gradients
from bayesproj.criteria.diagonal_pairs import (
    DiagonalPairs,
    SaddlePoints,
    diagonalise,
    expansion_terms,
    saddle_points,
)
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.cache import cache_blocks

#: The slant and the step of each path, in the order in which a pair tries them. The first slant is
#: tan 22.5°, halfway from the vertical to where the integrand's Gaussian factor stops decaying.
_PATHS = ((0.414, 0.1), (-0.414, 0.1), (0.124, 0.02), (-0.124, 0.02))
_AGREEMENT = 1e-5  # between all nodes and every other; the error is then about its square
_NEGLIGIBLE = -28.0  # the log of a term, retriedst the first
_NODES_AT_ONCE, _FARTHEST = 20, 60.0


class PairIntegrals(NamedTuple):
    """For each pair; derivatives are of the log of the error, on the pair's own axes."""

    log_errors: Floats  # (p,)
    relative_errors: Floats  # (p,) of the quadrature
    by_difference: Floats  # (p, n), or (p, 0) if not asked for
    by_covariance: Floats  # (p, 2, n, n), or (p, 2, 0, 0)


class _Nodes(NamedTuple):
    pairs: Indices  # (a,) those whose integrand is not yet negligible
    z: NDArray[np.complexfloating[Any, Any]]  # (a, nodes), from the saddle
    terms: NDArray[np.complexfloating[Any, Any]]  # M ds / (M(saddle) π i); the real part counts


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


def integrate(diagonal: DiagonalPairs, derivatives: bool = False) -> PairIntegrals:
    """The pairs' errors, each by the first path on which halving the nodes changes little."""
    best = _on_path(diagonal, *_PATHS[0], derivatives)
    for slant, step in _PATHS[1:]:
        failed = np.flatnonzero(best.relative_errors > _AGREEMENT)
        if not len(failed):
            break
        retried = _on_path(diagonal.take(failed), slant, step, derivatives)
        better = retried.relative_errors < best.relative_errors[failed]
        for kept, new in zip(best, retried, strict=True):
            kept[failed[better]] = new[better]
    # Trust the squaring only part of the way, and only once the rule is seen to converge.
    uncertainty = best.relative_errors
    return best._replace(
        relative_errors=np.where(uncertainty > _AGREEMENT, uncertainty, uncertainty**1.5 + 1e-11)
    )


def _on_path(
    diagonal: DiagonalPairs, slant: float, step: float, derivatives: bool
) -> PairIntegrals:
    saddle = saddle_points(diagonal)
    blends, b, c = expansion_terms(diagonal, saddle.s)
    n_pairs, n = len(diagonal.differences), diagonal.differences.shape[1] if derivatives else 0
    total, alternating = np.zeros((2, n_pairs))
    by_difference, by_covariance = np.zeros((n_pairs, n)), np.zeros((n_pairs, 2, n, n))
    for which, z, terms in _nodes(saddle, b, c, slant, step):
        s = saddle.s[which, None] + z
        values = (terms / (s * (1 - s))).real
        total[which] += values.sum(axis=1)
        alternating[which] += values[:, ::2].sum(axis=1) - values[:, 1::2].sum(axis=1)
        if derivatives:
            first, second, differences, _ = diagonal.take(which)
            inverse = 1 / (blends[which, :, None] + z[:, None] * (second - first)[:, :, None])
            sums = (inverse @ terms[:, :, None])[:, :, 0].real
            by_difference[which] -= differences * sums
            normals = differences[:, :, None] * inverse
            for side, (part, ratio) in enumerate([(1 - s, second / first), (s, first / second)]):
                matrices = ((normals * (terms * part)[:, None]) @ normals.mT).real
                matrices[:, range(n), range(n)] += (ratio - 1) * sums
                by_covariance[which, side] += matrices / 2
    uncertainty = np.abs(alternating) + 2 * np.maximum(-total, 0)
    total = np.maximum(np.abs(total), 1e-100)
    return PairIntegrals(
        saddle.log_bound + np.log(total),
        uncertainty / total,
        by_difference / total[:, None],
        by_covariance / total[:, None, None, None],
    )


def _nodes(
    saddle: SaddlePoints, b: Floats, c: Floats, slant: float, step: float
) -> Iterator[_Nodes]:
    """The upper half of the path, a stretch at a time, until each pair's terms are negligible."""
    rate = saddle.slope + b.sum(axis=1) / 2
    slants = -slant * np.where(_growth_rate(saddle, b, c) > 0, 1.0, -1.0)
    which = np.arange(len(b))
    for start in range(0, int(_FARTHEST / step), _NODES_AT_ONCE):
        u = step * np.arange(start, start + _NODES_AT_ONCE)
        width, tangent = saddle.width[which, None], slants[which, None]
        z = width * (tangent * (np.cosh(u) - 1) + 1j * np.sinh(u))
        real = 1 + z.real[:, :, None] * b[which, None]
        imaginary = z.imag[:, :, None] * b[which, None]
        square = real**2 + imaginary**2
        ones, curvatures = np.ones(b.shape[1]), c[which, :, None]
        logs = np.log(square) @ ones / 2 + 1j * (np.arctan2(imaginary, real) @ ones)
        fractions = (real / square) @ curvatures - 1j * ((imaginary / square) @ curvatures)
        exponents = rate[which, None] * z + (z**2 * fractions[:, :, 0] - logs) / 2
        # Past a negligible term the path could go straight up, where nothing more is gathered.
        significant = np.logical_and.accumulate(exponents.real - u / 4 > _NEGLIGIBLE, axis=1)
        exponents.real = np.clip(exponents.real, -100, 100)
        speeds = width * (np.cosh(u) - 1j * tangent * np.sinh(u))
        terms = np.exp(exponents) * speeds * (significant * np.where(u > 0, step, step / 2) / np.pi)
        yield _Nodes(which, z, terms)
        which = which[significant[:, -1]]
        if not len(which):
            return


def _growth_rate(saddle: SaddlePoints, b: Floats, c: Floats) -> Floats:
    """How log |M| grows to the right, at the height where a vertical path would end."""
    heights = saddle.width[:, None] * 8.0 ** np.arange(1, 7)
    q = (heights[:, :, None] * b[:, None]) ** 2
    fall = (np.log1p(q) / 4 + c[:, None] * heights[:, :, None] ** 2 / (2 + 2 * q)).sum(axis=2)
    level = np.minimum((fall < -_NEGLIGIBLE / 2).sum(axis=1), heights.shape[1] - 1)
    height, q = heights[range(len(b)), level, None], q[range(len(b)), level]
    parts = b * (q + c * height**2 * (3 + q) / (1 + q)) / (1 + q)
    return np.asarray(saddle.slope + parts.sum(axis=1) / 2)
