"""Evenly spread standard normal points, shared out among strata and independent replicates.

The points are a Korobov lattice under the Box–Muller map. A uniform random shift of the lattice
makes every point exactly normal, so averages are unbiased, and independent shifts give a standard
error.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, cache_blocks

#: Its powers generate the lattice, whatever power of two the number of points is.
_MULTIPLIER = 17797


class Lattices(NamedTuple):
    """A block of shifted copies of one lattice. Each copy serves one stratum in one replicate."""

    strata: Indices
    replicates: Indices
    weights: Floats  # of each point in the copy
    shifts: Floats  # (copies, k rounded up to an even number)
    size: int  # of the whole lattice, a power of two
    part: slice  # the points that belong to this block

    def normal_points(self, k: int) -> Floats:
        """Standard normal points in k dimensions, (copies, k, points)."""
        size, shifts = self.size, self.shifts[:, :, None]
        generator = np.array([pow(_MULTIPLIER, axis, size) for axis in range(shifts.shape[1])])
        lattice = (generator[:, None] * np.arange(size)[self.part] & (size - 1)) / size
        # Folding makes the integrand periodic in the radius, as it already is in the angle.
        folded = lattice[0::2] + shifts[:, 0::2]
        folded -= np.rint(folded)
        radii = np.sqrt(-2 * np.log(2 * np.abs(folded) + 1e-300))
        # Single precision is several times as fast here, and its rounding averages out.
        angles = ((lattice[1::2] + shifts[:, 1::2]) * (2 * np.pi)).astype(np.float32)
        points = np.empty((len(shifts), k, lattice.shape[1]))
        np.multiply(radii, np.cos(angles), out=points[:, 0::2])
        np.multiply(radii[:, : k // 2], np.sin(angles[:, : k // 2]), out=points[:, 1::2])
        return points


def stratified_lattices(
    log_masses: Floats,
    shape: tuple[int, int, int],
    values_each: int,
    rng: np.random.Generator,
) -> Iterator[Lattices]:
    """Blocks of points, given to the strata in proportion to their masses.

    `shape` is the number of replicates, about the number of points in each, and their dimension.
    Scoring a point takes `values_each` array entries. Strata that are due less than one point get
    one or none, by systematic sampling.
    """
    n_replicates, n_points, k = shape
    due = np.exp(log_masses - np.logaddexp.reduce(log_masses)) * n_points
    sizes = 2 ** np.rint(np.log2(np.maximum(due, 1))).astype(np.intp)
    chances = np.minimum(due, 1)
    marks = np.floor(np.append(0, chances.cumsum()) + rng.random((n_replicates, 1)))
    strata, replicates = np.nonzero(np.diff(marks).T)
    weights = np.exp(log_masses[strata]) / (sizes * chances)[strata]
    copies = strata, replicates, weights, rng.random((len(strata), k + k % 2))
    for size in np.unique(sizes[strata]).tolist():
        own = np.flatnonzero(sizes[strata] == size)
        for some in cache_blocks(len(own), size * values_each + k**2 // 8):
            for part in cache_blocks(size, values_each, least=256):
                yield Lattices._make([*(values[own[some]] for values in copies), size, part])
