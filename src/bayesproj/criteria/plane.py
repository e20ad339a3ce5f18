"""The Bayes error on two axes, by quadrature over Peters' exact error on a line.

Given the first coordinate, the classes are again Gaussians on a line, with other weights. So the
error is an integral over that coordinate of a sum that is known exactly.
"""

import numpy as np

from bayesproj.criteria.bhattacharyya import log_pair_bounds, rival_pairs
from bayesproj.criteria.line import REACH, LineGaussians, interval_masses, upper_envelope
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, cache_blocks

#: A line costs the square of the number of classes, and sampling about the inverse of the
#: tolerance. They break even near 4 classes at 1e-2, and 40 at 1e-4.
_BREAK_EVEN, _MOST_CLASSES = 0.165, 100
#: Lobatto's five-point rule on [0, 1]. Its nodes at the ends catch a kink near either end.
_NODES = (1 + np.array([-1, -np.sqrt(3 / 7), 0, np.sqrt(3 / 7), 1])) / 2
_WEIGHTS = np.array([9, 49, 64, 49, 9]) / 180
#: Digits are cheap here, and a margin guards against two rules that agree by chance.
_MARGIN, _FINEST = 1e-3, 1e-11
_MOST_PANELS = 2**15


def suits_plane(projected: GaussianClasses, rtol: float) -> bool:
    """Whether there are two axes, no subclasses, and a tolerance that is slow to sample."""
    n_gaussians, k = projected.means.shape
    return k == 2 and n_gaussians == projected.n_classes <= min(
        (_BREAK_EVEN / rtol) ** 0.5, _MOST_CLASSES
    )


def plane_error(projected: GaussianClasses, rtol: float) -> tuple[float, float]:
    """The error of `present` classes, and a cautious estimate of its accuracy."""
    tolerance = float(np.clip(rtol * _MARGIN, _FINEST, 1e-4))
    # The error is at least the square of any pair's bound. Tails far below that are left out.
    log_least_error = 2 * log_pair_bounds(projected, rival_pairs(projected)).max()
    reach = min(np.sqrt(-2 * (log_least_error + np.log(tolerance))), REACH)
    means, deviations = projected.means[:, 0], np.sqrt(projected.covariances[:, 0, 0])
    # The first panels resolve every Gaussian: a region of radius r that slips between the nodes
    # holds an error of order r⁴. Their widths are powers of two, so that Gaussians share them.
    steps = 2 ** np.floor(np.log2(deviations * (tolerance / 1e-6) ** 0.25))
    firsts, lasts = (means - reach * deviations) // steps, (means + reach * deviations) // steps
    grids = map(np.arange, firsts * steps, (lasts + 2) * steps, steps)
    ends: Floats = np.unique(np.hstack(list(grids)))
    lefts, widths = ends[:-1], np.diff(ends)
    coarse, value, uncertainty, count = _panel_sums(projected, lefts, widths), 0.0, 0.0, len(lefts)
    while len(lefts):  # Each panel is halved until that changes its sum little.
        lefts, widths = np.stack([lefts, lefts + widths / 2]), np.stack([widths, widths]) / 2
        halves = _panel_sums(projected, lefts.ravel(), widths.ravel()).reshape(2, -1)
        changes = np.abs(halves.sum(axis=0) - coarse)
        rough = (changes > tolerance * (value + halves.sum()) / count) & (count < _MOST_PANELS)
        value, uncertainty = value + halves[:, ~rough].sum(), uncertainty + changes[~rough].sum()
        lefts, widths, coarse = (each[:, rough].ravel() for each in (lefts, widths, halves))
        count += int(rough.sum())
    return float(value), float(max(uncertainty, tolerance * value))


def _panel_sums(projected: GaussianClasses, lefts: Floats, widths: Floats) -> Floats:
    """The integral over each panel of the error on the line at each first coordinate."""
    (variances, shared), g = projected.covariances[:, 0].T, len(projected.means)
    deviations = np.sqrt(projected.covariances[:, 1, 1] - shared**2 / variances)
    places, errors = (lefts[:, None] + widths[:, None] * _NODES).reshape(-1, 1), []
    for some in cache_blocks(len(places), 2 * g**2):
        offsets = places[some] - projected.means[:, 0]
        logs = (
            np.log(projected.weights) - (np.log(2 * np.pi * variances) + offsets**2 / variances) / 2
        )
        means = projected.means[:, 1] + shared / variances * offsets
        lines = LineGaussians(means, np.broadcast_to(deviations, means.shape), logs)
        edges, winners = upper_envelope(lines)
        lost = interval_masses(edges) * (np.arange(g)[:, None] != winners[:, None])
        errors.append(np.vecdot(np.exp(logs), lost.sum(axis=2)))
    return np.asarray(np.concatenate(errors).reshape(len(lefts), -1) @ _WEIGHTS * widths)
