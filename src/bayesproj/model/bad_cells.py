"""Missing values, outliers and unknown levels in the rows to which a model is applied."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.wording import counted, listing, quote
from bayesproj.statistics.levels import Levels

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel


class BadCellCounter:
    """Counts such cells by column over the batches of a pass, and keeps an example of each kind.

    The batches have the columns of a narrowed model, which `names` names.
    """

    def __init__(self, model: "FittedModel", names: Sequence[str]) -> None:
        self._model, self._sources = model, model.selected or range(len(names))
        self._names = model.column_titles(names)
        self._missing, self._outliers, self._unknown = np.zeros((3, len(self._names)), np.int64)
        self._examples: dict[int | None, str] = {}

    def add(self, X: Floats, levels: Levels, row_numbers: Indices) -> None:
        X, columns = self._model.through_steps(X), self._model.columns
        for category in columns.categories:
            at, codes = category.column, X[:, category.column]
            if len(unknown := codes[category.unknown(codes)]):
                self._unknown[at] += len(unknown)
                self._examples.setdefault(at, quote(levels[self._sources[at]][unknown[0]]))
        cells, complete, outliers = columns.limits.screen(X)
        if not complete:
            self._missing += np.isnan(cells).sum(axis=0)
        if outliers is not None:
            self._outliers += outliers.sum(axis=0)
            row, at = np.argwhere(outliers)[0]
            self._examples.setdefault(None, f"{X[row, at]:.7g} in row {row_numbers[row]}")

    @property
    def notes(self) -> Iterator[str]:
        if count := self._missing.sum():
            yield f"{counted(count, 'cell')} had no value, in {self._of(self._missing)}."
        yield from self.surprises

    @property
    def surprises(self) -> Iterator[str]:
        """The notes on cells that hold something unlike anything in training."""
        if count := self._outliers.sum():
            yield (
                f"Far outside the training range: {counted(count, 'outlier')} in "
                f"{self._of(self._outliers)}, such as {self._examples[None]}."
            )
        for at in np.flatnonzero(self._unknown)[:3].tolist():
            yield (
                f"In {counted(self._unknown[at], 'row')}, {quote(self._names[at])} has a level "
                f"that was rare or absent in training, such as {self._examples[at]}."
            )

    def _of(self, counts: Indices) -> str:
        return listing([name for name, count in zip(self._names, counts, strict=True) if count])
