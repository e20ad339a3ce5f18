"""From a dataset to a model and its held-out scores: the one workflow."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint
from bayesproj.projection.fit import dimension_curve
from bayesproj.projection.settings import Settings
from bayesproj.runtime.quoting import listing
from bayesproj.runtime.threads import thread_map
from bayesproj.runtime.wording import FitNote
from bayesproj.selection.fit import ChosenFeature
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.copies import merged
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.summary import Summary
from bayesproj.validation.baseline import fit_lda
from bayesproj.validation.blocks import blocks_differ, neighbour_blocks
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.doubtful import Doubtful, doubtful_groups
from bayesproj.validation.evaluation import Evaluation, cross_validate, outer_splits
from bayesproj.validation.splits import Split
from bayesproj.workflow import fitting
from bayesproj.workflow.checks import idle_axes, true_of_model
from bayesproj.workflow.result import Result
from bayesproj.workflow.scoring import Objective

AnySettings: TypeAlias = Settings | SelectionSettings

#: Without groups, outer folds stop once this many rows are scored, since each costs a whole fit.
_SCORED_ROWS = 1_000


def train(
    dataset: Dataset,
    settings: AnySettings,
    *,
    score: bool = True,
    curve: bool = False,
    context: Any = "auto",
) -> Result:
    """Fit a model to all rows, and cross-validate it beside LDA.

    Parameters
    ----------
    dataset : Dataset
        If its class sizes say nothing about priors, those are equal unless the settings give them.
    settings : Settings or SelectionSettings
    score : bool
        Whether to cross-validate. All tuning is repeated inside each fold.
    curve : bool
        Whether to validate other numbers of axes, if the settings fix the number.
    context : "auto", int or None
        For pixels, the radius of the spatial context.

    Returns
    -------
    Result
        Whatever the fit would warn of is among its notes.
    """
    if settings.priors is None and dataset.equal_priors:
        settings = replace(settings, priors="equal")
    summary = merged(dataset.summary)  # so that no row is tested on its own copy
    splits = outer_splits(summary, _SCORED_ROWS) if score else []
    with warnings.catch_warnings(action="ignore", category=FitNote):
        # The final fit is one more task, so that every core is busy.
        tasks: list[Callable[[], Any]] = [partial(_final_fit, dataset, settings)]
        tasks += [partial(_fold_fit, summary, settings, split) for split in splits]
        (model, choices), *folds = thread_map(lambda task: task(), tasks)
        result = Result(
            model,
            dataset,
            curve=model.record.error_by_dimension
            or (error_by_dimension(summary, settings) if curve else ()),
            choices=choices,
            losses=dataset.losses,
            notes=dataset.notes + model.record.notes,
        )
        if not score:
            return result
        if obstacle := _obstacle(dataset, folds):
            return replace(result, notes=(*result.notes, f"There is no held-out score: {obstacle}"))
        return _scored(result, dataset, settings, Evaluation.of(summary, splits, folds))


def lda_beside(model: FittedModel, summary: Summary, n_axes: int | None = None) -> FittedModel:
    """LDA under the model's priors and costs."""
    return fit_lda(summary, model.priors_, n_axes).with_costs(model.costs_)


def _doubts(dataset: Dataset, evaluation: Evaluation) -> tuple[Doubtful, ...]:
    """The groups, or rows, that resemble another class, as the user's file calls them."""
    return tuple(
        found._replace(id=dataset.group_ids.get(found.id, found.id))
        for found in doubtful_groups(evaluation)
    )


def doubtful_labels(dataset: Dataset) -> tuple[Doubtful, ...]:
    """The groups that a quick model takes for another class, where there is no model yet."""
    if dataset.summary.sample.groups is None:
        return ()
    settings = Settings(criterion="bhattacharyya", priors="equal", refinement=0)
    with warnings.catch_warnings(action="ignore", category=FitNote), suppress(ValueError):
        evaluation = cross_validate(
            dataset.summary, partial(fitting.fit, settings=settings, final=False)
        )
        return _doubts(dataset, evaluation) if evaluation else ()
    return ()


