"""Descent on the Bayes error itself, at a bounded effort, never ending worse than it began."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.bhattacharyya import closest_pairs, log_pair_bounds, rival_pairs
from bayesproj.criteria.chain import Criterion, Gradients, objective
from bayesproj.criteria.coincidence import coinciding_classes
from bayesproj.criteria.error import white_error
from bayesproj.criteria.line import line_error
from bayesproj.criteria.pair_error import log_pair_error_sum
from bayesproj.criteria.posterior_error import PosteriorError
from bayesproj.criteria.prepare import present
from bayesproj.criteria.sampling import point_cost
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.search.descent import Descent, descend, steps

#: With fewer errors than this among the points, a descent on them would follow single points.
_LEAST_ERRORS = 40
_PATIENCE = 3
_NUDGE, _JOG = 1e-6, 0.02
_NEGLIGIBLE_PAIRS = 1e-4  # their share of the bound


class Effort(NamedTuple):
    n_points: int
    work: float  # caps the points, in the units of `point_cost`
    n_pairs: int
    max_steps: int
    tolerance: float  # on the relative gain of a step


#: For a fit that has other things to do: some tens of evaluations, of a millisecond or two each.
QUICK = Effort(n_points=2**12, work=4e6, n_pairs=64, max_steps=12, tolerance=1e-3)


def descend_error(
    white: GaussianClasses,
    start: Floats,
    effort: Effort = QUICK,
    random_state: int | np.random.Generator | None = 0,
) -> Descent:
    """Lower the Bayes error from the axes `start`, (k, n); the new axes are `.point`.

    The error is exact on one axis and for two Gaussians. Otherwise the descent runs on one set of
    points and another decides where it stops; where errors are too rare for that, it runs on the
    sum of the pairs' exact errors. `.value` is the log of the error, as far as it was measured.
    """
    white, rng = present(white), np.random.default_rng(random_state)
    if white.n_classes == 1 or len(start) == white.n_features:
        return Descent(start, np.nan, 0, "converged")
    with single_threaded_blas():
        found = _descend(white, start, effort, rng)
        if groups := coinciding_classes(white.project(found.point)):
            escaped = _descend(
                white, _past_kink(white, found.point, groups, effort, rng), effort, rng
            )
            return min(found, escaped, key=lambda descent: descent.value)
        return found


def _past_kink(
    white: GaussianClasses,
    axes: Floats,
    groups: list[tuple[int, ...]],
    effort: Effort,
    rng: np.random.Generator,
) -> Floats:
    """Peters' remedy where classes coincide: descend under slightly unequal priors.

    The nudge alone turns the kink into a small plateau, so the axes are jogged off that too.
    """
    priors = white.priors.copy()
    for group in groups:
        priors[list(group)] *= 1 + _NUDGE * np.linspace(-1, 1, len(group))
    jog = rng.normal(size=axes.shape)
    jog *= _JOG * np.linalg.norm(axes) / np.linalg.norm(jog)
    return _descend(white.with_priors(priors), axes + jog, effort, rng).point


def _descend(
    white: GaussianClasses, start: Floats, effort: Effort, rng: np.random.Generator
) -> Descent:
    if (exact := exact_criterion(white, len(start))) is not None:
        return descend(objective(white, exact), start, effort.tolerance, effort.max_steps)
    projected = white.project(start)
    n_points = int(min(effort.n_points, max(effort.work / point_cost(projected), 1024)))
    judge = PosteriorError(len(white.means), len(start), n_points, rng)
    before = judge.value(projected)
    if np.exp(before) * n_points < _LEAST_ERRORS:
        return _on_pair_errors(white, start, effort, rng)
    sampled = PosteriorError(len(white.means), len(start), n_points, rng)
    best, idle = Descent(start, before, 0, "converged"), 0
    for count, step in enumerate(steps(objective(white, sampled), start, first_move=0.05)):
        value = judge.value(white.project(step.point)) if count else before
        idle = 0 if value < best.value - effort.tolerance or not count else idle + 1
        if value < best.value:
            best = Descent(step.point, value, count, "converged")
        if idle == _PATIENCE:
            break
        if count == effort.max_steps:
            return best._replace(stop="step limit")
    return best


def exact_criterion(classes: GaussianClasses, k: int) -> Criterion | None:
    """The log of the error of `present` classes on k axes, where it needs no sampling."""
    if k == 1:
        return lambda projected: in_logs(line_error(projected))
    return log_pair_error_sum(rival_pairs(classes)) if len(classes.means) == 2 else None


def _on_pair_errors(
    white: GaussianClasses, start: Floats, effort: Effort, rng: np.random.Generator
) -> Descent:
    """Descend the sum of the closest pairs' errors, and keep the result if the true error fell."""
    projected = white.project(start)
    first, second = closest_pairs(projected, 16 * effort.n_pairs)
    bounds = log_pair_bounds(projected, (first, second))
    order = np.argsort(-bounds, kind="stable")[: effort.n_pairs]
    # Few pairs cost nothing, and one that is negligible now may not stay so.
    matter = bounds[order] > bounds.max() + np.log(_NEGLIGIBLE_PAIRS / len(order))
    order = order[matter | (np.arange(len(order)) < 32)]
    criterion = log_pair_error_sum((first[order], second[order]))
    found = descend(objective(white, criterion), start, effort.tolerance, effort.max_steps)
    seed, n_points = int(rng.integers(2**31)), max(effort.n_points, 2**12)
    before, after = (
        white_error(white.project(axes), 1e-3, n_points, seed) for axes in (start, found.point)
    )
    if after.value > before.value - np.hypot(before.standard_error, after.standard_error):
        found, after = Descent(start, 0.0, 0, "converged"), before
    return found._replace(value=float(np.log(max(after.value, 1e-300))))


def in_logs(gradients: Gradients) -> Gradients:
    """The log of a criterion, on which a descent's tolerance is relative."""
    value = max(gradients.value, 1e-300)
    return Gradients(float(np.log(value)), gradients.means / value, gradients.covariances / value)
