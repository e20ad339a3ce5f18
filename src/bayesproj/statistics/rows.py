"""Labelled rows, as arrays, tables, scenes and Dask all deliver them, and random samples of them.

A seeded choice depends on a row's number alone, never on how the rows were batched.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Array, Floats, Indices, Labels, take_rows
from bayesproj.runtime.limits import check_class_count, check_feature_count
from bayesproj.statistics.data_frames import column_names, read_matrix
from bayesproj.statistics.labels import as_labels, encode_classes, unite
from bayesproj.statistics.levels import Levels

Keys = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Rows:
    """Features and classes of some rows. Build it with `Rows.checked`.

    Attributes
    ----------
    X : (rows, n) array of any numeric type, with NaN for missing values and codes for levels
    labels : (m,) the sorted classes; some may have no row here
    codes : (rows,) each row's class, as an index into `labels`
    weights : (rows,) frequencies, or None for ones
    groups : (rows,) the speaker, field or patient of each row, or None
    names : the features' names, or None
    levels : of the columns that are categories
    nodata : values that the user calls missing, for which X has NaN. None says that every finite
        value is true, however far out it lies.
    numbers : (rows,) each row's number in its file, or None
    """

    X: Array
    labels: Labels
    codes: Indices
    weights: Floats | None = None
    groups: Labels | None = None
    names: tuple[str, ...] | None = None
    levels: Levels = field(default_factory=dict)
    nodata: tuple[float, ...] | None = ()
    numbers: Indices | None = None

    @classmethod
    def checked(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        names: tuple[str, ...] | None = None,
    ) -> Self:
        """Check the shapes, labels and weights. An array is neither copied nor read."""
        if y is None:
            raise ValueError("this requires y to be passed, but the target y is None.")
        names = names or column_names(X)
        X, levels = read_matrix(X)
        n_rows, n_features = X.shape
        if n_rows == 0 or n_features == 0:
            raise ValueError(f"X has {n_rows} rows and {n_features} features; it needs both.")
        check_feature_count(n_features)
        labels, codes = encode_classes(_one_per_row(y, n_rows, "y"))
        check_class_count(len(labels))
        weights = None
        if sample_weight is not None:
            weights = _one_per_row(sample_weight, n_rows, "sample_weight").astype(np.float64)
            if not (np.isfinite(weights) & (weights >= 0)).all():
                raise ValueError("sample_weight must be finite and not negative.")
            if weights.any() and not 1e-100 < weights.max() < 1e100:
                raise ValueError(f"the largest sample_weight is {weights.max():.0e}. Rescale them.")
        if groups is not None:
            groups = _one_per_row(groups, n_rows, "groups")
        return cls(X, labels, codes, weights, groups, names, levels)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def y(self) -> Labels:
        return self.labels[self.codes]

    @property
    def frequencies(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def class_counts(self) -> Floats:
        """The summed weight of each class."""
        return np.bincount(self.codes, self.weights, len(self.labels)).astype(np.float64)

    def class_squares(self) -> Floats:
        """The summed squared weight of each class."""
        squares = None if self.weights is None else self.weights**2
        return np.bincount(self.codes, squares, len(self.labels)).astype(np.float64)

    def class_sizes(self) -> Floats:
        return effective_sizes(self.class_counts(), self.class_squares())

    def balanced_weights(self, priors: Floats) -> Floats:
        """Row weights that sum to 1, with each class that has rows in proportion to its prior."""
        counts = self.class_counts()
        weights = self.frequencies * (priors / np.where(counts > 0, counts, 1))[self.codes]
        return np.asarray(weights / max(weights.sum(), 1e-300))

    def refuse_categories(self) -> None:
        for column in self.levels:
            raise ValueError(
                f"column {self.names[column] if self.names else column!r} is a category, which "
                "statistics can't hold. Fit to the rows themselves, or give each level a column."
            )

    def take(self, rows: Indices) -> "Rows":
        """A copy of the given rows, with every label kept."""
        return replace(
            self,
            X=take_rows(self.X, rows),
            codes=self.codes[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            numbers=None if self.numbers is None else self.numbers[rows],
        )

    def with_columns(self, columns: Indices) -> "Rows":
        """These rows with the given columns alone."""
        numbers = columns.tolist()
        names = self.names and tuple(self.names[at] for at in numbers)
        levels = {new: self.levels[at] for new, at in enumerate(numbers) if at in self.levels}
        return replace(self, X=self.X[:, columns], names=names, levels=levels)

    def __add__(self, other: "Rows") -> "Rows":
        """These rows, then the other's."""
        if (self.groups is None) != (other.groups is None):
            raise ValueError("some batches have groups and others have none.")
        labels, ours, theirs = unite(self.labels, other.labels)
        check_class_count(len(labels))
        weighted = self.weights is not None or other.weights is not None
        X, levels = np.concatenate([self.X, other.X]), {}
        for column in {*self.levels, *other.levels}:
            # Levels that no row holds any more are forgotten, so a stream stays bounded.
            known = {**other.levels.get(column, {}), **self.levels.get(column, {})}
            levels[column] = {code: known[code] for code in known.keys() & X[:, column].tolist()}
        return replace(
            self,
            X=X,
            labels=labels,
            codes=np.concatenate([ours[self.codes], theirs[other.codes]]),
            weights=np.concatenate([self.frequencies, other.frequencies]) if weighted else None,
            groups=_joined(self.groups, other.groups),
            levels=levels,
            numbers=_joined(self.numbers, other.numbers),
        )


