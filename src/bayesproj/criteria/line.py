"""The exact Bayes error on one axis, and its derivatives: Peters' equations 4 and 5.

The line falls into intervals, each won by one class. The error is a sum of normal tail areas, and
its derivatives are sums over the boundaries. Every Gaussian must have a positive weight.
"""

import math

import numpy as np

from bayesproj.criteria.boundaries import (
    REACH,
    LineGaussians,
    LineRule,
    decision_rule,
    winning_interval,
)
from bayesproj.criteria.chain import Gradients
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, Indices


def line_error(projected: GaussianClasses) -> Gradients:
    """The error of one-dimensional classes, to full relative accuracy however small it is."""
    lost, by_mean, by_variance = lost_masses(
        LineGaussians.of(projected), decision_rule(projected), projected.owners
    )
    return Gradients(float(lost.sum()), by_mean.T, by_variance.T[:, :, None])


def lost_masses(
    lines: LineGaussians, rule: LineRule, owners: Indices
) -> tuple[Floats, Floats, Floats]:
    """Each Gaussian's mass where its class loses, and the error's gradients in its moments.

    All are (lines, g).
    """
    edges, weights = _edges(lines, rule), np.exp(lines.log_weights)
    loses = (owners[:, None] != rule.winners[:, None, :]).astype(np.float64)
    # The boundaries move too, but to first order that costs nothing: the densities meet there.
    flows = np.diff(loses) * np.exp(-(edges**2) / 2)
    heights = weights / (lines.deviations * math.sqrt(2 * math.pi))
    return (
        weights * (_interval_masses(edges) * loses).sum(axis=2),
        heights * flows.sum(axis=2),
        heights * (flows * edges).sum(axis=2) / (2 * lines.deviations),
    )


def line_confusion(projected: GaussianClasses) -> Floats:
    """The probability that a point is of class i and is given to class j, (m, m)."""
    rule = decision_rule(projected)
    masses = (
        _interval_masses(_edges(LineGaussians.of(projected), rule))[0] * projected.weights[:, None]
    )
    confusion = np.zeros((projected.n_classes, projected.n_classes))
    np.add.at(confusion, (projected.owners[:, None], rule.winners), masses)
    return confusion


def two_class_line_error(shift: Floats, width: Floats, narrow: Floats, wide: Floats) -> Floats:
    """The error of N(0, 1) with weight `narrow` against N(shift, width²) with weight `wide`."""
    edges = np.stack(winning_interval(shift, width, np.log(narrow / wide)), axis=-1)
    never = np.isnan(edges[..., 0])
    edges[never] = 0
    own = _interval_masses(edges)
    other = _interval_masses((edges - shift[..., None]) / width[..., None])
    errors = narrow * (own[..., 0] + own[..., 2]) + wide * other[..., 1]
    return np.where(never, np.minimum(narrow, wide), errors)


def _edges(lines: LineGaussians, rule: LineRule) -> Floats:
    """The boundaries in each Gaussian's standard deviations from its mean, (lines, g, b)."""
    return (rule.boundaries[:, None, :] - lines.means[:, :, None]) / lines.deviations[:, :, None]


def _interval_masses(edges: Floats) -> Floats:
    """Standard normal masses between edges (..., b), and beyond both ends; (..., b + 1)."""
    # The distribution function is held as whole + part, so that no tail is subtracted from 1.
    whole, part = np.zeros((2, *edges.shape[:-1], edges.shape[-1] + 2))
    whole[..., 1:-1], whole[..., -1] = edges > 0, 1
    part[..., 1:-1] = _tail_areas(edges) * (1 - 2 * whole[..., 1:-1])
    return np.asarray(np.diff(whole) + np.diff(part))


def _tail_areas(edges: Floats) -> Floats:
    """The standard normal mass beyond each edge, on its side away from zero."""
    # The standard library's erfc is used because importing SciPy takes longer than a small fit.
    areas = np.zeros(edges.shape)
    near = np.abs(edges) < REACH
    arguments = (np.abs(edges[near]) / math.sqrt(2)).tolist()
    areas[near] = np.fromiter(map(math.erfc, arguments), np.float64, len(arguments)) / 2
    return areas
