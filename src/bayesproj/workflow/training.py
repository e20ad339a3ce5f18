"""From a dataset to a model and its held-out scores: the one workflow."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from bayesproj.model.context import ContextChoice, overridden
from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint
from bayesproj.model.unlike import with_usual_shares
from bayesproj.projection.choices import choose_projection
from bayesproj.projection.problem import Problem
from bayesproj.projection.settings import ClassifierSettings, Settings
from bayesproj.runtime.threads import single_threaded_blas, thread_map
from bayesproj.runtime.wording import FitNote, listing
from bayesproj.statistics.copies import merged
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.summary import Summary
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.evaluation import Doubtful, Evaluation, doubtful_groups, objective
from bayesproj.validation.splits import ENOUGH_ROWS, Split, neighbour_blocks, outer_splits
from bayesproj.workflow import fitting
from bayesproj.workflow.context import best_context, rescored_in_context
from bayesproj.workflow.fitting import AnySettings
from bayesproj.workflow.preprocessing import preprocessed
from bayesproj.workflow.result import Result

#: How to fit a fold: by tuning under some settings, or with the parameters of a fitted model.
Method: TypeAlias = AnySettings | FittedModel

#: Of a small class, so many rows are scored if it has them, however many folds that takes.
_ROWS_OF_EACH = 10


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


def scoring_splits(summary: Summary, settings: AnySettings) -> list[Split]:
    """The outer folds. Each costs a whole fit, so the classifier, the slowest, gets fewest."""
    slow = isinstance(settings, ClassifierSettings)
    sizes = np.bincount(summary.sample.codes)
    smallest = sizes[sizes > 1].min(initial=len(summary.sample))
    for_every_class = int(len(summary.sample) * _ROWS_OF_EACH / smallest)
    return outer_splits(summary, max(ENOUGH_ROWS // 2 if slow else ENOUGH_ROWS, for_every_class))


def fit_fold(summary: Summary, method: Method, split: Split) -> FittedModel | ValueError:
    """A fold's model, or its refusal, which is about that fold and no reason to lose the model."""
    try:
        training = summary.subset(split.train)
        if not isinstance(method, ClassifierSettings):  # the others gain too little from a pass
            training = replace(training, remainder=None)
        if isinstance(method, FittedModel):
            return fitting.refit(training, method)
        return fitting.fit(training, method, final=False)
    except ValueError as refusal:
        return refusal


def _evaluation(summary: Summary, splits: list[Split], method: Method) -> Evaluation | None:
    """Fit and score each split. None if there are no splits, or if any fit is refused."""
    folds = thread_map(partial(fit_fold, summary, method), splits)
    models = [fold for fold in folds if isinstance(fold, FittedModel)]
    return Evaluation.of(summary, splits, models) if 0 < len(models) == len(splits) else None


def quick_evaluation(dataset: Dataset, method: Method) -> Evaluation | None:
    """For a method that costs little. None if nothing can be held out."""
    summary = merged(dataset.summary)
    return _evaluation(summary, outer_splits(summary), method)


def lda_beside(model: FittedModel, summary: Summary, n_axes: int | None = None) -> FittedModel:
    """LDA under the model's priors and costs."""
    return fitting.fit_baseline(summary, model.priors_, n_axes).with_costs(model.costs_)


def scored(result: Result, evaluation: Evaluation, context: ContextChoice) -> Result:
    """The result with its scores beside LDA's, and with all else that the outer folds show."""
    model, dataset, summary = result.model, result.dataset, evaluation.summary
    assert dataset
    in_context = rescored_in_context(dataset, evaluation, context) if dataset.surroundings else None
    notes = result.notes
    if evaluation.untested:
        piece, untested = dataset.grouping or dataset.unit, listing(evaluation.untested)
        notes += (f"Learnt but not tested, for lack of a second {piece}: {untested}.",)
    lda = thread_map(
        lambda split: lda_beside(model, summary.subset(split.train)), evaluation.splits
    )

    def scores(of: Evaluation) -> Confusion:
        """In the input's own rows and weights, which merging the copies has changed."""
        found = of.confusion(*objective(model))
        scale = dataset.summary.counts.sum() / summary.counts.sum()
        n_rows = found.n_rows * len(dataset.summary.sample) // len(summary.sample)
        return replace(found, counts=scale * found.counts, n_rows=n_rows)

    confusion, blocks = scores(in_context or evaluation), neighbour_blocks(summary)
    blocked = scores(in_blocks) if blocks and (in_blocks := _evaluation(*blocks, model)) else None
    return replace(
        result,
        scored_on="cross-validation" + (f" by {dataset.grouping}" if dataset.grouping else ""),
        confusion=confusion,
        lda=scores(Evaluation.of(summary, evaluation.splits, lda)),
        blocked=blocked if blocked and blocked.risk.value > confusion.risk.high else None,
        doubtful=doubtful_groups(evaluation, dataset.group_ids),
        notes=notes,
    )


def doubtful_labels(dataset: Dataset) -> tuple[Doubtful, ...]:
    """The groups that a quick model takes for another class, where there is no model yet."""
    if dataset.summary.sample.groups is None:
        return ()
    settings = Settings(criterion="bhattacharyya", priors="equal", refinement=0)
    with warnings.catch_warnings(action="ignore", category=FitNote):
        evaluation = quick_evaluation(dataset, settings)
    return doubtful_groups(evaluation, dataset.group_ids) if evaluation else ()
