"""A table's batches as matrices of features: numbers, NaN for gaps, and codes for levels."""

from collections.abc import Collection, Generator, Sequence
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.levels import Levels, coded
from bayesproj.tables.classes import read_categories
from bayesproj.tables.numbers import NumberReader
from bayesproj.tables.pipeline import ahead
from bayesproj.tables.table import Batch, Table, blaming

_SAMPLED_ROWS = 4096


class Features(NamedTuple):
    X: Floats
    levels: Levels


class FeatureReader:
    """Reads the named columns of one table. `nodata` values become gaps, in numbers and levels."""

    def __init__(
        self,
        table: Table,
        names: Sequence[str],
        categories: Collection[int],
        nodata: Sequence[float],
    ) -> None:
        self.table, self.names, self.numbers = table, names, NumberReader(table)
        self._categories, self._nodata = set(categories), nodata
        self._places = [at for at in range(len(names)) if at not in self._categories]
        self.numeric = [names[at] for at in self._places]

    def batches(self, others: Sequence[str], as_written: bool) -> Generator[tuple[Batch, Features]]:
        """Every row, with the cells of the `others` columns too. Text stays so if `as_written`."""
        typed = not as_written and self.numbers.are_plain(self.table.head, self.numeric)
        wanted = list(dict.fromkeys([*others, *self.names]))
        for batch in ahead(self.table.read(wanted, self.numeric, typed)):
            yield batch, self.read(batch)

    def read(self, batch: Batch) -> Features:
        X = numbers = self.numbers.matrix(batch, self.numeric)
        _check_not_totals(self.table, batch, numbers)
        if self._categories:
            X = np.empty((len(batch), len(self.names)), order="F")
            X[:, self._places] = numbers
        levels = {}
        for at in self._categories:
            with blaming(self.table.path):
                cells, places = read_categories(batch.cells[self.names[at]])
            codes, levels[at] = coded(cells)
            X[:, at] = np.array(codes)[places]
        for value in self._nodata:
            X[value == X] = np.nan
        return Features(X, levels)


def sample_of(readers: Sequence[FeatureReader]) -> Floats:
    """Rows spread over the first batch of each table."""
    most = -(-_SAMPLED_ROWS // len(readers))
    heads = (reader.read(reader.table.head).X for reader in readers)
    return np.concatenate([X[:: -(-len(X) // most)] for X in heads])


@np.errstate(over="ignore", invalid="ignore")
def _check_not_totals(table: Table, batch: Batch, X: Floats) -> None:
    """Refuse a table whose last row sums the others. Such tables are small: one batch."""
    if min(X.shape) < 2 or len(X) < 5 or batch.done < 1:
        return
    sums = np.where(np.isfinite(X[:-1]), X[:-1], 0).sum(axis=0)
    filled = np.isfinite(X[-1])
    if np.count_nonzero(sums[filled]) > 1 and np.allclose(X[-1, filled], sums[filled], 1e-3, 0):
        raise ValueError(
            f"{table.path}, row {batch.numbers[-1]}: it holds the totals of the rows above. "
            "Delete it."
        )
