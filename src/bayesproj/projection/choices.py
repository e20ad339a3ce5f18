"""The order in which validation settles each "auto": the warp, the axes, then the densities."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bayesproj.model.costs import costs_for
from bayesproj.model.priors import resolve_priors
from bayesproj.model.record import CurvePoint
from bayesproj.model.warp import Warp
from bayesproj.projection.axes import Recipe
from bayesproj.projection.densities import best_subclasses, best_training
from bayesproj.projection.linear import AxisChooser
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Densities, Folds, Trial
from bayesproj.projection.warping import fit_warp, warped
from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.summary import Summary
from bayesproj.validation.held_out import CLEAR, LIKELY, SLIGHT
from bayesproj.validation.ladders import climb
from bayesproj.validation.sizes import MOST_AXES
from bayesproj.validation.splits import Split, enough_splits, make_splits, usable

#: A classifier needs no curve over k: any roomy set of axes will do.
_ROOMY = 20
#: Few groups can neither choose a size nor support a roomy one. They get LDA's, or at least this
#: many; but all, of up to twice as many.
_MODEST = 8
#: With fewer rows in a fold, Gaussians are not trained, and subclasses need clear evidence.
_MANY_ROWS = 800
#: Where a class has fewer rows than this for each axis, the simple model must be clearly beaten.
_ROWS_PER_AXIS = 4
#: A warp costs a logarithm for every value, so it must leave at most this share of the loss.
_WARP_LOSS = 0.85


class Choices(NamedTuple):
    """All that is settled before the final fit, and what validation measured on the way."""

    recipe: Recipe
    densities: Densities
    curve: tuple[CurvePoint, ...] = ()
    warp: Warp | None = None
    temperature: float = 1.0
    held_out_error: float | None = None


def choose(
    summary: Summary, settings: Settings, splits: list[Split] | None = None, beyond: int = 0
) -> Choices | None:
    """Validate on the splits, or on seeded folds. None if nothing can be held out.

    With `beyond`, the error by number of axes is measured in any case, and past that size.
    """
    priors = resolve_priors(summary.labels, summary.priors, settings.priors)
    if splits is None:
        splits = enough_splits(make_splits(summary), summary, pairs=True)
    else:
        summary = summary.sample_alone()
    if not (splits := [split for split in splits if usable(split, summary, priors)]):
        return None
    folds, warp = _folds(summary, settings, splits, priors)
    if settings.linear or settings.n_components != "auto":
        simple, curve = _linear(folds, settings, beyond)
        bases = [simple]
    else:
        (bases, simple), curve = _classifier_axes(folds, settings), ()
    best = _densities(folds, settings, bases, simple, summary.seed)

    held_out, scores, recipe = folds.held_out, folds.scores(best.axes, best.classes), best.recipe
    temperature = held_out.temperature(scores)
    error = held_out.corrected_error(held_out.losses(scores, temperature, compete=False))
    if settings.refinement != "auto":
        recipe = recipe._replace(n_steps=settings.refinement)
    return Choices(recipe, best.densities, curve, warp, temperature, error)


def _folds(
    summary: Summary, settings: Settings, splits: list[Split], priors: Floats
) -> tuple[Folds, Warp | None]:
    """The folds to validate on, and the warp that their rows have been through, if any."""
    costs = costs_for(summary.labels, settings.costs)
    scope = splits, priors, costs, settings.least_width(summary.n_features)
    warp = fit_warp(summary.sample) if settings.warp else None
    if warp is None or settings.warp is True:
        return Folds(warped(summary, warp), *scope), warp
    plain = Folds(summary, *scope)
    rival = Folds(warped(summary, warp), *scope, plain.held_out)
    return (rival, warp) if _warp_wins(plain, rival, settings) else (plain, None)


def _classifier_axes(folds: Folds, settings: Settings) -> tuple[list[Trial], Trial]:
    """Axes for subclasses to build on, and the model without any that they have to beat."""
    if folds.held_out.few_groups:
        k = width = folds.space.width
        if width > 2 * _MODEST:
            k = min(max(len(folds.space.priors) - 1, _MODEST), width)
        simple, _ = _linear(folds, replace(settings, n_components=k))
        return [simple], simple
    bases, simple = _roomy(folds, settings)
    return bases, simple if folds.n_rows >= _MANY_ROWS else _linear(folds, settings)[0]


def _densities(
    folds: Folds, settings: Settings, bases: list[Trial], simple: Trial, seed: int
) -> Trial:
    """The best subclasses on any of the `bases`, trained if rows allow, or else `simple`."""
    many = folds.n_rows >= _MANY_ROWS
    mixtures = [best_subclasses(folds, settings, base, SLIGHT if many else CLEAR) for base in bases]
    best = mixtures[-1] if folds.beats(mixtures[-1], mixtures[0], LIKELY) else mixtures[0]
    one_gaussian_each = settings.linear and settings.n_subclasses == 1
    if many and settings.refinement == "auto" and not one_gaussian_each:
        best = best_training(folds, best, seed)
    if settings.n_subclasses not in (1, "auto"):
        return best
    supported = folds.n_rows >= _ROWS_PER_AXIS * best.recipe.k * len(folds.space.priors)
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


def _roomy(folds: Folds, settings: Settings) -> tuple[list[Trial], Trial]:
    """Axes from one eigenproblem: those for subclasses to build on, and the best without any.

    The first are generous. If a third as many do as well, the rest may be noise, so both are.
    """
    chooser, most = AxisChooser(folds, settings), min(MOST_AXES, folds.space.width)
    roomy = chooser.begin(min(_ROOMY, most), refine=False)
    roomy = chooser.best_shrinkage(chooser.best_start(roomy, any_size=True))

    def resized(_: Trial, k: int) -> Trial:
        return chooser.attempts.found(roomy.recipe._replace(k=k))

    wider = [most] if roomy.recipe.k < most else []
    roomy, k = climb(roomy, roomy.recipe.k, wider, resized, partial(folds.beats, margin=CLEAR))
    third = resized(roomy, max(k // 3, 1))
    bases = [roomy] if folds.beats(roomy, third, LIKELY) else [roomy, third]
    bases = list(map(chooser.best_classifier, bases))
    simple = bases[0] if folds.beats(bases[0], bases[-1]) else bases[-1]
    if (fisher := len(folds.space.priors) - 1) < simple.recipe.k:
        few = chooser.best_classifier(resized(roomy, fisher))
        simple = simple if folds.beats(simple, few, SLIGHT) else few
    return bases, simple


def _warp_wins(plain: Folds, rival: Folds, settings: Settings) -> bool:
    before, after = (
        AxisChooser(folds, settings).begin(min(_ROOMY, folds.space.width), refine=False)
        for folds in (plain, rival)
    )
    mean = plain.held_out.mean
    gains = mean(after.losses.smooth) < _WARP_LOSS * mean(before.losses.smooth)
    return gains and plain.beats(after, before, 1.5 * CLEAR)
