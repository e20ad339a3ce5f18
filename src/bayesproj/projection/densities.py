"""Choosing the subclasses, and the length of training, by validation."""

from functools import partial

import numpy as np

from bayesproj.gaussians.subclasses import ROWS_PER_SUBCLASS
from bayesproj.projection.mixtures import SUBCLASS_SHRINKAGE, Training, mixtures_of
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Folds, Trial
from bayesproj.validation.held_out import LIKELY
from bayesproj.validation.ladders import SUBCLASS_COUNTS, climb

_MOST_GAUSSIANS = 512
_TRAINING_STEPS = (80, 200, 500)
#: Training stops before its steps times the parameters of its Gaussians exceed this.
_TRAINING_WORK = 1e7


def best_subclasses(folds: Folds, settings: Settings, single: Trial, margin: float) -> Trial:
    """The trial's axes with several Gaussians to a class, if asked for or if that wins."""
    counts = _counts(folds)
    if settings.n_subclasses == 1 or (
        settings.n_subclasses == "auto" and (not counts or folds.settled(single))
    ):
        return single
    parts = folds.each(
        lambda at: mixtures_of(
            folds.spaces[at],
            single.parameters,
            single.axes[folds.parts[at]],
            not settings.moments_only,
        ),
        range(len(folds.parts)),
    )
    mixtures = [one for part in parts for one in part]
    axes = np.array([one.axes for one in mixtures])
    ridge = max(single.parameters.shrinkage.ridge / 10, SUBCLASS_SHRINKAGE.ridge)
    shrinkage = settings.shrinkage(SUBCLASS_SHRINKAGE._replace(ridge=ridge), True)

    def divided(count: int) -> Trial:
        classes = folds.each(lambda one: one.classes(count, shrinkage), mixtures)
        parameters = single.parameters.with_classifier_shrinkage(shrinkage)
        return folds.trial(parameters._replace(n_subclasses=count), axes, classes)

    if settings.n_subclasses != "auto":
        return divided(settings.n_subclasses)
    beats = partial(folds.beats, margin=LIKELY)
    if settings.quick:  # two middling counts, the second only if the first wins
        return climb(single, 1, counts[1:3], lambda _, count: divided(count), beats)[0]
    first, *more = counts
    best = climb(divided(first), first, more, lambda _, count: divided(count), beats, 2)[0]
    return best if folds.beats(best, single, margin) else single


def best_training(folds: Folds, start: Trial, seed: int) -> Trial:
    """The trial with its Gaussians and axes trained on the rows, for as long as that helps."""
    if folds.settled(start):
        return start
    trainings = [
        Training(folds.space, fold, axes, classes, seed)
        for fold, (axes, classes) in enumerate(zip(start.axes, start.classes, strict=True))
    ]

    def trained(_: Trial, n_steps: int) -> Trial:
        axes, classes = zip(*folds.each(lambda one: one.after(n_steps), trainings), strict=True)
        parameters = start.parameters._replace(training_steps=n_steps)
        return folds.trial(parameters, np.array(axes), list(classes))

    def beats(challenger: Trial, holder: Trial) -> bool:
        return folds.beats(challenger, holder, 0 if holder is start else LIKELY)

    first, *longer = _TRAINING_STEPS
    most = _TRAINING_WORK / start.classes[0].covariances.size
    return climb(start, 0, [first, *(n for n in longer if n <= most)], trained, beats)[0]


def _counts(folds: Folds) -> list[int]:
    """The counts to try: each must give well more Gaussians than the last, and not too many."""
    counts, last, rows = [], len(folds.space.priors), folds.space.sets[0].rows
    assert rows is not None
    room = np.maximum(np.bincount(rows.codes) // ROWS_PER_SUBCLASS, 1)
    for count in SUBCLASS_COUNTS:
        if 1.3 * last < (total := int(np.minimum(room, count).sum())) <= _MOST_GAUSSIANS:
            counts.append(count)
            last = total
    return counts
