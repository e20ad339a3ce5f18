"""Placing the ramps and indicators of each column, and the units in which they are trained."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesproj.model.additive_member import SCORE_BOUND, Curves
from bayesproj.model.columns.step import Category
from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.statistics.levels import least_rows
from bayesproj.statistics.rows import Rows

#: The span in training of a ramp or an indicator, and of one standard deviation of a number.
_UNIT, _SCORE_UNIT = 0.8, 0.5


class CurveBasis(NamedTuple):
    """Curves, and how their features are trained.

    Attributes
    ----------
    curves : the step itself
    units : (d,) what each feature is multiplied by in training
    bends : (d,) whether it is a short ramp. Those start without weight, so that curves start
        straight.
    """

    curves: Curves
    units: Floats
    bends: Mask


class _Feature(NamedTuple):
    cell: int
    low: float
    high: float
    mean: float
    unit: float
    bends: bool = False


def fit_basis(rows: Rows, n_ramps: int) -> CurveBasis:
    """Up to `n_ramps` ramps for each number, and indicators for levels and for missing values."""
    X = rows.X.astype(np.float64, copy=False)
    n_missing = np.isnan(X).sum(axis=0)
    is_number = ~np.isin(np.arange(X.shape[1]), list(rows.levels))
    numbers = np.flatnonzero(is_number & (np.fmin.reduce(X) < np.fmax.reduce(X)))
    centres, scales = np.reshape([_centre_and_scale(X[:, at]) for at in numbers], (-1, 2)).T
    flagged = np.flatnonzero(is_number & (n_missing >= least_rows(len(X))) & (n_missing < len(X)))
    fitted = (Category.fit(rows, column) for column in sorted(rows.levels))
    categories = tuple(category for category in fitted if category.levels)
    none = np.empty(0, np.float32)
    curves = Curves(numbers, centres, scales, flagged, categories, numbers[:0], none, none, none)
    features: list[_Feature] = []
    n_with_ramps = len(numbers) + len(flagged)
    for at, cell in enumerate(curves.cells(X)):
        known = np.sort(cell[~np.isnan(cell)])
        if at < len(numbers):
            features += _ramps(at, known, n_ramps)
        elif at < n_with_ramps:
            features.append(_Feature(at, 0, 1, float(known.mean()), _UNIT))
        else:
            shares = enumerate(np.bincount(known.astype(np.intp)) / max(len(known), 1))
            features += [_Feature(at, low, low, share, _UNIT) for low, share in shares]
    table = np.array(features, np.float32).reshape(-1, len(_Feature._fields))
    cells, lows, highs, means, units, bends = table.T.copy()
    sources, highs = cells.astype(np.intp), highs[cells < n_with_ramps]
    curves = replace(curves, sources=sources, lows=lows, highs=highs, means=means)
    return CurveBasis(curves, units, bends > 0)


def _centre_and_scale(values: Floats) -> tuple[float, float]:
    """The median, and a standard deviation that outliers don't inflate unless most values tie.

    The scale's sign puts the longer tail on top, so that negating a column changes nothing.
    """
    values = values[~np.isnan(values)]
    least, lower, median, upper, greatest = np.quantile(values, np.linspace(0, 1, 5))
    span = greatest - least
    sign = 1 if np.mean((values - median) / span) > -1e-9 else -1
    if ((values == least) | (values == greatest)).all():
        return median, sign * span / 2
    return median, sign * ((upper - lower) / 1.35 or span * (values / span).std())


def _ramps(cell: int, scores: Floats, n_ramps: int) -> list[_Feature]:
    """One ramp over all of the sorted scores, and a short one between each pair of quantiles."""
    whole = _Feature(cell, -SCORE_BOUND, SCORE_BOUND, float(scores.mean()), _SCORE_UNIT)
    places = np.linspace(0, len(scores) - 1, n_ramps + 1).astype(np.intp)
    n_least = int(scores.searchsorted(scores[0], "right"))
    if n_least * n_ramps > len(scores):  # a common floor, such as 0, differs from any amount
        places = np.append(places, n_least)
    knots = np.unique(scores.take(places, mode="clip"))
    if len(knots) <= 2:
        return [whole]
    features = [whole]
    for low, high in pairwise(knots):
        mean = float(scores.clip(low, high).mean(dtype=np.float64))
        features.append(_Feature(cell, low, high, mean, _UNIT / max(high - low, 1e-12), True))
    return features
