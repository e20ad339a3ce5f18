"""What an estimator remembers of its rows, so that `partial_fit` can add to them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesproj.runtime.wording import warn_of
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary

#: The most values that `fit` keeps, in case `partial_fit` follows: of rows, and of statistics.
_KEPT_SAMPLE, _KEPT_STATISTICS = 2**25, 2**21


@dataclass(frozen=True, eq=False)
class RowsSoFar:
    """The rows so far.

    Attributes
    ----------
    data : their summary, or their statistics alone, or None if they were too wide to keep
    n_rows : the number of the next row, on which its chance of being sampled depends
    in_batches : whether more are expected. If not, a pickle leaves the sampled rows out.
    """

    data: Summary | ClassStatistics | None
    n_rows: int = 0
    in_batches: bool = False

    @staticmethod
    def of(rows: Rows, seed: int) -> "RowsSoFar":
        return RowsSoFar(_copied(Summary.of(rows, seed=seed)), len(rows), True)

    @staticmethod
    def after_fit(summary: Summary) -> "RowsSoFar":
        n_rows = max(int(summary.class_rows.sum()), int(summary.positions.max()) + 1)
        small = summary.sample.X.size <= _KEPT_SAMPLE
        return RowsSoFar(_copied(summary) if small else None, n_rows)

    @property
    def statistics(self) -> ClassStatistics | None:
        if not isinstance(data := self.data, Summary):
            return data
        if self.in_batches or len(data.labels) * data.n_features**2 <= _KEPT_STATISTICS:
            with suppress(ValueError):  # missing values and categories have no statistics
                data.sample.refuse_categories()
                return data.statistics
        return None

    def plus(self, rows: Rows) -> "RowsSoFar":
        if self.data is None:
            raise ValueError(
                "fit kept neither the rows nor their statistics, so partial_fit can't add to it. "
                "Give every batch to partial_fit, on a new estimator."
            )
        if isinstance(self.data, Summary):
            batch = Summary.of(rows, self.n_rows, self.data.seed)
            return RowsSoFar(self.data + batch, self.n_rows + len(rows), True)
        if self.n_rows:
            warn_of([_ROWS_LEFT_OUT])
        return RowsSoFar(self.data + ClassStatistics.from_rows(rows))

    def __reduce__(self) -> tuple[Any, ...]:
        data = self.data if self.in_batches else self.statistics
        return RowsSoFar, (data, self.n_rows, self.in_batches)


_ROWS_LEFT_OUT = (
    "A pickle of a finished fit holds no rows, so partial_fit goes on from statistics alone, which "
    "gives a worse model. Give every batch to partial_fit instead."
)


def _copied(summary: Summary) -> Summary:
    """A sample that is the whole input shares the caller's memory, which may be written to.

    For that reason the rows outside the sample are not read again either.
    """
    sample = summary.sample.take(np.arange(len(summary.sample)))
    return replace(summary, sample=sample, remainder=None)
