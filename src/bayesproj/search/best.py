"""The k axes on which Gaussian classes are least often confused."""

import numpy as np

from bayesproj.criteria.bhattacharyya import log_bound, log_pair_bounds, rival_pairs
from bayesproj.criteria.chain import objective
from bayesproj.criteria.diagonal_pairs import diagonalise
from bayesproj.criteria.error import BayesError, Seed, bhattacharyya_bound, white_error
from bayesproj.criteria.prepare import project
from bayesproj.criteria.sampling import MARGIN, MOST_WORK, point_cost
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.whitening import whiten
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.search.basins import best_basins, distinct, orthonormal, random_starts
from bayesproj.search.bayes_descent import QUICK, Effort, descend_error, exact_criterion
from bayesproj.search.canonical import canonical
from bayesproj.search.curve import CriterionName, best_axis
from bayesproj.search.descent import Descent, descend
from bayesproj.search.pair_starts import pair_starts
from bayesproj.search.result import Projection, Reason, check_criterion, checked_problem
from bayesproj.search.starts import FISHER_WEIGHT, SPREAD_WEIGHTS, spectral_starts

_THOROUGH = Effort(n_points=2**16, max_steps=60, tolerance=1e-5)
_RTOL = 2e-3
#: The most array entries that the pairs of one descent on the bound may take.
_PAIR_VALUES = 2**20
#: The most extra starts, and the work of one evaluation from all of them, about in nanoseconds.
_MOST_STARTS, _START_WORK = 24, 1e7


def best_projection(
    classes: GaussianClasses,
    k: int,
    criterion: CriterionName = "bayes",
    *,
    random_state: Seed = 0,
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
        starts = spectral_starts(white, k, (FISHER_WEIGHT, *SPREAD_WEIGHTS[1:]))
        found, *others = _least_bounds(white, starts, rng)
        if criterion == "bayes":
            least_error = _least_exact_error if exact_criterion(white, k) else _least_sampled_error
            optima = [orthonormal(optimum.point) for optimum in (found, *others)]
            found = least_error(white, [optima[0], starts[0], *optima[1:]], rng)
    return orthonormal(found.point) @ whitener, found.n_steps, found.stop


def _least_bounds(
    white: GaussianClasses, starts: list[Floats], rng: np.random.Generator
) -> list[Descent]:
    """Local optima of the log of the Bhattacharyya bound, the best first."""
    k, g, n_pairs = len(starts[0]), len(white.means), len(rival_pairs(white)[0])
    if n_pairs > (most := max(_PAIR_VALUES // (32 + k**2), 4 * g)):
        return [_least_bound_of_sampled_pairs(white, starts, most, rng)]
    function = objective(white, log_bound(white))
    count = _affordable_starts(white, k, n_pairs * (300 + 30 * k**2))
    found = best_basins(function, starts, 1 + min(count, 2))
    axes = canonical(white, found[0].point)
    extra = pair_starts(white, axes, 1 if g == 2 else count // 2, "bhattacharyya")
    extra += random_starts(white, k, count // 2, rng)
    return distinct(found + best_basins(function, extra, 1 + count // 6))


def _least_bound_of_sampled_pairs(
    white: GaussianClasses, starts: list[Floats], most: int, rng: np.random.Generator
) -> Descent:
    """Descend on a weighted sample of the pairs, drawn again as the axes move, while that gains."""
    first, second = pairs = rival_pairs(white)

    def measured(found: Descent) -> tuple[Descent, Floats]:
        logs = log_pair_bounds(white.project(found.point), pairs)
        return found._replace(value=np.logaddexp.reduce(logs), stop="converged"), logs

    def improved(last: Descent, logs: Floats) -> tuple[Descent, Floats]:
        # Priority sampling, by the root of each share: a minor pair may matter after a step.
        priorities = logs / 2 - np.log(1 - rng.random(len(logs)))
        kept, others = np.split(np.argpartition(-priorities, most), [most])
        log_factors = np.maximum(priorities[others[0]] - logs[kept] / 2, 0)
        function = objective(white, log_bound(white, (first[kept], second[kept]), log_factors))
        found = measured(descend(function, orthonormal(last.point), 1e-4, QUICK.max_steps))
        return found if found[0].value < last.value else (last, logs)

    warm_ups = (improved(*measured(Descent(start, np.nan, 0, "converged"))) for start in starts)
    (best, logs), before = min(warm_ups, key=lambda warm_up: warm_up[0].value), np.inf
    while best.value < before - _RTOL:
        before, (best, logs) = best.value, improved(best, logs)
    return best


def _least_exact_error(
    white: GaussianClasses, starts: list[Floats], rng: np.random.Generator
) -> Descent:
    k = len(starts[0])
    criterion = exact_criterion(white, k)
    assert criterion is not None
    # On a line, every order of the classes has an optimum of its own, so more starts pay.
    count = _affordable_starts(white, k, 30 * len(white.means) ** 2) if k == 1 else 0
    starts += pair_starts(white, starts[0], max(count, 1), "bayes")
    starts += random_starts(white, k, 2 * count, rng)
    best = best_basins(objective(white, criterion), starts, 3 + count // 8)[0]
    found = descend_error(white, orthonormal(best.point), _THOROUGH._replace(tolerance=1e-11), rng)
    return found._replace(n_steps=found.n_steps + best.n_steps)


def _least_sampled_error(
    white: GaussianClasses, starts: list[Floats], rng: np.random.Generator
) -> Descent:
    """A quick descent from each start, then a thorough one from the best of those.

    The result is compared on fresh points with the first two starts, which may beat it.
    """

    def lowest(candidates: list[Descent], rtol: float) -> Descent:
        seed = int(rng.integers(2**31))
        errors = [_estimate(white.project(each.point), rtol, seed).value for each in candidates]
        return candidates[np.argmin(errors)]

    # Sampled points turn with the basis, so only a canonical one gives the same path in any units.
    starts = [canonical(white, start) for start in starts]
    cost = QUICK.n_points * point_cost(white.project(starts[0]))
    count = _affordable_starts(white, len(starts[0]), cost) // 2
    # The bound counts classes that never win, and the error does not: the bound's optimum can lie
    # on a plateau that only a pair's own optimum leads off.
    tried = starts[: 2 + count // 2] + pair_starts(white, starts[0], 1 + count, "bayes")
    found = lowest([descend_error(white, start, QUICK, rng) for start in tried], 10 * _RTOL)
    found = descend_error(white, canonical(white, found.point), _THOROUGH, rng)
    rivals = [Descent(axes, np.nan, 0, "converged") for axes in starts[:2]]
    return lowest([found, *rivals], 3 * _RTOL)


def _affordable_starts(white: GaussianClasses, k: int, criterion_cost: float) -> int:
    """How many starts to add to the spectral ones. It depends on sizes alone, never on a clock."""
    cost = criterion_cost + white.covariances.size * (0.3 + k / 10)
    return int(min(_MOST_STARTS, _START_WORK // cost))


def _estimate(projected: GaussianClasses, rtol: float, seed: Seed) -> BayesError:
    most = max(int(MOST_WORK / 10 / point_cost(projected)), QUICK.n_points)
    return white_error(projected, rtol, most, seed)
