"""The search over subsets of columns on one set of training rows: a beam, then swaps."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.costs import costs_for
from bayesproj.model.priors import resolve_priors
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.candidates import FIRST_SHRINKAGE, MOST_CANDIDATES, candidates
from bayesproj.selection.settings import SelectionSettings, Subset
from bayesproj.selection.subset_classifier import Gaps, SubsetClassifier
from bayesproj.selection.subset_loss import SCREENING_ROWS, Fitted, SubsetLoss
from bayesproj.statistics.summary import Summary
from bayesproj.validation.ladders import RIDGES, poolings, search_shrinkage
from bayesproj.validation.splits import Split, enough_splits

#: The covariances that a search may hold, and the scores that its swaps may cost.
_ROOM = 2**22
#: The most subsets in the beam, and the scores that they may cost.
_BEAM_WIDTH, _BEAM_SCORES = 8, 2**20
#: On fewer columns, tuning the shrinkage gains nothing.
_RETUNED_AT = (8, 16, 32)
#: Beside the beam itself, so many runners-up of the screening are scored on all rows.
_RUNNERS_UP = 3
#: A stand-in is a near-equivalent if it gives up at most this share of what a column adds.
_EQUIVALENT_SHARE = 0.1


class SubsetSearch:
    """Chooses up to `most` columns of a summary, holding the best subset so far."""

    def __init__(
        self,
        summary: Summary,
        splits: list[Split],
        settings: SelectionSettings,
        most: int,
        gaps: Gaps | None = None,
    ) -> None:
        self.summary, self.shrinkage, self._gaps = summary, FIRST_SHRINKAGE, gaps
        self.priors = resolve_priors(summary.labels, summary.priors, settings.priors)
        splits = _testing_every_class(enough_splits(splits, summary), summary)
        room = _ROOM // (len(splits) * len(self.priors) * most)
        room = min(max(room, MOST_CANDIDATES // 10), MOST_CANDIDATES)
        if gaps is not None:  # filled from other columns, a gappy one would get their credit
            X = np.where(gaps.cells, gaps.imputer.centre, summary.sample.X)
            summary = summary.with_sample(replace(summary.sample, X=X))
        self._candidates = found = candidates(summary, self.priors, settings, most, room)
        costs, pairs = costs_for(summary.labels, settings.costs), settings.objective == "worst_pair"
        n_cached = most + 2 * _BEAM_WIDTH
        self.loss = SubsetLoss(
            found.rows, splits, self.priors, found.ridge_shape, costs, pairs, n_cached
        )
        self._screened: tuple[Fitted, Fitted, Floats] | None = None
        self._n_required = len(settings.include)
        self._best = self.loss.fit(np.arange(self._n_required)[None], self.shrinkage)

    @property
    def subset(self) -> Subset:
        """The best so far, in the order of their addition, by their numbers in the summary."""
        return self._numbers(self._best.subsets[0])

    @property
    def value(self) -> float:
        """Its loss."""
        return float(self.loss.values(self._best)[0])

    def classifier(self) -> SubsetClassifier:
        chosen, (_, _, spans, ridge) = self._best.subsets[0], self._candidates
        ridge_shape = ridge[chosen] * spans[chosen] ** 2
        return SubsetClassifier(
            self.summary, self.subset, self.priors, self.shrinkage, ridge_shape, self._gaps
        )

    def forward(self, size: int, width: int = 1) -> None:
        """Add columns to the best `width` subsets of each size, retuning as the sizes double."""
        beam = self._best
        for reached in range(len(self.subset) + 1, size + 1):
            beam = self._grown(beam, self.loss.screen(beam, self.shrinkage), width)
            if reached in _RETUNED_AT:
                self._retune(beam.subsets[:1])
                beam = self.loss.fit(beam.subsets, self.shrinkage)
        self._best = beam.take(slice(1))

    def thorough(self, size: int) -> None:
        """A beam as wide as is cheap, then exchanges of single columns while they help.

        The beam finds columns that are of use only together, and which no swap brings in.
        """
        cost = len(self.priors) * len(self._candidates.columns) * size  # for a row, at width 1
        self.forward(size, min(max(_BEAM_SCORES // (cost * self.loss.n_rows), 1), _BEAM_WIDTH))
        n_swaps = min(max(_ROOM // (cost * SCREENING_ROWS), 1), size)
        for _ in range(n_swaps * (self._n_required < size < len(self._candidates.columns))):
            rests, estimates = self._stand_ins()
            free = slice(self._n_required, None)
            swapped = self._grown(rests.take(free), estimates[free], 1)
            if self.loss.values(swapped)[0] >= self.value:
                break
            self._best = swapped

    def prune(self) -> None:
        """Drop columns, one at a time, while one is worth under a tenth of a single mistake."""
        while len(self.subset) > max(self._n_required, 1):
            rests = self._remainders().take(np.arange(self._n_required, len(self.subset))[::-1])
            worths = self.loss.values(rests) - self.value
            if worths.min() >= _EQUIVALENT_SHARE * self.loss.one_row:
                break
            self._best = rests.take(worths.argmin(axis=0, keepdims=True))

    def roles(self, others: Iterable[int]) -> list[tuple[float, Subset]]:
        """How much the loss rises without each column, and its near-equivalents, the best first.

        The `others` are considered as stand-ins even if the screening drops them.
        """
        (rests, estimates), whole = self._stand_ins(), self.value
        named = np.isin(self._candidates.columns, list(others))
        roles = []
        for at, worth in enumerate((self.loss.values(rests) - whole).tolist()):
            hopeless = estimates[at] > estimates[at].min() + worth / 2
            tried = ~hopeless | named & np.isinf(estimates[at])
            tried[self._best.subsets[0]] = False
            near = np.flatnonzero(tried & (worth > 0))
            if len(near):
                losses = self.loss.additions(rests.take(slice(at, at + 1)), near, self.shrinkage)[0]
                order = np.argsort(losses, kind="stable")
                near = near[order[losses[order] <= whole + _EQUIVALENT_SHARE * worth]]
            roles.append((worth, self._numbers(near)))
        return roles

    def _grown(self, parents: Fitted, estimates: Floats, width: int) -> Fitted:
        """The best `width` subsets that have one more column than one of the parents."""
        n_finalists = width + _RUNNERS_UP * self.loss.samples(SCREENING_ROWS)
        finalists, subsets = dict[frozenset[int], tuple[int, int]](), parents.subsets.tolist()
        for place in np.argsort(estimates, axis=None, kind="stable").tolist():
            parent, column = divmod(place, estimates.shape[1])
            if len(finalists) == n_finalists or estimates[parent, column] == np.inf:
                break
            finalists.setdefault(frozenset([*subsets[parent], column]), (parent, column))
        which, columns = np.array(list(finalists.values())).T
        children = self.loss.extend(parents.take(which), columns, self.shrinkage)
        if n_finalists == width:
            return children
        return children.take(np.argsort(self.loss.values(children), kind="stable")[:width])

    def _remainders(self) -> Fitted:
        """The best subset less each of its columns."""
        best = self._best.subsets[0]
        rests = np.array([np.delete(best, place) for place in range(len(best))])
        return self.loss.fit(rests, self.shrinkage)

    def _stand_ins(self) -> tuple[Fitted, Floats]:
        """The remainders and their screening, which the last swap and the roles share."""
        if self._screened is None or self._screened[0] is not self._best:
            rests = self._remainders()
            self._screened = self._best, rests, self.loss.screen(rests, self.shrinkage)
        return self._screened[1:]

    def _retune(self, subset: Indices) -> None:
        def attempt(_: object, shrinkage: Shrinkage) -> float:
            return float(self.loss.values(self.loss.fit(subset, shrinkage))[0])

        ladders = RIDGES, poolings(subset.size, float(self.summary.sizes.mean()))
        first = attempt(None, self.shrinkage), self.shrinkage
        _, self.shrinkage = search_shrinkage(*first, attempt, lambda a, b, _: a < b, *ladders)

    def _numbers(self, places: Indices) -> Subset:
        return tuple(self._candidates.columns[places].tolist())


def _testing_every_class(splits: list[Split], summary: Summary) -> list[Split]:
    """A class that is not held out still has to be recognised: score it on its training rows."""
    codes = summary.sample.codes
    if not splits:
        return [Split(np.arange(len(codes)), np.arange(len(codes)))]
    tested = np.zeros(len(summary.labels), bool)
    for train, test in splits:
        tested[codes[test]] |= np.bincount(codes[train], minlength=len(tested))[codes[test]] > 0
    return [Split(train, np.append(test, train[~tested[codes[train]]])) for train, test in splits]
