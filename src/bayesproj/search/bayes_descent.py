"""Descent on the Bayes error itself, at a bounded effort."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.bhattacharyya import sampled_pairs
from bayesproj.criteria.chain import Criterion, Gradients, objective
from bayesproj.criteria.error import Seed, exact_criterion
from bayesproj.criteria.pair_error import log_pair_error_sum
from bayesproj.criteria.prepare import coinciding_classes, present
from bayesproj.criteria.sampling import InClasses, point_cost, sampled_gradients
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.search.descent import Descent, descend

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
