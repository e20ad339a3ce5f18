"""Choose the original columns on which a Gaussian classifier errs least."""

from dataclasses import dataclass

from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.products import unbuffered
from bayesproj.selection.curve import ErrorCurve, follow_curve
from bayesproj.selection.settings import SelectionSettings, Subset
from bayesproj.selection.subset_search import SubsetSearch
from bayesproj.statistics.rows import Rows
from bayesproj.validation.held_out import HeldOut
from bayesproj.validation.splits import Split

_MOST_EQUIVALENTS = 5


@dataclass(frozen=True)
class ChosenFeature:
    """One chosen column.

    Attributes
    ----------
    column : its number
    worth : how much the objective rises without it
    equivalents : columns, best first, that could take its place and keep 90% of its worth
    frequency : the share of the validation folds whose own search picked it or an equivalent;
        None if nothing could be held out
    """

    column: int
    worth: float
    equivalents: Subset
    frequency: float | None = None


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen columns, and what validation found.

    Attributes
    ----------
    columns : their numbers, ascending
    choices : what is known of each, the most valuable first
    by_split : as many columns, chosen from the training rows of each split alone
    curve : the held-out error at each size
    """

    columns: Subset
    choices: tuple[ChosenFeature, ...]
    by_split: list[Subset]
    curve: ErrorCurve


def choose_columns(
    rows: Rows,
    splits: list[Split],
    priors: Floats,
    costs: Floats | None,
    settings: SelectionSettings,
    sizes: range,
) -> Selection:
    """Settle the size among `sizes`, and search for the columns. Every value must be finite."""
    with unbuffered():
        search = SubsetSearch(rows, splits, priors, costs, settings, sizes)
        if splits:
            held_out = HeldOut([rows.take(test) for _, test in splits], priors, costs)
            curve = follow_curve(search, held_out, priors, settings, sizes)
        else:  # With nothing held out, "auto" means one column fewer than there are classes.
            size = max(len(priors) - 1, sizes[0]) if settings.size == "auto" else sizes[-1]
            curve = ErrorCurve((), min(size, sizes[-1]))
            while search.size < curve.size:
                search.grow()
        by_split, choices = search.subsets(curve.size)[:-1], []
        for column, worth, near in search.finish(curve.size, sum(by_split, ())):
            picked = [not {column, *near}.isdisjoint(subset) for subset in by_split]
            frequency = sum(picked) / len(picked) if picked else None
            choices.append(ChosenFeature(column, worth, near[:_MOST_EQUIVALENTS], frequency))
    columns = tuple(sorted(choice.column for choice in choices))
    return Selection(columns, tuple(sorted(choices, key=lambda c: -c.worth)), by_split, curve)
