"""Settling each "auto": by validation, in a fixed order, or without it by rules of thumb."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesproj.criteria.error import bayes_error
from bayesproj.gaussians.classes import ROWS_PER_SUBCLASS
from bayesproj.gaussians.scoring import log_softmax
from bayesproj.gaussians.shrinkage import Shrinkage, oracle_ridge
from bayesproj.model.record import CurvePoint, MemberParameters
from bayesproj.projection.axes import AxisSearch
from bayesproj.projection.linear import AxisChooser
from bayesproj.projection.mixtures import SUBCLASS_SHRINKAGE, Training, mixtures_of
from bayesproj.projection.problem import Problem
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Folds, Trial
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.validation.held_out import CLEAR, LIKELY, SLIGHT, HeldOut
from bayesproj.validation.ladders import SUBCLASS_COUNTS, climb
from bayesproj.validation.sizes import MOST_AXES, explore

#: A classifier needs no curve over k, since any generous number of axes does about as well.
_INITIAL_AXES = 20
#: With few groups, validation is too noisy to choose k, so it is fixed at classes − 1 or this many,
#: whichever is more. Data with at most twice this many dimensions keep them all.
_FEW_GROUPS_AXES = 8
#: With fewer rows in a fold, Gaussians are not trained, and subclasses need clear evidence.
_MANY_ROWS = 800
#: Where a class has fewer rows than this for each axis, the simple model must be clearly beaten.
_ROWS_PER_AXIS = 4
#: A warp costs a logarithm for every value, so it must leave at most this share of the loss.
_WARP_LOSS = 0.85
_MOST_GAUSSIANS = 512
_TRAINING_STEPS = (80, 200, 500)
#: Training stops before its steps times the parameters of its Gaussians exceed this.
_TRAINING_WORK = 1e7


class Validated(NamedTuple):
    """The parameters that validation chose for a member, and what it measured on the way.

    Attributes
    ----------
    parameters : for the final fit
    curve : the error by number of axes, if that number was open
    held_out : the rows held out of each of the problem's folds, end to end
    log_probabilities : (m, rows) calibrated, of those rows, each from the fold that held it out
    held_out_error : their error, plus the bias of having chosen on them
    alternative : where the groups were too few to choose between them, a member with subclasses
    """

    parameters: MemberParameters
    curve: tuple[CurvePoint, ...]
    held_out: HeldOut
    log_probabilities: Floats
    held_out_error: float
    alternative: "Validated | None" = None


def choose_projection(problem: Problem, settings: Settings, beyond: int = 0) -> Validated:
    """Validate a member whose aim is its axes, which should be few.

    With `beyond`, the error by number of axes is measured in any case, and past that size.
    """
    folds = _folds(problem, settings)
    best, curve = _linear(folds, settings, beyond)
    if settings.n_subclasses != 1:
        best = _densities(folds, settings, [best], best, problem.seed)
    return _validated(folds, settings, best, curve)


def choose_classifier(problem: Problem, settings: Settings) -> Validated:
    """Validate a member whose only aim is a low error."""
    folds = _folds(problem, settings)
    if settings.n_components == "auto":
        bases, simple = _classifier_axes(folds, settings)
    else:
        bases = [simple := _linear(folds, settings)[0]]
    best = _densities(folds, settings, bases, simple, problem.seed)
    chosen = _validated(folds, settings, best, ())
    if folds.held_out.few_groups and settings.n_subclasses == "auto" and not folds.settled(best):
        divided = _densities(folds, replace(settings, n_subclasses=8), bases, simple, problem.seed)
        return chosen._replace(alternative=_validated(folds, settings, divided, ()))
    return chosen


def _validated(
    folds: Folds, settings: Settings, best: Trial, curve: tuple[CurvePoint, ...]
) -> Validated:
    held_out, scores = folds.held_out, folds.scores(best.axes, best.classes)
    temperature = held_out.temperature(scores)
    error = held_out.corrected_error(held_out.losses(scores, temperature, compete=False))
    parameters = settings.imposed_on(best.parameters)
    parameters = parameters._replace(warp=folds.warp, temperature=temperature)
    return Validated(parameters, curve, held_out, log_softmax(scores / temperature), error)


def _folds(problem: Problem, settings: Settings) -> Folds:
    """The folds to validate on, with warped features if that is asked for or clearly better."""
    scope = settings.least_width, problem.held_out()
    given = Folds(problem, settings.warp is True, *scope)
    if settings.warp != "auto" or not any(fold.training.warp for fold in problem.folds):
        return given
    rival = Folds(problem, True, *scope)
    return rival if _warp_wins(given, rival, settings) else given


def _classifier_axes(folds: Folds, settings: Settings) -> tuple[list[Trial], Trial]:
    """Axes for subclasses to build on, and the model without any that they have to beat."""
    if folds.held_out.few_groups:
        k = width = folds.space.width
        if width > 2 * _FEW_GROUPS_AXES:
            k = min(max(len(folds.space.priors) - 1, _FEW_GROUPS_AXES), width)
        simple, _ = _linear(folds, replace(settings, n_components=k))
        return [simple], simple
    bases, simple = _initial_axes(folds, settings)
    return bases, simple if folds.n_rows >= _MANY_ROWS else _linear(folds, settings)[0]


def _densities(
    folds: Folds, settings: Settings, bases: list[Trial], simple: Trial, seed: int
) -> Trial:
    """The best subclasses on any of the `bases`, trained if rows allow, or else `simple`."""
    many = folds.n_rows >= _MANY_ROWS
    mixtures = [best_subclasses(folds, settings, base, SLIGHT if many else CLEAR) for base in bases]
    best = mixtures[-1] if folds.beats(mixtures[-1], mixtures[0], LIKELY) else mixtures[0]
    if many and settings.refinement == "auto":
        best = best_training(folds, best, seed)
    if settings.n_subclasses not in (1, "auto"):
        return best
    supported = folds.n_rows >= _ROWS_PER_AXIS * best.n_axes * len(folds.space.priors)
    return best if folds.beats(best, simple, 0 if supported else CLEAR) else simple


def _linear(
    folds: Folds, settings: Settings, beyond: int = 0
) -> tuple[Trial, tuple[CurvePoint, ...]]:
    """The best few axes for one Gaussian to a class, and the error by size if that was open."""
    chooser, k = AxisChooser(folds, settings), settings.n_components
    curve: tuple[CurvePoint, ...] = ()
    if k == "auto":  # a size at which the shrinkage that suits it suits most others
        k = max(min(max(len(folds.space.priors) - 1, 2), 8, folds.space.width - 1), 1)
    best = chooser.best_shrinkage(chooser.best_start(chooser.begin(k)))
    if beyond or settings.n_components == "auto":
        best, curve = chooser.best_size(best, beyond)
    if settings.refinement == "auto":
        best = chooser.best_length(best)
    return chooser.best_classifier(best), curve


def _initial_axes(folds: Folds, settings: Settings) -> tuple[list[Trial], Trial]:
    """Axes from one eigenproblem: those for subclasses to build on, and the best without any.

    The first are generous. If a third as many do as well, the rest may be noise, so both are.
    """
    chooser, most = AxisChooser(folds, settings), min(MOST_AXES, folds.space.width)
    generous = chooser.begin(min(_INITIAL_AXES, most), refine=False)
    generous = chooser.best_shrinkage(chooser.best_start(generous, any_size=True))

    def resized(_: Trial, k: int) -> Trial:
        return chooser.attempts.found(generous.parameters._replace(n_axes=k))

    wider = [most] if generous.n_axes < most else []
    generous, k = climb(
        generous, generous.n_axes, wider, resized, partial(folds.beats, margin=CLEAR)
    )
    third = resized(generous, max(k // 3, 1))
    bases = [generous] if folds.beats(generous, third, LIKELY) else [generous, third]
    bases = list(map(chooser.best_classifier, bases))
    simple = bases[0] if folds.beats(bases[0], bases[-1]) else bases[-1]
    if (fisher := len(folds.space.priors) - 1) < simple.n_axes:
        few = chooser.best_classifier(resized(generous, fisher))
        simple = simple if folds.beats(simple, few, SLIGHT) else few
    return bases, simple


def _warp_wins(plain: Folds, rival: Folds, settings: Settings) -> bool:
    before, after = (
        AxisChooser(folds, settings).begin(min(_INITIAL_AXES, folds.space.width), refine=False)
        for folds in (plain, rival)
    )
    mean = plain.held_out.mean
    gains = mean(after.losses.smooth) < _WARP_LOSS * mean(before.losses.smooth)
    return gains and plain.beats(after, before, 1.5 * CLEAR)


def by_rule(
    space: Workspace, settings: Settings
) -> tuple[MemberParameters, tuple[CurvePoint, ...]]:
    """How to fit the workspace's one training set, and the error by size if the size was open."""
    n_rows = float(space.sizes.sum())
    ridge = oracle_ridge(space.variances[0], n_rows)
    shrinkage = settings.shrinkage(Shrinkage(space.width / 4, ridge))
    parameters = MemberParameters(0, *shrinkage, settings.start)
    search = AxisSearch(space, shrinkage)
    points: list[CurvePoint] = []

    def point(k: int) -> CurvePoint:
        (classes,) = space.classifiers(search.find(parameters._replace(n_axes=k)))(shrinkage)
        error = bayes_error(classes, rtol=0.03, max_points=2**15).value
        spread = np.sqrt(max(error * (1 - error), 1 / n_rows) / n_rows)
        points.append(CurvePoint(k, error, float(spread)))
        return points[-1]

    def fewest() -> int:
        """With no rows to pair, a gain must exceed the error's own uncertainty."""
        best = min(points, key=lambda point: point.error)
        return min(p.size for p in points if p.error <= best.error + best.standard_error)

    curve = explore(point, fewest, space.width) if settings.n_components == "auto" else ()
    k = fewest() if settings.n_components == "auto" else settings.n_components
    parameters = parameters.with_classifier_shrinkage(
        settings.shrinkage(Shrinkage(float(k), ridge), classifier=True)
    )
    n_subclasses = 1 if settings.n_subclasses == "auto" else settings.n_subclasses
    parameters = parameters._replace(
        n_axes=k, n_subclasses=n_subclasses, warp=settings.warp is True
    )
    return settings.imposed_on(parameters), curve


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
