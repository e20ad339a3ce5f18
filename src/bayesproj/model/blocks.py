"""A function of rows, applied block by block on every core."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesproj.runtime.arrays import Array, namespace
from bayesproj.runtime.products import WIDEST, unbuffered
from bayesproj.runtime.threads import slices, thread_map

_FEWEST_ROWS = 64
_SHARED_BLOCKS = 8  # so few results can be joined afterwards
_BLOCK_VALUES = 2**20  # what scoring one block holds at once
#: Scoring many Gaussians takes many calls, so such blocks may hold twice as much, to reach this.
_AMPLE_ROWS = 2**13
_READ_VALUES = 2**21  # of X in one block, so that wide rows are shared out too
_DEVICE_BLOCK_VALUES = 2**26


def map_blocks(
    function: Callable[[Array], Sequence[Array]], X: Array, width: int
) -> Sequence[Array]:
    """`function(X)`, where each result has one entry for each row or is None.

    `function` holds about `width` values for each row meanwhile.
    """
    xp, n_rows = namespace(X), X.shape[0]
    if n_rows <= _FEWEST_ROWS:
        return function(X)
    size = (_BLOCK_VALUES if xp is np else _DEVICE_BLOCK_VALUES) // (width + 8)
    size = max(size, min(2 * size, _AMPLE_ROWS))
    size = max(_FEWEST_ROWS, min(size, _READ_VALUES // X.shape[1]) if xp is np else size)
    if xp is np and n_rows <= _SHARED_BLOCKS * size:
        # An even number of equal blocks, so that two cores finish together, unless one is quicker.
        n_blocks = 2 * -(-n_rows // (2 * size)) if 2 * n_rows > size else 1
        size = -(-n_rows // n_blocks)
    else:
        size = size // WIDEST * WIDEST or size

    def applied(block: slice) -> Sequence[Array]:
        with unbuffered():
            return function(X[block, :])

    if n_rows <= size:
        return applied(slice(0, n_rows))
    if xp is np and n_rows <= _SHARED_BLOCKS * size:
        parts = zip(*thread_map(applied, slices(n_rows, size)), strict=True)
        return [None if part[0] is None else np.concatenate(part) for part in parts]
    results = [
        None
        if first is None
        else xp.empty((n_rows, *first.shape[1:]), dtype=first.dtype, device=X.device)
        for first in applied(slice(0, 1))
    ]

    def fill(block: slice) -> None:
        for result, part in zip(results, applied(block), strict=True):
            if result is not None:
                result[block, ...] = part

    if xp is np:
        thread_map(fill, slices(n_rows, size))
    else:  # other libraries have their own threads, and modes and streams that belong to this one
        for block in slices(n_rows, size):
            fill(block)
    return results
