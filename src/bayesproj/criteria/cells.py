"""Sharing out points among strata and independent replicates, in blocks that fit in cache."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesproj.criteria.lattice import random_shifts
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import slices

REPLICATES = 16
_FACTOR_VALUES = 2**20  # each cell of a block has its own k × k factor


class Cells(NamedTuple):
    """A block of cells, each one shifted lattice in one stratum for one replicate."""

    strata: Indices
    replicates: Indices
    weights: Floats  # of each point in the cell
    shifts: Floats
    size: int  # of the lattices
    part: slice  # of their points, where one lattice is more than a block


def allot(
    log_masses: Floats, n_points: int, k: int, block_points: int, rng: np.random.Generator
) -> Iterator[Cells]:
    """About `n_points` points in proportion to mass. A stratum due less than one draws lots."""
    due = np.exp(log_masses - np.logaddexp.reduce(log_masses)) * n_points / REPLICATES
    sizes = np.where(due < 1, 0, 2 ** np.rint(np.log2(np.maximum(due, 1))).astype(np.intp))
    for size in np.unique(sizes).tolist():
        members = np.flatnonzero(sizes == size)
        if size:
            drawn, replicates = np.divmod(np.arange(len(members) * REPLICATES), REPLICATES)
        else:
            drawn, replicates = _by_lot(due[members], rng)
        strata = members[drawn]
        weights = np.exp(log_masses[strata] - np.log(size or due[strata]))
        size, shifts = max(size, 1), random_shifts(rng, len(strata), k)
        for some in slices(len(strata), max(1, min(block_points // size, _FACTOR_VALUES // k**2))):
            for part in slices(size, block_points):
                yield Cells(strata[some], replicates[some], weights[some], shifts[some], size, part)


def _by_lot(chances: Floats, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Systematic sampling in each replicate: those drawn, in order, and their replicates."""
    edges = np.cumsum(chances)
    marks = np.arange(np.ceil(edges[-1]))[:, None] + rng.random(REPLICATES)
    rows, replicates = np.nonzero(marks < edges[-1])
    drawn = np.searchsorted(edges, marks[rows, replicates], side="right")
    order = np.argsort(drawn, kind="stable")
    return drawn[order], replicates[order]
