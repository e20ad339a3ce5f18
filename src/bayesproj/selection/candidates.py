"""What the searches choose among, and its class moments in every training set.

A candidate belongs to a run of `width` neighbouring columns, and is the run's mean, slope or
curvature. Choosing it chooses the whole run. With a width of 1, the candidates are the columns.

No matrix of columns by columns is ever needed, so thousands of columns can compete.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.basis import class_residuals
from bayesproj.gaussians.shrinkage import Shrinkage, pool_shares, pooled_covariance, ridge_variances
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.rows import Rows, effective_sizes, random_keys, unbiasing
from bayesproj.validation.splits import Split

#: "auto" tries at most this many runs beyond those that are required.
_MOST_AUTOMATIC = 40
#: Keeps a small class's chance variance from passing for a difference.
_MERIT_SHRINKAGE = Shrinkage(pooling=4.0, ridge=1e-4)
#: A class with fewer rows than this takes the shortfall from the pooled covariance.
_FEW_ROWS = 10


class BandRuns(NamedTuple):
    """The first column of each run that may be chosen, with the required runs first."""

    starts: Indices
    width: int
    n_required: int
    sizes: range


def possible_runs(rows: Rows, settings: SelectionSettings, strict: bool = True) -> BandRuns:
    """Refuses options that the rows can't meet.

    A training fold is not held `strict`ly to that, since a column may vary only outside it.
    """
    n, width, required = rows.X.shape[1], settings.width, list[int]()
    window, starts = np.ones(width), np.arange(n - width + 1)
    barred = np.isin(np.arange(n), settings.exclude)
    starts = starts[np.convolve(barred, window, "valid")[starts] == 0]
    for column in settings.include:
        if required and column < required[-1] + width:
            continue
        if not len(covering := starts[(starts <= column) & (column < starts + width)]):
            name = rows.names[column] if rows.names else column
            fault = "ruled out" if width == 1 else f"in no run of {width} that can be chosen"
            raise ValueError(f"the feature {name!r} is both required and {fault}.")
        required.append(covering[np.abs(covering + width // 2 - column).argmin()])
        starts = starts[np.abs(starts - required[-1]) >= width]
    if strict:
        varying = (rows.X[0] != rows.X).any(axis=0)
        starts = starts[np.convolve(varying, window, "valid")[starts] > 0]
    tiles = disjoint(starts.tolist(), width)
    # A run overlaps at most two tiles. Runs can slide as long as that leaves room for the rest.
    n_sliding = len(tiles) if width == 1 else (len(tiles) + 1) // 2
    automatic = len(required) + min(n_sliding, _MOST_AUTOMATIC)
    most = automatic if settings.size == "auto" else settings.size
    if not 1 <= most <= len(required) + len(tiles):
        what = "" if width == 1 else f" runs of {width}"
        raise ValueError(
            f"can't select {max(most, 1)}{what} of n_features={n}: "
            f"{len(required) + len(tiles)} are neither constant nor ruled out."
        )
    if most < len(required):
        raise ValueError(f"{len(required)} features are required, more than the {most} to select.")
    sliding = starts[:: max(width // 10, 1)] if most - len(required) <= n_sliding else starts[:0]
    starts = np.array([*required, *sorted({*tiles, *sliding.tolist()})])
    return BandRuns(starts, width, len(required), range(max(len(required), 1), most + 1))


def disjoint(starts: Iterable[int], width: int) -> list[int]:
    """Those of the runs that overlap none that comes before them in the list."""
    kept, blocked = [], set[int]()
    for start in starts:
        if start not in blocked:
            kept.append(start)
            blocked.update(range(start - width + 1, start + width))
    return kept


class Candidates(NamedTuple):
    """The required candidates first, and then those that separate best alone.

    Attributes
    ----------
    starts, width : the first column of each one's run, and the length of every run
    rows : their values, each centred and divided by its range
    ridge_shape : what a ridge of 1 adds to their variances on that scale
    shortlists : (s, c), the numbers of those that each search may choose
    """

    starts: Indices
    width: int
    rows: Rows
    ridge_shape: Floats
    shortlists: Indices


def candidates(
    rows: Rows, runs: BandRuns, splits: list[Split], priors: Floats, room: int
) -> Candidates:
    """About `room` candidates at most, for the training rows of each split and for all the rows."""
    starts, width = runs.starts, runs.width
    shapes = np.polynomial.legendre.legvander(np.linspace(-1, 1, width), min(width - 1, 2))
    X = sum(shape[:, None] * rows.X[:, None, starts + at] for at, shape in enumerate(shapes))
    X, starts = np.reshape(X, (len(rows), -1)), np.tile(starts, shapes.shape[1])
    constant = np.ptp(X, axis=0) == 0
    spans = np.where(constant, 1, np.ptp(X, axis=0))
    scaled = replace(rows, X=(X - X.mean(axis=0)) / spans, names=None)
    _, variances, sizes, _, _ = class_residuals(scaled)
    with np.errstate(over="ignore"):  # ranges too large to square are refused there
        within = pooled_covariance(variances, sizes) * spans**2
        ridge = ridge_variances(within, spans * (~constant | constant.all())) / spans**2
    ridge[constant] = ridge.max()
    # Equal merits are ordered by the candidates' values, and copies by their names.
    keys = random_keys(np.arange(len(rows)), 0) / 2.0**64 @ scaled.X
    ties = np.take(rows.names, starts) if rows.names else starts, keys.round(6)
    # Each choice rules out the candidates that overlap it, so this many are enough for any search.
    needed = runs.sizes[-1] * shapes.shape[1] * (2 * width - 1)
    count, room = max(np.count_nonzero(~constant) + runs.n_required, needed), max(room, 2 * needed)

    def ranking(part: Rows) -> Indices:
        merit = np.where(constant, -1, _merits(part, priors, ridge))
        merit[: runs.n_required] = np.inf
        return np.lexsort((*ties, -merit.round(9)))[:count]

    order = ranking(scaled)
    shortlists = [order] * (len(splits) + 1)
    if len(order) > room:
        # In a spectrum the best alone are all neighbours, so a third are spread over the rest.
        spread = np.linspace(room - room // 3, len(order), room // 3, endpoint=False)
        kept = np.append(np.arange(room - room // 3), spread.astype(np.intp))
        shortlists = [*(ranking(scaled.take(train))[kept] for train, _ in splits), order[kept]]
    used = order[np.isin(order, shortlists)]
    places = np.array([np.flatnonzero(np.isin(used, own)) for own in shortlists])
    table = replace(scaled, X=scaled.X[:, used])
    return Candidates(starts[used], width, table, ridge[used], places)


def _merits(rows: Rows, priors: Floats, ridge_shape: Floats) -> Floats:
    """log(total variance) − mean log(class variance) of each column.

    It bounds twice the information that the column has about the class, in its means and its
    variances alike. Half of the weight is shared equally, so that rare classes count.
    """
    means, variances, sizes, _, _ = class_residuals(rows)
    variances = _MERIT_SHRINKAGE.pool(variances, sizes) + _MERIT_SHRINKAGE.ridge * ridge_shape
    shares = (priors + np.sign(priors) / np.count_nonzero(priors)) / 2
    total = shares @ (variances + (means - shares @ means) ** 2)
    return np.asarray(np.log(total) - shares @ np.log(variances))


class Regression(NamedTuple):
    """The regression of each of c candidates on each of b subsets, within each fold and class.

    The candidate x has the residual `x + coefficients · (1, subset)`, of this variance.
    """

    coefficients: Floats  # (f, m, b, c, k + 1)
    variances: Floats  # (f, m, b, c, 1)


class FoldMoments:
    """The means and covariances of m classes in each of the f folds of s searches.

    Parameters
    ----------
    rows : sorted by class
    weights : (s, f, rows), each row's weight in each training set
    ridge_shape : (n,), what a ridge of 1 adds to each variance
    """

    def __init__(self, rows: Rows, weights: Floats, ridge_shape: Floats) -> None:
        # Rows are measured from the overall mean of their class, so that no digits are lost.
        origins, *_, self._spans = class_residuals(rows)
        self._X, self._ridge_shape = rows.X - origins[rows.codes], ridge_shape
        ones = np.ones((len(rows), 1))
        counts, squares = (self._class_sums(each, ones)[..., 0] for each in (weights, weights**2))
        #: (s, f, m), how many observations each class is worth in each training set.
        self.sizes = effective_sizes(counts, squares)
        self._shares = weights / np.where(counts > 0, counts, 1)[..., rows.codes]
        self._offsets = self._class_sums(self._shares, self._X)
        self._means = np.moveaxis(origins + self._offsets, 0, 2)
        self._factors = unbiasing(self.sizes)[..., None]
        squares = self._class_sums(self._shares, self._X**2)
        variances = (squares - self._offsets**2) * self._factors
        # By search and column: its covariances with all columns, (f, m, n). −1 has the variances.
        self._covariances = {(search, -1): own for search, own in enumerate(variances)}

    def regression(
        self,
        searches: Indices,
        subsets: Indices,
        whiteners: Floats,
        candidates: Indices,
        shrinkage: Shrinkage,
    ) -> Regression:
        """The row that each candidate, (b, c), would add to each inverse Cholesky factor.

        `whiteners`, (f, m, b, k, k + 1), take (1, subset) to independent standard normals.
        """
        lists = zip(searches.tolist(), subsets.tolist(), strict=True)
        keys = [(search, column) for search, subset in lists for column in (-1, *subset)]
        places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        table = self._table(list(places), shrinkage)
        wanted = np.reshape([places[key] for key in keys], (len(subsets), -1, 1))
        entries = table[:, :, wanted, candidates[:, None]]
        explained = whiteners[..., 1:] @ entries[..., 1:, :]
        coefficients = -explained.mT @ whiteners
        coefficients[..., 0] -= self._means[:, :, searches[:, None], candidates]
        variances = np.maximum(entries[..., 0, :] - np.square(explained).sum(axis=-2), 0)
        variances += shrinkage.safe_ridge * self._ridge_shape[candidates]
        return Regression(coefficients, variances[..., None])

    def _table(self, keys: list[tuple[int, int]], shrinkage: Shrinkage) -> Floats:
        """The covariances of each key, drawn toward the pooled ones; (f, m, keys, n)."""
        if new := [key for key in keys if key not in self._covariances]:
            searches, columns = np.array(new).T
            products = self._class_sums(self._shares[searches] * self._X.T[columns, None], self._X)
            products -= self._offsets[searches] * self._offsets[searches, ..., columns][..., None]
            self._covariances.update(zip(new, products * self._factors[searches], strict=True))
        table = np.array([self._covariances[key] for key in keys])
        sizes = self.sizes[[search for search, _ in keys]]
        borrowed = np.maximum(shrinkage.borrowed(sizes), 1 - sizes / _FEW_ROWS)[..., None]
        table += borrowed * (pool_shares(sizes)[..., None, :] @ table - table)
        return table.transpose(1, 2, 0, 3)

    def _class_sums(self, weights: Floats, X: Floats) -> Floats:
        """From weights (s, f, rows) and X (rows, n) to each class's weighted sum, (s, f, m, n)."""
        flat = weights.reshape(-1, len(X))
        sums = np.stack([flat[:, span] @ X[span] for span in self._spans], axis=1)
        return sums.reshape(*weights.shape[:2], *sums.shape[1:])
