"""The step that turns columns as people have them into finite features."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bayesproj.model.columns.imputation import Imputer
from bayesproj.model.columns.limits import Limits, Screened
from bayesproj.model.columns.outliers import depends_on_class
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.levels import code_of, least_rows, level_named
from bayesproj.statistics.rows import Rows

#: So many levels are learnt in any case, and up to the most where those others tell classes apart.
_USUAL_LEVELS, _MOST_LEVELS = 64, 512
#: A row has too little left with less than this share of the cells that rows usually have.
_LEAST_SHARE = 0.25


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


@dataclass(frozen=True, eq=False)
class Columns:
    """How n columns become d features.

    A column of numbers is one feature, and a category its indicators, in the columns' order. An
    indicator for each flagged column comes last.

    Attributes
    ----------
    limits : which numbers are codes for "missing", and which are outliers
    categories : the columns that hold levels
    flagged : the columns of numbers whose being missing is a feature too
    usual_share : the share of their cells that three in four training rows have
    imputer : None if the model had no rows to learn from, and can't impute missing values
    """

    kind: ClassVar[str] = "columns"
    limits: Limits
    categories: tuple[Category, ...] = ()
    flagged: tuple[int, ...] = ()
    usual_share: float = 1.0
    imputer: Imputer | None = None

    @classmethod
    def plain(cls, minimum: Floats, maximum: Floats) -> Self:
        """Numbers of this range that are features as they stand."""
        return cls(Limits.unfenced(minimum, maximum))

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int) -> Self:
        columns = cls(
            Limits.from_fields(fields, n_inputs),
            tuple(map(Category.from_fields, fields.sections("categories"))),
            fields.items("flagged", int),
            fields.number("usual_share"),
        )
        named = [*columns.category_columns, *columns.flagged]
        if len(set(named) & set(range(n_inputs))) < len(named):
            raise ValueError('"categories" and "flagged" must name distinct columns.')
        if not fields.has("imputer"):
            return columns
        imputer = Imputer.from_fields(fields.section("imputer"), len(columns.sources))
        return replace(columns, imputer=imputer)

    def fields(self) -> dict[str, Any]:
        return {
            **asdict(self.limits),
            "categories": list(map(asdict, self.categories)),
            "flagged": self.flagged,
            "usual_share": self.usual_share,
            "imputer": self.imputer and self.imputer.fields(),
        }

    @property
    def n_columns(self) -> int:
        return len(self.limits.low)

    @property
    def category_columns(self) -> list[int]:
        return [category.column for category in self.categories]

    @cached_property
    def sources(self) -> Indices:
        """The column from which each feature comes, (d,)."""
        widths = np.ones(self.n_columns, np.intp)
        widths[self.category_columns] = [len(category.other) for category in self.categories]
        return np.array([*np.repeat(np.arange(self.n_columns), widths), *self.flagged], np.intp)

    @cached_property
    def first_features(self) -> Indices:
        """The first feature that each column gives, (n,)."""
        return np.unique(self.sources, return_index=True)[1]

    def n_outputs(self, n_inputs: int) -> int:
        return len(self.sources)

    def inputs_for(self, outputs: Indices) -> Indices:
        return np.unique(self.sources[outputs])

    def feature_names(self, names: Sequence[str]) -> tuple[str, ...]:
        """The features' names, such as "home=rent", from those of the columns."""
        parts = [[name] for name in names] + [[f"{names[at]} missing"] for at in self.flagged]
        for category in self.categories:
            parts[category.column] = category.feature_names(names[category.column])
        return tuple(name for part in parts for name in part)

    def narrowed(self, columns: Sequence[int]) -> Self:
        """The step for these columns alone, if each is one feature."""
        kept = list(columns)
        categories = tuple(
            replace(category, column=kept.index(category.column))
            for category in self.categories
            if category.column in kept
        )
        limits, imputer = self.limits.narrowed(kept), self.imputer and self.imputer.narrowed(kept)
        return replace(self, limits=limits, categories=categories, imputer=imputer)

    def with_priors(self, priors: Floats) -> Self:
        """The step that expects the classes in these proportions when it imputes a value."""
        return replace(self, imputer=self.imputer and replace(self.imputer, priors=priors))

    def unfenced(self) -> Self:
        """The step that takes every finite value for true."""
        return replace(self, limits=Limits.unfenced(self.limits.minimum, self.limits.maximum))

    def __call__(self, X: Floats) -> Floats:
        return self.features(self.limits.screen(X))

    def features(self, screened: Screened) -> Floats:
        """The features, with missing values imputed. Clean numbers are returned uncopied."""
        features = self.encode(screened.cells)
        return features if screened.complete else self.impute(features)

    def encode(self, cells: Floats) -> Floats:
        """Screened columns as features, with their missing values still NaN."""
        if not self.categories and not self.flagged:
            return cells
        features = cells.take(self.sources, axis=1).astype(np.float64, copy=False)
        for category in self.categories:
            first = self.first_features[category.column]
            places = category.places(cells[:, category.column])
            features[:, first : first + len(category.other)] = category.indicators[places]
        flags = features[:, len(self.sources) - len(self.flagged) :]
        flags[:] = np.isnan(flags)
        return features

    def impute(self, features: Floats) -> Floats:
        """The features with the expected value of each NaN. Without an imputer, those stay."""
        return self.imputer.impute(features) if self.imputer else features

    def lacking(self, cells: Floats) -> Mask:
        """Which rows of screened columns have too little left to be labelled."""
        least = _LEAST_SHARE * self.usual_share * self.n_columns if self.imputer else self.n_columns
        return np.asarray(np.count_nonzero(cells == cells, axis=1) < max(least, 1))
