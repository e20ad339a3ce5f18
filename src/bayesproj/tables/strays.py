"""Rows far from all that a model was trained on, as another unit or a fill value makes them."""

from collections.abc import Sequence

import numpy as np

from bayesproj.model.record import Features
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.quoting import quote
from bayesproj.runtime.wording import counted

_REACH = 5  # times a feature's range in training, beyond either end of it


class Strays:
    """Counts such rows over the batches of a pass."""

    def __init__(self, trained: Features, names: Sequence[str]) -> None:
        self._trained, self._names = trained, names
        low, high = np.array(trained.minimum), np.array(trained.maximum)
        margin = np.where(high > low, _REACH * (high - low), np.inf)  # constants play no part
        self._floor, self._ceiling = low - margin, high + margin
        self._rows = 0
        self._by_column = np.zeros(len(names), np.int64)

    def add(self, X: Floats) -> None:
        if len(X) and ((X.min(axis=0) < self._floor) | (X.max(axis=0) > self._ceiling)).any():
            far = (self._floor > X) | (self._ceiling < X)
            self._rows += int(far.any(axis=1).sum())
            self._by_column += far.sum(axis=0)

    @property
    def notes(self) -> tuple[str, ...]:
        if not self._rows:
            return ()
        at = int(self._by_column.argmax())
        return (
            f"Don't trust the result for {counted(self._rows, 'row')} far outside the training "
            f"data, where {quote(self._names[at])} ran from {self._trained.minimum[at]:.4g} to "
            f"{self._trained.maximum[at]:.4g}. Is it in another unit, or a code for missing?",
        )
