"""Gaps, wild values and unknown levels in the rows to which a model is applied."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from bayesproj.model.columns.stage import Columns
from bayesproj.runtime.arrays import Indices
from bayesproj.runtime.quoting import listing, quote
from bayesproj.runtime.wording import counted
from bayesproj.tables.features import FeatureMatrix
from bayesproj.tables.table import CellBatch


class Blemishes:
    """Counts them by column over the batches of a pass, and keeps an example."""

    def __init__(self, columns: Columns, names: Sequence[str]) -> None:
        self._columns, self._names = columns, names
        self._gaps = np.zeros(len(names), np.int64)
        self._wild = np.zeros(len(names), np.int64)
        self._unknown: Counter[int] = Counter()
        self._examples: dict[int | None, str] = {}

    def add(self, batch: CellBatch, features: FeatureMatrix) -> None:
        X = features.X
        for category in self._columns.categories:
            at, codes = category.column, X[:, category.column]
            unknown = codes[(category.places(codes) == len(category.levels)) & ~np.isnan(codes)]
            if len(unknown):
                self._unknown[at] += len(unknown)
                self._examples.setdefault(at, quote(features.levels[at][unknown[0]]))
        if not self._columns.encloses(X):
            self._gaps += np.isnan(X).sum(axis=0)
            self._wild += (wild := self._columns.outside(X)).sum(axis=0)
            for row, at in np.argwhere(wild)[:1]:
                self._examples.setdefault(None, f"{X[row, at]:.7g} in row {batch.numbers[row]}")

    @property
    def notes(self) -> Iterator[str]:
        if self._gaps.any():
            yield f"{counted(self._gaps.sum(), 'cell')} had no value, in {self._of(self._gaps)}."
        yield from self.surprises

    @property
    def surprises(self) -> Iterator[str]:
        """The notes on cells that hold something which the model can't use."""
        if self._wild.any():
            yield (
                f"Taken as gaps: {counted(self._wild.sum(), 'wild value')} in "
                f"{self._of(self._wild)}, such as {self._examples[None]}."
            )
        for at, count in self._unknown.most_common(3):
            yield (
                f"In {counted(count, 'row')}, {quote(self._names[at])} has a level that was rare "
                f"or absent in training, such as {self._examples[at]}."
            )

    def _of(self, counts: Indices) -> str:
        return listing([name for name, count in zip(self._names, counts, strict=True) if count])
