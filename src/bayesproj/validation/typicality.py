"""Fitting the typicality stage: the classes' shapes, and how far held-out rows lie from them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.typicality.calibration import Calibration
from bayesproj.model.typicality.envelope import Envelope
from bayesproj.model.typicality.shapes import Shapes
from bayesproj.model.typicality.stage import ATYPICAL, GROSS, Typicality
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import thread_map
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import thinned
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import ENOUGH_ROWS, Split, enough_splits, make_splits

_MOST_RANK = 64
_MOST_VALUES = 2**20  # in the basis, and in the whiteners, which bounds the model file
_MOST_CENTRES, _ROWS_PER_CENTRE, _LLOYD_STEPS = 16, 30, 3
_PROBES = 16
#: Rows borrowed from the pool for each dimension, and the ridge. With classes left out of ten
#: tables, finding them hardly depended on either.
_POOLING, _RIDGE = 0.2, 0.003
#: A feature that is constant within classes takes its scale from this share of its variance.
_LEAST_VARIANCE = 1e-4


class _Cells(NamedTuple):
    """Rows sorted by cell, a cell being the rows of one class around one centre."""

    X: Floats
    codes: Indices
    cells: Indices
    weights: Floats

    def take(self, rows: Indices) -> "_Cells":
        return _Cells(self.X[rows], self.codes[rows], self.cells[rows], self.weights[rows])

    def means(self, values: Floats) -> tuple[Floats, Indices, Indices]:
        """Each cell's mean, its first row and its number of rows."""
        starts, counts = _runs(self.cells)
        shares = self.weights / np.add.reduceat(self.weights, starts).repeat(counts)
        spans = map(slice, starts.tolist(), (starts + counts).tolist())
        return np.array([shares[span] @ values[span] for span in spans]), starts, counts


