"""Refits on parts of a dataset, and what their held-out rows say of the model of the whole."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from bayesproj.diagnostics.separability import ClassPair, class_pairs
from bayesproj.model.context import ContextChoice
from bayesproj.model.decision import costs_or_plain
from bayesproj.model.fitted import FittedModel
from bayesproj.projection.settings import ClassifierSettings, Settings
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import thread_map
from bayesproj.runtime.wording import FitNote, counted, listing
from bayesproj.statistics.copies import merged
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.summary import Summary
from bayesproj.validation.blocks import blocks_differ, neighbour_blocks
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.doubtful import Doubtful, doubtful_groups
from bayesproj.validation.evaluation import Evaluation, outer_splits
from bayesproj.validation.held_out import CLEAR
from bayesproj.validation.splits import ENOUGH_ROWS, Split, standard_error
from bayesproj.workflow import fitting
from bayesproj.workflow.context import rescored_in_context
from bayesproj.workflow.fitting import AnySettings
from bayesproj.workflow.result import Objective, Result

#: How to fit a fold: by tuning under some settings, or with the parameters of a fitted model.
Method: TypeAlias = AnySettings | FittedModel

#: Of a small class, so many rows are scored if it has them, however many folds that takes.
_ROWS_OF_EACH = 10
#: Every block is scored, since blocks differ. An even number of refits keeps two cores busy.
_BLOCK_FOLDS = 4
#: A smaller share of a class, or of the error, is not worth a note.
_MATERIAL = 0.1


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


def fit_folds(summary: Summary, method: Method, splits: list[Split]) -> list[FittedModel]:
    """A model for each split; none if any is refused."""
    folds = thread_map(partial(fit_fold, summary, method), splits)
    models = [fold for fold in folds if isinstance(fold, FittedModel)]
    return models if len(models) == len(splits) else []


def quick_evaluation(dataset: Dataset, method: Method) -> Evaluation | None:
    """For a method that costs little. None if nothing can be held out."""
    summary = merged(dataset.summary)
    splits = outer_splits(summary)
    models = fit_folds(summary, method, splits)
    return Evaluation.of(summary, splits, models) if models else None


def lda_beside(model: FittedModel, summary: Summary, n_axes: int | None = None) -> FittedModel:
    """LDA under the model's priors and costs."""
    return fitting.fit_baseline(summary, model.priors_, n_axes).with_costs(model.costs_)


def scored(
    result: Result, settings: AnySettings, evaluation: Evaluation, context: ContextChoice
) -> Result:
    """The result with its scores beside LDA's, and with all else that the outer folds show."""
    model, dataset, summary = result.model, result.dataset, evaluation.summary
    assert dataset
    in_context = rescored_in_context(dataset, evaluation, context) if dataset.surroundings else None
    reported, notes = true_of_model(model, evaluation, in_context or evaluation)
    if type(settings) is Settings and settings.n_components != "auto":
        notes += idle_axes(model, evaluation)
    if evaluation.untested:
        piece, untested = dataset.grouping or dataset.unit, listing(evaluation.untested)
        notes += (f"Learnt but not tested, for lack of a second {piece}: {untested}.",)
    lda = thread_map(
        lambda split: lda_beside(model, summary.subset(split.train)), evaluation.splits
    )

    def scores(of: Evaluation) -> Confusion:
        """In the input's own rows and weights, which merging the copies has changed."""
        found = of.confusion(*Objective.of(model))
        scale = dataset.summary.counts.sum() / summary.counts.sum()
        n_rows = found.n_rows * len(dataset.summary.sample) // len(summary.sample)
        return replace(found, counts=scale * found.counts, n_rows=n_rows)

    confusion, blocked = scores(reported), None
    if (blocks := neighbour_blocks(summary, _BLOCK_FOLDS)) and (
        models := fit_folds(blocks.summary, model, blocks.splits)
    ):
        blocked = scores(blocks.evaluation(models))
    return replace(
        result,
        scored_on="cross-validation" + (f" by {dataset.grouping}" if dataset.grouping else ""),
        confusion=confusion,
        lda=scores(Evaluation.of(summary, evaluation.splits, lda)),
        blocked=blocked if blocked and blocks_differ(blocked, confusion) else None,
        doubtful=_doubts(dataset, evaluation),
        notes=result.notes + notes,
    )


def doubtful_labels(dataset: Dataset) -> tuple[Doubtful, ...]:
    """The groups that a quick model takes for another class, where there is no model yet."""
    if dataset.summary.sample.groups is None:
        return ()
    settings = Settings(criterion="bhattacharyya", priors="equal", refinement=0)
    with warnings.catch_warnings(action="ignore", category=FitNote):
        evaluation = quick_evaluation(dataset, settings)
    return _doubts(dataset, evaluation) if evaluation else ()


