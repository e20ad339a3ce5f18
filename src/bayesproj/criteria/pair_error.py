"""The exact error of two Gaussians in any dimension, by a contour integral.

With M(s) = ∫ (α₁p₁)^s (α₂p₂)^(1−s) dy, the error is (1 / 2πi) ∫ M(s) / (s (1 − s)) ds along any
path that goes up between 0 and 1. On a vertical line the integrand oscillates and decays slowly.
The path here is a hyperbola through the saddle point that leans to the side where the oscillation
turns into decay, so that the trapezoid rule gives about ten digits from under a hundred nodes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.criteria.bhattacharyya import Pairs
from bayesproj.criteria.chain import Criterion, Gradients
from bayesproj.criteria.pair_frames import PairFrames, Saddles, diagonalise, saddles, tilt
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import single_threaded_blas, slices, thread_map

#: tan 22.5°, halfway from the vertical to where the integrand's Gaussian factor stops decaying.
_LEAN = 0.414
#: Lean, as a multiple of the expected one, and step. A pair goes on to the next if it fails.
_PATHS = ((1.0, 0.1), (-1.0, 0.1), (0.3, 0.02), (-0.3, 0.02))
_AGREEMENT = 1e-5  # between all nodes and every other; the error is then about its square
_NEGLIGIBLE = -28.0  # the log of a term, against the first
_NODES_AT_ONCE, _FARTHEST = 20, 60.0
_BLOCK_VALUES = 2**16


class PairIntegrals(NamedTuple):
    """For each pair; derivatives are of the log of the error, on the pair's own axes."""

    log_errors: Floats  # (p,)
    relative_errors: Floats  # (p,) of the quadrature
    by_gap: Floats  # (p, n), or (p, 0) if not asked for
    by_covariance: Floats  # (p, 2, n, n), or (p, 2, 0, 0)


class _Nodes(NamedTuple):
    pairs: Indices  # (a,) those whose integrand has not yet died
    z: NDArray[np.complexfloating[Any, Any]]  # (a, nodes), from the saddle
    terms: NDArray[np.complexfloating[Any, Any]]  # M ds / (M(saddle) π i); the real part counts


def pair_errors(classes: GaussianClasses, pairs: Pairs, weights: Floats | None = None) -> Floats:
    """∫ min(α_i p_i, α_j p_j) for each pair of Gaussians, to about nine digits however small.

    The α are the Gaussians' own weights, or else `weights`, which broadcasts to (pairs, 2):
    `np.array([0.5, 0.5])` gives each pair's error as a problem of its own with equal priors.
    """
    chosen = classes.weights[np.column_stack(pairs)] if weights is None else weights
    chosen = np.broadcast_to(chosen, (len(pairs[0]), 2))
    live = np.flatnonzero(chosen.min(axis=1) > 0)
    errors = np.zeros(len(chosen))

    def fill(block: slice) -> None:
        which = live[block]
        frames, _ = diagonalise(classes, (pairs[0][which], pairs[1][which]))
        frames = frames._replace(log_weights=np.log(chosen[which]))
        errors[which] = np.exp(integrate(frames).log_errors)

    with single_threaded_blas():
        thread_map(fill, pair_blocks(len(live), classes.n_features))
    return np.asarray(np.minimum(errors, chosen.min(axis=1)))


def log_pair_error_sum(pairs: Pairs) -> Criterion:
    """The log of the sum of the pairs' errors, as a criterion.

    It is the Bayes error of two Gaussians. Of more it is an upper bound, tight if errors are rare.
    """
    first, second = pairs

    def criterion(projected: GaussianClasses) -> Gradients:
        logs, by_gap, by_covariance = [], [], []
        for block in pair_blocks(len(first), projected.n_features):
            frames, axes = diagonalise(projected, (first[block], second[block]))
            found = integrate(frames, derivatives=True)
            logs.append(found.log_errors)
            by_gap.append((found.by_gap[:, None, :] @ axes)[:, 0])
            by_covariance.append(axes.mT[:, None] @ found.by_covariance @ axes[:, None])
        value = float(np.logaddexp.reduce(np.concatenate(logs)))
        shares = np.exp(np.concatenate(logs) - value)
        by_mean = shares[:, None] * np.concatenate(by_gap)
        means, covariances = np.zeros_like(projected.means), np.zeros_like(projected.covariances)
        ends = np.column_stack(pairs)
        np.add.at(means, ends, np.stack([by_mean, -by_mean], axis=1))
        np.add.at(covariances, ends, shares[:, None, None, None] * np.concatenate(by_covariance))
        return Gradients(value, means, covariances)

    return criterion


