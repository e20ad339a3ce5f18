"""What a row's missing features may be, given its others.

The classes are taken as Gaussians that share one low-rank covariance. A row's known features give
each class a probability, and under each class its missing features have a Gaussian distribution.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesproj.gaussians.low_rank import LowRankGaussian, fit_low_rank
from bayesproj.gaussians.scoring import softmax
from bayesproj.runtime.arrays import Floats, Indices, cache_blocks
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.rows import Rows

MOST_DIRECTIONS = 48
_EM_ROUNDS = 2
#: A row's classes of at least this probability are tried one by one, up to so many of them.
_LIKELY, _MOST_CLASSES = 0.005, 12
#: How far a missing feature is moved each way, in standard deviations given all the others. With
#: so few points, a whole one would add more noise than it removes bias.
_SHIFT = 0.7
#: A class is tried both ways only if each way then has this much of the row's probability.
_LEAST_PART = 0.15
_BY_FEATURE = "shifts", "minimum", "maximum", "floors"


@dataclass(frozen=True, eq=False)
class Imputer:
    """The distribution of the features, from which missing ones are imputed or integrated out.

    Attributes
    ----------
    gaussian : the scaling of the features, and the covariance that the classes share
    priors, means : (m,), and (m, d) standardised
    sampling_errors : (m,) the squared Mahalanobis distance by which each mean is likely to be off
    shifts : (d,) how far each missing feature is moved up and down, to stand for its variance
    minimum, maximum : (d,) in training; no imputed value lies beyond them
    floors : (d,) a value below this becomes the minimum. A feature that is mostly at its minimum,
        as counts are mostly 0, is thus a censored Gaussian.
    """

    gaussian: LowRankGaussian
    priors: Floats
    means: Floats
    sampling_errors: Floats
    shifts: Floats
    minimum: Floats
    maximum: Floats
    floors: Floats

    @classmethod
    def fit(cls, rows: Rows, priors: Floats) -> Self:
        """Fit to rows that have NaN for missing values."""
        gaussian, means = _fit_by_em(rows)
        n_known, (rank, d) = np.count_nonzero(rows.class_counts()), gaussian.directions.shape
        # A covariance fits its own rows too closely, and so overstates other distances. With long
        # tails they are often twice what that alone would make them.
        overstated = 2 * (len(rows) / max(len(rows) - rank - n_known, 1)) ** 2
        errors = overstated * np.count_nonzero(gaussian.scales) / np.maximum(rows.class_sizes(), 1)
        signs = np.random.default_rng(0).choice([-1, 1], d)
        shifts = _SHIFT * signs * gaussian.conditional_deviations * gaussian.scales
        minimum, maximum = column_ranges(rows.X)
        floors = _floors(rows.X, minimum)
        return cls(gaussian, priors, means, errors, shifts, minimum, maximum, floors)

    @classmethod
    def from_fields(cls, fields: Fields, d: int) -> Self:
        priors, gaussian = fields.array("priors", (None,)), LowRankGaussian.from_fields(fields, d)
        if not priors.any() or priors.min() < 0:
            raise ValueError('the imputer\'s "priors" must not be below 0, nor all 0.')
        means = fields.array("means", (len(priors), d))
        errors = fields.array("sampling_errors", priors.shape)
        return cls(gaussian, priors, means, errors, *(fields.array(x, (d,)) for x in _BY_FEATURE))

    def fields(self) -> dict[str, Any]:
        names = "priors", "means", "sampling_errors", *_BY_FEATURE
        return self.gaussian.fields() | {name: getattr(self, name) for name in names}

    def narrowed(self, features: Sequence[int]) -> Self:
        """The imputer of these features alone."""
        kept = list(features)
        arrays: Any = {name: getattr(self, name)[..., kept] for name in ("means", *_BY_FEATURE)}
        errors = self.sampling_errors * len(kept) / len(self.shifts)
        gaussian = self.gaussian.marginal(kept)
        return replace(self, gaussian=gaussian, sampling_errors=errors, **arrays)

    @cached_property
    def smallest_means(self) -> Floats:
        """For each feature, the least size of a class's mean, in the feature's own unit."""
        means = self.gaussian.centre + self.means * self.gaussian.scales
        return np.asarray(np.abs(means).min(axis=0))

    def impute(self, X: Floats) -> Floats:
        """X with the expected value of each NaN. It is returned uncopied if it has none."""
        if len(incomplete := incomplete_rows(X)):
            X = X.astype(np.float64, order="C")
            for piece in self._pieces(incomplete):
                self._impute_rows(X, piece)
        return X

    def integrate(self, function: Callable[[Floats], Floats], X: Floats, rows: Indices) -> Floats:
        """The expectation of `function` over the missing values of some rows of X, (any, rows).

        `function` maps complete rows to values (any, rows). X must hold float64 in C order, and its
        rows are imputed in place.
        """
        return np.hstack([self._integrate(function, X, piece) for piece in self._pieces(rows)])

    def _pieces(self, rows: Indices) -> list[Indices]:
        width = len(self.shifts) + 8 * len(self.priors)
        return [rows[block] for block in cache_blocks(len(rows), width, least=32)]

    def _integrate(self, function: Callable[[Floats], Floats], X: Floats, piece: Indices) -> Floats:
        """Each likely class is a point, which is shifted to add the variance within classes.

        The first half of a row's probability is shifted up and the second down, so a class that
        lies well across the middle gives two points.
        """
        rows, columns, weights, values = self._impute_rows(X, piece)
        upper = np.clip(0.5 - weights.cumsum(axis=0) + weights, 0, weights)
        split = np.minimum(upper, weights - upper) > _LEAST_PART
        upper = np.where(split, upper, weights * (2 * upper > weights))
        weights, shifts = np.vstack([upper, weights - upper]), self.shifts[columns]
        values = self._within_range(np.vstack([values + shifts, values - shifts]), columns)
        sources = np.flatnonzero(used := weights > 0) % len(piece)
        # A spare last point takes the values that have no weight.
        points = X.take(piece[np.append(sources, 0)], axis=0)
        places = np.where(used, used.cumsum().reshape(used.shape) - 1, len(sources)) * X.shape[1]
        points.reshape(-1)[places.take(rows, axis=1) + columns] = values
        results = function(points[:-1]) * weights[used]
        return np.array([np.bincount(sources, result) for result in results])

    def _impute_rows(self, X: Floats, piece: Indices) -> tuple[Indices, Indices, Floats, Floats]:
        """Return each missing cell's row in the piece, its column, and the `_likely_classes`."""
        gaussian, Z = self.gaussian, self.gaussian.standardised(X.take(piece, axis=0))
        rows, columns = np.divmod(cells := np.flatnonzero(np.isnan(Z)), X.shape[1])
        Z.reshape(-1)[cells] = 0
        weights, values = _likely_classes(*self._given_known(Z, rows, columns), rows)
        values = values * gaussian.scales[columns] + gaussian.centre[columns]
        values = self._within_range(values, columns)
        X[piece[rows], columns] = np.einsum("ac,ac->c", weights.take(rows, axis=1), values)
        return rows, columns, weights, values

    def _given_known(self, Z: Floats, rows: Indices, columns: Indices) -> tuple[Floats, Floats]:
        """Each class's probability (m, rows), and its means for the missing cells (m, cells).

        Z is standardised, with 0 in those cells.
        """
        (n_rows, d), priors, weighted = Z.shape, self.priors, self._weighted_means
        counts = np.bincount(rows, minlength=n_rows)
        right = weighted.take(columns, axis=1) - self.gaussian.times_precision(Z, rows, columns)
        means = np.ascontiguousarray(self.gaussian.solve_missing(columns, counts, right.T).T)
        products, lengths = right * means, np.vecdot(weighted, self.means)
        regained = np.array([np.bincount(rows, product, n_rows) for product in products])
        logs = weighted @ Z.T + (regained - lengths[:, None]) / 2
        # The known features part the class means by chance as well, so their evidence is shrunk as
        # James and Stein would. Without the features that tell the classes apart, none is left.
        lost = priors @ regained - np.bincount(rows, (priors @ right) * (priors @ means), n_rows)
        separation = priors @ lengths - (priors @ weighted) @ (priors @ self.means) - lost
        chance = (priors * (1 - priors)) @ self.sampling_errors * (1 - counts / d)
        logs *= 1 - chance / np.maximum(separation, chance + np.finfo(float).tiny)
        with np.errstate(divide="ignore"):
            return softmax(logs + np.log(priors)[:, None]), means

    def _within_range(self, values: Floats, columns: Indices) -> Floats:
        values = np.minimum(values, self.maximum[columns])
        return np.where(values < self.floors[columns], self.minimum[columns], values)

    @cached_property
    def _weighted_means(self) -> Floats:
        return self.gaussian.times_precision(self.means, *np.indices(self.means.shape))


