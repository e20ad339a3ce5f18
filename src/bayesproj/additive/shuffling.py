"""Any number of rows in random order, again and again, in bounded memory."""

from collections.abc import Iterator
from itertools import count
from typing import IO

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.sampling import random_keys

#: The most bytes of rows that are held at once.
PILE_BYTES = 2**24


class Shuffler:
    """Deals rows at random into piles, which are kept in a file and are shuffled one at a time.

    The order that comes out depends on the seed and on the rows' order, never on their batches.

    Parameters
    ----------
    file : empty, and open for writing and reading
    n_rows, width : the shape of the whole table that will be added, in single precision
    """

    def __init__(self, file: IO[bytes], n_rows: int, width: int, seed: int) -> None:
        self._file, self._width, self._seed, self._n_added = file, width, seed, 0
        self._n_piles = -(-4 * n_rows * width // PILE_BYTES)
        #: For each batch, where in the file its rows of each pile start, and where the last ends.
        self._bounds: list[Indices] = []

    def add(self, rows: Floats) -> None:
        keys = random_keys(np.arange(len(rows)) + self._n_added, self._seed)
        piles = (keys % np.uint64(self._n_piles)).astype(np.intp)
        ends = np.bincount(piles, minlength=self._n_piles).cumsum()
        self._bounds.append(4 * self._width * (self._n_added + np.r_[0, ends]))
        self._file.write(rows[np.argsort(piles, kind="stable")].astype(np.float32).tobytes())
        self._n_added += len(rows)

    def blocks(self, size: int) -> Iterator[Floats]:
        """Blocks of `size` rows without end. No row comes again until all others have come."""
        rng, waiting = np.random.default_rng(self._seed), np.empty((0, self._width), np.float32)
        for turn in count():
            if turn == 0 or self._n_piles > 1:
                pile = self._read(turn % self._n_piles)
            waiting = np.concatenate([waiting, pile.take(rng.permutation(len(pile)), axis=0)])
            while len(waiting) >= size:
                yield waiting[:size]
                waiting = waiting[size:]

    def _read(self, pile: int) -> Floats:
        content = bytearray()
        for bounds in self._bounds:
            self._file.seek(bounds[pile])
            content += self._file.read(bounds[pile + 1] - bounds[pile])
        return np.frombuffer(content, np.float32).reshape(-1, self._width)
