"""A categorical column as indicator features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayesproj.model.columns.outliers import depends_on_class
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.levels import code_of, least_rows, level_named
from bayesproj.statistics.rows import Rows

#: So many levels are learnt in any case, and up to the most where those others tell classes apart.
_USUAL_LEVELS, _MOST_LEVELS = 64, 512


@dataclass(frozen=True, eq=False)
class Category:
    """A column's common levels. Each has an indicator, but for the first of just two.

    Attributes
    ----------
    column : its number
    levels : their text; "" stands for a missing value, where those are common
    other : the indicators of any other level. They are 0 if rare levels were together common
        enough to learn from, and otherwise their means, which favour no class.
    other_share : the share of the training rows that had some other level
    """

    column: int
    levels: tuple[str, ...]
    other: Floats
    other_share: float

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
        if not depends_on_class(rows.X[:, [column]] == others, rows, chance=0.01, together=True):
            del commonest[_USUAL_LEVELS:]
        levels = tuple(sorted(commonest, key=str.lower))
        counts = np.array([found[level] for level in levels])
        n_others = len(rows) - int(counts.sum())
        if n_others >= least or not levels:
            other = np.zeros(max(len(levels), 1))
        else:
            other = (counts[1:] if len(levels) == 2 else counts) / counts.sum()
        return cls(column, levels, other, n_others / len(rows))

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        levels, other = fields.items("levels", str), fields.array("other", (None,))
        if not len(other) or abs(len(levels) - len(other)) > 1:
            raise ValueError('"other" must have one number for each indicator of "levels".')
        return cls(int(fields.number("column")), levels, other, fields.number("other_share"))

    def feature_names(self, name: str) -> list[str]:
        indicated = self.levels[-len(self.other) :]
        return [f"{name}={level}" if level else f"{name} missing" for level in indicated] or [name]

    def places(self, codes: Floats) -> Indices:
        """Each code's place among `levels`, or their number if it is none of them."""
        known, places = self._lookup
        at = np.minimum(np.searchsorted(known, codes), len(known) - 1)
        return np.where((known[at] == codes) | np.isnan(codes), places[at], len(self.levels))

    def unknown(self, codes: Floats) -> Mask:
        """Which cells hold a level that was rare or absent in training."""
        return np.asarray((self.places(codes) == len(self.levels)) & ~np.isnan(codes))

    @cached_property
    def indicators(self) -> Floats:
        """The features of each of the `places`, (levels + 1, features)."""
        n_levels, width = len(self.levels), len(self.other)
        return np.vstack([np.eye(n_levels, width, width - n_levels), self.other])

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
        blank = self.levels.index("") if "" in self.levels else len(self.levels)
        return np.array([*codes, np.nan]), np.array([*map(spellings.get, codes), blank])
