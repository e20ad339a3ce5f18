"""What a fit holds of any number of rows: their statistics, a sample, and a way to the rest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Labels, slices, to_host
from bayesproj.runtime.limits import covariances_fit
from bayesproj.statistics import moments
from bayesproj.statistics.labels import unite
from bayesproj.statistics.moments import ClassStatistics, UnsummableError, feature_range
from bayesproj.statistics.rows import Rows, class_quota, lowest_keys, random_keys

SAMPLE_ROWS = 20_000
_FEWEST_PER_CLASS = 100


@dataclass(frozen=True, eq=False)
class Remainder:
    """Rows that are too many to hold. Each iteration reads them afresh, in batches of bounded size.

    Attributes
    ----------
    read : starts a pass over the rows
    n_rows : how many a pass gives
    """

    read: Callable[[], Iterator[Rows]]
    n_rows: int

    def __iter__(self) -> Iterator[Rows]:
        return self.read()

    def mapped(self, function: Callable[[Rows], Rows]) -> "Remainder":
        """The same rows, with `function` applied to each batch as it is read."""
        return Remainder(lambda: map(function, self), self.n_rows)


@dataclass(frozen=True, eq=False)
class Summary:
    """Statistics of all rows, with a seeded sample of them. Summaries merge by `+`.

    The sample keeps small classes whole and the same number of rows from each large one, so its
    class proportions are not the data's: weight it by `counts` or by priors.

    Attributes
    ----------
    sample : the sampled rows, in NumPy; none has zero weight
    positions : each sampled row's number in the whole input
    class_rows, counts : (m,) each class's rows in the whole input, and their summed weight
    totals : statistics of the whole input, or None while the sample is the whole input. Wide
        data stays so, and never needs an n × n matrix. It is None too if the input has missing
        values, or has changed its form, until `with_totals` reads it again.
    remainder : the rows outside the sample; None if there are none, or they can't be read again
    """

    sample: Rows
    positions: Indices
    class_rows: Indices
    counts: Floats
    totals: ClassStatistics | None
    seed: int
    remainder: Remainder | None = None

    @staticmethod
    def of(rows: Rows, first_row: int = 0, seed: int = 0) -> "Summary":
        """Summarise one batch, whose first row has the number `first_row` in the whole input."""
        counted = rows.codes if rows.weights is None else rows.codes[rows.weights > 0]
        class_rows = np.bincount(counted, minlength=len(rows.labels))
        quota = _quota(class_rows)
        totals, sampled = None, class_rows.max() > quota
        with suppress(UnsummableError):
            totals = ClassStatistics.from_rows(rows) if sampled else None

        def drawn(numbers: Indices) -> Indices:
            numbers = numbers if rows.weights is None else numbers[rows.weights[numbers] > 0]
            keys = random_keys(numbers + first_row, seed)
            return numbers[lowest_keys(rows.codes[numbers], keys, quota)] if sampled else numbers

        blocks = (
            np.arange(block.start, block.stop) for block in slices(len(rows), moments.BATCH_VALUES)
        )
        chosen = drawn(np.concatenate(list(map(drawn, blocks))))
        sample = rows if len(chosen) == len(rows) else rows.take(chosen)
        sample = replace(sample, X=to_host(sample.X))
        counts = 1.0 * class_rows if rows.weights is None else rows.class_counts()
        return Summary(sample, chosen + first_row, class_rows, counts, totals, seed)

    @staticmethod
    def of_batches(batches: Iterable[Rows], seed: int = 0) -> "Summary":
        """Summarise a stream in bounded memory. Batches must not share a buffer."""
        summary, first_row = None, 0
        for rows in batches:
            part = Summary.of(rows, first_row, seed)
            summary = part if summary is None else summary + part
            first_row += len(rows)
        if summary is None:
            raise ValueError("there are no labelled rows.")
        return summary

    def rereading(self, read: Callable[[], Iterable[Rows]]) -> "Summary":
        """The summary of an input that can be read again, so that a fit can learn from all of it.

        Each call of `read` must give the rows that were summarised, in the same order, and with
        the columns and labels that the summary now has.
        """
        if (n_rows := int(self.class_rows.sum()) - len(self.sample)) == 0:
            return self
        rest = partial(_unsampled, read, self.positions, self.labels)
        return replace(self, remainder=Remainder(rest, n_rows))

    def batches(self) -> Iterator[Rows]:
        """Every row that can be read: the sample, and then the rest in the order of the input."""
        yield self.sample
        yield from self.remainder or ()

    @property
    def n_rows(self) -> int:
        """How many rows `batches` gives."""
        return len(self.sample) + (self.remainder.n_rows if self.remainder else 0)

    @property
    def labels(self) -> Labels:
        return self.sample.labels

    @property
    def n_features(self) -> int:
        return int(self.sample.X.shape[1])

    @property
    def sizes(self) -> Floats:
        """How many observations each class of `statistics` is worth."""
        return self.sample.class_sizes() if self.totals is None else self.totals.sizes

    @property
    def priors(self) -> Floats:
        """The classes' proportions: the priors to use unless others are given."""
        return np.asarray(self.counts / self.counts.sum())

    @cached_property
    def statistics(self) -> ClassStatistics:
        """Statistics of the whole input. Raises `UnsummableError` if its rows have none."""
        if self.totals is None and len(self.sample) < self.class_rows.sum():
            raise UnsummableError("the rows outside the sample have no statistics.")
        return self.totals or ClassStatistics.from_rows(self.sample)

    @cached_property
    def feature_range(self) -> tuple[Floats, Floats]:
        """Each feature's minimum and maximum in the whole input."""
        if self.totals is None:
            return feature_range(self.sample.X, self.sample.names)
        return self.totals.minimum, self.totals.maximum

    @cached_property
    def feature_spans(self) -> Floats:
        """Each feature's range in the sample or, if it is constant there, in the whole input."""
        spans = np.ptp(feature_range(self.sample.X, self.sample.names), axis=0)
        return np.asarray(np.where(spans > 0, spans, np.ptp(self.feature_range, axis=0)))

    @property
    def row_numbers(self) -> Indices:
        """What a message calls each sampled row: its number in its file, or else its position."""
        return self.positions if self.sample.numbers is None else self.sample.numbers

    def with_sample(self, sample: Rows) -> "Summary":
        """With the sampled rows in another form, and without the other rows, which lack it."""
        return replace(self, sample=sample, totals=None, remainder=None)

    def mapped(self, function: Callable[[Rows], Rows], sample: Rows | None = None) -> "Summary":
        """Every row in another form. Give the `sample` if that has been through `function`."""
        changed = self.with_sample(function(self.sample) if sample is None else sample)
        return replace(changed, remainder=self.remainder and self.remainder.mapped(function))

    def with_totals(self) -> "Summary":
        """The summary with statistics of every row, at the cost of a pass if it has none yet."""
        affordable = covariances_fit(len(self.labels), self.n_features)
        if self.totals or not (self.remainder and affordable):
            return self
        return replace(self, totals=reduce(add, map(ClassStatistics.from_rows, self.batches())))

    def with_columns(self, columns: Indices) -> "Summary":
        """The summary of these columns alone, in ascending order."""
        if len(columns) == self.n_features:
            return self
        sample, totals = self.sample.with_columns(columns), self.totals
        totals = totals and replace(
            totals,
            means=totals.means[:, columns],
            scatters=totals.scatters[:, columns[:, None], columns],
            minimum=totals.minimum[columns],
            maximum=totals.maximum[columns],
            feature_names=sample.names,
        )
        rest = self.remainder and self.remainder.mapped(lambda rows: rows.with_columns(columns))
        return replace(self, sample=sample, totals=totals, remainder=rest)

    def subset(self, rows: Indices) -> "Summary":
        """The summary of some rows of the sample, such as a training fold. Labels are kept.

        If the rows have no groups, those outside the sample are independent of the rows left out,
        and stay in the statistics and in the remainder.
        """
        sample = self.sample.take(rows)
        class_rows = np.bincount(sample.codes, minlength=len(self.labels))
        totals, rest = None, self.remainder if sample.groups is None else None
        if self.totals is not None and sample.groups is None:
            left_out = self.sample.take(np.setdiff1d(np.arange(len(self.sample)), rows))
            totals = self.totals.without(ClassStatistics.from_rows(left_out))
        # The sample holds too few rows of large classes. Scale each back to its true share.
        levelled = self.sample.class_counts()
        counts = sample.class_counts() * self.counts / np.where(levelled > 0, levelled, 1)
        return Summary(sample, self.positions[rows], class_rows, counts, totals, self.seed, rest)

    def sample_alone(self) -> "Summary":
        """Without the rows outside the sample, which a caller's own splits don't assign."""
        return replace(self, totals=None, remainder=None)

    def ungrouped(self) -> "Summary":
        return replace(self, sample=replace(self.sample, groups=None))

    def __add__(self, other: "Summary") -> "Summary":
        _, ours, theirs = unite(self.labels, other.labels)
        places = np.concatenate([ours, theirs])
        class_rows = np.bincount(places, np.r_[self.class_rows, other.class_rows]).astype(np.intp)
        counts = np.bincount(places, np.r_[self.counts, other.counts]).astype(np.float64)
        quota, totals = _quota(class_rows), None
        positions = np.concatenate([self.positions, other.positions])
        if class_rows.max() <= quota:
            sample = self.sample + other.sample
            return Summary(sample, positions, class_rows, counts, None, self.seed)
        codes = np.concatenate([ours[self.sample.codes], theirs[other.sample.codes]])
        chosen = lowest_keys(codes, random_keys(positions, self.seed), quota)
        split = len(self.sample)
        sample = self.sample.take(chosen[chosen < split])
        sample += other.sample.take(chosen[chosen >= split] - split)
        with suppress(UnsummableError):
            totals = self.statistics + other.statistics
        return Summary(sample, positions[chosen], class_rows, counts, totals, self.seed)


def _unsampled(
    read: Callable[[], Iterable[Rows]], sampled: Indices, labels: Labels
) -> Iterator[Rows]:
    """The rows that have a weight and are not `sampled`, in NumPy and coded by these `labels`."""
    first_row = 0
    for rows in read():
        united, _, codes = unite(labels, rows.labels)
        if len(united) > len(labels):
            raise ValueError("the input changed while it was read: it has new classes.")
        kept = rows.frequencies > 0
        inside = (first_row <= sampled) & (sampled < first_row + len(rows))
        kept[sampled[inside] - first_row] = False
        numbers = np.flatnonzero(kept)
        for part in slices(len(numbers), max(2 * moments.BATCH_VALUES // rows.X.shape[1], 1)):
            batch = rows.take(numbers[part])
            yield replace(batch, X=to_host(batch.X), labels=labels, codes=codes[batch.codes])
        first_row += len(rows)


def _quota(class_rows: Indices) -> int:
    """The most rows that the sample keeps of one class.

    More rows can only lower it, so the samples of parts always hold the sample of the whole.
    """
    return max(class_quota(class_rows, SAMPLE_ROWS), _FEWEST_PER_CLASS)
