"""Fitting the additive member: its curves, its size, the length of its training and its doubts."""

from dataclasses import replace
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from bayesproj.additive.training import PILE_BYTES, AdditiveTraining
from bayesproj.gaussians.scoring import log_softmax
from bayesproj.model.additive_member import (
    LEAST_BLOCK_ROWS,
    SCORE_BOUND,
    AdditiveMember,
    AdditiveParameters,
    Curves,
)
from bayesproj.model.columns.step import Category
from bayesproj.projection.problem import Problem
from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.statistics.levels import least_rows
from bayesproj.statistics.rows import Rows
from bayesproj.validation.held_out import HeldOut

#: The span in training of a ramp or an indicator, and of one standard deviation of a number.
_UNIT, _SCORE_UNIT = 0.8, 0.5
#: Wide tables get fewer ramps to a column, so as to have about this many features at most.
_MOST_FEATURES = 1_500


class Basis(NamedTuple):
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


def fit_basis(rows: Rows, n_ramps: int) -> Basis:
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
    return Basis(curves, units, bends > 0)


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


def small_model(n_rows: int, n_columns: int, n_classes: int) -> AdditiveParameters:
    """A model that is quick to train, and is held back enough for small or noisy tables."""
    return AdditiveParameters(
        n_subclasses=max(min(96 // n_classes, 16), 2),
        n_ramps=min(int(n_rows**0.5 / 1.5), 20, _MOST_FEATURES // n_columns - 1),
        batch_rows=min(n_rows, 128),
        decay=20 / n_rows**0.5,
        most_steps=int(np.clip(22 * n_rows**0.5, 600, 1_600)),
    )


def large_model(n_rows: int, n_columns: int, n_classes: int) -> AdditiveParameters:
    """A model that grows with many rows, and whose schedule takes in each of them at least once."""
    # It is among few columns that many Gaussians can follow a boundary closely.
    n_gaussians = max(6_000 // n_columns, 128)
    return AdditiveParameters(
        n_axes=48 if n_classes > 4 else 32,
        n_subclasses=max(min(n_gaussians // n_classes, int(n_rows**0.25 * 4), 96), 2),
        n_ramps=min(32, _MOST_FEATURES // 2 // n_columns - 1),
        batch_rows=256,
        every_row=True,
        spread=0.5,
        axis_rate=0.1,
        gate_rate=0.005,
        dropout=0.0,
        sparsity=0.0,
        decay=4 / n_rows**0.5,
        most_steps=max(int(60 * n_rows**0.35), -(-n_rows // 256)),
    )


def validate_additive(
    problem: Problem, parameters: AdditiveParameters, held_out: HeldOut, rival: float = np.inf
) -> tuple[AdditiveMember, Floats] | None:
    """Train a model for each fold of `held_out` and a final one, up to the least log loss there.

    Returns
    -------
    member, log_probabilities
        The final model, and the calibrated predictions (m, rows) of the rows held out.
        There is no result if the loss is still above twice the `rival` after 500 steps.
    """
    splits, least, step = [fold.split for fold in problem.folds[: held_out.n_folds]], np.inf, 12
    with SpooledTemporaryFile(PILE_BYTES) as scratch:
        training = AdditiveTraining(problem, parameters, splits, scratch)
        tests = [training.cells[:, split.test] for split in splits]
        step = max(step, -(-training.n_rows // parameters.batch_rows))  # every row counts
        while True:
            training.run_to(step := min(step, parameters.most_steps))
            scores = np.hstack([training.member(at).scores_of(x) for at, x in enumerate(tests)])
            if (loss := held_out.log_loss(scores)) < least:
                least, member, best = loss, training.member(-1), scores
            if step > 500 and least > 2 * rival + 0.05:
                return None
            if step == parameters.most_steps or step > 2 * member.parameters.n_steps + 100:
                break
            step += step // 3
    temperature = held_out.temperature(best)
    member = replace(member, parameters=member.parameters._replace(temperature=temperature))
    return _with_doubts(member, training.cells), log_softmax(best / temperature)


def fit_additive(problem: Problem, parameters: AdditiveParameters) -> AdditiveMember:
    """The member that the parameters describe, without validation."""
    with SpooledTemporaryFile(PILE_BYTES) as scratch:
        training = AdditiveTraining(problem, parameters, [], scratch)
        training.run_to(parameters.n_steps)
    return _with_doubts(training.member(0), training.cells)


def _with_doubts(member: AdditiveMember, cells: Floats) -> AdditiveMember:
    """The member with its doubts, each measured by hiding one cell in some of the rows."""
    n_rows, axes = cells.shape[1], member.components
    features = member.curves.features(cells[:, :: -(-n_rows // LEAST_BLOCK_ROWS)])
    points, rows = axes @ features, np.arange(features.shape[1])
    scores, doubts = member.scores_at(points), member.doubts.copy()
    second, first = np.argsort(scores, axis=0)[-2:]
    for cell in np.flatnonzero(np.isnan(cells).sum(axis=1) < least_rows(n_rows)):
        own = member.curves.sources == cell
        change = scores - member.scores_at(points - axes[:, own] @ features[own])
        doubts[cell] = np.mean((change[first, rows] - change[second, rows]) ** 2)
    return replace(member, doubts=doubts / member.parameters.temperature**2)