def _doubts(dataset: Dataset, evaluation: Evaluation) -> tuple[Doubtful, ...]:
    """The groups, or rows, that resemble another class, as the user's file calls them."""
    summary, ids = dataset.summary, dataset.group_ids
    if summary.sample.groups is None:
        ids = dict(zip(summary.positions.tolist(), summary.row_numbers.tolist(), strict=True))
    # Among so many rows, one or two are expected to meet shorter odds than these by chance.
    beyond_chance = 1 - 1 / len(evaluation.given)
    return tuple(
        found._replace(id=ids.get(found.id, found.id))
        for found in doubtful_groups(evaluation)
        if found.n_rows > 1 or found.probability > beyond_chance
    )


def true_of_model(
    model: FittedModel, evaluation: Evaluation, reported: Evaluation
) -> tuple[Evaluation, tuple[str, ...]]:
    """The `reported` decisions, but the model's own for classes that it finds plainly less often.

    A model does better on its training rows than on new ones. If it does worse there than the
    folds' models did held out, then they chose otherwise than it did and don't speak for it.
    """
    rows, m = evaluation.rows, len(model.classes_)
    own = Evaluation.of(evaluation.summary, evaluation.splits, [model] * len(evaluation.splits))
    sizes = np.maximum(np.bincount(rows.codes, minlength=m), 1)
    claimed, found = (
        np.bincount(rows.codes, each.given == rows.codes, m) / sizes for each in (evaluation, own)
    )
    noise = np.sqrt(np.minimum(claimed * (1 - claimed), found * (1 - found)) / sizes)
    lacking = claimed - found > np.maximum(CLEAR * noise, _MATERIAL)
    if not lacking.any():
        return reported, ()
    replaced = lacking[rows.codes]
    corrected = replace(
        reported,
        given=np.where(replaced, own.given, reported.given),
        log_probabilities=np.where(
            replaced[:, None], own.log_probabilities, reported.log_probabilities
        ),
    )
    return corrected, (
        f"The saved model finds less of {listing(model.classes_[lacking].tolist())} than the "
        "folds' models did, even in its own training data. The figures count its own labels "
        "there, and new data may fare worse.",
    )


def idle_axes(model: FittedModel, evaluation: Evaluation) -> tuple[str, ...]:
    """A note if the held-out rows fare as well without the model's last axes."""
    rows, k = evaluation.rows, model.n_components_
    costs = costs_or_plain(model.costs_, len(model.classes_))
    losses = costs[rows.codes, evaluation.given]

    def as_good(size: int) -> bool:
        rises = costs[rows.codes, _decisions_on(evaluation, size)] - losses
        # Classes count equally too, since the whole of a rare one can hide in the error.
        return all(
            _negligible(rises, losses, rows.balanced_weights(priors), evaluation)
            for priors in (model.priors_, 1.0 * (model.priors_ > 0))
        )

    enough = k
    while enough > 1 and as_good(enough - 1):
        enough -= 1
    if enough == k:
        return ()
    idle = f"Axis {k} adds" if enough == k - 1 else f"Axes {enough + 1} to {k} add"
    return (f"{idle} nothing: the held-out error is as low on {counted(enough, 'axis')}.",)


def _negligible(rises: Floats, losses: Floats, weights: Floats, evaluation: Evaluation) -> bool:
    noise = standard_error(rises, weights, evaluation.rows.groups)
    return bool(weights @ rises <= min(noise, _MATERIAL * float(weights @ losses)))


def _decisions_on(evaluation: Evaluation, size: int) -> Indices:
    """What each fold's model makes of its test rows on its first axes alone."""
    given = []
    for split, model in zip(evaluation.splits, evaluation.models, strict=True):
        fewer = model.on_axes(np.eye(model.n_components_)[:size])
        given.append(fewer.predict_codes(evaluation.summary.sample.X[split.test]))
    return np.concatenate(given)


def compare_classes(summary: Summary) -> tuple[list[ClassPair], dict[Any, float]]:
    """Every pair, the worst first, and their errors with blocks of rows held out, by their labels.

    The second is empty unless neighbouring rows are alike, and that flatters some pair.
    """
    pairs, summary = class_pairs(summary), merged(summary)
    if (blocks := neighbour_blocks(summary)) is None:
        return pairs, {}
    grouped = replace(blocks.summary, sample=replace(summary.sample, groups=blocks.numbers))
    with warnings.catch_warnings(action="ignore", category=FitNote):  # they were given above
        errors = {pair[:2]: pair.held_out_error for pair in class_pairs(grouped)}
    flattered = any(
        errors[pair[:2]] > pair.held_out_error + CLEAR * pair.standard_error for pair in pairs
    )
    return pairs, errors if flattered else {}
