"""Choose the original columns on which a Gaussian classifier errs least."""

from dataclasses import dataclass, replace

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import Features, FitRecord
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.runtime.wording import warn_of
from bayesproj.selection.curve import Curve, selection_curve
from bayesproj.selection.settings import SelectionSettings
from bayesproj.selection.subset_classifier import Finish, SubsetClassifier
from bayesproj.selection.subset_fit import SubsetFit
from bayesproj.statistics.labels import lone_class_notes
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split, make_splits, usable


@dataclass(frozen=True)
class Choice:
    """One chosen column.

    Attributes
    ----------
    column : its number
    worth : how much the objective rises without it
    equivalents : columns, best first, that could take its place and keep 90% of its worth
    """

    column: int
    worth: float
    equivalents: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Selection:
    """A model whose rows pick columns, and those columns, the most valuable first."""

    model: FittedModel
    choices: tuple[Choice, ...]


def select(
    summary: Summary,
    settings: SelectionSettings,
    splits: list[Split] | None = None,
    final: bool = True,
) -> Selection:
    """Search by forward steps and swaps, and fit the classifier on the columns found.

    Unless `final`, the rows are a training fold and only the model matters. There are then no
    `choices` and no warnings.
    """
    sizes = settings.sizes(summary, strict=final)
    validated = summary
    if splits is None:
        splits = make_splits(summary)
    else:
        validated = summary.sample_alone()
        splits = [split for split in splits if usable(split, summary, summary.priors)]
    with single_threaded_blas():
        curve = selection_curve(validated, splits, settings, sizes)
        curve = curve or _unvalidated(len(summary.labels), settings, sizes)
        fit = SubsetFit(summary, splits, settings, curve.size)
        subset = fit.polish(curve.size)
        if settings.objective == "error":
            subset = fit.sharpen(curve.size)
        roles = zip(subset, fit.roles(subset), strict=True) if final else ()
        choices = [Choice(column, *role) for column, role in roles]
        model = _model(fit.classifier(subset), curve)
    if final:
        warn_of(model.record.notes)
    return Selection(model, tuple(sorted(choices, key=lambda choice: -choice.worth)))


def _unvalidated(n_classes: int, settings: SelectionSettings, sizes: range) -> Curve:
    """With nothing held out, "auto" means one column fewer than classes, and single Gaussians."""
    size = min(max(n_classes - 1, sizes[0]), sizes[-1]) if settings.size == "auto" else sizes[-1]
    return Curve((), size, Finish(1 if settings.n_subclasses == "auto" else settings.n_subclasses))


def _model(classifier: SubsetClassifier, curve: Curve) -> FittedModel:
    summary, (n_subclasses, temperature, held_out_error) = classifier.summary, curve.finish
    record = FitRecord(
        class_counts=tuple(summary.counts.tolist()),
        held_out_error=held_out_error,
        pooling=classifier.shrinkage.pooling,
        ridge=classifier.shrinkage.ridge,
        error_by_dimension=curve.points,
        notes=tuple(lone_class_notes(summary.labels, summary.sizes)),
    )
    features = Features.of(*summary.feature_range, summary.sample.names)
    return FittedModel(
        summary.labels,
        classifier.projection,
        np.zeros(summary.n_features),
        classifier.gaussians(n_subclasses),
        replace(features, selected=classifier.subset),
        record,
        temperature,
    )
