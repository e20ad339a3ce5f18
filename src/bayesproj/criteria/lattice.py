"""Evenly spread standard normal points: shifted rank-1 lattices under the Box–Muller map.

A uniform random shift makes every point exactly normal, so averages are unbiased, and independent
shifts give a standard error. SciPy's Sobol points took four times as long to draw, and 0.7 s to
import, which is longer than most integrals here take.
"""

from functools import lru_cache

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import slices

_CANDIDATES = 24
_SEARCHED_DIMENSIONS = 32  # beyond these, a search finds nothing better than chance


def random_shifts(rng: np.random.Generator, count: int, k: int) -> Floats:
    """Shifts for `count` independent copies of a lattice in k dimensions."""
    return rng.random((count, k + k % 2))


def normal_points(size: int, shifts: Floats, k: int, part: slice = slice(None)) -> Floats:
    """`part` of a lattice of `size` points, a power of two, under each shift; (shifts, k, part)."""
    numbers = np.arange(*part.indices(size))
    lattice = (_generator(size, shifts.shape[1])[:, None] * numbers & (size - 1)) / size
    # Folding makes the integrand periodic in the radius, as it already is in the angle.
    folded = lattice[0::2] + shifts[:, 0::2, None]
    folded -= np.rint(folded)
    radii = np.sqrt(-2 * np.log(2 * np.abs(folded) + 1e-300))
    # Single precision is several times as fast here, and its rounding averages out.
    angles = ((lattice[1::2] + shifts[:, 1::2, None]) * (2 * np.pi)).astype(np.float32)
    points = np.empty((len(shifts), k, len(numbers)))
    np.multiply(radii, np.cos(angles), out=points[:, 0::2])
    np.multiply(radii[:, : k // 2], np.sin(angles[:, : k // 2]), out=points[:, 1::2])
    return points


@lru_cache(maxsize=256)
def _generator(size: int, dimension: int) -> Indices:
    """A generating vector, each component the best of a few by the lattice's worst-case error."""
    candidates = np.random.default_rng(size).integers(size, size=(dimension, _CANDIDATES)) | 1
    vector = candidates[:, 0].copy()
    numbers = np.arange(size)
    kernel = 2 * np.pi**2 * ((numbers / size - 0.5) ** 2 - 1 / 12)
    product = np.ones(size)
    for axis in range(min(dimension, _SEARCHED_DIMENSIONS)):
        errors = [
            kernel[candidates[axis, few, None] * numbers & (size - 1)] @ product
            for few in slices(_CANDIDATES, max(1, 2**16 // size))
        ]
        vector[axis] = candidates[axis, np.concatenate(errors).argmin()] if axis else 1
        product *= 1 + kernel[vector[axis] * numbers & (size - 1)] / (4 + axis)
    return vector
