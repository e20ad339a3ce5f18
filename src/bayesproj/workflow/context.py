"""Choosing a map's spatial context on held-out polygons, and scoring the map as it will be made."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from bayesproj.model.context import Context, ContextChoice, overridden
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Array, Floats, Indices
from bayesproj.runtime.threads import slices
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.validation.evaluation import Evaluation
from bayesproj.validation.held_out import HeldOut

#: As `Dataset.surroundings`.
Surroundings: TypeAlias = Callable[[Indices, int], tuple[Array, Indices]]

#: The last holds unless another is better by a standard error: polygons are few, so the least error
#: alone is partly chance. They also avoid edges, and would flatter wider squares than these.
_RADII = (1, 2, 3)
_VALUES_AT_ONCE = 2**23


def best_context(
    dataset: Dataset, evaluation: Evaluation | None, choice: ContextChoice
) -> Context | None:
    """The context for a model, calibrated on the evaluation's rows if any could be held out."""
    if evaluation is None or choice in (None, "none"):
        return overridden(None, choice)
    return _Candidates(dataset, evaluation, choice).best(np.arange(len(evaluation.rows)))


def rescored_in_context(
    dataset: Dataset, evaluation: Evaluation, choice: ContextChoice
) -> Evaluation:
    """The evaluation of the map: each fold under the context that the other folds choose."""
    if choice in (None, "none"):
        return evaluation
    candidates, folds = _Candidates(dataset, evaluation, choice), evaluation.folds
    codes, logs = evaluation.given.copy(), evaluation.log_probabilities.copy()
    for fold, model in enumerate(evaluation.models):
        own = folds == fold
        if context := candidates.best(np.flatnonzero(own if own.all() else ~own)):
            votes = candidates.votes[context.radius][:, own]
            codes[own], shares = context.decide(logs[own].T, votes, model.decision)
            logs[own] = np.log(shares.T)
    return replace(evaluation, given=codes, log_probabilities=logs)


class _Candidates:
    """The contexts that a choice allows, and by radius the votes on every held-out row."""

    def __init__(self, dataset: Dataset, evaluation: Evaluation, choice: ContextChoice) -> None:
        self._evaluation, self._optional = evaluation, choice == "auto"
        radii = _RADII if self._optional else [choice]
        self._contexts = [replace(Context.of_radius(each), temperature=1.0) for each in radii]
        votes = _held_out_votes(dataset, evaluation, self._contexts)
        self.votes = {each.radius: own for each, own in zip(self._contexts, votes, strict=True)}

    def best(self, rows: Indices) -> Context | None:
        evaluation, model = self._evaluation, self._evaluation.models[0]
        held = HeldOut([evaluation.rows.take(rows)], model.priors_, model.costs_)
        logs = evaluation.log_probabilities[rows].T
        errors: dict[Context | None, Floats] = {}
        if self._optional:
            errors[None] = held.losses(logs).error
            if not errors[None].any():
                return None
        for context in self._contexts:
            scores = context.scores(logs, self.votes[context.radius][:, rows])
            usual = replace(context, temperature=held.temperature(scores))
            errors[usual] = held.losses(scores, usual.temperature).error
        best = min(errors, key=lambda key: held.mean(errors[key]))
        return best if held.evidence(errors[usual] - errors[best]) > 1 else usual


def in_context(
    model: FittedModel, rows: Rows, surroundings: Surroundings
) -> Iterator[Rows | tuple[Rows, Indices, Floats]]:
    """Pixels to score a model on. If it has a context, with their codes and logs in that."""
    if model.context is None:
        yield rows
        return
    for batch in _batches(np.arange(len(rows)), rows, model.context.reach):
        own = rows.take(batch)
        (votes,) = _votes(model, surroundings, batch, [model.context])
        codes, shares = model.context.decide(
            model.positional.predict_log_proba(own.X).T, votes, model.decision
        )
        yield own, codes, np.log(shares.T, dtype=np.float64)


def _batches(numbers: Indices, rows: Rows, reach: int) -> list[Indices]:
    """As many of the numbered rows at a time as leave room for all their neighbours."""
    per_pixel = (2 * reach + 1) ** 2 * (rows.X.shape[1] + len(rows.labels))
    return [numbers[part] for part in slices(len(numbers), max(_VALUES_AT_ONCE // per_pixel, 1))]


def _held_out_votes(dataset: Dataset, evaluation: Evaluation, contexts: list[Context]) -> Indices:
    """What each fold's own model makes of its rows' neighbours; (contexts, m, rows)."""
    assert dataset.surroundings is not None
    parts, places = [], dataset.summary.positions
    order = np.argsort(places)
    numbers = order[np.searchsorted(places, evaluation.summary.positions, sorter=order)]
    for split, model in zip(evaluation.splits, evaluation.models, strict=True):
        for batch in _batches(numbers[split.test], dataset.summary.sample, contexts[-1].reach):
            parts.append(_votes(model, dataset.surroundings, batch, contexts))
    return np.concatenate(parts, axis=2)


def _votes(
    model: FittedModel, surroundings: Surroundings, batch: Indices, contexts: list[Context]
) -> Indices:
    """The votes on scattered pixels, under contexts of one reach; (contexts, m, pixels)."""
    m, (around, index) = len(model.classes_), surroundings(batch, contexts[0].reach)
    codes, side = model.with_costs(None).positional.decide(around).codes, index.shape[1]
    # Side by side, the pixels' squares make one image.
    image = np.append(codes, codes.dtype.type(m))[index].swapaxes(0, 1).reshape(side, -1)
    return np.array([context.votes(image, m)[0][:, 0, ::side] for context in contexts])
