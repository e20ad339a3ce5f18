"""Tables as one stream of matrices: numbers, NaN for missing values, and codes for levels."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.model.unlike import BadCellCounter, check_alike
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.wording import listing
from bayesproj.statistics.levels import Levels, coded
from bayesproj.tables import columns
from bayesproj.tables.bookkeeping import Suspicion, profile_columns, stems_of
from bayesproj.tables.classes import read_categories
from bayesproj.tables.numbers import NumberReader
from bayesproj.tables.opening import open_tables
from bayesproj.tables.table import CellBatch, Progress, Table, TableOptions, ahead, blaming

_SAMPLED_ROWS = 4096


class FeatureBatch(NamedTuple):
    """A batch, named as in the first table, with its matrix and the reader of its numbers."""

    raw: CellBatch
    X: Floats
    levels: Levels
    number_reader: NumberReader


class FeatureReader:
    """Opens tables and reads their features: those that a model takes, or else all that it finds.

    The matrix has the features and then the `suspects`, unused columns that may group the rows.
    """

    def __init__(
        self, paths: Sequence[Path], options: TableOptions, model: FittedModel | None
    ) -> None:
        self.model = model.narrowed() if model else None
        expected = list(options.roles.values())
        if self.model:
            expected += self.model.features.names or ()
            if options.nodata is None:
                self.model = self.model.with_first_member(columns=self.model.columns.unfenced())
            else:
                remembered = self.model.columns.limits.nodata
                options = replace(options, nodata=(*options.nodata, *remembered))
        self.tables = tables = open_tables(paths, options, expected)
        self.special = columns.special_columns(first := tables[0])
        choice = columns.match_features(first, model) if model else columns.choose_features(tables)
        self.features, self.left_out = choice.features, choice.left_out
        self.suspects: dict[str, Suspicion] = {}
        if (options.label or options.one_class) and options.group is None:
            used = {*self.features, *self.special.values()}
            unused = [one for one in first.names if one not in used and columns.in_all(tables, one)]
            profiles = profile_columns(first, unused)
            self.suspects = {one.name: one.suspicion for one in profiles if one.suspicion}
        self.names = (*self.features, *self.suspects)
        self._categories = {*choice.categories, *range(len(self.features), len(self.names))}
        self.numeric = [name for at, name in enumerate(self.names) if at not in self._categories]
        self._numbers = [NumberReader(table, fitted=model is not None) for table in tables]
        self.bad_cells = BadCellCounter(self.model, self.features) if self.model else None

    @property
    def notes(self) -> list[str]:
        """On how the columns were matched, and on the cells that have been read so far."""
        notes = [note for numbers in self._numbers for note in numbers.notes]
        if self.model and not self.model.features.names:
            names = listing(self.features)
            notes.append(f"The model has no feature names, so it took these in order: {names}.")
        return notes

    def check_alike(self, insist: bool) -> list[str]:
        """Refuse rows that are mostly unlike the model's training data, or return notes on them."""
        assert self.model
        most = -(-_SAMPLED_ROWS // len(self.tables))
        heads = (self._matrix(one.table.head, self.names, one).X for one in self._numbers)
        X = np.concatenate([X[:: -(-len(X) // most), : len(self.features)] for X in heads])
        return check_alike(self.model, X, names=self.features, insist=insist)

    def batches(self, others: Sequence[str], progress: Progress | None) -> Generator[FeatureBatch]:
        """Every row, with the `others` columns as they were written.

        The one pass that shows its `progress` also counts the cells that a model can't use.
        """
        names = list(dict.fromkeys([*others, *self.names]))
        for number, numbers in enumerate(self._numbers):
            for raw in ahead(numbers.table.read(self._spelt_in(numbers.table, names))):
                yield (batch := self._matrix(raw, names, numbers))
                if progress:
                    progress(number + raw.done, len(self.tables))
                if progress and self.bad_cells:
                    self.bad_cells.add(batch.X[:, : len(self.features)], batch.levels, raw.numbers)

    def _spelt_in(self, table: Table, names: Sequence[str]) -> tuple[str, ...]:
        return columns.match_by_name(table, names, f"{self.tables[0].path} has")

    def _matrix(self, raw: CellBatch, names: Sequence[str], numbers: NumberReader) -> FeatureBatch:
        cells = raw.cells.select(self._spelt_in(numbers.table, names)).rename_columns(list(names))
        batch, levels = replace(raw, cells=cells), {}
        X = values = numbers.matrix(batch, self.numeric)
        _refuse_totals(numbers.table.path, batch, values)
        if self._categories:
            X = np.empty((len(batch), len(self.names)), order="F")
            X[:, [at not in self._categories for at in range(len(self.names))]] = values
        for at in self._categories:
            column, by_stem = cells[self.names[at]], self.suspects.get(self.names[at]) == "stem"
            with blaming(numbers.table.path):
                distinct, places = read_categories(stems_of(column) if by_stem else column)
            codes, levels[at] = coded(distinct)
            X[:, at] = np.array(codes)[places]
        for value in numbers.table.options.nodata or ():
            X[value == X] = np.nan
        return FeatureBatch(batch, X, levels, numbers)


@np.errstate(over="ignore", invalid="ignore")
def _refuse_totals(path: Path, batch: CellBatch, X: Floats) -> None:
    """Refuse a table whose last row sums the others. Such tables are small: one batch."""
    if min(X.shape) < 2 or len(X) < 5 or batch.done < 1:
        return
    filled = np.isfinite(X[-1])
    sums = np.nansum(X[:-1], axis=0)[filled]
    if np.count_nonzero(sums) > 1 and np.allclose(X[-1, filled], sums, 1e-3, 0):
        row = batch.numbers[-1]
        raise ValueError(f"{path}, row {row}: it holds the totals of the rows above. Delete it.")
