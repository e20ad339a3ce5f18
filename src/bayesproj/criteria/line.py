"""The exact Bayes error on one axis (Peters' equations), and on two by quadrature over it.

The line falls into intervals, each won by one class. The error is a sum of normal tail areas, and
its derivatives are sums over the boundaries. Every Gaussian must have a positive weight.

Given the first coordinate, the classes are again Gaussians on a line, with other weights. So the
error is an integral over that coordinate of a sum that is known exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesproj.criteria.bhattacharyya import log_pair_bounds, rival_pairs
from bayesproj.criteria.chain import Gradients
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Indices, cache_blocks

REACH = 38.0  # standard deviations beyond which a tail underflows
#: About how many points are probed to find where a class wins, if no formula says.
PROBES = 2**13
#: A line costs the square of the number of classes, and sampling about the inverse of the
#: tolerance. They break even near 4 classes at 1e-2, and 40 at 1e-4.
_BREAK_EVEN, _MOST_CLASSES = 0.165, 100
#: Lobatto's five-point rule on [0, 1]. Its nodes at the ends catch a kink near either end.
_NODES = (1 + np.array([-1, -np.sqrt(3 / 7), 0, np.sqrt(3 / 7), 1])) / 2
_WEIGHTS = np.array([9, 49, 64, 49, 9]) / 180
#: Digits are cheap here, and a margin guards against two rules that agree by chance.
_MARGIN, _FINEST = 1e-3, 1e-11
_MOST_PANELS = 2**15


class LineGaussians(NamedTuple):
    """g Gaussians on each of several lines; every array is (lines, g)."""

    means: Floats
    deviations: Floats
    log_weights: Floats


def line_error(projected: GaussianClasses) -> Gradients:
    """The error of one-dimensional classes, to full relative accuracy however small it is."""
    (edges, winners), weights = _rule(projected), projected.weights
    loses, variances = 1.0 * (projected.owners[:, None] != winners), projected.covariances[:, 0]
    # The boundaries move too, but to first order that costs nothing: the densities meet there.
    flows = np.diff(loses) * np.exp(-(edges**2) / 2) * weights[:, None] / math.sqrt(2 * math.pi)
    return Gradients(
        float(weights @ (interval_masses(edges) * loses).sum(axis=1)),
        flows.sum(axis=1, keepdims=True) / np.sqrt(variances),
        (np.vecdot(flows, edges)[:, None] / (2 * variances))[:, None],
    )


def line_confusion(projected: GaussianClasses) -> Floats:
    """The probability that a point is of class i and is given to class j, (m, m)."""
    edges, winners = _rule(projected)
    confusion = np.zeros((projected.n_classes, projected.n_classes))
    masses = interval_masses(edges) * projected.weights[:, None]
    np.add.at(confusion, (projected.owners[:, None], winners), masses)
    return confusion


def interval_masses(edges: Floats) -> Floats:
    """Standard normal masses between edges (..., b), and beyond both ends; (..., b + 1)."""
    # The standard library's erfc is used because importing SciPy takes longer than a small fit.
    tails, near = np.zeros(edges.shape), np.abs(edges) < REACH
    tails[near] = np.fromiter(map(math.erfc, (np.abs(edges[near]) / math.sqrt(2)).tolist()), float)
    # The distribution function is held as whole + part, so that no tail is subtracted from 1.
    whole, part = np.zeros((2, *edges.shape[:-1], edges.shape[-1] + 2))
    whole[..., 1:-1], whole[..., -1] = edges > 0, 1
    part[..., 1:-1] = tails * (0.5 - whole[..., 1:-1])
    return np.asarray(np.diff(whole) + np.diff(part))


def upper_envelope(lines: LineGaussians) -> tuple[Floats, Indices]:
    """The boundaries between the likeliest Gaussians, and the winner of each interval.

    The boundaries, (lines, g, b), are in each Gaussian's standard deviations from its mean. Where
    a line needs fewer than b, some of them have one winner on both sides.
    """
    means, deviations, log_weights = (part[:, None, :] for part in lines)
    knots, peaks = _knots(lines), log_weights - np.log(deviations)
    probes = (knots[:, :-1, None] + knots[:, 1:, None]) / 2
    winners = np.empty(probes.shape[:2], np.intp)
    for some in cache_blocks(probes.shape[1], means.size):
        distances = ((probes[:, some] - means) / deviations) ** 2
        winners[:, some] = (distances - 2 * peaks).argmin(axis=2)
    changes = winners[:, :-1] != winners[:, 1:]
    rows = np.arange(len(knots))[:, None]
    kept = np.sort(np.argsort(~changes, axis=1, kind="stable")[:, : changes.sum(axis=1).max()])
    edges = (knots[rows, kept + 1][:, None] - means.mT) / deviations.mT
    return edges, np.hstack([winners[:, :1], winners[rows, kept + 1]])


def winning_interval(shift: Floats, width: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
    """The interval on which N(0, 1) beats N(shift, width²), for width ≥ 1; NaN if there is none.

    `log_odds` is the log of the first one's weight over the second's. Both ends are roots of one
    quadratic, taken in the form that does not cancel when the widths are nearly equal.
    """
    square, linear = (1 - 1 / width) * (1 + 1 / width), shift / width**2
    constant = 2 * (log_odds + np.log(width)) + shift * linear
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        pivot = -linear - np.copysign(np.sqrt(linear**2 + square * constant), linear)
        far, near = pivot / square, -constant / pivot
    return np.minimum(far, near), np.maximum(far, near)


def _knots(lines: LineGaussians) -> Floats:
    """Sorted points, from end to end of each line, that include all changes of the likeliest.

    A Gaussian beats all wider ones on one interval, and at every change the narrower of the two
    is at an end of its interval. That leaves 2g points of the g² where two densities meet.
    """
    means, deviations, log_weights = lines
    first = (means - REACH * deviations).min(axis=1, keepdims=True)
    last = (means + REACH * deviations).max(axis=1, keepdims=True)
    knots = [first, last]
    for some in cache_blocks(means.shape[1], means.size):
        mean, deviation, log_weight = (part[:, some] for part in lines)
        widths = deviations[:, :, None] / deviation[:, None]
        low, high = winning_interval(
            (means[:, :, None] - mean[:, None]) / deviation[:, None],
            np.where(widths >= 1, widths, np.nan),
            log_weight[:, None] - log_weights[:, :, None],
        )
        ends = np.fmax.reduce(low, axis=1), np.fmin.reduce(high, axis=1)
        knots += [mean + deviation * end for end in ends]
    return np.sort(np.fmin(np.fmax(np.hstack(knots), first), last))


def _rule(classes: GaussianClasses) -> tuple[Floats, Indices]:
    """As `upper_envelope`, for classes on one line. Mixtures need their boundaries bisected."""
    means, deviations = classes.means, np.sqrt(classes.covariances[:, 0])
    line = LineGaussians(means.T, deviations.T, np.log(classes.weights)[None])
    if len(means) == classes.n_classes:
        edges, winners = upper_envelope(line)
        return edges[0], classes.owners[winners[0]]
    scorer, (knots,) = Scorer(classes), _knots(line)
    grid = means + deviations * np.linspace(-6, 6, min(max(PROBES // len(means), 5), 97))
    points = np.sort(np.concatenate([knots, (knots[:-1] + knots[1:]) / 2, grid.ravel()]))
    blocks = cache_blocks(len(points), scorer.width)
    winners = np.concatenate([scorer.decide(points[None, block]) for block in blocks])
    changes = np.flatnonzero(winners[:-1] != winners[1:])
    low, step = points[changes], np.diff(points)[changes]
    for _ in range(30 * bool(len(changes))):
        step /= 2
        low += step * (scorer.decide((low + step)[None]) == winners[changes])
    return (low - means) / deviations, winners[np.append(changes, -1)]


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
