"""Forward selection in every split at once, and on all the rows a beam search and then swaps."""

from collections.abc import Iterable

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.candidates import candidates
from bayesproj.selection.settings import SelectionSettings, Subset
from bayesproj.selection.subset_loss import SCREENING_ROWS, SubsetFits, SubsetLoss
from bayesproj.statistics.rows import Rows
from bayesproj.validation.ladders import RIDGES, poolings, search_shrinkage
from bayesproj.validation.splits import Split

#: The covariances that one search may hold, and the scores that the swaps may cost.
_MOST_VALUES = 2**22
_MOST_CANDIDATES = 2_500
#: The most subsets in the beam, and the scores that one step of it may cost.
_BEAM_WIDTH, _BEAM_SCORES = 8, 2**18
#: Almost none. More would hide a class that barely varies in some column, and so misjudge what
#: that column does to a quadratic classifier.
_FIRST_SHRINKAGE = Shrinkage(pooling=0.01, ridge=1e-7)
#: The sizes at which the shrinkage is tuned. On fewer columns, tuning gains nothing.
_TUNED_AT = (8, 16, 32)
#: Beside the beam itself, so many runners-up of the screening are scored on all rows.
_RUNNERS_UP = 3
#: A column is a near-equivalent of a chosen one if it gives up at most this share of its worth.
_EQUIVALENT_SHARE = 0.1


class SubsetSearch:
    """One search on the training rows of each split, and a last and wider one on all the rows.

    Attributes
    ----------
    size : the number of columns that the searches have reached
    leaders : the best subset of each search at that size; after `finish`, the final one
    """

    def __init__(
        self,
        rows: Rows,
        splits: list[Split],
        priors: Floats,
        costs: Floats | None,
        settings: SelectionSettings,
        sizes: range,
    ) -> None:
        room = _MOST_VALUES // (max(len(splits), 1) * len(priors) * sizes[-1])
        room = min(max(room, _MOST_CANDIDATES // 10), _MOST_CANDIDATES)
        found = candidates(rows, splits, priors, settings, sizes, room)
        self._columns, table, ridge_shape, self._shortlists = found
        worst_pair = settings.objective == "worst_pair"
        self.loss = SubsetLoss(table, splits, priors, ridge_shape, costs, worst_pair)
        self.shrinkage, self._class_size = _FIRST_SHRINKAGE, float(rows.class_sizes().mean())
        self._row_cost = len(priors) * self._shortlists.shape[1]
        self._last = len(splits)
        affordable = _BEAM_SCORES // (self._row_cost * self.loss.n_rows)
        self._beam_width = min(max(affordable, 1), _BEAM_WIDTH)
        self.size = self._n_required = len(settings.include)
        searches = np.arange(self._last + 1)
        required = np.tile(np.arange(self.size), (len(searches), 1))
        self.leaders = self._beam = self.loss.fit(searches, required, self.shrinkage)
        self._history: dict[int, tuple[Indices, Shrinkage]] = {
            self.size: (required, self.shrinkage)
        }

    def grow(self) -> None:
        """Add one column to the subsets of every search."""
        self.size += 1
        beam = self._best_children(self._beam, *self._screen(self._beam), self._beam_width)
        firsts = np.unique(beam.searches, return_index=True)[1]
        if self.size in _TUNED_AT:
            self._tune(beam.take(firsts))
            beam = self.loss.fit(beam.searches, beam.subsets, self.shrinkage)
        self._beam, self.leaders = beam, beam.take(firsts)
        self._history[self.size] = self.leaders.subsets, self.shrinkage

    def subsets(self, size: int) -> list[Subset]:
        """The columns that each search had chosen at a size that it has passed."""
        return list(map(self._numbers, self._history[size][0]))

    def finish(self, size: int, others: Iterable[int]) -> list[tuple[int, float, Subset]]:
        """Improve the last search's subset of this size by swapping one column at a time.

        For each column of the result, return its number, how much the loss rises without it, and
        its near-equivalents, the best first. The `others` are considered as near-equivalents even
        if the screening drops them.
        """
        subsets, self.shrinkage = self._history[size]
        best, free = self.leaders.take(slice(-1, None)), slice(self._n_required, None)
        if size != self.size:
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
        self.leaders = best

        named, chosen = set(np.flatnonzero(np.isin(self._columns, list(others)))), best.subsets[0]
        roles = []
        for at, worth in enumerate((self.loss.values(rests) - value).tolist()):
            likely = tried[at, estimates[at] <= estimates[at].min() + worth / 2]
            near = np.array(sorted({*likely, *named.difference(tried[at])} - {*chosen}), np.intp)
            if len(near):
                losses = self.loss.additions(rests.take([at]), near[None], self.shrinkage)[0]
                count = np.count_nonzero(losses < value + _EQUIVALENT_SHARE * worth) * (worth > 0)
                near = near[np.argsort(losses, kind="stable")[:count]]
            roles.append((int(self._columns[chosen[at]]), worth, self._numbers(near)))
        return roles

    def _screen(self, fits: SubsetFits) -> tuple[Indices, Floats]:
        return self.loss.screen(fits, self._shortlists[fits.searches], self.shrinkage)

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

        ladders = RIDGES, poolings(self.size, self._class_size)
        first = float(self.loss.values(fits).sum()), self.shrinkage
        _, self.shrinkage = search_shrinkage(*first, attempt, lambda a, b, _: a < b, *ladders)

    def _numbers(self, places: Indices) -> Subset:
        return tuple(self._columns[places].tolist())
