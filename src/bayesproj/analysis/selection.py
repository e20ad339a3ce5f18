"""Choose the original columns on which a Gaussian classifier errs least."""

from dataclasses import dataclass

import numpy as np

from bayesproj.analysis.selection_curve import Curve, selection_curve
from bayesproj.analysis.selection_settings import SelectionSettings
from bayesproj.analysis.subset_fit import SubsetFit, picking
from bayesproj.analysis.subset_search import Subset
from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import Features, FitRecord
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.runtime.wording import warn_of
from bayesproj.statistics.labels import lone_class_notes
from bayesproj.statistics.summary import Summary
from bayesproj.tuning.splits import Split, make_splits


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
    `choices`, no warnings and, for a given size, no held-out errors.
    """
    sizes = settings.sizes(summary, strict=final)
    splits = make_splits(summary) if splits is None else splits
    with single_threaded_blas():
        curve = Curve()
        if final or settings.size == "auto":
            curve = selection_curve(summary, splits, settings, sizes)
        size = settings.size
        if size == "auto":
            size = curve.best_size or min(max(len(summary.labels) - 1, sizes[0]), sizes[-1])
        fit = SubsetFit(summary, splits, settings, size)
        subset = fit.polish(size)
        roles = zip(subset, fit.roles(subset), strict=True) if final else ()
        choices = [Choice(column, *role) for column, role in roles]
        model = _model(fit, subset, curve)
    if final:
        warn_of(model.record.notes)
    return Selection(model, tuple(sorted(choices, key=lambda choice: -choice.worth)))


def _model(fit: SubsetFit, subset: Subset, curve: Curve) -> FittedModel:
    summary = fit.summary
    low, high = (tuple(values.tolist()) for values in summary.feature_range)
    record = FitRecord(
        class_counts=tuple(summary.counts.tolist()),
        held_out_error=curve.errors.get(len(subset)),
        pooling=fit.loss.shrinkage.pooling,
        ridge=fit.loss.shrinkage.ridge,
        error_by_dimension=tuple(curve.points),
        notes=tuple(lone_class_notes(summary.labels, summary.sizes)),
    )
    return FittedModel(
        summary.labels,
        picking(subset, summary.n_features),
        np.zeros(summary.n_features),
        fit.gaussians(subset),
        Features(low, high, summary.sample.names, selected=subset),
        record,
        curve.temperature,
    )
