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
    """Random mixtures of the classes' means, with a little noise in every direction."""
    blends = rng.normal(size=(count, k, len(white.means))) @ white.means
    noise = rng.normal(size=blends.shape) * (white.means.std() + 1e-9) * rng.random((count, 1, 1))
    return list(orthonormal(blends + noise))
