"""From a dataset to a model and its held-out scores: the one workflow."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from bayesproj.model.context import ContextChoice, overridden
from bayesproj.model.record import CurvePoint
from bayesproj.model.unlike import with_usual_shares
from bayesproj.projection.choices import choose_projection
from bayesproj.projection.problem import Problem
from bayesproj.projection.settings import Settings
from bayesproj.runtime.threads import single_threaded_blas, thread_map
from bayesproj.runtime.wording import FitNote
from bayesproj.statistics.copies import merged
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.summary import Summary
from bayesproj.validation.evaluation import Evaluation
from bayesproj.workflow import fitting
from bayesproj.workflow.context import best_context
from bayesproj.workflow.fitting import AnySettings
from bayesproj.workflow.folds import fit_fold, quick_evaluation, scored, scoring_splits
from bayesproj.workflow.preprocessing import preprocessed
from bayesproj.workflow.result import Result


def train(
    dataset: Dataset,
    settings: AnySettings,
    *,
    score: bool = True,
    curve: bool = False,
    context: ContextChoice = "auto",
) -> Result:
    """Fit a model to all rows, and cross-validate it beside LDA.

    Parameters
    ----------
    dataset : Dataset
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
    overridden(None, context)  # refuses a bad radius before any long work
    if settings.preprocess == "auto" and dataset.imagery:  # in a scene, brightness is evidence
        settings = replace(settings, preprocess=None)
    summary = merged(dataset.summary)  # so that no row is tested on its own copy
    splits = scoring_splits(summary, settings) if score else []
    # The final fit is one more task, so that every core is busy.
    tasks: list[Callable[[], Any]] = [partial(_unscored, dataset, settings, curve, context)]
    tasks += [partial(fit_fold, summary, settings, split) for split in splits]
    with warnings.catch_warnings(action="ignore", category=FitNote):
        first, *folds = thread_map(lambda task: task(), tasks)
        result: Result = first
        refusals = [fold for fold in folds if isinstance(fold, ValueError)]
        if folds and not refusals:
            return scored(result, Evaluation.of(summary, splits, folds), context)
    if not score:
        return result
    obstacle = (
        f"with some held out, {refusals[0]}"
        if refusals
        else f"each class lies in a single {dataset.grouping or dataset.unit}."
    )
    return replace(result, notes=(*result.notes, f"There is no held-out score: {obstacle}"))


def error_by_dimension(summary: Summary, settings: AnySettings) -> tuple[CurvePoint, ...]:
    """The validation error of linear axes, up to and past a number that the settings fix."""
    if type(settings) is Settings:
        beyond = 1 if settings.n_components == "auto" else settings.n_components
        with single_threaded_blas(), suppress(ValueError):  # a fold's refusal
            rows, _ = preprocessed(summary, settings.preprocess)
            problem = Problem.of(rows, settings.priors, settings.costs)
            if problem.folds and not problem.groups_ignored:
                linear = replace(settings, n_subclasses=1, warp=False)
                return choose_projection(problem, linear, beyond).curve
    return ()


def _unscored(
    dataset: Dataset, settings: AnySettings, curve: bool, context: ContextChoice
) -> Result:
    """The model of all rows, which is the same whether or not it is then scored."""
    model, choices = fitting.fit_with_choices(dataset.summary, settings)
    features = replace(model.features, wavelengths=dataset.wavelengths)
    model = replace(model, features=features, imagery=dataset.imagery)
    if dataset.colours:
        model = replace(model, colours=tuple(map(dataset.colours.get, model.classes_.tolist())))
    if dataset.whole_scene:
        model = with_usual_shares(model, model.columns_read(dataset.whole_scene()))
    if dataset.surroundings and context not in (None, "none"):
        evaluation = quick_evaluation(dataset, model)
        model = replace(model, context=best_context(dataset, evaluation, context))
    points = model.record.error_by_dimension
    return Result(
        model,
        dataset,
        curve=error_by_dimension(dataset.summary, settings) if curve and not points else points,
        choices=choices,
        skipped=dataset.skipped,
        notes=dataset.notes + model.record.notes,
    )
