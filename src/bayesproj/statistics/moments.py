"""What labelled rows reduce to in one pass: a count, a mean and a scatter matrix for each class."""

from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Any, Self

import numpy as np

from bayesproj.runtime import arrays
from bayesproj.runtime.arrays import Array, Floats, Labels, is_dask, slices, take_rows, to_host
from bayesproj.runtime.documents import Fields, read_document, typed_labels, write_document
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.limits import check_class_count, check_covariance_size
from bayesproj.runtime.products import unbuffered
from bayesproj.runtime.threads import thread_map
from bayesproj.statistics.labels import unite
from bayesproj.statistics.rows import Rows, class_spans, effective_sizes, unbiasing

_FILE_VERSION = 1
#: Values in one batch of rows: as a rule, at most, and on a device such as a GPU.
BATCH_VALUES, _MOST_VALUES, _DEVICE_BLOCK_VALUES = 2**19, 2**23, 2**25
_ROWS_PER_CLASS = 512  # fewer, and adding up n × n results costs more than forming them
#: Blocks are summed in at most this many independent runs, or lanes, which threads share out.
_MAX_LANES = 16
_NARROW = 16  # with fewer features than this, rows are centred column by column


@dataclass(frozen=True, eq=False, repr=False)
class ClassStatistics:
    """Class moments in float64. Adding two gives the statistics of both sets of rows.

    Attributes
    ----------
    labels : (m,) the classes, sorted
    counts : (m,) summed weights; without weights, rows
    squared_weights : (m,) summed squared weights
    means, covariances : (m, n) and (m, n, n); the covariances are unbiased
    scatters : (m, n, n), Σ w (x − mean)(x − mean)ᵀ
    minimum, maximum : (n,) of each feature, over all classes
    feature_names : the columns of a data frame, or None
    """

    labels: Labels
    counts: Floats
    squared_weights: Floats
    means: Floats
    scatters: Floats
    minimum: Floats
    maximum: Floats
    feature_names: tuple[str, ...] | None = None

    @classmethod
    def from_data(cls, X: Any, y: Any, sample_weight: Any = None) -> "ClassStatistics":
        """Reduce labelled rows to their statistics, in one pass that never copies X whole.

        Parameters
        ----------
        X : array, data frame or Dask collection, (rows, n), of numbers with no missing values
        y, sample_weight : (rows,) labels, and frequencies: a row of weight 3 counts as three rows

        Returns
        -------
        ClassStatistics
        """

        def of_numbers(rows: Rows, _first_row: int = 0) -> "ClassStatistics":
            rows.refuse_categories()
            return cls.from_rows(rows)

        if is_dask(X):
            from bayesproj.statistics.distributed import reduce_rows

            return reduce_rows(of_numbers, X, y, sample_weight)
        return of_numbers(Rows.checked(X, y, sample_weight))

    @classmethod
    def from_rows(cls, rows: Rows) -> Self:
        check_covariance_size(len(rows.labels), rows.X.shape[1])
        counts = rows.class_counts()
        squares = counts if rows.weights is None else rows.class_squares()
        return cls(rows.labels, counts, squares, *class_moments(rows, counts), rows.names)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        ClassStatistics
        """
        return read_document(path, "statistics", _FILE_VERSION, cls._from_fields)

    def save(self, path: PathLike) -> None:
        """Write the statistics as JSON, atomically. No sample of rows is written.

        The mean of a class of one row is that row, and a few rows can be recovered from their
        moments: check `counts` before sharing the file.

        Parameters
        ----------
        path : str or path
        """
        fields = {**vars(self), "labels": typed_labels(self.labels)}
        write_document(path, "statistics", _FILE_VERSION, fields)

    @classmethod
    def _from_fields(cls, fields: Fields) -> Self:
        labels = fields.labels()
        means = fields.array("means", (len(labels), None))
        m, n = means.shape
        counts, squares = fields.array("counts", (m,)), fields.array("squared_weights", (m,))
        scatters = fields.array("scatters", (m, n, n))
        minimum, maximum = fields.array("minimum", (n,)), fields.array("maximum", (n,))
        if (counts < 0).any() or (np.sign(squares) != np.sign(counts)).any():
            raise ValueError('"counts" and "squared_weights" must be both positive or both 0.')
        if (minimum > maximum).any():
            raise ValueError('"minimum" must not exceed "maximum".')
        names = fields.items("feature_names", str, n) if fields.has("feature_names") else None
        return cls(labels, counts, squares, means, scatters, minimum, maximum, names)

    @property
    def n_features(self) -> int:
        return int(self.means.shape[1])

    @property
    def sizes(self) -> Floats:
        """How many observations each class is worth, (m,); see `effective_sizes`."""
        return effective_sizes(self.counts, self.squared_weights)

    @property
    def covariances(self) -> Floats:
        """Unbiased class covariances, (m, n, n); zero for a class of one row."""
        factors = unbiasing(self.sizes) / np.where(self.counts > 0, self.counts, 1)
        return np.asarray(self.scatters * factors[:, None, None])

    def __add__(self, other: "ClassStatistics") -> "ClassStatistics":
        return self._merged(other, 1) if isinstance(other, ClassStatistics) else NotImplemented

    def without(self, part: "ClassStatistics") -> "ClassStatistics":
        """The statistics less some of their rows, which must leave some of every class."""
        return self._merged(part, -1)

    def _merged(self, other: "ClassStatistics", sign: int) -> "ClassStatistics":
        self._check_same_features(other)
        labels, ours, theirs = unite(self.labels, other.labels)
        check_class_count(len(labels))
        check_covariance_size(len(labels), self.n_features)

        def spread(values: Floats) -> Floats:
            result = np.zeros((len(labels), *values.shape[1:]))
            result[ours] = values
            return result

        counts, squares = spread(self.counts), spread(self.squared_weights)
        means, scatters = spread(self.means), spread(self.scatters)
        squares[theirs] += sign * other.squared_weights
        for at, count, mean, scatter in zip(
            theirs, sign * other.counts, other.means, other.scatters, strict=True
        ):
            if count:
                shift, share = mean - means[at], count / (counts[at] + count)
                scatters[at] += sign * scatter + counts[at] * share * np.outer(shift, shift)
                means[at] = means[at] + share * shift if counts[at] else mean
                counts[at] += count
        extremes = np.minimum(self.minimum, other.minimum), np.maximum(self.maximum, other.maximum)
        names = self.feature_names or other.feature_names
        return ClassStatistics(labels, counts, squares, means, scatters, *extremes, names)

    def __radd__(self, other: int) -> Self:
        """Lets the built-in `sum`, which starts from 0, merge statistics."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return (
            f"ClassStatistics({len(self.labels)} classes, {self.n_features} features, "
            f"{self.counts.sum():,.10g} rows)"
        )

    def _check_same_features(self, other: "ClassStatistics") -> None:
        if self.n_features != other.n_features:
            raise ValueError(
                f"can't merge statistics of {self.n_features} and of {other.n_features} features."
            )
        for ours, theirs in zip(self.feature_names or (), other.feature_names or (), strict=False):
            if ours != theirs:
                raise ValueError(
                    f"can't merge statistics: one has the column {ours!r} where the other has "
                    f"{theirs!r}. Give both the same columns, in the same order."
                )