def incomplete_rows(X: Floats) -> Indices:
    """The numbers of the rows that hold NaN."""
    return np.flatnonzero(np.isnan(np.einsum("ij->i", X)))


def column_ranges(X: Floats) -> Floats:
    """Each column's least and greatest value, (2, n); 0 for a column that has none."""
    ends = np.array([np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)], np.float64)
    return np.where(np.isnan(ends), 0, ends)


def _likely_classes(shares: Floats, means: Floats, rows: Indices) -> tuple[Floats, Floats]:
    """The weights (a, rows) and values (a, cells) of each row's likeliest classes, in order.

    The other classes are merged with the least likely of these. `rows` gives each cell's row.
    """
    order, cells = np.argsort(-shares, axis=0), np.arange(len(rows))
    shares = np.take_along_axis(shares, order, 0)
    means = means.take(order.take(rows, axis=1) * len(rows) + cells)
    last = np.clip(np.count_nonzero(shares >= _LIKELY, axis=0), 1, _MOST_CLASSES) - 1
    places, count = np.arange(len(shares))[:, None], int(last.max()) + 1
    merged = shares * (places >= last)
    total = merged.sum(axis=0)
    means[last[rows], cells] = np.einsum("mc,mc->c", (merged / total).take(rows, axis=1), means)
    return np.where(places == last, total, shares - merged)[:count], means[:count]