def pair_blocks(n_pairs: int, n: int) -> list[slice]:
    """Runs of pairs whose frames and nodes fit in cache."""
    return slices(n_pairs, max(1, _BLOCK_VALUES // (n * max(_NODES_AT_ONCE, n // 4))))


def integrate(frames: PairFrames, derivatives: bool = False) -> PairIntegrals:
    """The pairs' errors, each by the first path on which halving the nodes changes little."""
    best = _along(frames, *_PATHS[0], derivatives)
    for lean, step in _PATHS[1:]:
        failed = np.flatnonzero(best.relative_errors > _AGREEMENT)
        if not len(failed):
            break
        again = _along(frames.take(failed), lean, step, derivatives)
        better = again.relative_errors < best.relative_errors[failed]
        for kept, new in zip(best, again, strict=True):
            kept[failed[better]] = new[better]
    # Trust the squaring only part of the way, and only once the rule is seen to converge.
    doubt = best.relative_errors
    return best._replace(relative_errors=np.where(doubt > _AGREEMENT, doubt, doubt**1.5 + 1e-11))


def _along(frames: PairFrames, lean: float, step: float, derivatives: bool) -> PairIntegrals:
    saddle = saddles(frames)
    blends, b, c = tilt(frames, saddle.s)
    n_pairs, n = len(frames.gaps), frames.gaps.shape[1] if derivatives else 0
    total, alternating = np.zeros((2, n_pairs))
    by_gap, by_covariance = np.zeros((n_pairs, n)), np.zeros((n_pairs, 2, n, n))
    for which, z, terms in _nodes(saddle, b, c, lean, step):
        s = saddle.s[which, None] + z
        values = (terms / (s * (1 - s))).real
        total[which] += values.sum(axis=1)
        alternating[which] += values[:, ::2].sum(axis=1) - values[:, 1::2].sum(axis=1)
        if derivatives:
            first, second, gaps, _ = frames.take(which)
            inverse = 1 / (blends[which, :, None] + z[:, None] * (second - first)[:, :, None])
            sums = (inverse @ terms[:, :, None])[:, :, 0].real
            by_gap[which] -= gaps * sums
            precise_gaps = gaps[:, :, None] * inverse
            for side, (part, ratio) in enumerate([(1 - s, second / first), (s, first / second)]):
                matrices = ((precise_gaps * (terms * part)[:, None]) @ precise_gaps.mT).real
                matrices[:, range(n), range(n)] += (ratio - 1) * sums
                by_covariance[which, side] += matrices / 2
    doubt = np.abs(alternating) + 2 * np.maximum(-total, 0)
    total = np.maximum(np.abs(total), 1e-100)
    return PairIntegrals(
        saddle.log_bound + np.log(total),
        doubt / total,
        by_gap / total[:, None],
        by_covariance / total[:, None, None, None],
    )


def _nodes(saddle: Saddles, b: Floats, c: Floats, lean: float, step: float) -> Iterator[_Nodes]:
    """The upper half of the path, a stretch at a time, until each pair's integrand has died."""
    rate = saddle.slope + b.sum(axis=1) / 2
    leans = -lean * _LEAN * np.where(_drift(saddle, b, c) > 0, 1.0, -1.0)
    which = np.arange(len(b))
    for start in range(0, int(_FARTHEST / step), _NODES_AT_ONCE):
        u = step * np.arange(start, start + _NODES_AT_ONCE)
        width, tangent = saddle.width[which, None], leans[which, None]
        z = width * (tangent * (np.cosh(u) - 1) + 1j * np.sinh(u))
        real = 1 + z.real[:, :, None] * b[which, None]
        imaginary = z.imag[:, :, None] * b[which, None]
        square = real**2 + imaginary**2
        ones, curvatures = np.ones(b.shape[1]), c[which, :, None]
        logs = np.log(square) @ ones / 2 + 1j * (np.arctan2(imaginary, real) @ ones)
        fractions = (real / square) @ curvatures - 1j * ((imaginary / square) @ curvatures)
        exponents = rate[which, None] * z + (z**2 * fractions[:, :, 0] - logs) / 2
        # Past a negligible term the path could go straight up, where nothing more is gathered.
        alive = np.logical_and.accumulate(exponents.real - u / 4 > _NEGLIGIBLE, axis=1)
        exponents.real = np.clip(exponents.real, -100, 100)
        speeds = width * (np.cosh(u) - 1j * tangent * np.sinh(u))
        terms = np.exp(exponents) * speeds * (alive * np.where(u > 0, step, step / 2) / np.pi)
        yield _Nodes(which, z, terms)
        which = which[alive[:, -1]]
        if not len(which):
            return


def _drift(saddle: Saddles, b: Floats, c: Floats) -> Floats:
    """How log |M| grows to the right, at the height where the vertical path would have died."""
    heights = saddle.width[:, None] * 8.0 ** np.arange(1, 7)
    q = (heights[:, :, None] * b[:, None]) ** 2
    fall = (np.log1p(q) / 4 + c[:, None] * heights[:, :, None] ** 2 / (2 + 2 * q)).sum(axis=2)
    level = np.minimum((fall < -_NEGLIGIBLE / 2).sum(axis=1), heights.shape[1] - 1)
    height, q = heights[range(len(b)), level, None], q[range(len(b)), level]
    parts = b * (q + c * height**2 * (3 + q) / (1 + q)) / (1 + q)
    return np.asarray(saddle.slope + parts.sum(axis=1) / 2)
