"""The k axes on which Gaussian classes are least often confused."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from bayesproj.criteria.bhattacharyya import log_bound, rival_pairs, sampled_pairs
from bayesproj.criteria.chain import Criterion, Gradients, objective
from bayesproj.criteria.error import (
    BayesError,
    Seed,
    bhattacharyya_bound,
    exact_criterion,
    white_error,
)
from bayesproj.criteria.pair_error import diagonalise, log_pair_error_sum
from bayesproj.criteria.prepare import coinciding_classes, present, project
from bayesproj.criteria.sampling import MARGIN, MOST_WORK, InClasses, point_cost, sampled_gradients
from bayesproj.gaussians.classes import GaussianClasses, whiten
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import BLOCK_VALUES, Floats
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.search.curve import CriterionName, best_axis
from bayesproj.search.descent import Descent, best_basins, descend, distinct, orthonormal
from bayesproj.search.starts import canonical, pair_starts, random_starts, spectral_starts

#: Below this error, the sum of the pairs' errors is a better guide than sampled points are.
_RARE_ERROR = 0.02
#: Where classes coincide, their priors and the axes are changed by about this share.
_NUDGE = 0.01


class Effort(NamedTuple):
    """Limits on a descent: the points of one evaluation, the steps, and a step's least gain."""

    n_points: int
    max_steps: int
    tolerance: float


#: For a fit that has other things to do: about ten evaluations, of a millisecond each.
QUICK = Effort(n_points=2**11, max_steps=8, tolerance=1e-3)


def descend_error(
    white: GaussianClasses, start: Floats, effort: Effort = QUICK, random_state: Seed = 0
) -> Descent:
    """Lower the Bayes error from the axes `start`, (k, n). The new axes are the result's `point`.

    Its `value` is the log of the error as the descent measured it. If classes coincide at the end,
    Peters' remedy applies: descend under slightly unequal priors, and then under the true ones.
    """
    white, rng = present(white), np.random.default_rng(random_state)
    if white.n_classes == 1 or len(start) == white.n_features:
        return Descent(start, np.nan)

    def descent(classes: GaussianClasses, axes: Floats) -> Descent:
        criterion = _log_error(classes.project(axes), effort, int(rng.integers(2**31)))
        return descend(objective(classes, criterion), axes, effort.tolerance, effort.max_steps)

    with single_threaded_blas():
        found = descent(white, start)
        if not coinciding_classes(white.project(found.point)):
            return found
        # Unequal priors turn the kink into a small plateau, so the axes are moved off that too.
        priors = white.priors * (1 + _NUDGE * np.linspace(-1, 1, white.n_classes) / 2)
        move = rng.normal(size=start.shape) * (_NUDGE / np.sqrt(white.n_features))
        escaped = descent(white, descent(white.with_priors(priors), found.point + move).point)
        return escaped if escaped.value < found.value else found


