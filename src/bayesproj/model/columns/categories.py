"""Categories as indicator features, and gaps that say something of the class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.chance import chi_square_bound
from bayesproj.statistics.levels import code_of, least_rows, level_named
from bayesproj.statistics.rows import Rows

#: So many levels are learnt in any case, and up to the most where those others tell classes apart.
_USUAL_LEVELS, _MOST_LEVELS = 64, 512
_FALSE_ALARMS = 0.01  # the chance of flagging any column that is at random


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
            level_named(code, texts): count
            for code, count in zip(codes.tolist(), counts.tolist(), strict=True)
        }
        least = least_rows(len(rows))
        commonest = sorted(found, key=lambda level: (-found[level], level))[:_MOST_LEVELS]
        commonest = [level for level in commonest if found[level] >= least]
        others = np.array([code_of(level) for level in commonest[_USUAL_LEVELS:] if level])
        if not (len(others) and _informative_levels(rows.X[:, column], others, rows)):
            del commonest[_USUAL_LEVELS:]
        levels = tuple(sorted(commonest, key=str.lower))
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
    """The columns that are missing more often in some classes than chance explains."""
    columns = np.flatnonzero(gaps.any(axis=0))
    members = rows.codes == np.unique(rows.codes)[:, None]
    missing = np.array([gaps[member].sum(axis=0)[columns] for member in members])
    present = members.sum(axis=1)[:, None] - missing
    return columns.compress(_associated(np.stack([missing, present]), rows))


def _informative_levels(cells: Floats, codes: Floats, rows: Rows) -> bool:
    """Whether the levels with these codes differ in their classes by more than chance explains."""
    among = np.isin(cells, codes)
    levels, classes = (np.unique(x[among], return_inverse=True)[1] for x in (cells, rows.codes))
    counts = np.zeros((levels.max() + 1, classes.max() + 1, 1))
    np.add.at(counts, (levels, classes), 1)
    return bool(_associated(counts, rows)[0])


def _associated(counts: Floats, rows: Rows) -> Mask:
    """For each table of counts (values, classes, tables), whether the value depends on the class.

    This is a G-test. A group counts as one row, since its rows tend to share their values, as a
    field's pixels share a cloud.
    """
    n_values, n_classes, n_tables = counts.shape
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / counts.sum(axis=(0, 1))
    ratios = np.divide(counts, expected, out=np.ones(counts.shape), where=counts > 0)
    statistics = 2 * (counts * np.log(ratios)).sum(axis=(0, 1))
    if rows.groups is not None:
        statistics *= len(set(rows.groups.tolist())) / len(rows)
    freedom = (n_values - 1) * (n_classes - 1)
    surprise = np.log(max(n_tables, 1) / _FALSE_ALARMS)
    return np.asarray(statistics > chi_square_bound(freedom, surprise))
