"""Choose the original columns on which a Gaussian classifier errs least.

The error at each size is measured with the whole forward search repeated inside each split. The
search's own loss would be too low: among thousands of columns of noise, some always fit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesproj.model.record import CurvePoint
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.products import unbuffered
from bayesproj.selection.candidates import Runs, disjoint
from bayesproj.selection.settings import SelectionSettings, Subset
from bayesproj.selection.subset_search import SubsetSearch
from bayesproj.statistics.rows import Rows
from bayesproj.validation.held_out import HeldOut
from bayesproj.validation.splits import Split, standard_error

_MOST_EQUIVALENTS = 5
#: "auto" stops when so many further columns have not gained a standard error.
_PATIENCE = 6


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
    runs: Runs,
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
