"""The k axes on which Gaussian classes are least often confused."""

import numpy as np

from bayesproj.criteria.bhattacharyya import rival_pairs
from bayesproj.criteria.chain import objective
from bayesproj.criteria.error import BayesError, bhattacharyya_bound, white_error
from bayesproj.criteria.pair_frames import diagonalise
from bayesproj.criteria.plane import plane_error, suits_plane
from bayesproj.criteria.prepare import project
from bayesproj.criteria.sampling import MARGIN, point_cost
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.whitening import whiten
from bayesproj.runtime.arrays import Floats
from bayesproj.search.basins import best_basins, orthonormal, random_starts
from bayesproj.search.bayes_descent import QUICK, Effort, descend_error, exact_criterion, in_logs
from bayesproj.search.bound_descent import affordable_starts, least_bounds
from bayesproj.search.curve import CriterionName, best_axis
from bayesproj.search.descent import Descent, descend
from bayesproj.search.pair_starts import pair_starts
from bayesproj.search.result import (
    Projection,
    Reason,
    canonical,
    check_criterion,
    checked_problem,
    suitable_threads,
)
from bayesproj.search.starts import FISHER_WEIGHT, SPREAD_WEIGHTS, spectral_starts

_EXACT = Effort(n_points=0, work=0, n_pairs=1, max_steps=500, tolerance=1e-11)
_THOROUGH = Effort(n_points=2**14, work=4e7, n_pairs=512, max_steps=40, tolerance=1e-4)
_FINAL = _THOROUGH._replace(n_points=2**17, work=1e8, max_steps=25)
_RTOL = 2e-3
_ESTIMATE_WORK = 1e9  # for one estimate of the error, in the units of `point_cost`
_PLATEAU = 1e-9


def best_projection(
    classes: GaussianClasses,
    k: int,
    criterion: CriterionName = "bayes",
    *,
    random_state: int | np.random.Generator | None = 0,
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
    with suitable_threads(classes):
        axes, n_steps, stop = _search(classes, int(k), criterion, rng)
        components = canonical(classes, axes)
        if criterion == "bhattacharyya":
            bound = bhattacharyya_bound(classes, components)
            return Projection(components, bound, stop, criterion, 0.0, n_steps)
        error = _estimate(project(classes, components).white, _RTOL, rng)
    if _on_plateau(classes, error):
        stop = "plateau"
    return Projection(components, error.value, stop, criterion, error.standard_error, n_steps)


def _search(
    classes: GaussianClasses, k: int, criterion: CriterionName, rng: np.random.Generator
) -> tuple[Floats, int, Reason]:
    if k == 1 and len(classes.means) == 2:
        frame, basis = diagonalise(classes, rival_pairs(classes))
        return best_axis(frame, criterion)[None] @ basis[0], 0, "global optimum"
    white, whitener = whiten(classes)
    if k == classes.n_features:
        return whitener, 0, "global optimum"
    starts = spectral_starts(white, k, (FISHER_WEIGHT, *SPREAD_WEIGHTS[1:]))
    optima = least_bounds(white, starts, rng)
    if criterion == "bhattacharyya":
        found = optima[0]
    elif exact_criterion(white, k):
        found = _least_exact_error(white, [optimum.point for optimum in optima] + starts, rng)
    else:
        found = _least_sampled_error(white, [optimum.point for optimum in optima], starts[0], rng)
    return orthonormal(found.point) @ whitener, found.n_steps, found.stop


def _least_exact_error(
    white: GaussianClasses, starts: list[Floats], rng: np.random.Generator
) -> Descent:
    k, n_gaussians = len(starts[0]), len(white.means)
    criterion = exact_criterion(white, k)
    assert criterion is not None
    # On a line, every order of the classes is a basin of its own, so more starts pay.
    count = affordable_starts(white, k, 30 * n_gaussians**2) if k == 1 else 8
    extra = pair_starts(white, starts[0], max(count, 1), "bayes")
    extra += random_starts(white, k, 2 * count if k == 1 else 0, rng)
    optima = best_basins(objective(white, criterion), starts + extra, 2 + count // 6)
    found = descend_error(white, orthonormal(optima[0].point), _EXACT, rng)
    return found._replace(n_steps=found.n_steps + optima[0].n_steps)


def _least_sampled_error(
    white: GaussianClasses, optima: list[Floats], fisher: Floats, rng: np.random.Generator
) -> Descent:
    projected = white.project(fisher)
    count = affordable_starts(white, len(fisher), QUICK.n_points * point_cost(projected)) // 2
    # The bound counts classes that never win, and the error does not: the bound's optimum can lie
    # on a plateau that only a pair's own optimum leads off.
    starts = [*optima[: 1 + count // 2], fisher, *pair_starts(white, optima[0], 1 + count, "bayes")]
    # Sampled points turn with the basis, so only a canonical one gives the same path in any units.
    warm_ups = [descend_error(white, canonical(white, start), QUICK, rng) for start in starts]
    found = _lowest(white, warm_ups, 5 * _RTOL, rng)
    found = descend_error(white, canonical(white, found.point), _THOROUGH, rng)
    if suits_plane(projected, _RTOL / 2):
        function = objective(white, lambda plane: in_logs(plane_error(plane, 5 * _RTOL)[0]))
        found = descend(function, orthonormal(found.point), 1e-7, _FINAL.max_steps)
    else:
        found = descend_error(white, canonical(white, found.point), _FINAL, rng)
    rivals = [Descent(axes, np.nan, 0, "converged") for axes in (optima[0], fisher)]
    return _lowest(white, [found, *rivals], _RTOL, rng)


def _lowest(
    white: GaussianClasses, candidates: list[Descent], rtol: float, rng: np.random.Generator
) -> Descent:
    """The least error on fresh points, measured closely only where a rough look leaves doubt."""
    for tolerance in (5 * rtol, rtol):
        seed = int(rng.integers(2**31))
        errors = [_estimate(white.project(found.point), tolerance, seed) for found in candidates]
        order = np.argsort([error.value for error in errors], kind="stable")
        ceiling = errors[order[0]].value + MARGIN * errors[order[0]].standard_error
        candidates = [
            candidates[i]
            for i in order
            if errors[i].value - MARGIN * errors[i].standard_error <= ceiling
        ]
        if len(candidates) == 1:
            break
    return candidates[0]


def _estimate(
    projected: GaussianClasses, rtol: float, seed: int | np.random.Generator
) -> BayesError:
    most = max(int(_ESTIMATE_WORK / point_cost(projected)), 2**13)
    return white_error(projected, rtol, most, seed)


def _on_plateau(classes: GaussianClasses, error: BayesError) -> bool:
    guessing = float(np.sort(classes.priors)[:-1].sum())
    return error.value + MARGIN * error.standard_error >= guessing * (1 - _PLATEAU)