def _log_error(start: GaussianClasses, effort: Effort, seed: int) -> Criterion:
    """The closest measure of the log of the error that the effort allows, near these classes."""
    if exact := exact_criterion(start, start.n_features):
        return exact
    # Points that take more than a microsecond to score are fewer in proportion.
    n_points = max(int(effort.n_points / max(point_cost(start) / 1e3, 1)), 1024)

    def sampled(projected: GaussianClasses) -> Gradients:
        proposal, rng = InClasses(Scorer(projected)), np.random.default_rng(seed)
        return sampled_gradients(proposal, n_points, rng).in_logs()

    if sampled(start).value > np.log(_RARE_ERROR):
        return sampled
    return log_pair_error_sum(sampled_pairs(start, min(effort.n_points // 64, 512))[0])


Reason: TypeAlias = Literal["global optimum", "converged", "step limit", "plateau", "expansion"]
_THOROUGH = Effort(n_points=2**16, max_steps=30, tolerance=1e-5)
_RTOL = 2e-3
#: The most extra starts, and the work of one evaluation from all of them, about in nanoseconds.
_MOST_STARTS, _START_WORK = 24, 1e7


@dataclass(frozen=True, eq=False)
class Projection:
    """The axes that a search found.

    Attributes
    ----------
    components : (k, n), in the canonical basis: white, in order of how much they separate
    value : the criterion on these axes, under the true priors
    stop : why the search ended
        "global optimum": no axes do better;
        "converged": the best of the local optima that were reached;
        "step limit": the value was still falling slowly;
        "plateau": no axes were found that beat always guessing the likeliest class;
        "expansion": a closed-form approximation, with no search.
    criterion : "bayes" or "bhattacharyya"
    standard_error : of a sampled value, which is taken on points that the search never saw
    n_steps : of the last descent
    """

    components: Floats
    value: float
    stop: Reason
    criterion: CriterionName
    standard_error: float = 0.0
    n_steps: int = 0


def check_criterion(criterion: object) -> None:
    if criterion not in get_args(CriterionName):
        raise ValueError(f'criterion must be "bayes" or "bhattacharyya", not {criterion!r}.')


def checked_problem(classes: GaussianClasses, k: object) -> GaussianClasses:
    """The classes that are `present`, once k is known to suit them."""
    classes = present(classes)
    if isinstance(k, bool) or not (isinstance(k, Integral) and 1 <= int(k) <= classes.n_features):
        raise ValueError(
            f"the number of axes must be an integer from 1 to the {classes.n_features} features, "
            f"but is {k!r}."
        )
    if classes.n_classes < 2:
        raise ValueError(
            "only 1 class has a positive prior, so all axes are equally good. "
            "Give at least 2 classes a prior."
        )
    return classes


def require_two_gaussians(classes: GaussianClasses, method: str, remedy: str) -> None:
    if len(classes.means) > 2:
        found = f"{classes.n_classes} classes"
        if len(classes.means) > classes.n_classes:
            found += f" made of {len(classes.means)} Gaussians"
        raise ValueError(
            f"{method} is for two classes of one Gaussian each, but there are {found}. {remedy}"
        )


def best_projection(
    classes: GaussianClasses, k: int, criterion: CriterionName = "bayes", *, random_state: Seed = 0
) -> Projection:
    """The k axes that minimise the Bayes error, or its Bhattacharyya bound.

    For two Gaussians and one axis this is the global optimum. Otherwise it is the best of many
    descents, from spectral starts, pairs' optima and random blends; there are fewer starts the
    larger the problem. Up to the sampling error, the Bayes result is no worse than Fisher's axes
    or the Bhattacharyya result.

    Parameters
    ----------
    classes : the model
    k : the number of axes, from 1 to the number of features
    criterion : "bayes", or "bhattacharyya", which is quicker and usually close
    random_state : seeds the random starts and the points

    Returns
    -------
    Projection
        The `components`, the criterion's `value` on them, and why the search stopped.

    References
    ----------
    B. C. Peters, *On Differentiating the Probability of Error in the Multipopulation Feature
    Selection Problem*, NASA CR-134217, 1974.

    Examples
    --------
    >>> from bayesproj import GaussianClasses
    >>> classes = GaussianClasses([[0, 0], [2, 0]], [np.eye(2), np.eye(2)])
    >>> best = best_projection(classes, 1)
    >>> abs(best.components).round(3).tolist(), best.stop
    ([[1.0, 0.0]], 'global optimum')
    """
    check_criterion(criterion)
    classes, rng = checked_problem(classes, k), np.random.default_rng(random_state)
    axes, n_steps, stop = _search(classes, int(k), criterion, rng)
    with single_threaded_blas():
        components = canonical(classes, axes)
        if criterion == "bhattacharyya":
            bound = bhattacharyya_bound(classes, components)
            return Projection(components, bound, stop, criterion, 0.0, n_steps)
        error = _estimate(project(classes, components).white, _RTOL, rng)
    guessing = float(np.sort(classes.priors)[:-1].sum())
    if error.value + MARGIN * error.standard_error >= guessing * (1 - 1e-9):
        stop = "plateau"
    return Projection(components, error.value, stop, criterion, error.standard_error, n_steps)


def _search(
    classes: GaussianClasses, k: int, criterion: CriterionName, rng: np.random.Generator
) -> tuple[Floats, int, Reason]:
    """The best axes, the number of steps of the last descent, and why it stopped."""
    if k == 1 and len(classes.means) == 2:
        pair, basis = diagonalise(classes, rival_pairs(classes))
        return best_axis(pair, criterion)[None] @ basis[0], 0, "global optimum"
    with single_threaded_blas():
        white, whitener = whiten(classes)
        if k == classes.n_features:
            return whitener, 0, "global optimum"
        starts = spectral_starts(white, k)
        found, *others = _least_bounds(white, starts, rng)
        if criterion == "bayes":
            optima = [optimum.point for optimum in (found, *others)]
            found = _least_error(white, [optima[0], starts[0], *optima[1:]], rng)
    return orthonormal(found.point) @ whitener, found.n_steps, found.stop


def _least_bounds(
    white: GaussianClasses, starts: list[Floats], rng: np.random.Generator
) -> list[Descent]:
    """Local optima of the log of the Bhattacharyya bound, the best first."""
    k, g = len(starts[0]), len(white.means)
    most = max(16 * BLOCK_VALUES // (32 + k**2), 4 * g)
    pairs, log_counts = sampled_pairs(white.project(starts[1]), most)
    function = objective(white, log_bound(white, pairs, log_counts))
    count = _affordable_starts(white, k, len(log_counts) * (300 + 30 * k**2))
    found = best_basins(function, starts, 1 + min(count, 2), tolerance=1e-10 if count else 1e-4)
    axes = canonical(white, found[0].point)
    extra = pair_starts(white, axes, 1 if g == 2 else count // 2, "bhattacharyya")
    extra += random_starts(white, k, count // 2, rng)
    return distinct(found + best_basins(function, extra, 1 + count // 6))


def _least_error(white: GaussianClasses, starts: list[Floats], rng: np.random.Generator) -> Descent:
    """A short descent from each start, then a thorough one from the best of those."""
    # Sampled points turn with the basis, so only a canonical one gives the same path in any units.
    starts, k = [canonical(white, start) for start in starts], len(starts[0])
    exact = exact_criterion(white, k)
    cost = 30 * len(white.means) ** 2 if exact else 2**13 * point_cost(white.project(starts[0]))
    count = _affordable_starts(white, k, cost)
    # The bound counts classes that never win, and the error does not: the bound's optimum can lie
    # on a plateau that only a pair's own optimum leads off.
    starts = starts[: 2 + count // 2] + pair_starts(white, starts[0], 1 + count, "bayes")
    if exact:
        # On a line, every order of the classes has an optimum of its own, so more starts pay.
        starts += random_starts(white, k, 2 * count if k == 1 else 0, rng)
        best = best_basins(objective(white, exact), starts, 3 + count // 8 * (k == 1))[0]
        return descend_error(white, orthonormal(best.point), _THOROUGH._replace(tolerance=1e-11))

    def lowest(candidates: list[Descent], rtol: float) -> Descent:
        errors = [_estimate(white.project(each.point), rtol, 0).value for each in candidates]
        return candidates[np.argmin(errors)]

    found = lowest([descend_error(white, start, QUICK, rng) for start in starts], 10 * _RTOL)
    found = descend_error(white, canonical(white, found.point), _THOROUGH, rng)
    return lowest([found, *(Descent(axes, np.nan) for axes in starts[:2])], 3 * _RTOL)


def _affordable_starts(white: GaussianClasses, k: int, criterion_cost: float) -> int:
    """How many starts to add to the spectral ones. It depends on sizes alone, never on a clock."""
    cost = criterion_cost + white.covariances.size * (0.3 + k / 10)
    return int(min(_MOST_STARTS, _START_WORK // cost))


def _estimate(projected: GaussianClasses, rtol: float, seed: Seed) -> BayesError:
    most = max(int(MOST_WORK / 10 / point_cost(projected)), QUICK.n_points)
    return white_error(projected, rtol, most, seed)
