"""A table's batches as matrices: numbers, NaN for missing values, and codes for levels."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.levels import Levels, coded
from bayesproj.tables.classes import read_categories
from bayesproj.tables.columns import ColumnChoice, stems_of
from bayesproj.tables.numbers import NumberReader
from bayesproj.tables.pipeline import ahead
from bayesproj.tables.table import CellBatch, Table, blaming

_SAMPLED_ROWS = 4096


class FeatureMatrix(NamedTuple):
    X: Floats
    levels: Levels


class FeatureReader:
    """Reads the chosen columns of one table. For a fitted model, a stray word is no error."""

    def __init__(self, table: Table, choice: ColumnChoice, fitted: bool) -> None:
        self.table, self.choice = table, choice
        self.numbers = NumberReader(table, fitted)
        self._names = choice.columns
        self._categories = {*choice.categories, *range(len(choice.features), len(self._names))}
        self._places = [at for at in range(len(self._names)) if at not in self._categories]
        self.numeric = [self._names[at] for at in self._places]

    def batches(
        self, others: Sequence[str], as_written: bool
    ) -> Generator[tuple[CellBatch, FeatureMatrix]]:
        """Every row, with the cells of the `others` columns too. Text stays so if `as_written`."""
        head, plain = self.table.head, None
        if not as_written and head.done < 1:
            plain = self.numbers.plain_columns(head, [n for n in self.numeric if n not in others])
        wanted = list(dict.fromkeys([*others, *self._names]))
        for batch in ahead(self.table.read(wanted, plain)):
            yield batch, self.read(batch)

    def read(self, batch: CellBatch) -> FeatureMatrix:
        X = numbers = self.numbers.matrix(batch, self.numeric)
        _check_not_totals(self.table, batch, numbers)
        if self._categories:
            X = np.empty((len(batch), len(self._names)), order="F")
            X[:, self._places] = numbers
        levels = {}
        for at in self._categories:
            cells = batch.cells[self._names[at]]
            with blaming(self.table.path):
                by_stem = self.choice.suspects.get(self._names[at]) == "stem"
                distinct, places = read_categories(stems_of(cells) if by_stem else cells)
            codes, levels[at] = coded(distinct)
            X[:, at] = np.array(codes)[places]
        for value in self.table.dialect.nodata or ():
            X[value == X] = np.nan
        return FeatureMatrix(X, levels)


def sample_of(readers: Sequence[FeatureReader]) -> Floats:
    """The features of rows spread over the first batch of each table."""
    most, n_features = -(-_SAMPLED_ROWS // len(readers)), len(readers[0].choice.features)
    heads = (reader.read(reader.table.head).X for reader in readers)
    return np.concatenate([X[:: -(-len(X) // most), :n_features] for X in heads])


@np.errstate(over="ignore", invalid="ignore")
def _check_not_totals(table: Table, batch: CellBatch, X: Floats) -> None:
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
