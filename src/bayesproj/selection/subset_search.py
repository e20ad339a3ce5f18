"""The search over subsets of columns on one set of training rows: a beam, then swaps."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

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

#: The values that a search may hold, and that its beam may score.
_ROOM = 2**22
_BEAM_WIDTH, _BEAM_SCORES = 8, 2**20
_RETUNED_AT = (8, 16, 32)
#: Beside the beam itself, so many runners-up of the screening are scored on all rows.
_RUNNERS_UP = 3
#: A stand-in is a near-equivalent if it gives up at most this share of what a column adds.
_EQUIVALENT_SHARE = 0.1


class Role(NamedTuple):
    """How much the loss rises without a column, and its near-equivalents, the best first."""

    worth: float
    equivalents: Subset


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
        self._best = self._fit([range(self._n_required)])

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

    def forward(self, size: int) -> None:
        """Add the best column until there are `size`, retuning the shrinkage as they double."""
        for reached in range(len(self.subset) + 1, size + 1):
            self._best = self._grown(self._best, 1)
            if reached in _RETUNED_AT:
                self._retune()

    def thorough(self, size: int) -> None:
        """Step forward from the best few subsets of each size, then exchange single columns.

        The beam finds columns that are of use only together, and which no swap brings in.
        """
        cost = len(self.priors) * len(self._candidates.columns) * size  # of a row, in one beam
        width = min(max(_BEAM_SCORES // (cost * self.loss.n_rows), 1), _BEAM_WIDTH)
        beam = self._best
        for reached in range(len(self.subset) + 1, size + 1):
            beam = self._grown(beam, width)
            self._best = beam.take(slice(1))
            if reached in _RETUNED_AT:
                self._retune()
                beam = self._fit(beam.subsets)
        n_swaps = min(max(_ROOM // (cost * SCREENING_ROWS), 1), size)
        for _ in range(n_swaps * (self._n_required < size < len(self._candidates.columns))):
            rests, estimates = self._stand_ins()
            free = slice(self._n_required, None)
            swapped = self._grown(rests.take(free), 1, estimates[free])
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
            self._best = rests.take(worths.argmin(keepdims=True))

    def roles(self, others: Iterable[int]) -> list[Role]:
        """One for each column of `subset`. The `others` are sure to be considered as stand-ins."""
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
            roles.append(Role(worth, self._numbers(near)))
        return roles

    def _grown(self, parents: Fitted, width: int, estimates: Floats | None = None) -> Fitted:
        """The best `width` subsets that have one more column than one of the parents."""
        if estimates is None:
            estimates = self.loss.screen(parents, self.shrinkage)
        finalists: dict[frozenset[int], tuple[int, int]] = {}
        subsets, exact = parents.subsets.tolist(), self.loss.n_rows <= 2 * SCREENING_ROWS
        for place in np.argsort(estimates, axis=None, kind="stable").tolist():
            parent, column = divmod(place, estimates.shape[1])
            if (
                len(finalists) == width + (0 if exact else _RUNNERS_UP)
                or estimates[parent, column] == np.inf
            ):
                break
            finalists.setdefault(frozenset([*subsets[parent], column]), (parent, column))
        which, columns = np.array(list(finalists.values())).T
        children = self.loss.extend(parents.take(which), columns, self.shrinkage)
        if exact:
            return children
        return children.take(np.argsort(self.loss.values(children), kind="stable")[:width])

    def _remainders(self) -> Fitted:
        """The best subset less each of its columns."""
        best = self._best.subsets[0]
        return self._fit([np.delete(best, place) for place in range(len(best))])

    def _stand_ins(self) -> tuple[Fitted, Floats]:
        """The remainders and their screening, which the last swap and the roles share."""
        if self._screened is None or self._screened[0] is not self._best:
            rests = self._remainders()
            self._screened = self._best, rests, self.loss.screen(rests, self.shrinkage)
        return self._screened[1:]

    def _retune(self) -> None:
        def attempt(_: object, shrinkage: Shrinkage) -> tuple[Floats, Fitted]:
            fitted = self.loss.fit(self._best.subsets, shrinkage)
            return self.loss.values(fitted), fitted

        (_, self._best), self.shrinkage = search_shrinkage(
            (self.loss.values(self._best), self._best),
            self.shrinkage,
            attempt,
            lambda challenger, holder, _: bool(challenger[0] < holder[0]),
            RIDGES,
            poolings(len(self.subset), float(self.summary.sizes.mean())),
        )

    def _fit(self, subsets: Iterable[Iterable[int]]) -> Fitted:
        return self.loss.fit(np.array(list(map(list, subsets)), np.intp), self.shrinkage)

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
