"""Starts that come from pairs of Gaussians. They reach optima that the spectral starts miss."""

import numpy as np

from bayesproj.criteria.bhattacharyya import log_pair_bounds, sampled_pairs
from bayesproj.criteria.diagonal_pairs import DiagonalPairs, diagonalise
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.search.basins import orthonormal
from bayesproj.search.curve import CriterionName, best_axis
from bayesproj.search.perturbation import completed


def pair_starts(
    white: GaussianClasses, axes: Floats, most: int, criterion: CriterionName
) -> list[Floats]:
    """Orthonormal starts of the shape of `axes`, which are the best axes so far, (k, n).

    Each of the `most` pairs that the axes confuse most gives one start: its own best axis in place
    of the last of the `axes`. Two Gaussians alone give several, from their eigenvectors.
    """
    k, projected, starts = len(axes), white.project(axes), []
    first, second = pairs = sampled_pairs(projected, 100 * most)[0]
    for index in np.argsort(-log_pair_bounds(projected, pairs), kind="stable")[:most]:
        pair, (basis,) = diagonalise(white, (first[index, None], second[index, None]))
        best = best_axis(pair, criterion)[None]
        if len(white.means) == 2:
            own = [completed(pair, best, k), *_eigenvector_starts(pair, k, criterion)]
            starts += [found @ basis for found in own]
        else:
            starts.append(np.vstack([axes[:-1], best @ basis]))
    return list(map(orthonormal, starts))


def _eigenvector_starts(pair: DiagonalPairs, k: int, criterion: CriterionName) -> list[Floats]:
    """Starts made of k − 1 extreme eigenvectors and the best axis among the other directions.

    Local optima differ in how many axes come from each end of the spectrum. Only the splits near
    that of the best eigenvectors can win.
    """
    n, starts = pair.differences.shape[1], list[Floats]()
    usual = int((pair.first[0, np.argsort(pair.first[0] * pair.second[0])[: k - 1]] < 1).sum())
    for low in range(max(usual - 2, 0), min(usual + 3, k)):
        middle = np.arange(low, n - (k - 1 - low))
        first, second, differences = (part[:, middle] for part in pair[:3])
        start = np.vstack([np.delete(np.eye(n), middle, axis=0), np.zeros(n)])
        start[-1, middle] = best_axis(DiagonalPairs(first, second, differences, pair[3]), criterion)
        starts.append(start)
    return starts
