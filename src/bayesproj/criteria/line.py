"""The exact Bayes error on one axis, and its derivatives: Peters' equations 4 and 5.

The line falls into intervals, each won by one class. The error is a sum of normal tail areas, and
its derivatives are sums over the boundaries. Every Gaussian must have a positive weight.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesproj.criteria.chain import Slopes
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import slices

_REACH = 38.0  # standard deviations beyond which a tail underflows
_BLOCK_VALUES = 2**18
_MIXTURE_PROBES = 2**13
_SUBDIVISIONS, _ROUNDS = 32, 7  # locate a mixture's boundary to 3e-11 of the probes' spacing


class Partition(NamedTuple):
    """The Bayes rule on a line: increasing boundaries, and the winner of each interval."""

    boundaries: Floats  # (b,)
    winners: Indices  # (b + 1,)


def line_error(projected: GaussianClasses) -> Slopes:
    """The error of one-dimensional classes, to full relative accuracy however small it is."""
    boundaries, winners = partition(projected)
    deviations = np.sqrt(projected.covariances[:, 0])
    edges = (boundaries - projected.means) / deviations
    loses = projected.owners[:, None] != winners
    value = projected.weights @ (_interval_masses(edges) * loses).sum(axis=1)
    # The boundaries move too, but to first order that costs nothing: the densities meet there.
    flows = np.diff(loses.astype(np.float64), axis=1) * np.exp(-(edges**2) / 2)
    flows *= projected.weights[:, None] / (deviations * math.sqrt(2 * math.pi))
    by_variance = (flows * edges).sum(axis=1, keepdims=True) / (2 * deviations)
    return Slopes(float(value), flows.sum(axis=1, keepdims=True), by_variance[:, :, None])


def line_confusion(projected: GaussianClasses) -> Floats:
    """The probability that a point is of class i and is given to class j, (m, m)."""
    boundaries, winners = partition(projected)
    edges = (boundaries - projected.means) / np.sqrt(projected.covariances[:, 0])
    masses = _interval_masses(edges) * projected.weights[:, None]
    confusion = np.zeros((projected.n_classes, projected.n_classes))
    np.add.at(confusion, (projected.owners[:, None], winners), masses)
    return confusion


def partition(projected: GaussianClasses) -> Partition:
    """Where each class wins."""
    means, deviations = projected.means[:, 0], np.sqrt(projected.covariances[:, 0, 0])
    ends = (means - _REACH * deviations).min(), (means + _REACH * deviations).max()
    knots = _crossings(means, deviations, np.log(projected.weights))
    knots = np.sort(np.concatenate([ends, knots[(ends[0] < knots) & (knots < ends[1])]]))
    probes = (knots[:-1] + knots[1:]) / 2
    scorer = Scorer(projected)
    if len(means) > projected.n_classes:
        return _searched(scorer, np.concatenate([knots, probes]))
    winners = _winners(scorer, probes)
    changes = np.flatnonzero(winners[:-1] != winners[1:])
    return Partition(knots[changes + 1], np.append(winners[changes], winners[-1]))


def window(gap: Floats, width: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
    """The interval on which N(0, 1) beats N(gap, width²), for width ≥ 1; NaN if there is none.

    `log_odds` is the log of the first one's weight over the second's. Both ends are roots of one
    quadratic, taken in the form that does not cancel when the widths are nearly equal.
    """
    square, linear = (1 - 1 / width) * (1 + 1 / width), gap / width**2
    constant = 2 * (log_odds + np.log(width)) + gap * linear
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        pivot = -linear - np.copysign(np.sqrt(linear**2 + square * constant), linear)
        far, near = pivot / square, -constant / pivot
    return np.minimum(far, near), np.maximum(far, near)


def tail_areas(edges: Floats) -> Floats:
    """The standard normal mass beyond each edge, on its side away from zero."""
    # SciPy's version is quicker, but importing it takes longer than a small fit.
    areas = np.zeros(edges.shape)
    near = np.abs(edges) < _REACH
    arguments = (np.abs(edges[near]) / math.sqrt(2)).tolist()
    areas[near] = np.fromiter(map(math.erfc, arguments), np.float64, len(arguments)) / 2
    return areas


def _interval_masses(edges: Floats) -> Floats:
    """Standard normal masses between edges (..., b), and beyond both ends; (..., b + 1)."""
    # The distribution function is held as whole + part, so that no tail is subtracted from 1.
    whole, part = np.zeros((2, *edges.shape[:-1], edges.shape[-1] + 2))
    whole[..., 1:-1], whole[..., -1] = edges > 0, 1
    part[..., 1:-1] = tail_areas(edges) * (1 - 2 * whole[..., 1:-1])
    return np.asarray(np.diff(whole) + np.diff(part))


def two_class_line_error(gap: Floats, width: Floats, narrow: Floats, wide: Floats) -> Floats:
    """The errors of many problems N(0, 1) against N(gap, width²) with weights `narrow`, `wide`."""
    edges = np.stack(window(gap, width, np.log(narrow / wide)), axis=-1)
    missing = np.isnan(edges[..., 0])
    edges[missing] = 0
    own = _interval_masses(edges)
    other = _interval_masses((edges - gap[..., None]) / width[..., None])
    errors = narrow * (own[..., 0] + own[..., 2]) + wide * other[..., 1]
    return np.where(missing, np.minimum(narrow, wide), errors)


def _crossings(means: Floats, deviations: Floats, log_weights: Floats) -> Floats:
    """Two points for each Gaussian, among which are all changes of the likeliest Gaussian.

    A Gaussian beats all wider ones on one interval, and at every change the narrower of the two
    is at an end of its interval. That leaves 2g points of the g² where two densities meet.
    """
    found = []
    for rows in slices(len(means), max(1, _BLOCK_VALUES // len(means))):
        mean, deviation = means[rows, None], deviations[rows, None]
        widths = np.where(deviations >= deviation, deviations / deviation, np.nan)
        low, high = window(
            (means - mean) / deviation, widths, log_weights[rows, None] - log_weights
        )
        ends = np.stack([np.fmax.reduce(low, axis=1), np.fmin.reduce(high, axis=1)], axis=1)
        found.append((mean + deviation * ends).ravel())
    return np.concatenate(found)


def _searched(scorer: Scorer, probes: Floats) -> Partition:
    """Sums of Gaussians meet at no closed form, so bracket each change of winner and narrow it."""
    classes = scorer.classes
    steps = np.linspace(-6, 6, int(np.clip(_MIXTURE_PROBES // len(classes.means), 5, 97)))
    grid = classes.means + np.sqrt(classes.covariances[:, 0]) * steps
    points = np.sort(np.append(probes, grid))[None, :]
    winners = _winners(scorer, points[0])[None, :]
    leftmost, fractions = winners[0, :1], np.linspace(0, 1, _SUBDIVISIONS + 1)
    for _ in range(_ROUNDS):
        rows, columns = np.nonzero(winners[:, :-1] != winners[:, 1:])
        # Rounding makes the winner flicker between classes that coincide; that holds no error.
        if len(rows) > 2 * points.shape[1] + 4 * len(classes.means):
            break
        low, high = points[rows, columns, None], points[rows, columns + 1, None]
        points = low + (high - low) * fractions
        inner = _winners(scorer, points[:, 1:-1].ravel()).reshape(-1, _SUBDIVISIONS - 1)
        winners = np.column_stack([winners[rows, columns], inner, winners[rows, columns + 1]])
    rows, columns = np.nonzero(winners[:, :-1] != winners[:, 1:])
    boundaries = (points[rows, columns] + points[rows, columns + 1]) / 2
    return Partition(boundaries, np.append(leftmost, winners[rows, columns + 1]))


def _winners(scorer: Scorer, points: Floats) -> Indices:
    winners = np.empty(len(points), np.intp)
    for block in slices(len(points), max(1, _BLOCK_VALUES // scorer.width)):
        winners[block] = scorer.decide(points[None, block])
    return winners
