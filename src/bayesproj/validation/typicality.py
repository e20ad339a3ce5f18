"""Fitting the typicality stage: the classes' shapes, and how far held-out rows lie from them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.typicality.calibration import Calibration, allowance_for
from bayesproj.model.typicality.envelope import Envelope
from bayesproj.model.typicality.shapes import Coordinates, Shapes
from bayesproj.model.typicality.stage import ATYPICAL, GROSS, Typicality
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.threads import thread_map
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import thinned
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import ENOUGH_ROWS, Split, enough_splits, make_splits

_MOST_RANK, _ROWS_PER_DIRECTION = 64, 4
_MOST_VALUES = 2**20  # in the basis, and in the whiteners, which bounds the model file
_MOST_CENTRES, _ROWS_PER_CENTRE, _LLOYD_STEPS = 16, 30, 3
#: This share of the scatter of a class's centres stays in its covariance. Cells can split on a
#: level, and a row between them must not be gross for that.
_BRIDGE = 0.1
_PROBES = 12
#: Rows borrowed from the pool for each dimension, and the ridge. With classes left out of ten
#: tables, finding them hardly depended on either.
_POOLING, _RIDGE = 0.2, 0.0003
#: A feature that is constant within classes takes its scale from this share of its variance.
_LEAST_VARIANCE = 1e-4


class _Cells(NamedTuple):
    """Rows sorted by cell, a cell being the rows of one class around one centre."""

    X: Floats
    codes: Indices
    cells: Indices
    weights: Floats

    def take(self, rows: Indices | Mask) -> "_Cells":
        return _Cells(self.X[rows], self.codes[rows], self.cells[rows], self.weights[rows])


def fit_typicality(
    summary: Summary, splits: list[Split] | None = None, gaps: Mask | None = None
) -> Typicality | None:
    """Fit to finite features, and calibrate on `splits` or seeded folds; None without any.

    `gaps` marks the cells of the sample that are fills.
    """
    sample, m, n = summary.sample, len(summary.labels), summary.n_features
    # A caller's splits may know which rows belong together, unless they hold out one at a time.
    if not splits or sample.groups is not None or all(len(split.test) < 2 for split in splits):
        splits = make_splits(summary) or make_splits(summary.ungrouped())
    kept = thinned(sample.codes, max(2 * _MOST_VALUES // n, 2 * ENOUGH_ROWS, _ROWS_PER_CENTRE * m))
    kept = kept[np.argsort(sample.codes[kept], kind="stable")]
    X, codes = sample.X[kept].astype(np.float64, copy=False), sample.codes[kept]
    rows = _Cells(X, codes, codes, sample.frequencies[kept])
    affordable = min(_MOST_VALUES // n, int((_MOST_VALUES / m) ** 0.5))
    rank = min(_MOST_RANK, affordable, len(X) // _ROWS_PER_DIRECTION)
    frame = _frame(rows, rank)
    if np.bincount(codes).max() >= 2 * _ROWS_PER_CENTRE:
        cells = _clusters(frame.coordinates(X)[0].T, codes)
        order = np.argsort(cells, kind="stable")
        kept, rows = kept[order], rows._replace(cells=cells).take(order)

    def held_out(split: Split) -> tuple[Floats, Indices]:
        training = rows.take(np.bincount(split.train, minlength=len(sample))[kept] > 0)
        test = split.test[np.bincount(training.codes, minlength=m)[sample.codes[split.test]] > 0]
        if not len(test):
            return np.empty(0), test
        # Scales alone only shape the ridge, but a basis would flatter the rows that it came from.
        # With as many rows to each direction, it flatters a fold's rows as it does the whole's.
        own = frame if frame.basis is None else _frame(training, rank * len(training.X) // len(X))
        return _shapes(training, own).distances(sample.X[test]).min(axis=0), test

    splits = enough_splits(splits, summary, most_scores=0)
    parts = (thread_map if X.size > _MOST_VALUES // 16 else map)(held_out, splits)
    distances, tested = map(np.concatenate, zip((np.empty(0), kept[:0]), *parts, strict=True))
    if len(tested) < 2:
        return None
    if gaps is not None:
        distances *= allowance_for(gaps)[tested]
    labelled = Rows(tested, sample.labels, sample.codes[tested], sample.frequencies[tested])
    calibration = Calibration.of_held_out(distances, labelled.balanced_weights(summary.priors))
    shapes = _in_single_precision(_shapes(rows, frame))
    return Typicality(shapes, calibration, _envelope(X, frame))


def _shapes(rows: _Cells, frame: Coordinates) -> Shapes:
    """One shrunk covariance to a class, about the centres of its cells."""
    inside, outside = frame.coordinates(rows.X)
    rank, residuals = len(inside), inside.T.copy()
    (starts, counts), (cell_starts, cell_counts) = _runs(rows.codes), _runs(rows.cells)
    centres = _means(residuals, rows.weights, cell_starts)
    classes = rows.codes[starts]
    owners = classes.searchsorted(rows.codes[cell_starts])
    sizes = counts - np.bincount(owners) + 1.0
    shares = rows.weights / np.add.reduceat(rows.weights, starts).repeat(counts)
    means = _means(residuals, rows.weights, starts)[owners]
    residuals -= (centres + _BRIDGE**0.5 * (means - centres)).repeat(cell_counts, axis=0)
    residuals *= np.sqrt(shares * (counts / np.maximum(sizes - 1, 1)).repeat(counts))[:, None]
    own = np.array([residuals[span].T @ residuals[span] for span in _spans(starts, len(shares))])
    shrinkage = Shrinkage(_POOLING * rank, _RIDGE)
    whiteners = np.linalg.inv(np.linalg.cholesky(shrinkage.apply(own, sizes, np.ones(rank))))
    # New rows lie farther than a class's own by 1 / (1 − leverage). Without this, rejection by
    # level would fall mostly on the small classes.
    traces = np.einsum("gij,gij->g", whiteners @ own, whiteners)
    whiteners *= np.sqrt(1 - (1 - shrinkage.borrowed(sizes)) * traces / sizes)[:, None, None]
    variances: Floats | None = None
    if frame.basis is not None:
        variances = np.add.reduceat(shares * outside, starts) / (len(frame.origin) - rank)
        variances = shrinkage.pool(variances, sizes) + _RIDGE
    return Shapes(frame, classes, whiteners, centres, owners, variances)


def _frame(rows: _Cells, rank: int) -> Coordinates:
    """Features in units of their spread within classes, and the widest directions of those."""
    shares, starts = rows.weights / rows.weights.sum(), _runs(rows.codes)[0]
    scaled = rows.X - rows.X[0]  # first by a row, so that a constant feature is exactly 0
    offset = shares @ scaled
    scaled -= offset
    total = np.einsum("i,ij,ij->j", shares, scaled, scaled)
    between = np.add.reduceat(shares, starts) @ _means(scaled, shares, starts) ** 2
    within = np.maximum(total - between, 0)
    factors = np.where(total > 0, within + _LEAST_VARIANCE * total, np.inf) ** -0.5
    basis, rank = None, max(rank, 1)
    if rank < len(factors):
        scaled *= factors
        basis = _widest_directions(scaled.astype(np.float32), rank)
    return Coordinates(rows.X[0] + offset, factors, basis)


def _widest_directions(X: Floats, rank: int) -> Floats:
    """Orthonormal rows, by a randomised range finder (Halko, Martinsson and Tropp, 2011).

    Where X lacks the rank, they are 0.
    """
    mixture = np.random.default_rng(0).standard_normal((rank, len(X)), dtype=np.float32)
    rows = (np.linalg.qr(X @ (mixture @ X).T)[0].T @ X).astype(np.float64)
    # Through the Gram matrix, which on wide rows is many times as fast as a QR factorisation.
    values, vectors = np.linalg.eigh(rows @ rows.T)
    real = values > np.finfo(np.float32).eps ** 1.5 * values[-1]
    return np.asarray((vectors * np.where(real, values, np.inf) ** -0.5).T @ rows)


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


def _envelope(X: Floats, frame: Coordinates) -> Envelope:
    """Half as wide as a gross row lies far. Of many features, it takes a few, evenly spread."""
    probes = np.arange(X.shape[1])
    if len(probes) > _MOST_RANK:
        varying = np.flatnonzero(frame.factors)
        probes = np.unique(varying[np.linspace(0, len(varying) - 1, _PROBES).astype(np.intp)])
    centre, factors = frame.origin[probes], frame.factors[probes]
    scaled = (X[:, probes] - centre) * factors
    covariance = scaled.T @ scaled / len(X) + _RIDGE * np.eye(len(probes))
    whitener = np.linalg.inv(np.linalg.cholesky(covariance))
    if len(probes) > _PROBES:  # a far row is far in nearly every random mixture of these
        mixtures = np.random.default_rng(0).standard_normal((len(probes), _PROBES))
        whitener = np.linalg.qr(mixtures)[0].T @ whitener
    lengths = np.sort(np.linalg.norm(scaled @ whitener.T, axis=1))
    radius = GROSS / 2 * max(lengths[int(len(X) * (1 - ATYPICAL))], 1)
    return Envelope(probes, centre, whitener * factors / radius)


def _in_single_precision(shapes: Shapes) -> Shapes:
    """Rounded as the model file holds them, so that a loaded model gives the very same results."""

    def rounded(values: Floats) -> Floats:
        return values.astype(np.float32).astype(np.float64, order="C")

    basis = shapes.frame.basis
    return replace(
        shapes,
        frame=shapes.frame._replace(basis=None if basis is None else rounded(basis)),
        whiteners=rounded(shapes.whiteners),
        centres=rounded(shapes.centres),
    )


def _runs(values: Indices) -> tuple[Indices, Indices]:
    """Where each run of equal values starts, and how long it is."""
    bounds = np.concatenate([[0], (values[1:] != values[:-1]).nonzero()[0] + 1, [len(values)]])
    return bounds[:-1], bounds[1:] - bounds[:-1]


def _spans(starts: Indices, stop: int) -> list[slice]:
    bounds = [*starts.tolist(), stop]
    return list(map(slice, bounds, bounds[1:]))


def _means(values: Floats, weights: Floats, starts: Indices) -> Floats:
    sums = np.array([weights[span] @ values[span] for span in _spans(starts, len(weights))])
    return np.asarray(sums / np.add.reduceat(weights, starts)[:, None])
