"""The globally best single axis for two Gaussians, from a one-parameter curve.

For given projected variances, both criteria improve with the gap between the projected means. So
the best axis has the largest gap for its variances, and lies on w(t) = (Σ₁ − t Σ₂)⁻¹ Δ with t
outside the range of the eigenvalues. The curve runs from one extreme eigenvector through Fisher's
axis to the other, and on the pair's own axes each point of it costs O(n).
"""

from typing import Literal, TypeAlias

import numpy as np

from bayesproj.criteria.line import interval_masses, winning_interval
from bayesproj.criteria.pair_error import DiagonalPairs
from bayesproj.runtime.arrays import Floats

CriterionName: TypeAlias = Literal["bayes", "bhattacharyya"]

#: The parameter is the log-ratio of the distances to the two poles, so each end is well resolved.
_GRID = np.linspace(-56, 56, 897)
#: If Δ has no part along an extreme eigenvector the curve breaks into straight pieces. This much
#: of one rounds the corners, and changes the optimum by far less.
_LEAST_END_GAP = 1e-9
#: So many of the lowest local minima on the grid are narrowed, each to this width.
_BASINS, _RESOLUTION = 4, 2e-7
_UNDERFLOW = 1e-290


def best_axis(pair: DiagonalPairs, criterion: CriterionName) -> Floats:
    """The best unit axis for the one pair in `pair`, in that pair's coordinates, (n,)."""
    values = log_criterion(pair, curve(pair, _GRID), criterion)
    padded = np.concatenate([[np.inf], values, [np.inf]])
    minima = np.flatnonzero((values < padded[:-2]) & (values <= padded[2:]))
    # Where the curve stands still, rounding makes many equal minima. One of each is kept.
    _, distinct = np.unique(np.round(values[minima], 10), return_index=True)
    places, reach = _GRID[minima[distinct[:_BASINS]]], _GRID[1] - _GRID[0]
    while reach > _RESOLUTION:
        offsets, spacing = np.linspace(-reach, reach, 33, retstep=True)
        trials = places[:, None] + offsets
        values = log_criterion(pair, curve(pair, trials), criterion)
        places, reach = trials[range(len(trials)), values.argmin(axis=1)], spacing
    axis = curve(pair, places[values.min(axis=1).argmin()])
    return np.asarray(axis / np.linalg.norm(axis))


def curve(pair: DiagonalPairs, places: Floats) -> Floats:
    """The axes at the given values of the parameter, not normalised; (..., n)."""
    first, second, differences = pair.first[0], pair.second[0], pair.differences[0].copy()
    differences /= np.abs(differences).max() or 1.0
    ends = [0, -1]
    differences[ends] = np.copysign(
        np.maximum(np.abs(differences[ends]), _LEAST_END_GAP), differences[ends]
    )
    ratios = first / second
    poles = np.abs(ratios - ratios[[0, -1], None]) * second
    poles = poles / (poles.max(axis=1, keepdims=True) + 1e-60) + 1e-60
    return np.asarray(differences / (np.exp(np.multiply.outer(places, [0.5, -0.5])) @ poles))


def log_criterion(pair: DiagonalPairs, axes: Floats, criterion: CriterionName) -> Floats:
    """The log of the criterion on each axis (..., n).

    Where one class wins everywhere the error is flat. There the value is raised by how far the
    other is from winning, which leads a search to the plateau's edge.
    """
    squares = axes**2
    first, second = squares @ pair.first[0], squares @ pair.second[0]
    gap = axes @ pair.differences[0]
    if criterion == "bhattacharyya":
        spread = np.log1p((first - second) / first * ((first - second) / second) / 4)
        return np.asarray(pair.log_weights.mean() - gap**2 / (first + second) / 4 - spread / 4)
    weights = np.exp(pair.log_weights[0])
    narrow, wide = np.where(first <= second, *weights), np.where(first <= second, *weights[::-1])
    deviation = np.sqrt(np.minimum(first, second))
    gap, width = gap / deviation, np.sqrt(np.maximum(first, second)) / deviation
    edges = np.stack(winning_interval(gap, width, np.log(narrow / wide)), axis=-1)
    edges = np.nan_to_num(edges, nan=0, posinf=np.inf, neginf=-np.inf)  # the narrow one never wins
    own, other = (interval_masses(x) for x in (edges, (edges - gap[..., None]) / width[..., None]))
    errors = np.minimum(narrow * (own[..., 0] + own[..., 2]) + wide * other[..., 1], weights.min())
    lead = np.log(narrow / wide * width) + gap**2 / (2 * (width**2 - 1) + 1e-200)
    # Beyond underflow the error's exponent still ranks the axes.
    exponent = np.minimum(-((gap / (1 + width)) ** 2) / 2 - 10, np.log(_UNDERFLOW))
    logs = np.where(errors > _UNDERFLOW, np.log(np.maximum(errors, _UNDERFLOW)), exponent)
    return np.asarray(logs - np.minimum(lead, 0))
