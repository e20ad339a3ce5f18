"""The axes with the least Bhattacharyya bound, from as many starts as the problem's size allows."""

import numpy as np

from bayesproj.criteria.bhattacharyya import log_bound, log_pair_bounds, rival_pairs
from bayesproj.criteria.chain import Criterion, objective
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.search.basins import best_basins, distinct, orthonormal, random_starts
from bayesproj.search.descent import Descent, descend
from bayesproj.search.pair_starts import pair_starts

_PAIR_VALUES = 2**20  # held for the pairs of one descent
_MOST_STARTS = 24
_START_WORK = 1e7  # for one evaluation from every extra start, very roughly in nanoseconds
_SAMPLED_ROUNDS, _SAMPLED_STEPS, _SAMPLED_GAIN = 4, 15, 2e-3


def least_bounds(
    white: GaussianClasses, starts: list[Floats], rng: np.random.Generator
) -> list[Descent]:
    """Local optima of the log of the bound, best first. The best is no worse than any start."""
    k, n_pairs = len(starts[0]), len(rival_pairs(white)[0])
    most = max(_PAIR_VALUES // (32 + k**2), 4 * len(white.means))
    if n_pairs > most:
        return [_on_sampled_pairs(white, starts, most, rng)]
    function = objective(white, log_bound(white))
    count = affordable_starts(white, k, n_pairs * (300 + 30 * k**2))
    found = best_basins(function, starts, 1 + min(count, 2))
    if not count and n_pairs > 1:
        return found
    extra = pair_starts(white, found[0].point, count // 2 if n_pairs > 1 else 8)
    extra += random_starts(white, k, count // 2, rng)
    return distinct(found + best_basins(function, extra, 1 + count // 6))


def affordable_starts(white: GaussianClasses, k: int, criterion_cost: float) -> int:
    """How many starts to add to the spectral ones. It depends on sizes alone, never on a clock."""
    cost = criterion_cost + white.covariances.size * (0.3 + k / 10)
    return int(min(_MOST_STARTS, _START_WORK // cost))


def _on_sampled_pairs(
    white: GaussianClasses, starts: list[Floats], most: int, rng: np.random.Generator
) -> Descent:
    """Too many pairs to descend on: use a weighted sample, drawn again as the axes move."""
    pairs = rival_pairs(white)

    def measured(found: Descent) -> tuple[Descent, Floats]:
        logs = log_pair_bounds(white.project(found.point), pairs)
        return found._replace(value=_total(logs)), logs

    def improved(last: Descent, logs: Floats) -> tuple[Descent, Floats]:
        function = objective(white, _sampled_bound(white, logs, most, rng))
        found = measured(descend(function, orthonormal(last.point), 1e-4, _SAMPLED_STEPS))
        return found if found[0].value < last.value else (last, logs)

    warm_ups = (improved(*measured(Descent(start, np.inf, 0, "converged"))) for start in starts)
    best, logs = min(warm_ups, key=lambda warm_up: warm_up[0].value)
    for _ in range(_SAMPLED_ROUNDS):
        before, (best, logs) = best.value, improved(best, logs)
        if before - best.value < _SAMPLED_GAIN:
            return best._replace(stop="converged")
    return best._replace(stop="step limit")


def _sampled_bound(
    white: GaussianClasses, logs: Floats, most: int, rng: np.random.Generator
) -> Criterion:
    """Priority sampling: the closest pairs for certain, and others by lot with more weight."""
    # By the root of its share, since a pair that matters little now may matter after a step.
    priorities = logs / 2 - np.log(1 - rng.random(len(logs)))
    order = np.argpartition(-priorities, most)
    kept, (first, second) = order[:most], rival_pairs(white)
    log_factors = np.maximum(priorities[order[most]] - logs[kept] / 2, 0)
    return log_bound(white, (first[kept], second[kept]), log_factors)


def _total(logs: Floats) -> float:
    return float(logs.max() + np.log(np.exp(logs - logs.max()).sum()))
