"""Columns as people have them, turned into finite features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bayesproj.model.columns.categories import Category
from bayesproj.model.columns.codes import LARGEST, is_code
from bayesproj.model.columns.fills import Fills
from bayesproj.model.columns.imputation import Imputer
from bayesproj.runtime.arrays import Array, Floats, Indices, Mask, to_host
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.accumulate import extremes
from bayesproj.statistics.data_frames import by_name, read_matrix

#: A row has too little left with less than this share of the cells that rows usually have. With
#: more than this share of them wild, the others can't be trusted either.
LEAST_SHARE = 0.25
_FEW_CELLS = 2**13  # comparing so few takes less than setting up two reductions


class Completed(NamedTuple):
    """A block's features. Only the rows `incomplete` had a gap or a wild value.

    Attributes
    ----------
    features : (rows, d) with conditional means in the gaps
    incomplete : (r,) row numbers
    fills : what else their gaps may have held. Probabilities are averaged over these.
    wild : (r,) how many of each one's cells are wild, codes for "missing" aside
    lacking : (r,) whether too little of it is left
    """

    features: Array
    incomplete: Indices
    fills: Fills
    wild: Indices
    lacking: Mask


@dataclass(frozen=True, eq=False)
class Columns:
    """How n columns become d features.

    A column of numbers is one feature, and a category its indicators, in the columns' order. An
    indicator for each flagged column comes last.

    Attributes
    ----------
    low, high : (n,) a number outside these fences is wild, and becomes a gap
    categories : the columns that hold levels
    flagged : the columns of numbers whose being missing is a feature too
    nodata : values that are gaps wherever they stand
    usual_share : of the cells, which three in four training rows have
    imputer : None if the model had no rows to learn from, and can't fill gaps
    codes : values that mean "missing" outside the fences, beside the conventional ones
    """

    low: Floats
    high: Floats
    categories: tuple[Category, ...] = ()
    flagged: tuple[int, ...] = ()
    nodata: tuple[float, ...] = ()
    usual_share: float = 1.0
    imputer: Imputer | None = None
    codes: tuple[float, ...] = ()

    @classmethod
    def plain(cls, n_columns: int) -> Self:
        """Numbers that are features as they stand."""
        return cls(np.full(n_columns, -LARGEST), np.full(n_columns, LARGEST))

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int) -> Self:
        low = fields.array("low", (None,))
        categories = map(Category.from_fields, map(Fields, fields.items("categories", dict)))
        columns = cls(
            low,
            fields.array("high", low.shape),
            tuple(categories),
            fields.items("flagged", int),
            tuple(fields.array("nodata", (None,)).tolist()),
            fields.number("usual_share"),
            Imputer.from_fields(fields.section("imputer"), n_features)
            if fields.has("imputer")
            else None,
            tuple(fields.array("codes", (None,)).tolist()) if fields.has("codes") else (),
        )
        named = [*columns.category_columns, *columns.flagged]
        if len(set(named) & set(range(len(low)))) < len(named):
            raise ValueError('"categories" and "flagged" must name distinct columns.')
        if len(columns.sources) != n_features:
            raise ValueError(f'"columns" must give the {n_features} features that the axes take.')
        return columns

    def fields(self) -> dict[str, Any]:
        return {
            "low": self.low,
            "high": self.high,
            "categories": [category.fields() for category in self.categories],
            "flagged": self.flagged,
            "nodata": self.nodata,
            "codes": self.codes,
            "usual_share": self.usual_share,
            "imputer": self.imputer and self.imputer.fields(),
        }

    @property
    def n_columns(self) -> int:
        return len(self.low)

    @property
    def category_columns(self) -> list[int]:
        return [category.column for category in self.categories]

    @cached_property
    def sources(self) -> Indices:
        """The column from which each feature comes, (d,)."""
        widths = np.ones(self.n_columns, np.intp)
        widths[self.category_columns] = [len(category.other) for category in self.categories]
        return np.array([*np.repeat(np.arange(self.n_columns), widths), *self.flagged], np.intp)

    def feature_names(self, names: Sequence[str]) -> tuple[str, ...]:
        """The features' names, such as "home=rent", from those of the columns."""
        parts = [[name] for name in names] + [[f"{names[at]} missing"] for at in self.flagged]
        for category in self.categories:
            parts[category.column] = category.feature_names(names[category.column])
        return tuple(name for part in parts for name in part)

    def narrowed(self, columns: Sequence[int]) -> "Columns":
        """The stage for these columns alone, if each is one feature."""
        kept = list(columns)
        return replace(
            self,
            low=self.low[kept],
            high=self.high[kept],
            categories=tuple(
                replace(category, column=kept.index(category.column))
                for category in self.categories
                if category.column in kept
            ),
            imputer=self.imputer and self.imputer.narrowed(kept),
        )

    def with_priors(self, priors: Floats) -> "Columns":
        """The stage that expects the classes in these proportions when it fills a gap."""
        return replace(self, imputer=self.imputer and replace(self.imputer, priors=priors))

    def unfenced(self) -> "Columns":
        """The stage that takes every finite value for true."""
        plain = self.plain(self.n_columns)
        return replace(self, low=plain.low, high=plain.high, nodata=())

    def matrix(self, X: Any, names: Sequence[str] | None) -> Array:
        """X as numbers, (rows, n). Its columns are matched to `names` if it has names too."""
        X = read_matrix(by_name(X, names), self.category_columns)[0]
        if X.shape[1] != self.n_columns:
            raise ValueError(f"X has {X.shape[1]} features, but the model has {self.n_columns}.")
        return X

    def complete(self, X: Array) -> Completed:
        """The features of a block of `matrix`. If those are the block itself, it is not copied.

        Without an imputer, gaps stay NaN, and their rows have too little left.
        """
        if not self.categories and not self.flagged and not self.nodata and self.encloses(X):
            return Completed(X, *self._no_rows)
        cells, outside = self.blanked(X)
        wild = np.zeros(len(cells), np.intp)
        if outside.any():
            wild = outside.sum(axis=1)
            cells[outside] = np.nan
            cells[wild > max(1, LEAST_SHARE * self.n_columns)] = np.nan
        lacking = self.lacking(np.isnan(cells))
        features = self.encode(cells)
        gaps = np.isnan(features)
        incomplete = np.flatnonzero(gaps.any(axis=1) | lacking)
        if self.imputer is None or not len(incomplete):
            fills = Fills.none(gaps[incomplete])
        else:
            fills = self.imputer.fills(features[incomplete])
            features[gaps] = fills.means
        return Completed(features, incomplete, fills, wild[incomplete], lacking[incomplete])

    def blanked(self, X: Array) -> tuple[Floats, Mask]:
        """A copy of X with NaN for every code for "missing", and which other cells are wild."""
        cells = np.array(to_host(X), np.float64, order="C")
        for value in self.nodata:
            cells[cells == value] = np.nan
        wild = self.outside(cells)
        if len(values := cells[wild]):
            coded = is_code(values) | np.isin(values, self.codes)
            cells[wild] = np.where(coded, np.nan, values)
            wild[wild] = ~coded
        return cells, wild

    def encloses(self, X: Array) -> bool:
        """Whether every cell is a number within the fences."""
        if not X.shape[0]:
            return True
        if isinstance(X, np.ndarray):
            # Where the features share a unit, as bands do, one pair of limits serves them all.
            if (shared := self._shared_fences) and shared[0] <= X.min() and X.max() <= shared[1]:
                return True
            if X.size <= _FEW_CELLS:
                return bool(((self.low <= X) & (self.high >= X)).all())
        least, greatest = extremes(X)
        return bool((least >= self.low).all() and (greatest <= self.high).all())

    @cached_property
    def _no_rows(self) -> tuple[Indices, Fills, Indices, Mask]:
        none = np.empty(0, np.intp)
        return none, Fills.none(np.empty((0, self.n_columns), bool)), none, none > 0

    @cached_property
    def _shared_fences(self) -> tuple[np.float64, np.float64] | None:
        """The tightest fences, if all training values lie between them."""
        low, high, seen = self.low.max(), self.high.min(), self.imputer
        within = seen is None or (low <= seen.minimum.min() and seen.maximum.max() <= high)
        return (np.float64(low), np.float64(high)) if within else None

    def outside(self, X: Floats) -> Mask:
        """Which cells lie outside the fences."""
        return (self.low > X) | (self.high < X)

    def lacking(self, gaps: Mask) -> Mask:
        """Which rows have too little left."""
        left = self.n_columns - gaps.sum(axis=1)
        if self.imputer is None:
            return np.asarray(left < self.n_columns)
        return np.asarray(left < max(1, LEAST_SHARE * self.usual_share * self.n_columns))

    def encode(self, cells: Floats) -> Floats:
        """Columns as features, with their gaps still NaN."""
        if not self.categories and not self.flagged:
            return cells
        features = cells.take(self.sources, axis=1)
        for category in self.categories:
            first = int(np.argmax(self.sources == category.column))
            indicators = category.indicators(cells[:, category.column])
            features[:, first : first + indicators.shape[1]] = indicators
        flags = features[:, len(self.sources) - len(self.flagged) :]
        flags[:] = np.isnan(flags)
        return features
