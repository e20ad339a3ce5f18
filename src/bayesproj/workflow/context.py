"""Choosing a map's spatial context on held-out polygons, and scoring the map as it will be made."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesproj.model.context import Context, ContextChoice, overridden
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Indices, slices
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.validation.evaluation import Evaluation
from bayesproj.validation.held_out import HeldOut

#: The last radius is used unless another, or none, is better by a standard error. Polygons avoid
#: edges, so they would flatter wider squares than these.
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
        # The evaluation's rows are those of the sample, less any copies.
        order = np.argsort(places := dataset.summary.positions)
        rows = order[np.searchsorted(places, evaluation.summary.positions, sorter=order)]
        folds = zip(evaluation.models, evaluation.splits, strict=True)
        parts = [
            _votes(model, dataset.surroundings, rows[split.test], self._contexts)
            for model, split in folds
        ]
        self.votes = dict(zip(radii, np.concatenate(parts, axis=2), strict=True))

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
    model: FittedModel, rows: Rows, surroundings: Any
) -> Rows | tuple[Rows, Indices, Floats]:
    """Pixels to score a model on. If it has a context, with their codes and logs in that."""
    if model.context is None:
        return rows
    (votes,) = _votes(model, surroundings, np.arange(len(rows)), [model.context])
    logs = model.positional.predict_log_proba(rows.X).T
    codes, shares = model.context.decide(logs, votes, model.decision)
    return rows, codes, np.log(shares.T, dtype=np.float64)


def _votes(
    model: FittedModel, surroundings: Any, rows: Indices, contexts: list[Context]
) -> Indices:
    """The votes (contexts, m, rows) on scattered pixels, given `Dataset.surroundings`."""
    m, side, parts = len(model.classes_), 2 * contexts[0].reach + 1, []
    for batch in slices(len(rows), 1 + _VALUES_AT_ONCE // (side**2 * (model.n_features_in_ + m))):
        around, index = surroundings(rows[batch], contexts[0].reach)
        codes = model.with_costs(None).positional.decide(around).codes
        # Side by side, the pixels' squares make one image.
        image = np.append(codes, codes.dtype.type(m))[index].swapaxes(0, 1).reshape(side, -1)
        parts.append([context.votes(image, m)[0][:, 0, ::side] for context in contexts])
    return np.concatenate(parts, axis=2)
