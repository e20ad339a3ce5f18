"""What the outer folds can tell of the model that is saved, beyond its scores."""

from dataclasses import replace

import numpy as np

from bayesproj.model.costs import costs_or_plain
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.quoting import listing
from bayesproj.runtime.wording import counted
from bayesproj.validation.evaluation import Evaluation
from bayesproj.validation.held_out import CLEAR
from bayesproj.validation.splits import standard_error

#: A smaller share of a class, or of the error, is not worth a note.
_MATERIAL = 0.1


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
