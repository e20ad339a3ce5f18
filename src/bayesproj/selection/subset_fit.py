"""One search on one set of training rows: from a size to the best columns."""

from dataclasses import replace

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage, ridge_variances
from bayesproj.model.priors import resolve_priors
from bayesproj.selection.settings import SelectionSettings
from bayesproj.selection.subset_classifier import SubsetClassifier
from bayesproj.selection.subset_loss import SubsetLoss
from bayesproj.selection.subset_scope import one_at_a_time, scored_splits, shortlist
from bayesproj.selection.subset_search import Subset, SubsetSearch
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split

_FIRST_SHRINKAGE = Shrinkage(pooling=4.0, ridge=1e-4)
#: For each shrinkage: its least and greatest value, and the factor between neighbours.
_LADDERS = {"pooling": (1 / 16, 4.0**8, 4.0), "ridge": (1e-8, 10.0, 10.0)}
#: Swaps may cost this many times the forward steps.
_SWAP_EFFORT = 2.0
#: Work that nobody will notice, a few hundredths of a second. Small problems search more widely.
_SPARE_WORK = 2e7
_BEAM_WIDTH, _PATIENCE = 12, 2
#: Under the sharp loss, swaps go on from so many subsets, for this share of the work so far.
_FINALISTS, _SHARP_EFFORT = 16, 0.25
#: Standard errors by which the sharp loss must favour another subset.
_EVIDENCE = 1.5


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
        within, merit = one_at_a_time(replace(sample, X=X), self.priors)
        varying = (high > low) | (high == low).all()  # in a training fold, none may vary
        with np.errstate(over="ignore"):  # spans too large to square are refused there
            ridge = ridge_variances(within * spans**2, spans * varying) / spans**2
        ridge[ridge == 0] = ridge.max()
        self._ridge_shape = ridge * spans**2

        splits = scored_splits(splits, summary)
        merit[high == low] = -1
        merit[list(settings.exclude)], merit[list(settings.include)] = -np.inf, np.inf
        self._columns = shortlist(merit, most, len(splits) * len(self.priors))
        self.loss = SubsetLoss(
            replace(
                sample, X=X if len(self._columns) == len(merit) else X.take(self._columns, axis=1)
            ),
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
        """The forward choice, improved by a wider search where that is cheap, and by swaps."""
        self.forward(size)
        forward_work = self.loss.work
        self._retune(self._search.best(size))
        if 2 * forward_work < _SPARE_WORK:
            self._search.widen(size, _BEAM_WIDTH, _SPARE_WORK)
        budget = max(_SWAP_EFFORT * forward_work, _SPARE_WORK)
        return self._outer(self._search.swap(size, _PATIENCE, budget))

    def sharpen(self, size: int) -> Subset:
        """The polished choice, unless one near it clearly makes fewer mistakes.

        Where classes are far from Gaussian, the smooth loss also counts how wrong the probabilities
        are. The sharp loss does not, but it is noisier, so it overrules only on evidence.
        """
        loss, smooth = self.loss, self._search
        loss.sharp = True
        sharp = smooth.again(size, _FINALISTS)
        rival = sharp.swap(size, 0, max(_SHARP_EFFORT * loss.work, _SPARE_WORK / 2))
        loss.sharp = loss.evidence(loss.by_row(smooth.best(size)) - loss.by_row(rival)) > _EVIDENCE
        self._search = sharp if loss.sharp else smooth
        return self._outer(self._search.best(size))

    def roles(self, subset: Subset) -> list[tuple[float, Subset]]:
        """For each column, how much the loss rises without it, and its near-equivalents."""
        return [
            (worth, self._outer(others))
            for worth, others in self._search.roles(self._inner(subset))
        ]

    def classifier(self, subset: Subset) -> SubsetClassifier:
        """The classifier on some columns, at the shrinkage that the search has reached."""
        ridge_shape = self._ridge_shape[list(subset)]
        return SubsetClassifier(self.summary, subset, self.priors, self.loss.shrinkage, ridge_shape)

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