class UnsummableError(ValueError):
    """The rows have no moments: they hold missing values, or values too large to square."""


@np.errstate(over="ignore", invalid="ignore")
def class_moments(rows: Rows, counts: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each class's mean and scatter matrix, and each feature's minimum and maximum."""
    shifts = _one_row_per_class(rows)
    n_classes, n_features = shifts.shape
    values = BATCH_VALUES if isinstance(rows.X, np.ndarray) else _DEVICE_BLOCK_VALUES
    values = max(values, min(_ROWS_PER_CLASS * n_classes * n_features, _MOST_VALUES))
    n_blocks = -(-len(rows) * n_features // values)
    n_blocks += n_blocks > 1 and n_blocks % 2  # an even number keeps two cores busy
    blocks = slices(len(rows), -(-len(rows) // n_blocks))
    # Lanes depend on the shape alone, so the result is the same on any number of cores.
    n_lanes = min(len(blocks), _MAX_LANES, max(2, _MOST_VALUES // (n_classes * n_features**2)))
    lanes = thread_map(
        lambda lane: _sum_blocks(rows, shifts, blocks[lane::n_lanes]), range(n_lanes)
    )
    firsts, seconds, minima, maxima = zip(*lanes, strict=True)
    first, scatters = sum(firsts), reduce(iadd, seconds)
    offsets = first / np.where(counts > 0, counts, 1)[:, None]
    for scatter, count, offset in zip(scatters, counts, offsets, strict=True):
        scatter -= count * np.outer(offset, offset)
    if not np.isfinite(np.einsum("cii->", scatters)):
        raise UnsummableError("the features are too large to square in float64. Rescale them.")
    return shifts + offsets, scatters, np.min(minima, axis=0), np.max(maxima, axis=0)


def _one_row_per_class(rows: Rows) -> Floats:
    """Sums about one of a class's own rows lose no digits to a large offset."""
    chosen = np.full(len(rows.labels), -1)
    for stop in (_ROWS_PER_CLASS * len(chosen), len(rows)):  # the first rows usually suffice
        numbers = np.arange(min(stop, len(rows)))
        numbers = numbers if rows.weights is None else numbers[rows.weights[:stop] > 0]
        chosen[rows.codes[numbers]] = numbers
        if chosen.min() >= 0:
            break
    shifts = to_host(take_rows(rows.X, np.maximum(chosen, 0))).astype(np.float64, order="C")
    return np.where(np.isfinite(shifts), shifts, 0)  # such rows are refused with their block


@np.errstate(over="ignore", invalid="ignore")
@unbuffered()
def _sum_blocks(rows: Rows, shifts: Floats, blocks: list[slice]) -> tuple[Floats, ...]:
    """Each class's Σ w d and Σ w d dᵀ, where d = x − shift, and each feature's extremes."""
    xp, device = arrays.namespace(rows.X), rows.X.device
    n_classes, n_features = shifts.shape
    dot = np.dot if xp is np else xp.matmul  # `@` holds the interpreter's lock for a small result
    centres = arrays.to_device(shifts, rows.X)
    first = xp.zeros((n_classes, n_features), dtype=xp.float64, device=device)
    second = xp.zeros((n_classes, n_features, n_features), dtype=xp.float64, device=device)
    minimum, maximum = np.full(n_features, np.inf), np.full(n_features, -np.inf)
    for block in blocks:
        X, codes = rows.X[block, :], rows.codes[block].astype(np.min_scalar_type(n_classes))
        if xp is not np:  # other libraries can't take the minimum of every type
            X = xp.astype(X, xp.float64, copy=False)
        roots = np.ones(len(codes)) if rows.weights is None else np.sqrt(rows.weights[block])
        if rows.weights is not None and not roots.all():
            if not len(kept := np.flatnonzero(roots)):
                continue
            X, codes, roots = take_rows(X, kept), codes[kept], roots[kept]
        low, high = feature_range(X, rows.names)
        minimum, maximum = np.minimum(minimum, low), np.maximum(maximum, high)

        order = np.argsort(codes, kind="stable")
        X = take_rows(X, order)
        scales = arrays.to_device(roots if rows.weights is None else roots[order], X)
        for code, span in enumerate(class_spans(codes)):
            if span.start < span.stop:
                centred = _centred(X[span, :], centres[code, :])
                if rows.weights is not None:
                    centred *= scales[span, None]
                first[code, :] += dot(scales[span], centred)
                second[code, ...] += dot(centred.T, centred)
    return to_host(first), to_host(second), minimum, maximum


def _centred(X: Array, centre: Array) -> Array:
    """X less the centre, in float64. X may be overwritten."""
    if isinstance(X, np.ndarray):
        # In Fortran order, NumPy's inner loops run along the long side.
        by_column = X.shape[1] < _NARROW or not X.flags.c_contiguous
        X = X.astype(np.float64, order="F" if by_column else "C", copy=False)
    X -= centre
    return X


def feature_range(X: Array, names: tuple[str, ...] | None) -> tuple[Floats, Floats]:
    """Each column's minimum and maximum. Refuses NaN and infinity."""
    low, high = extremes(X)
    for column in np.flatnonzero(~np.isfinite(low) | ~np.isfinite(high)).tolist():
        raise UnsummableError(
            f"column {names[column] if names else column!r} holds NaN or infinity, which "
            "statistics can't. Fit to the rows themselves, or leave those rows out."
        )
    return low, high


def extremes(X: Array) -> tuple[Floats, Floats]:
    """Each column's minimum and maximum, which are NaN if it holds any."""
    xp = arrays.namespace(X)
    n_rows, n_features = X.shape
    fold = 1024 // n_features
    if xp is np and X.flags.c_contiguous and 1 < fold < n_rows // 4:
        # Many rows side by side make each of NumPy's inner loops long enough to pay.
        whole = n_rows // fold * fold
        folded = X[:whole].reshape(-1, fold, n_features)
        X = np.concatenate([folded.min(axis=0), folded.max(axis=0), X[whole:]]).copy("F")
    low, high = to_host(xp.min(X, axis=0)), to_host(xp.max(X, axis=0))
    return low.astype(np.float64), high.astype(np.float64)
