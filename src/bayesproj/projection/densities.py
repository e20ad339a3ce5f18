"""Choosing the subclasses, and the length of training, by validation."""

from functools import partial

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.gaussians.subclasses import ROWS_PER_SUBCLASS
from bayesproj.projection.mixtures import Mixtures, Training
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Densities, Folds, Trial
from bayesproj.validation.held_out import LIKELY
from bayesproj.validation.ladders import RIDGES, SUBCLASS_COUNTS, climb

_MOST_GAUSSIANS = 512
#: Rows' worth of the covariance pooled within subclasses, for each to borrow.
_POOLING = 8.0
_TRAINING_STEPS = (80, 200, 500, 1200)
#: Training stops before its steps times the parameters of its Gaussians exceed this.
_TRAINING_WORK = 1e7


def best_subclasses(folds: Folds, settings: Settings, single: Trial) -> Trial:
    """The trial's axes with several Gaussians to a class, if asked for or if that helps."""
    if settings.n_subclasses == 1:
        return single
    mixtures = Mixtures(folds.space, single.recipe.shrinkage, single.axes)
    ridge = max(single.recipe.shrinkage.ridge / 10, RIDGES[2])
    shrinkage = settings.shrinkage(Shrinkage(_POOLING, ridge), True)

    def divided(_: Trial, count: int) -> Trial:
        numbers = range(len(single.axes))
        classes = folds.each(lambda fold: mixtures.classes(fold, count, shrinkage), numbers)
        return folds.trial(single.recipe, Densities(shrinkage, count), single.axes, classes)

    if settings.n_subclasses != "auto":
        return divided(single, settings.n_subclasses)
    return climb(single, 1, _counts(folds), divided, partial(folds.beats, margin=LIKELY), 2)[0]


def best_training(folds: Folds, start: Trial, seed: int) -> Trial:
    """The trial with its Gaussians and axes trained on the rows, for as long as that helps."""
    trainings = [
        Training(folds.space, fold, axes, classes, seed)
        for fold, (axes, classes) in enumerate(zip(start.axes, start.classes, strict=True))
    ]

    def trained(_: Trial, n_steps: int) -> Trial:
        axes, classes = zip(*folds.each(lambda one: one.after(n_steps), trainings), strict=True)
        densities = start.densities._replace(training_steps=n_steps)
        return folds.trial(start.recipe, densities, np.array(axes), list(classes))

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
