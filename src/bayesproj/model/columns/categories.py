"""Categories as indicator features, and gaps that say something of the class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.levels import code_of, least_rows
from bayesproj.statistics.rows import Rows

_MOST_LEVELS = 64
_FALSE_ALARMS = 0.01  # the chance of flagging any column whose gaps are at random


@dataclass(frozen=True, eq=False)
class Category:
    """A column's common levels. Each has an indicator, but for the first of just two.

    Attributes
    ----------
    column : its number
    levels : their text; "" stands for a gap, where gaps are common
    other : the indicators of any other level. They are 0 if rare levels were together common
        enough to learn from, and otherwise their means, which favour no class.
    """

    column: int
    levels: tuple[str, ...]
    other: Floats

    @classmethod
    def fit(cls, rows: Rows, column: int) -> Self:
        codes, counts = np.unique(rows.X[:, column], return_counts=True)
        texts = rows.levels[column]
        found = {
            "" if np.isnan(code) else texts.get(code, f"{code:.17g}"): count
            for code, count in zip(codes.tolist(), counts.tolist(), strict=True)
        }
        commonest = sorted(found, key=lambda level: (-found[level], level))[:_MOST_LEVELS]
        least = least_rows(len(rows))
        levels = tuple(sorted((one for one in commonest if found[one] >= least), key=str.lower))
        counts = np.array([found[level] for level in levels])
        if len(rows) - counts.sum() >= least or not levels:
            return cls(column, levels, np.zeros(max(len(levels), 1)))
        shares = counts / counts.sum()
        return cls(column, levels, shares[1:] if len(levels) == 2 else shares)

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        levels, other = fields.items("levels", str), fields.array("other", (None,))
        if not len(other) or abs(len(levels) - len(other)) > 1:
            raise ValueError('"other" must have one number for each indicator of "levels".')
        return cls(int(fields.number("column")), levels, other)

    def fields(self) -> dict[str, Any]:
        return {"column": self.column, "levels": self.levels, "other": self.other}

    def feature_names(self, name: str) -> list[str]:
        indicated = self.levels[-len(self.other) :]
        return [f"{name}={level}" if level else f"{name} missing" for level in indicated] or [name]

    def places(self, codes: Floats) -> Indices:
        """Each code's place among `levels`, or their number if it is none of them."""
        known, places = self._lookup
        at = np.minimum(np.searchsorted(known, codes), len(known) - 1)
        return np.where((known[at] == codes) | np.isnan(codes), places[at], len(self.levels))

    def indicators(self, codes: Floats) -> Floats:
        n_levels, width = len(self.levels), len(self.other)
        table = np.vstack([np.eye(n_levels, width, width - n_levels), self.other])
        return table[self.places(codes)]

    @cached_property
    def _lookup(self) -> tuple[Floats, Indices]:
        """Sorted codes, ending in NaN, and their places. A level is known in capitals too."""
        spellings = {
            code_of(spell(level)): at
            for spell in (str.lower, str.upper, str.title, str)
            for at, level in enumerate(self.levels)
            if level
        }
        codes = sorted(spellings)
        gap = self.levels.index("") if "" in self.levels else len(self.levels)
        return np.array([*codes, np.nan]), np.array([*map(spellings.get, codes), gap])


def informative_gaps(gaps: Mask, rows: Rows) -> Indices:
    """The columns that are missing more often in some classes than chance explains.

    This is a G-test, against Laurent and Massart's (2000) bound on the tail of χ². A group counts
    as one row, since its rows tend to share their gaps, as a field's pixels share a cloud.
    """
    columns = np.flatnonzero(gaps.any(axis=0))
    members = rows.codes == np.unique(rows.codes)[:, None]
    sizes = members.sum(axis=1)[:, None]
    missing = np.array([gaps[member].sum(axis=0)[columns] for member in members])
    observed = np.stack([missing, sizes - missing])
    expected = observed.sum(axis=1, keepdims=True) * sizes / len(rows)
    ratios = np.divide(observed, expected, out=np.ones(observed.shape), where=observed > 0)
    statistics = 2 * (observed * np.log(ratios)).sum(axis=(0, 1))
    if rows.groups is not None:
        statistics *= len(set(rows.groups.tolist())) / len(rows)
    freedom, surprise = len(sizes) - 1, np.log(max(len(columns), 1) / _FALSE_ALARMS)
    bound = freedom + 2 * np.sqrt(freedom * surprise) + 2 * surprise
    return columns.compress(statistics > bound)
