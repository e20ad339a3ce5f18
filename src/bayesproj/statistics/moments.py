"""What labelled rows reduce to: a count, a mean and a scatter matrix for each class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Labels, is_dask
from bayesproj.runtime.documents import Fields, read_document, typed_labels, write_document
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.limits import check_class_count, check_covariance_size
from bayesproj.statistics.accumulate import class_moments
from bayesproj.statistics.labels import unite
from bayesproj.statistics.rows import Rows, effective_sizes, unbiasing

_FILE_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class ClassStatistics:
    """Class moments in float64. Adding two gives the statistics of both sets of rows.

    Attributes
    ----------
    labels : (m,) the classes, sorted
    counts : (m,) summed weights; without weights, rows
    squared_weights : (m,) summed squared weights
    means : (m, n)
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
    def from_data(cls, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Reduce rows X (rows, n) with labels y, in one threaded pass that never copies X whole.

        Weights are frequencies: a row of weight 3 counts as three rows, and one of 0 as none.
        """

        def of_numbers(rows: Rows, _first_row: int = 0) -> Any:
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
        """Read what `save` wrote."""
        return read_document(path, "statistics", _FILE_VERSION, cls._from_fields)

    def save(self, path: PathLike) -> None:
        """Write the statistics as JSON, atomically. No sample of rows is written.

        The mean of a class of one row is that row, and a few rows can be recovered from their
        moments: check `counts` before sharing the file.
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
