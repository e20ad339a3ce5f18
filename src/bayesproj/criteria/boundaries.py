"""Where on a line each class wins. Every Gaussian must have a positive weight."""

from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.cache import cache_blocks

REACH = 38.0  # standard deviations beyond which a tail underflows
_MIXTURE_PROBES = 2**13
_SUBDIVISIONS, _ROUNDS = 32, 7  # locate a mixture's boundary to 3e-11 of the probes' spacing


class LineGaussians(NamedTuple):
    """g Gaussians on each of several lines; every array is (lines, g)."""

    means: Floats
    deviations: Floats
    log_weights: Floats

    @staticmethod
    def of(projected: GaussianClasses) -> "LineGaussians":
        deviations = np.sqrt(projected.covariances[:, 0].T)
        return LineGaussians(projected.means.T, deviations, np.log(projected.weights)[None])


class LineRule(NamedTuple):
    """The Bayes rule on each line: increasing boundaries, and the winner of each interval."""

    boundaries: Floats  # (lines, b); a line with fewer has the same winner on both sides of some
    winners: Indices  # (lines, b + 1)


def decision_rule(projected: GaussianClasses) -> LineRule:
    """The Bayes rule of one-dimensional classes, as a single line."""
    lines = LineGaussians.of(projected)
    if len(projected.means) > projected.n_classes:
        return _mixture_rule(Scorer(projected), _knots(lines)[0])
    boundaries, winners = upper_envelope(lines)
    return LineRule(boundaries, projected.owners[winners])


def upper_envelope(lines: LineGaussians) -> LineRule:
    """The rule on each line when every Gaussian is a class of its own."""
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
    return LineRule(knots[rows, kept + 1], np.hstack([winners[:, :1], winners[rows, kept + 1]]))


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


def _mixture_rule(scorer: Scorer, knots: Floats) -> LineRule:
    """Sums of Gaussians meet at no closed form, so bracket each change of winner and narrow it."""
    classes = scorer.classes
    steps = np.linspace(-6, 6, int(np.clip(_MIXTURE_PROBES // len(classes.means), 5, 97)))
    grid = classes.means + np.sqrt(classes.covariances[:, 0]) * steps
    points = np.sort(np.concatenate([knots, (knots[:-1] + knots[1:]) / 2, grid.ravel()]))[None, :]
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
    return LineRule(boundaries[None], np.append(leftmost, winners[rows, columns + 1])[None])


def _winners(scorer: Scorer, points: Floats) -> Indices:
    blocks = cache_blocks(len(points), scorer.width)
    return np.concatenate([np.empty(0, np.intp), *(scorer.decide(points[None, b]) for b in blocks)])
