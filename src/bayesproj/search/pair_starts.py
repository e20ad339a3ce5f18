"""Starts that come from pairs of Gaussians. They reach basins that the spectral starts miss."""

from collections.abc import Iterator

import numpy as np

from bayesproj.criteria.bhattacharyya import closest_pairs, log_pair_bounds
from bayesproj.criteria.pair_frames import PairFrames, diagonalise
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.search.curve import CriterionName, best_axis
from bayesproj.search.expansions import around_fisher, around_fukunaga, completed, distance

_SCREENED_PAIRS = 2_000


def pair_starts(
    white: GaussianClasses,
    axes: Floats,
    most: int = 3,
    criterion: CriterionName = "bhattacharyya",
) -> list[Floats]:
    """Up to `most` orthonormal starts of the shape of `axes`, the best axes so far, (k, n).

    Two Gaussians cost one eigenproblem in all, and at k = 1 the one start is the global optimum.
    With more, each start costs an eigenproblem: it is `axes` with the least useful axis given up
    for the best axis of one of the pairs that they confuse most.
    """
    k, n = axes.shape
    with single_threaded_blas():
        projected = white.project(axes)
        pairs = closest_pairs(projected, _SCREENED_PAIRS)
        if k == n or not len(pairs[0]):
            return []
        starts = []
        for index in np.argsort(-log_pair_bounds(projected, pairs), kind="stable")[:most]:
            frame, basis = diagonalise(white, (pairs[0][index, None], pairs[1][index, None]))
            if len(pairs[0]) == 1:
                starts += [found @ basis[0] for found in _two_class(frame, k, criterion)[:most]]
            else:
                best = best_axis(frame, criterion) @ basis[0]
                starts.append(min(_exchanges(axes, best), key=lambda new: _bound(white, new)))
        return [np.linalg.qr(start.T)[0].T for start in starts]


def _two_class(frame: PairFrames, k: int, criterion: CriterionName) -> list[Floats]:
    """The basins differ in how many axes come from each end of the spectrum. Best start first."""
    if k == 1:
        return [best_axis(frame, criterion)[None]]
    n = frame.gaps.shape[1]
    # Only the splits near that of the best eigenvectors can win.
    usual = int((frame.first[0, np.argsort(frame.first[0] * frame.second[0])[: k - 1]] < 1).sum())
    starts: list[Floats] = []
    for low in range(max(usual - 2, 0), min(usual + 3, k)):
        middle = np.arange(low, n - (k - 1 - low))
        first, second, gaps = (part[:, middle] for part in frame[:3])
        rest = PairFrames(first, second, gaps, frame.log_weights)
        start = np.vstack([np.delete(np.eye(n), middle, axis=0), np.zeros(n)])
        start[-1, middle] = best_axis(rest, criterion)
        starts.append(start)
    # With the best single axis among them, k axes never do worse than one.
    single = best_axis(frame, criterion)[None]
    starts += [completed(frame, single, k), around_fukunaga(frame, k), around_fisher(frame, k)]
    return sorted(starts, key=lambda start: -distance(frame, start))


def _exchanges(axes: Floats, new: Floats) -> Iterator[Floats]:
    """Orthonormal bases with `new` in place of its nearest direction, or of a late axis."""
    k = len(axes)
    basis = np.linalg.qr(axes.T)[0].T
    kept = [np.linalg.qr((basis @ new)[:, None], mode="complete")[0].T[1:] @ basis]
    kept += [np.delete(basis, row, axis=0) for row in range(max(k - 2, 0), k) if k > 1]
    for others in kept:
        yield np.linalg.qr(np.vstack([others, new]).T)[0].T


def _bound(white: GaussianClasses, axes: Floats) -> float:
    projected = white.project(axes)
    pairs = closest_pairs(projected, _SCREENED_PAIRS)
    return float(np.logaddexp.reduce(log_pair_bounds(projected, pairs)))
