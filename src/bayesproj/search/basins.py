"""Finding the best of many local optima: a short descent from every start, then from the best."""

import numpy as np

from bayesproj.criteria.chain import Objective
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.search.descent import Descent, descend

_SAME_VALUE = 1e-6


def orthonormal(axes: Floats) -> Floats:
    """The orthonormal rows nearest to the given ones."""
    left, _, right = np.linalg.svd(axes, full_matrices=False)
    return np.asarray(left @ right)


def best_basins(
    function: Objective,
    starts: list[Floats],
    finalists: int,
    max_steps: int = 300,
    warm_up_steps: int = 12,
    tolerance: float = 1e-10,
) -> list[Descent]:
    """The multi-start search: the distinct optima of the most promising starts, best first.

    Every start takes the warm-up steps, and the best `finalists` go on for up to `max_steps`.
    """
    if len(starts) > finalists:
        rough = max(tolerance, 1e-5)
        warm = distinct([descend(function, start, rough, warm_up_steps) for start in starts])
        starts = [orthonormal(found.point) for found in warm[:finalists]]
    else:
        max_steps += warm_up_steps
    return distinct([descend(function, start, tolerance, max_steps) for start in starts])


def distinct(descents: list[Descent]) -> list[Descent]:
    """The descents in order of value, without those that reached the same optimum as another."""
    kept: list[Descent] = []
    for found in sorted(descents, key=lambda found: found.value):
        if not kept or found.value > kept[-1].value + _SAME_VALUE:
            kept.append(found)
    return kept


def random_starts(
    white: GaussianClasses, k: int, count: int, rng: np.random.Generator
) -> list[Floats]:
    """Random mixtures of what sets the classes apart, so that noise features take no part.

    Each axis is a random blend of the means, plus a blend of the covariances' departures from I
    applied to a random direction.
    """
    n_gaussians, n = white.means.shape
    starts = []
    for _ in range(count):
        blend = rng.normal(size=n_gaussians) * np.sqrt(white.weights)
        departure = np.tensordot(blend, white.covariances, 1) - blend.sum() * np.eye(n)
        noise = rng.normal(size=(k, n))
        parts = [rng.normal(size=(k, n_gaussians)) @ white.means, noise @ departure, noise]
        sizes = rng.random(3) * [1, 1, 0.1] / [np.linalg.norm(part) + 1e-100 for part in parts]
        starts.append(orthonormal(np.tensordot(sizes, parts, 1)))
    return starts
