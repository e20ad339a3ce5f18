"""The rows of a large input that lie outside its sample, read again whenever they are needed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesproj.runtime.arrays import Indices, Labels, to_host
from bayesproj.runtime.threads import slices
from bayesproj.statistics.labels import unite
from bayesproj.statistics.rows import Rows

_BATCH_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Remainder:
    """Rows that are too many to hold. Each iteration reads them afresh, in batches of bounded size.

    Attributes
    ----------
    read : starts a pass over the rows
    n_rows : how many a pass gives
    """

    read: Callable[[], Iterator[Rows]]
    n_rows: int

    @classmethod
    def of(
        cls, read: Callable[[], Iterable[Rows]], sampled: Indices, labels: Labels, n_rows: int
    ) -> Self:
        """The rows that `read` gives, except those of no weight and those at `sampled` positions.

        They come in NumPy, with their classes coded as positions in `labels`.
        """

        def unsampled() -> Iterator[Rows]:
            first_row = 0
            for rows in read():
                united, _, codes = unite(labels, rows.labels)
                if len(united) > len(labels):
                    raise ValueError("the input changed while it was read: it has new classes.")
                kept = rows.frequencies > 0
                inside = (first_row <= sampled) & (sampled < first_row + len(rows))
                kept[sampled[inside] - first_row] = False
                numbers = np.flatnonzero(kept)
                for part in slices(len(numbers), max(_BATCH_VALUES // rows.X.shape[1], 1)):
                    batch = rows.take(numbers[part])
                    yield replace(
                        batch, X=to_host(batch.X), labels=labels, codes=codes[batch.codes]
                    )
                first_row += len(rows)

        return cls(unsampled, n_rows)

    def __iter__(self) -> Iterator[Rows]:
        return self.read()

    def mapped(self, function: Callable[[Rows], Rows]) -> "Remainder":
        """The same rows, with `function` applied to each batch as it is read."""
        return Remainder(lambda: map(function, self), self.n_rows)