def error_by_dimension(summary: Summary, settings: AnySettings) -> tuple[CurvePoint, ...]:
    """The validation error of linear axes, up to and past a number that the settings fix."""
    if isinstance(settings, Settings) and settings.linear:
        with suppress(ValueError):  # a fold's refusal
            return dimension_curve(summary, settings)
    return ()


def _final_fit(
    dataset: Dataset, settings: AnySettings
) -> tuple[FittedModel, tuple[ChosenFeature, ...]]:
    if isinstance(settings, SelectionSettings):
        selection = fitting.select(dataset.summary, settings)
        model, choices = selection.model, selection.choices
    else:
        model, choices = fitting.fit(dataset.summary, settings), ()
    features = replace(model.features, wavelengths=dataset.wavelengths)
    return replace(model, features=features), choices


def _fold_fit(summary: Summary, settings: AnySettings, split: Split) -> Any:
    """A fold's model, or its refusal, which is about that fold and no reason to lose the model."""
    try:
        return fitting.fit(summary.subset(split.train), settings, final=False)
    except ValueError as refusal:
        return refusal


def _obstacle(dataset: Dataset, folds: Sequence[FittedModel | ValueError]) -> str | None:
    if not folds:
        return f"each class lies in a single {dataset.grouping or dataset.unit}."
    refusals = (f"with some held out, {fold}" for fold in folds if isinstance(fold, ValueError))
    return next(refusals, None)


def _scored(
    result: Result, dataset: Dataset, settings: AnySettings, evaluation: Evaluation
) -> Result:
    model, summary, splits = result.model, evaluation.summary, evaluation.splits
    reported, notes = true_of_model(model, evaluation, evaluation)
    if isinstance(settings, Settings) and settings.linear and settings.n_components != "auto":
        notes += idle_axes(model, evaluation)
    if evaluation.untested:
        piece, untested = dataset.grouping or dataset.unit, listing(evaluation.untested)
        notes += (f"Learnt but not tested, for lack of a second {piece}: {untested}.",)
    lda = thread_map(lambda split: lda_beside(model, summary.subset(split.train)), splits)
    confusion = reported.confusion(*Objective.of(model))
    return replace(
        result,
        scored_on="cross-validation" + (f" by {dataset.grouping}" if dataset.grouping else ""),
        confusion=confusion,
        lda=Evaluation.of(summary, splits, lda).confusion(*Objective.of(model)),
        blocked=_blocked(model, summary, settings, confusion),
        doubtful=_doubts(dataset, evaluation),
        notes=result.notes + notes,
    )


def _blocked(
    model: FittedModel, summary: Summary, settings: AnySettings, shuffled: Confusion
) -> Confusion | None:
    """The scores with stretches of rows held out, if neighbours are alike and flatter the folds."""
    if (blocks := neighbour_blocks(summary)) is None:
        return None
    fit = partial(_fold_fit, blocks.summary, _repeating(settings, model))
    folds = thread_map(fit, blocks.splits)
    if any(isinstance(fold, ValueError) for fold in folds):
        return None
    blocked = blocks.evaluation(folds).confusion(*Objective.of(model))
    return blocked if blocks_differ(blocked, shuffled) else None


def _repeating(settings: AnySettings, model: FittedModel) -> AnySettings:
    """The settings with the model's own choices, so that a refit need not tune."""
    if isinstance(settings, SelectionSettings):
        return replace(
            settings,
            size=model.n_components_,
            include=model.features.selected or (),
            n_subclasses=model.record.n_subclasses,
        )
    record = model.record
    return replace(
        settings,
        n_components=model.n_components_,
        n_subclasses=record.n_subclasses,
        pooling=record.pooling,
        ridge=record.ridge,
        refinement=record.refinement_steps,
        warp=model.warp is not None,
    )
