"""The Bayes error on two axes, by quadrature over Peters' exact error on a line.

Given the first coordinate, the classes are again Gaussians on a line, with other weights. So the
error and its derivatives are integrals over that coordinate of sums that are known exactly.
Sampling would need ten million points for the five digits that a thousand lines give.
"""

import numpy as np

from bayesproj.criteria.chain import Gradients
from bayesproj.criteria.line import losses
from bayesproj.criteria.partition import REACH, Lines, envelope
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import slices

#: A line costs the square of the number of classes, and sampling about the inverse of the
#: tolerance. They break even near 4 classes at 1e-2, and 40 at 1e-4.
_BREAK_EVEN, _MOST_CLASSES = 0.165, 100
#: Lobatto's five-point rule on [0, 1]. It has nodes at the ends, so no corner hides beside one.
_NODES = (1 + np.array([-1, -np.sqrt(3 / 7), 0, np.sqrt(3 / 7), 1])) / 2
_WEIGHTS = np.array([9, 49, 64, 49, 9]) / 180
#: Digits are cheap here, and a margin guards against two rules that agree by chance.
_MARGIN, _FINEST = 1e-3, 1e-11
_MOST_HALVINGS, _MOST_PANELS = 30, 2**14
_USUAL_REACH = 7.0
_BLOCK_VALUES = 2**16


def suits_plane(projected: GaussianClasses, rtol: float) -> bool:
    """Two axes, classes of one Gaussian each, and a tolerance that would take long to sample."""
    n_gaussians, k = projected.means.shape
    return k == 2 and n_gaussians == projected.n_classes <= min(
        (_BREAK_EVEN / rtol) ** 0.5, _MOST_CLASSES
    )


def plane_error(projected: GaussianClasses, rtol: float) -> tuple[Gradients, float]:
    """The error of `present` classes, its gradients, and a cautious estimate of its accuracy."""
    tolerance = float(np.clip(rtol * _MARGIN, _FINEST, 1e-4))
    sums, doubt = _integrate(projected, tolerance, _USUAL_REACH)
    # What lies beyond the reach must be negligible beside the error, however rare that is.
    reach = min(np.sqrt(-2 * np.log(max(sums[:, 0].sum() * tolerance, 1e-320))), REACH)
    if reach > _USUAL_REACH:
        sums, doubt = _integrate(projected, tolerance, reach)
    value = float(sums[:, 0].sum())
    gradients = Gradients(value, sums[:, 1:3], sums[:, [[3, 4], [4, 5]]])
    return gradients, max(doubt, tolerance * value)


def _integrate(projected: GaussianClasses, tolerance: float, reach: float) -> tuple[Floats, float]:
    """Halve each panel until that changes little. Returns the sums (g, 6) and the last changes."""
    lefts, widths = _first_panels(projected, tolerance, reach)
    coarse = _panel_sums(projected, lefts, widths)
    done, doubt, count = np.zeros(coarse.shape[1:]), 0.0, len(lefts)
    for halving in range(_MOST_HALVINGS):
        lefts, widths = np.stack([lefts, lefts + widths / 2]), np.stack([widths, widths]) / 2
        halves = _panel_sums(projected, lefts.ravel(), widths.ravel()).reshape(2, *coarse.shape)
        fine = halves.sum(axis=0)
        changes = np.abs((fine - coarse)[:, :, 0].sum(axis=1))
        value = done[:, 0].sum() + fine[:, :, 0].sum()
        rough = changes > tolerance * value / count
        if halving == _MOST_HALVINGS - 1 or rough.sum() > _MOST_PANELS:
            rough[:] = False
        done, doubt = done + fine[~rough].sum(axis=0), doubt + float(changes[~rough].sum())
        if not rough.any():
            break
        lefts, widths = lefts[:, rough].ravel(), widths[:, rough].ravel()
        coarse, count = halves[:, rough].reshape(-1, *done.shape), count + int(rough.sum())
    return done, doubt


def _first_panels(
    projected: GaussianClasses, tolerance: float, reach: float
) -> tuple[Floats, Floats]:
    """Panels that resolve every Gaussian. Their ends are dyadic, so that neighbours share them."""
    means, deviations = projected.means[:, 0], np.sqrt(projected.covariances[:, 0, 0])
    # A region of radius r that slips between the nodes holds an error of order r⁴.
    steps = 2 ** np.floor(np.log2(deviations * (tolerance / 1e-6) ** 0.25))
    ends = np.unique(
        np.concatenate(
            [
                step * np.arange((mean - span) // step, (mean + span) // step + 2)
                for mean, span, step in zip(means, reach * deviations, steps, strict=True)
            ]
        )
    )
    return ends[:-1], np.diff(ends)


def _panel_sums(projected: GaussianClasses, lefts: Floats, widths: Floats) -> Floats:
    """The rule on each panel, (panels, g, 6)."""
    n_gaussians = len(projected.means)
    sums = np.empty((len(lefts), n_gaussians, 6))
    for some in slices(len(lefts), max(1, _BLOCK_VALUES // (len(_NODES) * n_gaussians**2))):
        places = lefts[some, None] + widths[some, None] * _NODES
        values = _on_lines(projected, places.ravel()).reshape(*places.shape, -1)
        sums[some] = (widths[some, None] * (_WEIGHTS @ values)).reshape(-1, n_gaussians, 6)
    return sums


def _on_lines(projected: GaussianClasses, places: Floats) -> Floats:
    """Each Gaussian's lost mass, and the gradients in m₀, m₁, S₀₀, S₀₁ and S₁₁; (lines, g, 6)."""
    variances, shared = projected.covariances[:, 0].T
    regression = shared / variances
    offsets = places[:, None] - projected.means[:, 0]
    precise_offsets = offsets / variances
    deviations = np.sqrt(projected.covariances[:, 1, 1] - regression * shared)
    lines = Lines(
        projected.means[:, 1] + regression * offsets,
        np.broadcast_to(deviations, offsets.shape),
        np.log(projected.weights / np.sqrt(2 * np.pi * variances)) - offsets * precise_offsets / 2,
    )
    lost, by_mean, by_variance = losses(lines, envelope(lines), np.arange(len(variances)))
    by_shared = by_mean * precise_offsets / 2 - by_variance * regression
    by_first = lost * (precise_offsets**2 - 1 / variances) / 2
    by_first -= regression * (by_mean * precise_offsets - by_variance * regression)
    parts = [
        lost,
        lost * precise_offsets - by_mean * regression,
        by_mean,
        by_first,
        by_shared,
        by_variance,
    ]
    return np.stack(parts, axis=2)
