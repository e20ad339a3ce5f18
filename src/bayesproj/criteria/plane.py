"""The Bayes error on two axes, by quadrature over Peters' exact error on a line.

Given the first coordinate, the classes are again Gaussians on a line, with other weights. So the
error and its derivatives are integrals over that coordinate of sums that are known exactly.
"""

import numpy as np

from bayesproj.criteria.bhattacharyya import log_pair_bounds, rival_pairs
from bayesproj.criteria.chain import Gradients
from bayesproj.criteria.line import REACH, LineGaussians, lost_masses, upper_envelope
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


def plane_error(projected: GaussianClasses, rtol: float) -> tuple[Gradients, float]:
    """The error of `present` classes, its gradients, and a cautious estimate of its accuracy."""
    tolerance = float(np.clip(rtol * _MARGIN, _FINEST, 1e-4))
    # The error is at least the square of any pair's bound. Tails far below that are left out.
    log_least_error = 2 * log_pair_bounds(projected, rival_pairs(projected)).max()
    reach = min(np.sqrt(-2 * (log_least_error + np.log(tolerance))), REACH)
    lefts, widths = _first_panels(projected, tolerance, reach)
    coarse = _panel_sums(projected, lefts, widths)
    sums, uncertainty, count = np.zeros(coarse.shape[1:]), 0.0, len(lefts)
    while len(lefts):  # Each panel is halved until that changes its sum little.
        lefts, widths = np.stack([lefts, lefts + widths / 2]), np.stack([widths, widths]) / 2
        halves = _panel_sums(projected, lefts.ravel(), widths.ravel()).reshape(2, *coarse.shape)
        fine = halves.sum(axis=0)
        changes = np.abs((fine - coarse)[:, :, 0].sum(axis=1))
        value = sums[:, 0].sum() + fine[:, :, 0].sum()
        rough = (changes > tolerance * value / count) & (count < _MOST_PANELS)
        sums, uncertainty = sums + fine[~rough].sum(axis=0), uncertainty + changes[~rough].sum()
        lefts, widths = lefts[:, rough].ravel(), widths[:, rough].ravel()
        coarse, count = halves[:, rough].reshape(-1, *sums.shape), count + int(rough.sum())
    gradients = Gradients(float(sums[:, 0].sum()), sums[:, 1:3], sums[:, [[3, 4], [4, 5]]])
    return gradients, float(max(uncertainty, tolerance * gradients.value))


def _first_panels(
    projected: GaussianClasses, tolerance: float, reach: float
) -> tuple[Floats, Floats]:
    """Panels that resolve every Gaussian. Their ends are dyadic, so that neighbours share them."""
    means, deviations = projected.means[:, 0], np.sqrt(projected.covariances[:, 0, 0])
    # A region of radius r that slips between the nodes holds an error of order r⁴.
    steps = 2 ** np.floor(np.log2(deviations * (tolerance / 1e-6) ** 0.25))
    firsts, lasts = (means - reach * deviations) // steps, (means + reach * deviations) // steps
    grids = map(np.arange, firsts * steps, (lasts + 2) * steps, steps)
    ends = np.unique(np.concatenate(list(grids)))
    return ends[:-1], np.diff(ends)


def _panel_sums(projected: GaussianClasses, lefts: Floats, widths: Floats) -> Floats:
    """The rule on each panel, (panels, g, 6)."""
    n_gaussians = len(projected.means)
    sums = np.empty((len(lefts), n_gaussians, 6))
    for some in cache_blocks(len(lefts), 2 * len(_NODES) * n_gaussians**2):
        places = lefts[some, None] + widths[some, None] * _NODES
        values = _on_lines(projected, places.ravel()).reshape(*places.shape, -1)
        sums[some] = (widths[some, None] * (_WEIGHTS @ values)).reshape(-1, n_gaussians, 6)
    return sums


def _on_lines(projected: GaussianClasses, places: Floats) -> Floats:
    """Each Gaussian's lost mass, and the gradients in m₀, m₁, S₀₀, S₀₁ and S₁₁; (lines, g, 6)."""
    variances, shared = projected.covariances[:, 0].T
    regression = shared / variances
    offsets = places[:, None] - projected.means[:, 0]
    scaled_offsets = offsets / variances
    deviations = np.sqrt(projected.covariances[:, 1, 1] - regression * shared)
    lines = LineGaussians(
        projected.means[:, 1] + regression * offsets,
        np.broadcast_to(deviations, offsets.shape),
        np.log(projected.weights / np.sqrt(2 * np.pi * variances)) - offsets * scaled_offsets / 2,
    )
    lost, by_mean, by_variance = lost_masses(
        lines, upper_envelope(lines), np.arange(len(variances))
    )
    by_shared = by_mean * scaled_offsets / 2 - by_variance * regression
    by_first = lost * (scaled_offsets**2 - 1 / variances) / 2
    by_first -= regression * (by_mean * scaled_offsets - by_variance * regression)
    by_first_mean = lost * scaled_offsets - by_mean * regression
    return np.stack([lost, by_first_mean, by_mean, by_first, by_shared, by_variance], axis=2)
