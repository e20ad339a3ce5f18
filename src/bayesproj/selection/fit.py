"""Choose the original columns on which a Gaussian classifier errs least.

The error at each size is measured with the whole forward search repeated inside each split. The
search's own loss would be too low: among thousands of columns of noise, some always fit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.record import CurvePoint
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.products import unbuffered
from bayesproj.selection.candidates import BandRuns, candidates, disjoint
from bayesproj.selection.settings import SelectionSettings, Subset
from bayesproj.selection.subset_loss import SCREENING_ROWS, SubsetFits, SubsetLoss
from bayesproj.statistics.rows import Rows
from bayesproj.validation.held_out import HeldOut
from bayesproj.validation.ladders import RIDGES, poolings, search_shrinkage
from bayesproj.validation.splits import Split, standard_error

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
_MOST_EQUIVALENTS = 5
#: "auto" stops when so many further columns have not gained a standard error.
_PATIENCE = 6


class SubsetSearch:
    """One search on the training rows of each split, and a last and wider one on all the rows.

    `leaders` holds the best subset of each search so far; after `finish`, the final one alone.
    """

    def __init__(
        self,
        rows: Rows,
        runs: BandRuns,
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


@dataclass(frozen=True)
class ChosenFeature:
    """One chosen column, or one run of neighbouring columns.

    Attributes
    ----------
    column : its number; for a run, that of the first column
    worth : how much the objective rises without it
    equivalents : columns, best first, that could take its place and keep 90% of its worth
    frequency : the share of the validation folds whose own search picked it or an equivalent, or
        a run that overlaps most of one; None if nothing could be held out
    width : how many columns it has
    """

    column: int
    worth: float
    equivalents: Subset
    frequency: float | None = None
    width: int = 1


class Selection(NamedTuple):
    """The chosen columns, and what validation found.

    Attributes
    ----------
    columns : their numbers, ascending
    choices : what is known of each column or run, the most valuable first
    by_split : as many columns, chosen from the training rows of each split alone
    curve : the held-out error at each size; under the worst-pair objective, that pair's
    bias : how much choosing the size on the held-out rows has lowered their error
    ridge : under which the subsets were compared
    """

    columns: Subset
    choices: tuple[ChosenFeature, ...]
    by_split: list[Subset]
    curve: tuple[CurvePoint, ...]
    bias: float
    ridge: float


@unbuffered()
def choose_columns(
    rows: Rows,
    runs: BandRuns,
    splits: list[Split],
    priors: Floats,
    costs: Floats | None,
    settings: SelectionSettings,
) -> Selection:
    """Settle the size, and search for the columns. Every value of the rows must be finite."""
    search = SubsetSearch(rows, runs, splits, priors, costs, settings.objective == "worst_pair")
    width, sizes, curve, bias = runs.width, runs.sizes, list[CurvePoint](), 0.0
    if splits:
        held_out = HeldOut([rows.take(test) for _, test in splits], priors, costs)
        curve, best, bias = _error_by_size(search, held_out, priors, settings, sizes)
    else:  # With nothing held out, "auto" means one column fewer than there are classes.
        best = max(len(priors) - 1, sizes[0]) if settings.size == "auto" else sizes[-1]
        search.grow_to(best := min(best, sizes[-1]))
    by_split, choices = search.starts(best)[:-1], []
    for start, worth, near in search.finish(best):
        offsets = np.subtract.outer(by_split, [start, *near])
        frequency = (2 * abs(offsets) <= width).any(axis=(1, 2)).mean().item() if splits else None
        others = disjoint([start, *near], width)[1 : _MOST_EQUIVALENTS + 1]
        choices.append(ChosenFeature(start, worth, tuple(others), frequency, width))
    *by_fold, columns = (
        tuple(sorted(int(start) + at for start in starts for at in range(width)))
        for starts in (*by_split, [choice.column for choice in choices])
    )
    choices.sort(key=lambda choice: -choice.worth)
    return Selection(columns, tuple(choices), by_fold, tuple(curve), bias, search.shrinkage.ridge)


def _error_by_size(
    search: SubsetSearch,
    held_out: HeldOut,
    priors: Floats,
    settings: SelectionSettings,
    sizes: range,
) -> tuple[list[CurvePoint], int, float]:
    """Grow the search, for "auto" until its error levels off. Returns the curve, size and bias."""
    curve, errors, losses, log_priors = [], {}, {}, np.log(np.maximum(priors, 1e-300))[:, None]
    for size in sizes:
        search.grow_to(size)
        scores, weights = search.loss.held_out_log_densities(search.leaders), held_out.weights
        losses[size] = held_out.losses(scores + log_priors, temperature=1.0)
        wrong = losses[size].error
        if settings.objective == "worst_pair":
            wrong, weights = _worst_pair(scores, held_out.codes, weights)
        spread = standard_error(wrong, weights, held_out.groups)
        curve.append(CurvePoint(size, float(wrong @ weights), spread))
        if settings.size == "auto":
            errors[size] = wrong * weights / np.where(weights > 0, held_out.weights, 1)
            best = held_out.fewest(errors)
            if size >= min(best + _PATIENCE, sizes[-1]) or not errors[best].any():
                chosen = losses[best]
                return curve, best, held_out.corrected_error(chosen) - held_out.mean(chosen.error)
    return curve, sizes[-1], 0.0


def _worst_pair(scores: Floats, codes: Indices, weights: Floats) -> tuple[Floats, Floats]:
    """Which rows are on the wrong side in the worst pair, and weights that count only its rows."""
    totals = np.bincount(codes, weights)
    shares = weights / np.where(totals > 0, totals, 1)[codes]
    beaten = scores > scores[codes, np.arange(len(codes))]
    rates = np.array([np.bincount(codes, shares * row, len(scores)) for row in beaten])
    if not rates.any():
        return np.zeros(len(codes)), weights
    first, second = np.unravel_index((rates + rates.T).argmax(), rates.shape)
    shares *= np.isin(codes, (first, second))
    return 1.0 * np.where(codes == first, beaten[second], beaten[first]), shares / shares.sum()
