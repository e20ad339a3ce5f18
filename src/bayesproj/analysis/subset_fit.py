"""One search on one set of training rows: from a size to columns, and from columns to a model."""

from dataclasses import replace

import numpy as np

from bayesproj.analysis.selection_settings import SelectionSettings
from bayesproj.analysis.subset_loss import SubsetLoss
from bayesproj.analysis.subset_search import Subset, SubsetSearch
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.shrinkage import Shrinkage, ridge_variances
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.tuning.splits import Split
from bayesproj.tuning.workspace import resolve_priors

_FIRST_SHRINKAGE = Shrinkage(pooling=4.0, ridge=1e-4)
#: For each shrinkage: its least and greatest value, and the factor between neighbours.
_LADDERS = {"pooling": (1 / 16, 4.0**8, 4.0), "ridge": (1e-8, 10.0, 10.0)}
#: Covariances that a search may hold: folds × classes × candidates × size.
_HELD_VALUES = 2**23
_FEWEST_CANDIDATES = 256
#: Swaps may cost this many times the forward steps, and in any case so much work.
_SWAP_EFFORT, _LEAST_SWAP_WORK = 2.0, 4e7
_PATIENCE = 3


class SubsetFit:
    """Chooses up to `most` columns of a summary. Columns keep the numbers that they have there."""

    def __init__(
        self, summary: Summary, splits: list[Split], settings: SelectionSettings, most: int
    ) -> None:
        self.summary = summary
        self.priors = resolve_priors(summary.labels, summary.priors, settings.priors)
        sample = summary.sample
        low, high = summary.feature_range
        spans = np.where(high > low, high - low, 1)
        X = np.subtract(sample.X, low, dtype=np.float64)
        X /= spans
        X -= X.mean(axis=0)
        within, merit = _one_at_a_time(replace(sample, X=X), self.priors)
        ridge = ridge_variances(within, (high > low).astype(np.float64))
        ridge[ridge == 0] = ridge.max()
        self._ridge_shape = ridge * spans**2

        splits = _testing_every_class(splits, sample.codes)
        room = max(
            _HELD_VALUES // (len(splits) * len(self.priors) * most), _FEWEST_CANDIDATES, most
        )
        merit[high == low] = -1  # a constant column may have to serve, in a fold that is short
        merit[list(settings.exclude)], merit[list(settings.include)] = -np.inf, np.inf
        room = min(room, max(np.count_nonzero(merit >= 0), most))
        self._columns = np.sort(np.argsort(-merit, kind="stable")[:room])
        self.loss = SubsetLoss(
            replace(sample, X=X if room == len(merit) else X.take(self._columns, axis=1)),
            splits,
            self.priors,
            ridge[self._columns],
            _FIRST_SHRINKAGE,
            settings.objective == "worst_pair",
            n_cached=most + 16,
        )
        required = self._inner(settings.include)
        self._search = SubsetSearch(self.loss, required, required)
        self._size = len(settings.include)

    def forward(self, size: int) -> Subset:
        """Add the best column until there are `size`, retuning the shrinkage at each doubling."""
        for reached in range(self._size + 1, size + 1):
            if reached >= 4 and reached.bit_count() == 1:
                self._retune(self._search.best(reached))
        self._size = size
        return self._outer(self._search.best(size))

    def polish(self, size: int) -> Subset:
        """The forward choice of this size, improved by swaps."""
        self.forward(size)
        budget = max(_SWAP_EFFORT * self.loss.work, _LEAST_SWAP_WORK)
        self._retune(self._search.best(size))
        best = self._search.swap(size, _PATIENCE, budget)
        return self._outer(best)

    def roles(self, subset: Subset) -> list[tuple[float, Subset]]:
        """For each column, how much the loss rises without it, and its near-equivalents."""
        return [
            (worth, self._outer(others))
            for worth, others in self._search.roles(self._inner(subset))
        ]

    def gaussians(self, subset: Subset) -> GaussianClasses:
        """The shrunk classes on some columns, in their own units, from all rows."""
        columns, sample, totals = list(subset), self.summary.sample, self.summary.totals
        if totals is None:
            narrow = ClassStatistics.from_rows(replace(sample, X=sample.X[:, columns], names=None))
        else:
            scatters = totals.scatters[:, columns][:, :, columns]
            narrow = replace(totals, means=totals.means[:, columns], scatters=scatters)
        shrunk = self.loss.shrinkage.apply(
            narrow.covariances, narrow.sizes, self._ridge_shape[columns]
        )
        return GaussianClasses(narrow.means, shrunk, self.priors)

    def _retune(self, subset: Subset) -> None:
        """Walk each shrinkage up or down its ladder while the loss of `subset` falls."""
        first = best = self.loss.shrinkage
        least = self.loss.value(subset)
        for name, (low, high, factor) in _LADDERS.items():
            start = best
            for step in (factor, 1 / factor):
                value = getattr(start, name)
                while low / 2 < (value := value * step) < high * 2:
                    self.loss.shrinkage = start._replace(**{name: value})
                    loss = self.loss.value(subset)
                    if loss < least * 0.999:
                        best, least = self.loss.shrinkage, loss
                    elif loss > least * 1.001 or step < 1:
                        break
                if best != start:
                    break
        self.loss.shrinkage = best
        if best != first:
            self._search = SubsetSearch(self.loss, subset, self._search.required)

    def _inner(self, subset: Subset) -> Subset:
        return tuple(np.searchsorted(self._columns, subset).tolist())

    def _outer(self, subset: Subset) -> Subset:
        return tuple(self._columns[list(subset)].tolist())


def _one_at_a_time(rows: Rows, priors: Floats) -> tuple[Floats, Floats]:
    """Each column's pooled variance, and how well it separates alone.

    The second is log(total variance) − mean log(class variance), which bounds twice the
    information that the column has about the class, in its means and its variances alike.
    """
    counts, frequencies = rows.class_counts(), rows.frequencies
    means, variances = np.zeros((2, len(counts), rows.X.shape[1]))
    for code in np.flatnonzero(counts):
        members = np.flatnonzero(rows.codes == code)
        own, shares = rows.X[members], frequencies[members] / counts[code]
        means[code] = shares @ own
        own -= means[code]
        variances[code] = shares @ np.square(own, out=own)
    within = counts @ variances / counts.sum()
    borrowed = _FIRST_SHRINKAGE.borrowed(rows.class_sizes())[:, None]
    variances += borrowed * (within - variances) + 1e-12
    total = priors @ (variances + (means - priors @ means) ** 2)
    return within, np.maximum(np.log(total) - priors @ np.log(variances), 0)


def _testing_every_class(splits: list[Split], codes: Indices) -> list[Split]:
    """A class that can't be held out still has to be recognised: score it on its training rows."""
    if not splits:
        return [Split(np.arange(len(codes)), np.arange(len(codes)))]
    tested = np.zeros(codes.max() + 1, bool)
    for train, test in splits:
        tested[np.intersect1d(codes[train], codes[test])] = True
    return [Split(train, np.append(test, train[~tested[codes[train]]])) for train, test in splits]
