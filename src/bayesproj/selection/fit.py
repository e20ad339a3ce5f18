"""Choose the original columns on which a Gaussian classifier errs least."""

from dataclasses import dataclass

import numpy as np

from bayesproj.model.columns.fit import Prepared
from bayesproj.model.columns.stage import Columns
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.model.parameters import MemberParameters
from bayesproj.model.priors import resolve_priors
from bayesproj.model.record import CurvePoint
from bayesproj.runtime.products import unbuffered
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.selection.curve import Calibration, Curve
from bayesproj.selection.settings import SelectionSettings, Subset
from bayesproj.selection.subset_classifier import Gaps, SubsetClassifier
from bayesproj.selection.subset_search import SubsetSearch
from bayesproj.validation.splits import Split, make_splits, usable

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
    """The chosen columns, and the classifier on them.

    Attributes
    ----------
    columns : their numbers, ascending
    member : whose axes are those columns
    held_out_error, curve : at the chosen size, and at each; None and empty if nothing was held out
    choices : what is known of each column, the most valuable first
    """

    columns: Subset
    member: GaussianMember
    held_out_error: float | None
    curve: tuple[CurvePoint, ...]
    choices: tuple[ChosenFeature, ...]


def select(
    prepared: Prepared,
    settings: SelectionSettings,
    splits: list[Split] | None = None,
    final: bool = True,
) -> Selection:
    """Settle the size, search for the columns, and fit the classifier on them.

    Unless `final`, the rows are a training fold and only the model matters. There are then no
    `choices`.
    """
    summary, cells, imputer = prepared.summary, prepared.gaps, prepared.columns.imputer
    gaps = Gaps(cells, imputer) if imputer and cells is not None and cells.any() else None
    sizes = settings.sizes(summary, strict=final)
    priors = resolve_priors(summary.labels, summary.priors, settings.priors)
    splits = make_splits(summary) if splits is None else splits
    splits = [split for split in splits if usable(split, summary, priors)]
    automatic, asked = settings.size == "auto", settings.n_subclasses
    with single_threaded_blas(), unbuffered():
        curve = Curve(summary.sample_alone(), splits, settings, sizes, gaps) if splits else None
        # With nothing held out, "auto" means one column fewer than classes, and single Gaussians.
        size = min(max(len(priors) - 1, sizes[0]), sizes[-1]) if automatic else sizes[-1]
        size = curve.size if curve else size
        search = SubsetSearch(summary, splits, settings, size, gaps)
        search.thorough(size)
        if automatic:
            search.prune()
        size, calibration = len(search.subset), Calibration(1 if asked == "auto" else asked)
        if curve:
            calibration = curve.calibration(size)
        return Selection(
            tuple(sorted(search.subset)),
            _member(search.classifier(), prepared.columns, calibration),
            calibration.held_out_error,
            tuple(curve.points) if curve else (),
            _choices(search, curve.subsets(size) if curve else []) if final else (),
        )


def _choices(search: SubsetSearch, by_fold: list[Subset]) -> tuple[ChosenFeature, ...]:
    choices = []
    for column, (worth, near) in zip(search.subset, search.roles(sum(by_fold, ())), strict=True):
        picked = [not {column, *near}.isdisjoint(subset) for subset in by_fold]
        frequency = sum(picked) / len(picked) if picked else None
        choices.append(ChosenFeature(column, worth, near[:_MOST_EQUIVALENTS], frequency))
    return tuple(sorted(choices, key=lambda choice: -choice.worth))


def _member(
    classifier: SubsetClassifier, columns: Columns, calibration: Calibration
) -> GaussianMember:
    k, selected = len(classifier.subset), np.sort(classifier.subset)
    parameters = MemberParameters(
        k, n_subclasses=calibration.n_subclasses, temperature=calibration.temperature
    )
    parameters = parameters.with_shrinkage(classifier.shrinkage)
    in_order = 1.0 * (selected[:, None] == classifier.subset)
    return GaussianMember(
        columns.narrowed(selected.tolist()).with_priors(classifier.priors),
        None,
        np.zeros(k),
        np.eye(k),
        classifier.gaussians(calibration.n_subclasses).project(in_order),
        parameters.with_classifier_shrinkage(classifier.shrinkage),
    )