def fit_typicality(summary: Summary, splits: list[Split] | None = None) -> Typicality | None:
    """Fit to finite features, and calibrate on `splits` or seeded folds; None without any."""
    splits = splits or make_splits(summary) or make_splits(summary.ungrouped())
    sample, m, n = summary.sample, len(summary.labels), summary.n_features
    kept = thinned(sample.codes, max(2 * _MOST_VALUES // n, 2 * ENOUGH_ROWS, _ROWS_PER_CENTRE * m))
    budget = min(_MOST_VALUES // n, int((_MOST_VALUES / m) ** 0.5))
    rank = min(n, _MOST_RANK, budget, max(len(kept) // 2, 1))
    kept = kept[np.argsort(sample.codes[kept], kind="stable")]
    codes = sample.codes[kept]
    rows = _Cells(
        sample.X[kept].astype(np.float64, copy=False), codes, codes, sample.frequencies[kept]
    )
    shapes = _shapes(rows, rank)
    if np.bincount(codes).max() >= 2 * _ROWS_PER_CENTRE:
        cells = _clusters(shapes.coordinates(rows.X)[0].T, codes)
        order = np.argsort(cells, kind="stable")
        kept, rows = kept[order], rows._replace(cells=cells).take(order)
        shapes = _shapes(rows, rank, shapes)

    def held_out(split: Split) -> tuple[Floats, Indices]:
        trains = np.zeros(len(sample), bool)
        trains[split.train] = True
        training = rows.take(np.flatnonzero(trains[kept]))
        test = split.test[np.isin(sample.codes[split.test], training.codes)]
        if not len(test):
            return np.empty(0), test
        return _shapes(training, rank).distances(sample.X[test]).min(axis=0), test

    splits = enough_splits(splits, summary, most_scores=0)
    parts = (thread_map if rows.X.size > _MOST_VALUES // 16 else map)(held_out, splits)
    distances, tested = map(np.concatenate, zip((np.empty(0), kept[:0]), *parts, strict=True))
    if len(tested) < 2 or not distances.any():
        return None
    labelled = Rows(tested, sample.labels, sample.codes[tested], sample.frequencies[tested])
    calibration = Calibration.of_held_out(distances, labelled.balanced_weights(summary.priors))
    return Typicality(_in_single_precision(shapes), calibration, _envelope(rows.X, shapes))


def _shapes(rows: _Cells, rank: int, like: Shapes | None = None) -> Shapes:
    """One shrunk covariance to a class, about the centres of its cells, in `like`'s coordinates."""
    like = like or _coordinates(rows._replace(cells=rows.codes), rank)
    inside, outside = like.coordinates(rows.X)
    centres, cell_starts, cell_counts = rows.means(inside.T)
    starts, counts = _runs(rows.codes)
    classes = rows.codes[starts]
    owners = np.searchsorted(classes, rows.codes[cell_starts])
    sizes = (counts - np.bincount(owners) + 1).astype(np.float64)
    shares = rows.weights / np.add.reduceat(rows.weights, starts).repeat(counts)
    unbiased = np.sqrt(shares * (counts / np.maximum(sizes - 1, 1)).repeat(counts))
    residuals = (inside.T - centres.repeat(cell_counts, axis=0)) * unbiased[:, None]
    own = np.array([part.T @ part for part in np.split(residuals, starts[1:])])
    shrinkage = Shrinkage(_POOLING * rank, _RIDGE)
    whiteners = np.linalg.inv(np.linalg.cholesky(shrinkage.apply(own, sizes, np.ones(rank))))
    # New rows lie farther than a class's own by 1 / (1 − leverage). Without this, rejection by
    # level would fall mostly on the small classes.
    traces = np.einsum("gij,gij->g", whiteners @ own, whiteners)
    leverages = (1 - shrinkage.borrowed(sizes)) * traces / sizes
    whiteners *= np.sqrt(1 - leverages)[:, None, None]
    variances: Floats | None = None
    if like.basis is not None:
        variances = np.add.reduceat(shares * outside, starts) / (len(like.origin) - rank)
        variances = shrinkage.pool(variances, sizes) + _RIDGE
    return Shapes(
        like.origin, like.factors, like.basis, classes, whiteners, centres, owners, variances
    )


def _coordinates(rows: _Cells, rank: int) -> Shapes:
    """Features in units of their spread within classes, and the widest directions of those."""
    shares = rows.weights / rows.weights.sum()
    scaled = rows.X - rows.X[0]  # first by a row, so that a constant feature is exactly 0
    offset = shares @ scaled
    scaled -= offset
    means, starts, _ = rows.means(scaled)
    total = np.einsum("i,ij,ij->j", shares, scaled, scaled)
    within = np.maximum(total - np.add.reduceat(shares, starts) @ means**2, 0)
    factors = np.where(total > 0, within + _LEAST_VARIANCE * total, np.inf) ** -0.5
    basis = None
    if rank < len(factors):
        scaled *= factors
        basis = _widest_directions(scaled, rank)
    none = np.empty(0, np.intp)
    return Shapes(rows.X[0] + offset, factors, basis, none, means[:0], means[:0], none)


def _widest_directions(X: Floats, rank: int) -> Floats:
    """Orthonormal rows, by a randomised range finder (Halko, Martinsson and Tropp, 2011)."""
    mixture = np.random.default_rng(0).standard_normal((rank, len(X)))
    directions = _orthonormal(mixture @ X)
    return _orthonormal(directions @ X.T @ X)


def _orthonormal(rows: Floats) -> Floats:
    """Orthonormal rows with the same span, and rows of 0 for the rank that is lacking.

    Through the Gram matrix, which on wide rows is many times as fast as a QR factorisation.
    """
    for _ in range(2):
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        rows = rows / np.where(lengths > 0, lengths, 1)
        values, vectors = np.linalg.eigh(rows @ rows.T)
        rows = (vectors * np.where(values > 1e-12, values, np.inf) ** -0.5).T @ rows
    return rows


def _clusters(points: Floats, codes: Indices) -> Indices:
    """A few steps of k-means within each class, for rows sorted by class. Rough cells will do."""
    cells = codes.astype(np.intp) * _MOST_CENTRES
    for start, count in zip(*_runs(codes), strict=True):
        members, n_centres = points[start : start + count], count // _ROWS_PER_CENTRE
        if n_centres < 2:
            continue
        centres = members[np.linspace(0, count - 1, min(n_centres, _MOST_CENTRES)).astype(int)]
        for _ in range(_LLOYD_STEPS):
            nearest = (members @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
            belongs = nearest == np.arange(len(centres))[:, None]
            sizes = belongs.sum(axis=1, keepdims=True)
            # A centre of few rows would vouch for outliers, and put them in the model file.
            filled = sizes[:, 0] >= _ROWS_PER_CENTRE // 3
            centres = (belongs[filled] @ members) / sizes[filled]
        nearest = (members @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        cells[start : start + count] += nearest
    return cells


def _envelope(X: Floats, shapes: Shapes) -> Envelope:
    """On features spread evenly among those that vary, half as wide as a gross row lies far."""
    varying = np.flatnonzero(shapes.factors) if len(shapes.factors) > _PROBES else range(X.shape[1])
    probes = np.array(varying)[:: -(-len(varying) // _PROBES)]
    centre, factors = shapes.origin[probes], shapes.factors[probes]
    scaled = (X[:, probes] - centre) * factors
    covariance = scaled.T @ scaled / len(X) + _RIDGE * np.eye(len(probes))
    whitener = np.linalg.inv(np.linalg.cholesky(covariance))
    lengths = np.sort(np.linalg.norm(scaled @ whitener.T, axis=1))
    radius = GROSS / 2 * max(lengths[int(len(X) * (1 - ATYPICAL))], 1)
    return Envelope(probes, centre, whitener * factors / radius)


def _in_single_precision(shapes: Shapes) -> Shapes:
    """Rounded as the model file holds them, so that a loaded model gives the very same results."""

    def rounded(values: Floats) -> Floats:
        return values.astype(np.float32).astype(np.float64, order="C")

    return replace(
        shapes,
        basis=None if shapes.basis is None else rounded(shapes.basis),
        whiteners=rounded(shapes.whiteners),
        centres=rounded(shapes.centres),
    )


def _runs(values: Indices) -> tuple[Indices, Indices]:
    """Where each run of equal values starts, and how long it is."""
    bounds = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    return bounds[:-1], bounds[1:] - bounds[:-1]
