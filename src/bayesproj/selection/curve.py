"""The held-out error at each size, with the whole forward search repeated inside each split.

The search's own loss would not do: among thousands of columns of noise, some always fit.
"""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from bayesproj.model.costs import costs_for
from bayesproj.model.priors import resolve_priors
from bayesproj.model.record import CurvePoint
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.settings import SelectionSettings, Subset
from bayesproj.selection.subset_classifier import Gaps, SubsetClassifier
from bayesproj.selection.subset_search import SubsetSearch
from bayesproj.statistics.summary import Summary
from bayesproj.validation.held_out import LIKELY, HeldOut, Losses
from bayesproj.validation.ladders import climb
from bayesproj.validation.splits import ENOUGH_ROWS, Split, enough_splits, standard_error

#: "auto" stops when so many further columns have not gained a standard error.
_PATIENCE = 6
#: "auto" leaves the average subclass so many rows. Smaller ones tend to be single sources, such
#: as one speaker, which validation can't know unless it is given the groups.
_ROWS_PER_SUBCLASS = 30
_SUBCLASS_COUNTS = (4, 16)


class Calibration(NamedTuple):
    """What validation says of the classifier at the chosen size."""

    n_subclasses: int
    temperature: float = 1.0
    held_out_error: float | None = None


class Curve:
    """Follows the objective over `sizes`, or for "auto" until it levels off.

    Attributes
    ----------
    points : for single Gaussians; under the worst-pair objective, that pair's error
    size : as asked for, or chosen
    """

    def __init__(
        self,
        summary: Summary,
        splits: list[Split],
        settings: SelectionSettings,
        sizes: range,
        gaps: Gaps | None,
    ) -> None:
        self._summary, self._settings, sample = summary, settings, summary.sample
        automatic = settings.size == "auto"
        n_rows = ENOUGH_ROWS if automatic else ENOUGH_ROWS // 2  # to choose a size, or to report
        self._splits = enough_splits(splits, summary, max(n_rows, len(sample) // 2))
        self._priors = resolve_priors(summary.labels, summary.priors, settings.priors)
        sample = replace(sample, X=np.where(gaps.cells, np.nan, sample.X)) if gaps else sample
        self._parts = [sample.take(split.test) for split in self._splits]
        self._held_out = self._judge(len(self._splits))
        searches = []
        for split in self._splits:
            own = gaps and gaps._replace(cells=gaps.cells[split.train])
            training = summary.subset(split.train)
            inner = enough_splits(_within(split, splits, len(sample)), training, n_rows)
            searches.append(SubsetSearch(training, inner, settings, sizes[-1], own))

        self.points: list[CurvePoint] = []
        self._classifiers: dict[int, list[SubsetClassifier]] = {}
        errors = dict[int, Floats]()
        self.size, reached = sizes[0] if automatic else sizes[-1], sizes[0] - 1
        while (last := min(min(self.size, reached) + _PATIENCE, sizes[-1])) > reached:
            for search in searches:
                search.forward(last)
            folds = [search.classifier() for search in searches]
            by_fold = map(SubsetClassifier.scores_by_size, folds, (p.X for p in self._parts))
            for scores in islice(zip(*by_fold, strict=True), reached, None):
                reached += 1
                self._classifiers[reached] = [fold.leading(reached) for fold in folds]
                self._last_scores = np.hstack(scores)
                errors[reached] = self._add_point(reached, self._last_scores, automatic)
            if automatic:
                self.size = self._held_out.fewest(errors)
                if not errors[self.size].any():
                    break

    def subsets(self, size: int) -> list[Subset]:
        """What each split chose."""
        return [fold.subset for fold in self._classifiers[size]]

    def calibration(self, size: int) -> Calibration:
        """Settle the subclasses and the temperature, on each split's own choice of columns.

        Mixtures cost more to fit, so they are judged on fewer of the splits.
        """
        folds, asked = self._classifiers[size], self._settings.n_subclasses
        n_few = len(enough_splits(self._splits, self._summary, ENOUGH_ROWS // 2))
        judge, parts = self._judge(n_few), self._parts

        def attempt(_: object, count: int) -> tuple[Losses, Floats]:
            scores = np.hstack([folds[i].scores(parts[i].X, count) for i in range(n_few)])
            return judge.losses(scores), scores

        singles = self._last_scores
        if size != self.points[-1].size:
            singles = np.hstack([fold.scores(p.X) for fold, p in zip(folds, parts, strict=True)])
        single = self._held_out.losses(singles, compete=False)
        error = self._held_out.corrected_error(single)
        if asked == "auto":
            rows = folds[0].summary.class_rows
            most = int(rows[rows > 0].mean() / _ROWS_PER_SUBCLASS)
            (losses, scores), count = climb(
                (judge.losses(singles[:, : len(judge.codes)]), singles),
                1,
                sorted({min(count, most) for count in _SUBCLASS_COUNTS if most > 1}),
                attempt,
                lambda challenger, holder: judge.beats(challenger[0], holder[0], LIKELY),
            )
        elif (count := asked) > 1:
            losses, scores = attempt(None, count)
        if count == 1:
            return Calibration(1, self._held_out.temperature(singles), error)
        bias = error - self._held_out.mean(single.error)
        return Calibration(count, judge.temperature(scores), judge.corrected_error(losses) + bias)

    def _judge(self, n_splits: int) -> HeldOut:
        costs = costs_for(self._summary.labels, self._settings.costs)
        return HeldOut(self._parts[:n_splits], self._priors, costs)

    def _add_point(self, size: int, scores: Floats, competes: bool) -> Floats:
        """Extend the curve, and return each row's part in the new point."""
        held_out = self._held_out
        if self._settings.objective == "error":
            errors = held_out.losses(scores, compete=competes).error
            self.points.append(held_out.point(size, errors))
            return errors
        scores = scores - np.log(np.where(self._priors > 0, self._priors, 1))[:, None]
        wrong, weights = _worst_pair(scores, held_out.codes, held_out.weights)
        spread = standard_error(wrong, weights, held_out.groups)
        self.points.append(CurvePoint(size, float(wrong @ weights), spread))
        return wrong * weights / np.where(weights > 0, held_out.weights, 1)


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


def _within(outer: Split, splits: list[Split], n_rows: int) -> list[Split]:
    """The other splits, cut down to the training rows of one, and numbered as its subset is."""

    numbers = np.full(n_rows, -1)
    numbers[outer.train] = np.arange(len(outer.train))
    inner = (Split(*(side[side >= 0] for side in map(numbers.take, split))) for split in splits)
    return [split for split in inner if len(split.train) and len(split.test)]
