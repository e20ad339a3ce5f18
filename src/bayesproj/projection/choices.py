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
    scope = (
        splits,
        priors,
        costs_for(summary.labels, settings.costs),
        settings.least_width(summary.n_features),
    )
    warp = fit_warp(summary.sample) if settings.warp else None
    folds = Folds(warped(summary, warp if settings.warp is True else None), *scope)
    if warp and settings.warp == "auto":
        rival = Folds(warped(summary, warp), *scope, folds.held_out)
        folds, warp = (rival, warp) if _warp_wins(folds, rival, settings) else (folds, None)

    many = folds.n_rows >= _MANY_ROWS
    if not settings.linear and settings.n_components == "auto" and folds.held_out.few_groups:
        k = folds.space.width
        modest = k if k <= 2 * _MODEST else min(max(len(priors) - 1, _MODEST), k)
        settings = replace(settings, n_components=modest)
    if settings.linear or settings.n_components != "auto":
        simple, curve = _linear(folds, settings, beyond)
        bases = [simple]
    else:
        (bases, simple), curve = _roomy(folds, settings), ()
        simple = simple if many else _linear(folds, settings)[0]
    mixtures = [best_subclasses(folds, settings, base, SLIGHT if many else CLEAR) for base in bases]
    best = mixtures[-1] if folds.beats(mixtures[-1], mixtures[0], LIKELY) else mixtures[0]
    if (
        many
        and settings.refinement == "auto"
        and (settings.n_subclasses != 1 or not settings.linear)
    ):
        best = best_training(folds, best, summary.seed)
    margin = 0 if folds.n_rows >= _ROWS_PER_AXIS * best.recipe.k * len(priors) else CLEAR
    if settings.n_subclasses in (1, "auto") and not folds.beats(best, simple, margin):
        best = simple

    held_out, scores, recipe = folds.held_out, folds.scores(best.axes, best.classes), best.recipe
    temperature = held_out.temperature(scores)
    error = held_out.corrected_error(held_out.losses(scores, temperature, compete=False))
    if settings.refinement != "auto":
        recipe = recipe._replace(n_steps=settings.refinement)
    return Choices(recipe, best.densities, curve, warp, temperature, error)


def _linear(
    folds: Folds, settings: Settings, beyond: int = 0
) -> tuple[Trial, tuple[CurvePoint, ...]]:
    """The best few axes for one Gaussian to a class, and the error by size if that was open."""
    chooser, k, curve = (
        AxisChooser(folds, settings),
        settings.n_components,
        tuple[CurvePoint, ...](),
    )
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
        return chooser.trial(roomy.recipe._replace(k=k))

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
