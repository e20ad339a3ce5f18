"""Finding the best of many local optima: a short descent from every start, then from the best."""

import numpy as np

from bayesproj.criteria.chain import Objective
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.search.descent import Descent, descend

_FIRST_STEPS = 12
_SAME_VALUE = 1e-6


def orthonormal(axes: Floats) -> Floats:
    """The orthonormal rows nearest to the given ones."""
    left, _, right = np.linalg.svd(axes, full_matrices=False)
    return np.asarray(left @ right)


def best_basins(
    function: Objective, starts: list[Floats], finalists: int, max_steps: int = 300
) -> list[Descent]:
    """The distinct optima that the most promising starts lead to, best first."""
    warm_ups = distinct([descend(function, start, 1e-5, _FIRST_STEPS) for start in starts])
    return distinct(
        [
            descend(function, orthonormal(warm_up.point), 1e-10, max_steps)
            for warm_up in warm_ups[:finalists]
        ]
    )


def distinct(descents: list[Descent]) -> list[Descent]:
    """Best first, and one of each value."""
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
