"""Which numbers are missing values in disguise, and which are outliers whose pull is bounded."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.moments import extremes

#: Past this, squares overflow.
LARGEST = 1e150
#: From this size on, a number is the fill of a file format or the limit of a floating-point type.
_FILL = 1e20
#: What people and programs write for a missing value: nines, questionnaire codes and type limits.
CONVENTIONAL_CODES = np.concatenate(
    [
        np.outer([1, -1], 10.0 ** np.arange(2, 10) - 1).ravel(),
        [-9, 77, 88, 97, 98, 777, 888, 997, 998],
        [-(2.0**31), -32768, -32767, 32767, 65535, 2.0**31 - 1, 2.0**32 - 1],
    ]
)
_BY_COLUMN = "low", "high", "minimum", "maximum"


class Screened(NamedTuple):
    """A block of rows after `Limits.screen`.

    Attributes
    ----------
    cells : (rows, n) with NaN for each code, and each outlier at the edge of its column's range.
        It is the block itself if that has neither.
    complete : whether the block is known to have no missing value
    outliers : (rows, n) which cells were outliers; None if none was
    """

    cells: Floats
    complete: bool
    outliers: Mask | None = None


@dataclass(frozen=True, eq=False)
class Limits:
    """How far the values of each of n columns may reach.

    Attributes
    ----------
    low, high : (n,) the fences. A number outside them is a code for "missing" or an outlier.
    minimum, maximum : (n,) the edges of the training range, at which an outlier is read
    nodata : values that are missing wherever they stand
    codes : the table's own codes, which are missing outside the fences as -9999 and the like are
    trusted : the columns in which an outlier is taken for a true extreme. In any other it may as
        well be a mistake, and is also read as missing.
    rates : for each column whose training outliers were kept, the share of each class that had a
        low one and a high one, (2, m). No value of `codes` is a code there.
    """

    low: Floats
    high: Floats
    minimum: Floats
    maximum: Floats
    nodata: tuple[float, ...] = ()
    codes: tuple[float, ...] = ()
    trusted: tuple[int, ...] = ()
    rates: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def unfenced(cls, minimum: Floats, maximum: Floats) -> Self:
        """The limits that take every finite value for true."""
        fence = np.full(len(minimum), LARGEST)
        return cls(-fence, fence, minimum, maximum)

    @classmethod
    def from_fields(cls, fields: Fields, n: int) -> Self:
        low, high, minimum, maximum = (fields.array(name, (n,)) for name in _BY_COLUMN)
        nodata, codes = (tuple(fields.array(x, (None,)).tolist()) for x in ("nodata", "codes"))
        trusted, section = fields.positions("trusted", n, least=0), fields.section("rates")
        rates = {at: section.array(str(at), (2, None)) for at in trusted if section.has(str(at))}
        if any(shares.min() <= 0 for shares in rates.values()):
            raise ValueError('"rates" must be above 0.')
        return cls(low, high, minimum, maximum, nodata, codes, trusted, rates)

    def narrowed(self, columns: Sequence[int]) -> Self:
        """The limits of these columns alone."""
        arrays: Any = {name: getattr(self, name)[list(columns)] for name in _BY_COLUMN}
        trusted = tuple(at for at, column in enumerate(columns) if column in self.trusted)
        rates = {at: self.rates[columns[at]] for at in trusted if columns[at] in self.rates}
        return replace(self, trusted=trusted, rates=rates, **arrays)

    def __call__(self, X: Floats) -> Floats:
        return self.screen(X).cells

    def screen(self, X: Floats) -> Screened:
        if not self.nodata and self.encloses(X):
            return Screened(X, True)
        if self.nodata:
            X = np.where(np.isin(X, self.nodata), np.nan, X)
        outside = (self.low > X) | (self.high < X)
        if not outside.any():
            return Screened(X, False)
        cells, (rows, columns) = X.astype(np.float64, order="C"), np.nonzero(outside)
        coded = always_missing(values := cells[rows, columns])
        coded |= np.isin(values, self.codes) & ~np.isin(columns, list(self.rates))
        edges = np.clip(values, self.minimum[columns], self.maximum[columns])
        cells[rows, columns], outside[rows, columns] = np.where(coded, np.nan, edges), ~coded
        return Screened(cells, False, None if coded.all() else outside)

    def for_training(self, X: Floats) -> Floats:
        """Labelled rows, in which the outliers that say nothing of the class are missing too."""
        cells, _, outliers = self.screen(X)
        if outliers is not None:
            cells[self.doubtful(outliers) | mostly_outliers(outliers)[:, None]] = np.nan
        return cells

    def doubtful(self, outliers: Mask) -> Mask:
        """Which of these outliers may be mistakes."""
        return np.asarray(outliers & ~np.isin(np.arange(len(self.low)), self.trusted))

    def evidence(self, cells: Floats, outliers: Mask) -> Floats:
        """Each class's log likelihood (m, rows) for having the rows' outliers at all."""
        logs: Floats = np.zeros((1, len(cells)))
        for at in self.rates.keys() & np.flatnonzero(outliers.any(axis=0)).tolist():
            ends = 1 * (cells[:, at] == self.maximum[at])
            logs = logs + outliers[:, at] * np.log(self.rates[at])[ends].T
        return logs

    def encloses(self, X: Floats) -> bool:
        """Whether every cell is a number within the fences."""
        if not len(X):
            return True
        # Where the columns share a unit, as bands do, one pair of limits serves them all.
        if (shared := self._shared_fences) and shared[0] <= X.min() and X.max() <= shared[1]:
            return True
        least, greatest = extremes(X)
        return bool((least >= self.low).all() and (greatest <= self.high).all())

    @cached_property
    def _shared_fences(self) -> tuple[np.float64, np.float64] | None:
        """The tightest fences, if all training values lie between them."""
        low, high = np.float64(self.low.max()), np.float64(self.high.min())
        return (low, high) if low <= self.minimum.min() and self.maximum.max() <= high else None


def always_missing(values: Floats) -> Mask:
    """Which values can't be measurements if they lie far from their column's others.

    A large positive code can be one: 999 may stand for "999 or more", and 65535 for saturation.
    """
    negative = CONVENTIONAL_CODES[CONVENTIONAL_CODES < 0]
    return np.asarray(np.isin(values, negative) | (np.abs(values) >= _FILL))


def mostly_outliers(outliers: Mask, fewest: int = 3) -> Mask:
    """The rows with so many outliers that their other cells can't be trusted either."""
    counts = outliers.sum(axis=1)
    return np.asarray((counts >= fewest) & (3 * counts > outliers.shape[1]))
