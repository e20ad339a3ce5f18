"""Choose the original columns on which a Gaussian classifier errs least."""

from dataclasses import dataclass, replace

import numpy as np

from bayesproj.model.costs import costs_for
from bayesproj.model.decision import Decision
from bayesproj.model.fitted import FittedModel
from bayesproj.model.priors import resolve_priors
from bayesproj.model.record import CurvePoint, Features, FitRecord
from bayesproj.runtime.products import unbuffered
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.runtime.wording import warn_of
from bayesproj.selection.curve import Calibration, Curve
from bayesproj.selection.settings import SelectionSettings, Subset
from bayesproj.selection.subset_classifier import Gaps, SubsetClassifier
from bayesproj.selection.subset_search import SubsetSearch
from bayesproj.statistics.labels import lone_class_notes
from bayesproj.statistics.summary import Summary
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
    """A model whose rows pick columns, and those columns, the most valuable first."""

    model: FittedModel
    choices: tuple[ChosenFeature, ...]


def select(
    summary: Summary,
    settings: SelectionSettings,
    splits: list[Split] | None = None,
    final: bool = True,
    gaps: Gaps | None = None,
) -> Selection:
    """Settle the size, search for the columns, and fit the classifier on them.

    Unless `final`, the rows are a training fold and only the model matters. There are then no
    `choices` and no warnings.
    """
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
        model = _model(search.classifier(), settings, calibration, curve.points if curve else [])
        if not final:
            return Selection(model, ())
        warn_of(model.record.notes)
        return Selection(model, _choices(search, curve.subsets(size) if curve else []))


def _choices(search: SubsetSearch, by_fold: list[Subset]) -> tuple[ChosenFeature, ...]:
    choices = []
    for column, (worth, near) in zip(search.subset, search.roles(sum(by_fold, ())), strict=True):
        picked = [not {column, *near}.isdisjoint(subset) for subset in by_fold]
        frequency = sum(picked) / len(picked) if picked else None
        choices.append(ChosenFeature(column, worth, near[:_MOST_EQUIVALENTS], frequency))
    return tuple(sorted(choices, key=lambda choice: -choice.worth))


def _model(
    classifier: SubsetClassifier,
    settings: SelectionSettings,
    calibration: Calibration,
    points: list[CurvePoint],
) -> FittedModel:
    summary, (pooling, ridge) = classifier.summary, classifier.shrinkage
    record = FitRecord(
        class_counts=tuple(summary.counts.tolist()),
        held_out_error=calibration.held_out_error,
        pooling=pooling,
        ridge=ridge,
        classifier_pooling=pooling,
        classifier_ridge=ridge,
        n_subclasses=calibration.n_subclasses,
        error_by_dimension=tuple(points),
        notes=tuple(lone_class_notes(summary.labels, summary.sizes)),
    )
    selected = np.sort(classifier.subset)[:, None]
    features = Features.of(*summary.feature_range, summary.sample.names)
    return FittedModel(
        summary.labels,
        1.0 * (selected == np.arange(summary.n_features)),
        np.zeros(summary.n_features),
        classifier.gaussians(calibration.n_subclasses).project(
            1.0 * (selected == classifier.subset)
        ),
        replace(features, selected=tuple(sorted(classifier.subset))),
        record,
        Decision(calibration.temperature, costs_for(summary.labels, settings.costs)),
    )
