"""A function of rows, applied block by block on every core."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesproj.runtime.arrays import Array, Floats, slices
from bayesproj.runtime.products import WIDEST, unbuffered
from bayesproj.runtime.threads import thread_map

_FEWEST_ROWS = 64
_SHARED_BLOCKS = 8  # so few results can be joined afterwards
_BLOCK_VALUES = 2**20  # what scoring one block holds at once; of X it may hold twice as many
#: Scoring many Gaussians takes many calls, so such blocks may hold twice as much, to reach this.
_AMPLE_ROWS = 2**13


def map_blocks(
    function: Callable[[Floats], Sequence[Array]], X: Floats, width: int
) -> Sequence[Array]:
    """`function(X)`, where each result has one entry for each row or is None.

    `function` holds about `width` values for each row meanwhile.
    """
    if (n_rows := len(X)) <= _FEWEST_ROWS:
        return function(X)
    size = _BLOCK_VALUES // (width + 8)
    size = max(size, min(2 * size, _AMPLE_ROWS))
    size = max(_FEWEST_ROWS, min(size, 2 * _BLOCK_VALUES // X.shape[1]))
    size = min(size, max(_BLOCK_VALUES // 4 // X.shape[1], _AMPLE_ROWS))  # X then stays in cache

    def applied(block: slice) -> Sequence[Array]:
        with unbuffered():
            return function(X[block])

    if 2 * n_rows <= size:
        return applied(slice(0, n_rows))
    if n_rows <= _SHARED_BLOCKS * size:
        n_blocks = 2 * -(-n_rows // (2 * size))  # an even number, so that two cores finish together
        parts = zip(*thread_map(applied, slices(n_rows, -(-n_rows // n_blocks))), strict=True)
        return [None if part[0] is None else np.concatenate(part) for part in parts]
    results = [
        None if first is None else np.empty((n_rows, *first.shape[1:]), first.dtype)
        for first in applied(slice(0, 1))
    ]

    def fill(block: slice) -> None:
        for result, part in zip(results, applied(block), strict=True):
            if result is not None:
                result[block] = part

    thread_map(fill, slices(n_rows, size // WIDEST * WIDEST or size))
    return results