def _fit_by_em(rows: Rows) -> tuple[LowRankGaussian, Floats]:
    """Stochastic EM: each round draws the missing values under their rows' classes, and refits.

    With under one cell in a hundred missing, the start is good enough.
    """
    X, missing = rows.X.copy(), np.isnan(rows.X)
    at, columns = np.nonzero(missing)
    if len(at):
        # Start from the class means of the known values. Measured from its minimum, a constant
        # feature stays exactly constant.
        members, minimum = rows.codes == np.arange(len(rows.labels))[:, None], column_ranges(X)[0]
        sums, counts = members @ np.where(missing, 0, X - minimum), (1.0 * members) @ ~missing
        overall = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        starts = minimum + np.where(counts > 0, sums / np.maximum(counts, 1), overall)
        X[missing] = starts[rows.codes[at], columns]
    rng, rows = np.random.default_rng(0), replace(rows, X=X)
    for _ in range(_EM_ROUNDS if 100 * len(at) > X.size else 0):
        gaussian, means = fit_low_rank(rows, MOST_DIRECTIONS, within_classes=True)
        residuals = gaussian.standardised(X) - means[rows.codes]
        right = gaussian.times_precision(residuals, at, columns)[:, None]
        moves = -gaussian.solve_missing(columns, missing.sum(axis=1), right)[:, 0]
        moves += gaussian.conditional_deviations[columns] * rng.standard_normal(len(at))
        X[missing] += moves * gaussian.scales[columns]
    return fit_low_rank(rows, MOST_DIRECTIONS, within_classes=True)


def _floors(X: Floats, minimum: Floats) -> Floats:
    """For a feature that is mostly at its minimum, halfway up to the mean of its other values."""
    excess = np.fmax(X - minimum, 0)
    n_above = np.count_nonzero(excess, axis=0)
    sparse = np.count_nonzero(minimum == X, axis=0) > n_above
    return np.asarray(minimum + sparse * excess.sum(axis=0) / np.maximum(2 * n_above, 1))
