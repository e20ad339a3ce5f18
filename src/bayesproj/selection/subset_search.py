"""Forward selection in every split at once, and on all the rows a beam search and then swaps."""

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.candidates import Runs, candidates
from bayesproj.selection.subset_loss import SCREENING_ROWS, SubsetFits, SubsetLoss
from bayesproj.statistics.rows import Rows
from bayesproj.validation.ladders import RIDGES, poolings, search_shrinkage
from bayesproj.validation.splits import Split

#: The covariances that one search may hold, and the scores that the swaps may cost.
_MOST_VALUES = 2**22
_MOST_CANDIDATES = 2_500
#: The most subsets in the beam, and the scores that one step of it may cost.
_BEAM_WIDTH, _BEAM_SCORES = 8, 2**17
#: Almost none. More would hide a class that barely varies in some column, and so misjudge what
#: that column does to a quadratic classifier.
_FIRST_SHRINKAGE = Shrinkage(pooling=0.01, ridge=1e-6)
#: The sizes at which the shrinkage is tuned. On fewer columns, tuning gains nothing.
_TUNED_AT = (8, 16, 32)
#: Beside the beam itself, so many runners-up of the screening are scored on all rows.
_RUNNERS_UP = 3
#: A column is a near-equivalent of a chosen one if it gives up at most this share of its worth.
_EQUIVALENT_SHARE = 0.1


class SubsetSearch:
    """One search on the training rows of each split, and a last and wider one on all the rows.

    `leaders` holds the best subset of each search so far; after `finish`, the final one alone.
    """

    def __init__(
        self,
        rows: Rows,
        runs: Runs,
        splits: list[Split],
        priors: Floats,
        costs: Floats | None = None,
        worst_pair: bool = False,
    ) -> None:
        room = _MOST_VALUES // (max(len(splits), 1) * len(priors) * runs.sizes[-1])
        room = min(max(room, _MOST_CANDIDATES // 10), _MOST_CANDIDATES)
        self._candidates = candidates(rows, runs, splits, priors, room)
        self.loss = SubsetLoss(self._candidates, splits, priors, costs, worst_pair)
        self.shrinkage, self._class_size = _FIRST_SHRINKAGE, float(rows.class_sizes().mean())
        self._row_cost = len(priors) * self._candidates.shortlists.shape[1]
        self._last, self._n_required = len(splits), runs.n_required
        required = np.tile(np.arange(runs.n_required), (self._last + 1, 1))
        self._beam = self.loss.fit(np.arange(len(required)), required, self.shrinkage)
        self.leaders = self._beam
        self._history: dict[int, tuple[Indices, Shrinkage]] = {}

    def grow_to(self, size: int) -> None:
        """Add candidates one at a time to the subsets of every search."""
        width = min(max(_BEAM_SCORES // (self._row_cost * self.loss.n_rows), 1), _BEAM_WIDTH)
        for reached in range(self._beam.subsets.shape[1] + 1, size + 1):
            beam = self._best_children(self._beam, *self._screen(self._beam), width)
            firsts = np.unique(beam.searches, return_index=True)[1]
            if reached in _TUNED_AT:
                self._tune(beam.take(firsts))
                beam = self.loss.fit(beam.searches, beam.subsets, self.shrinkage)
            self._beam, self.leaders = beam, beam.take(firsts)
        self._history[size] = self.leaders.subsets, self.shrinkage

    def starts(self, size: int) -> Indices:
        """The first column of each run that each search had chosen at this size, (s, size)."""
        return self._candidates.starts[self._history[size][0]]

    def finish(self, size: int) -> list[tuple[int, float, list[int]]]:
        """Improve the last search's subset of this size by swapping one candidate at a time.

        For each run of the result, return its first column, how much the loss rises without it,
        and the first columns of its near-equivalents, the best first.
        """
        subsets, self.shrinkage = self._history[size]
        best, free = self.leaders.take([-1]), slice(self._n_required, None)
        if size != best.subsets.shape[1]:
            best = self.loss.fit(best.searches, subsets[-1:], self.shrinkage)
        n_swaps = min(max(_MOST_VALUES // (self._row_cost * size * SCREENING_ROWS), 1), size)
        while True:
            value = self.loss.values(best)[0]
            remainders = np.array([np.delete(best.subsets[0], at) for at in range(size)])
            rests = self.loss.fit(best.searches.repeat(size), remainders, self.shrinkage)
            tried, estimates = self._screen(rests)
            if not n_swaps or self._n_required == size:
                break
            swapped = self._best_children(rests.take(free), tried[free], estimates[free], 1)
            if self.loss.values(swapped)[0] >= value:
                break
            best, n_swaps = swapped, n_swaps - 1

        self.leaders, worths = best, (self.loss.values(rests) - value)[:, None]
        if self.loss.samples(SCREENING_ROWS):
            likely = estimates <= estimates.min(axis=1, keepdims=True) + abs(worths) / 2
            places = estimates.argsort(axis=1, kind="stable")[:, : likely.sum(axis=1).max()]
            tried = np.take_along_axis(tried, places, axis=1)
            estimates = self.loss.additions(rests, tried, self.shrinkage)
        counts = ((estimates < value + _EQUIVALENT_SHARE * worths) & (worths > 0)).sum(axis=1)
        starts = self._candidates.starts
        ranked = starts[np.take_along_axis(tried, estimates.argsort(axis=1, kind="stable"), axis=1)]
        return [
            (int(starts[chosen]), float(worths[at, 0]), ranked[at, : counts[at]].tolist())
            for at, chosen in enumerate(best.subsets[0])
        ]

    def _screen(self, fits: SubsetFits) -> tuple[Indices, Floats]:
        return self.loss.screen(fits, self._candidates.shortlists[fits.searches], self.shrinkage)

    def _best_children(
        self, parents: SubsetFits, tried: Indices, estimates: Floats, width: int
    ) -> SubsetFits:
        """The best subsets with one more column: `width` of the last search, one of each other."""
        n_extra = _RUNNERS_UP * self.loss.samples(SCREENING_ROWS)
        widths, subsets = np.append(np.ones(self._last, np.intp), width), parents.subsets.tolist()
        picks: list[tuple[int, int]] = []
        for search in np.unique(parents.searches).tolist():
            own = np.flatnonzero(parents.searches == search)
            finalists: dict[frozenset[int], tuple[int, int]] = {}
            for place in np.argsort(estimates[own], axis=None, kind="stable").tolist():
                parent, at = divmod(own[0] * tried.shape[1] + place, tried.shape[1])
                if len(finalists) == widths[search] + n_extra or estimates[parent, at] == np.inf:
                    break
                column = tried[parent, at]
                finalists.setdefault(frozenset([*subsets[parent], column]), (parent, column))
            picks += finalists.values()
        which, columns = np.array(picks).T
        children = self.loss.extend(parents.take(which), columns, self.shrinkage)
        searches = children.searches
        order = np.lexsort((self.loss.values(children), searches))
        ranks = np.arange(len(order)) - np.searchsorted(searches, searches)
        return children.take(order[ranks < widths[searches]])

    def _tune(self, fits: SubsetFits) -> None:
        """Move the shrinkage, which all searches share, while their total loss falls."""

        def attempt(_: object, shrinkage: Shrinkage) -> float:
            return float(self.loss.values(self.loss.fit(*fits[:2], shrinkage)).sum())

        ladders = RIDGES, poolings(fits.subsets.shape[1], self._class_size)
        first = float(self.loss.values(fits).sum()), self.shrinkage
        _, self.shrinkage = search_shrinkage(*first, attempt, lambda a, b, _: a < b, *ladders)