def _joined(first: Labels | None, second: Labels | None) -> Labels | None:
    return None if first is None or second is None else np.concatenate([first, second])


def unbiasing(sizes: Floats) -> Floats:
    """Bessel's factor on a mean square of so many observations; 0 where there is only one."""
    return np.asarray(sizes / np.where(sizes > 1 + 1e-9, sizes - 1, np.inf))


def effective_sizes(counts: Floats, squared_weights: Floats) -> Floats:
    """How many observations each class is worth.

    That is its summed weight, but at least Kish's effective size (Σw)² / Σw², so that weights
    scaled to sum to 1 don't make a class look smaller than one row.
    """
    return np.asarray(np.maximum(counts, counts**2 / np.where(counts > 0, squared_weights, 1)))


def _one_per_row(values: Any, n_rows: int, name: str) -> Labels:
    array = as_labels(values)
    if array.shape != (n_rows,):
        raise ValueError(f"{name} must have shape ({n_rows},) to match X, but has {array.shape}.")
    return array


def random_keys(positions: Indices, seed: int) -> Keys:
    """A uniform 64-bit key for each row number: that draw of the SplitMix64 generator."""
    keys = positions.astype(np.uint64)
    keys += np.uint64((seed * 0xD1342543DE82EF95 + 1) % 2**64)
    keys *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys


def rank_within_class(codes: Indices, keys: Keys) -> Indices:
    """Each row's place, from 0, among the rows of its class in order of key."""
    order = np.argsort(keys)
    order = order[np.argsort(codes[order].astype(np.int16), kind="stable")]
    counts = np.bincount(codes)
    ranks = np.empty(len(codes), np.intp)
    ranks[order] = np.arange(len(codes)) - np.repeat(counts.cumsum() - counts, counts)
    return ranks


def class_quota(class_rows: Indices, budget: int) -> int:
    """The most rows that each class may keep, small classes whole, within `budget` in all."""
    ascending = np.sort(class_rows)
    smaller = ascending.cumsum() - ascending
    return int(((budget - smaller) // np.arange(len(ascending), 0, -1)).max())


def lowest_keys(codes: Indices, keys: Keys, quota: int) -> Indices:
    """The numbers, ascending, of the `quota` rows with the lowest keys in each class."""
    counts = np.bincount(codes)
    # Keys are uniform, so a cut at a little over the quota saves sorting nearly all of the rows.
    share = np.minimum((quota + 6 * quota**0.5 + 6) / np.maximum(counts, 1), 1)
    cuts = (share * (2**32 - 1)).astype(np.uint64) << np.uint64(32) | np.uint64(2**32 - 1)
    near = np.flatnonzero(keys <= cuts[codes])
    if (np.bincount(codes[near], minlength=len(counts)) < np.minimum(counts, quota)).any():
        near = np.arange(len(codes))
    return near[rank_within_class(codes[near], keys[near]) < quota]


def thinned(codes: Indices, budget: int) -> Indices:
    """The numbers of about `budget` rows, or all if there are no more: small classes go whole."""
    if len(codes) <= budget:
        return np.arange(len(codes))
    quota = max(class_quota(np.bincount(codes), budget), 1)
    return lowest_keys(codes, random_keys(np.arange(len(codes)), 0), quota)


def class_spans(codes: Indices, n_classes: int = 0) -> list[slice]:
    """Where each class lies once the rows are sorted by class."""
    ends = np.bincount(codes, minlength=n_classes).cumsum().tolist()
    return list(map(slice, [0, *ends], ends))


def chi_square_bound(freedom: float, surprise: float) -> float:
    """What χ² exceeds with a chance of at most exp(−surprise): Laurent and Massart (2000)."""
    return float(freedom + 2 * np.sqrt(freedom * surprise) + 2 * surprise)
