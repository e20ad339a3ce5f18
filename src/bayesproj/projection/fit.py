"""From summarised rows, or statistics alone, to a fitted model: choose how, then fit it all."""

from dataclasses import replace

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.model.costs import costs_for
from bayesproj.model.decision import Decision
from bayesproj.model.fitted import FittedModel
from bayesproj.model.priors import resolve_priors
from bayesproj.model.record import CurvePoint, Features, FitRecord
from bayesproj.projection.axes import AxisSearch, Recipe
from bayesproj.projection.choices import Choices, choose
from bayesproj.projection.mixtures import mixtures_of
from bayesproj.projection.settings import Settings
from bayesproj.projection.training import Training
from bayesproj.projection.trials import Densities
from bayesproj.projection.unvalidated import by_rule
from bayesproj.projection.warping import fit_warp, warped
from bayesproj.projection.workspace import TrainingSet, Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.runtime.wording import warn_of
from bayesproj.search.canonical import canonical_basis
from bayesproj.statistics.labels import check_learnable, lone_class_notes
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split

_STATISTICS_ALONE = (
    "Fitted to statistics alone: no refinement, no validation and no held-out error. "
    "Any error by dimension is the model's own."
)
_NOTHING_HELD_OUT = "No rows could be held out, so nothing was validated."
_GROUPS_IGNORED = (
    "Every class lies within one group, so settings were chosen on rows of the same groups, "
    "and there is no held-out error."
)


def fit_model(
    summary: Summary, settings: Settings, splits: list[Split] | None = None
) -> FittedModel:
    """Settle each "auto" on `splits` of the sample (by default, seeded folds), then fit it all."""
    check_learnable(summary.labels, 1.0 * summary.class_rows * (summary.sizes > 0))
    notes, choices = lone_class_notes(summary.labels, summary.sizes), None
    with single_threaded_blas():
        if settings.validates:
            choices = choose(summary, settings, splits)
            if not choices and splits is None and summary.sample.groups is not None:
                choices = choose(summary.ungrouped(), settings)
                choices = choices and choices._replace(held_out_error=None)
                notes += [_GROUPS_IGNORED] if choices else []
            notes += [] if choices else [_NOTHING_HELD_OUT]
        if summary.proportions is None:  # what is true only of a training fold is no news
            warn_of(notes)
        return _fit(summary, settings, choices, notes)


def fit_statistics(statistics: ClassStatistics, settings: Settings) -> FittedModel:
    """Fit without rows, and so without validation or refinement."""
    settings.check_without_rows()
    check_learnable(statistics.labels, statistics.sizes)
    warn_of(notes := lone_class_notes(statistics.labels, statistics.sizes))
    with single_threaded_blas():
        return _fit(statistics, settings, None, [*notes, _STATISTICS_ALONE])


def dimension_curve(summary: Summary, settings: Settings) -> tuple[CurvePoint, ...]:
    """The validation error by number of axes, past `settings.n_components`; empty without folds."""
    beyond = 1 if settings.n_components == "auto" else settings.n_components
    linear = replace(settings, linear=True, n_subclasses=1, warp=False)
    with single_threaded_blas():
        choices = choose(summary, linear, beyond=beyond)
    return choices.curve if choices else ()


def _fit(
    source: Summary | ClassStatistics, settings: Settings, choices: Choices | None, notes: list[str]
) -> FittedModel:
    """Fit every row as `choices` say or, without them, as the settings and rules of thumb do."""
    labels, counts, warp, seed = source.labels, source.counts, None, 0
    if isinstance(source, Summary):
        proportions, seed = source.priors, source.seed
        features = Features.of(*source.feature_range, source.sample.names)
        if choices:
            warp = choices.warp
        elif settings.warp is True:
            warp = fit_warp(source.sample)
        source = warped(source, warp)
    else:
        proportions = counts / counts.sum()
        features = Features.of(source.minimum, source.maximum, source.feature_names)
    whole = TrainingSet.of(source, settings.least_width(source.n_features))
    priors = resolve_priors(labels, proportions, settings.priors)
    space = Workspace.of([whole], priors, costs_for(labels, settings.costs))
    if settings.n_components != "auto" and settings.n_components > space.width:
        raise ValueError(
            f"{settings.n_components} axes were asked for, but the rows span only {space.width} "
            f"dimensions of their {source.n_features} feature(s). Ask for at most {space.width}."
        )
    choices = choices or Choices(*by_rule(space, settings))
    recipe, densities = choices.recipe, choices.densities
    axes, classes = _axes_and_classes(space, recipe, densities, settings, seed)
    turn = canonical_basis(classes.with_priors(space.search_priors[0]))
    record = FitRecord(
        class_counts=tuple(counts.tolist()),
        held_out_error=choices.held_out_error,
        start=recipe.start,
        pooling=float(recipe.shrinkage.pooling),
        ridge=float(recipe.shrinkage.ridge),
        refinement_steps=recipe.n_steps,
        classifier_pooling=float(densities.shrinkage.pooling),
        classifier_ridge=float(densities.shrinkage.ridge),
        n_subclasses=densities.n_subclasses,
        training_steps=densities.training_steps,
        error_by_dimension=choices.curve,
        notes=tuple(notes),
    )
    return FittedModel(
        labels,
        turn @ axes @ whole.frame.basis,
        whole.frame.centre,
        classes.project(turn),
        features,
        record,
        Decision(choices.temperature, space.costs),
        warp,
    )


def _axes_and_classes(
    space: Workspace, recipe: Recipe, densities: Densities, settings: Settings, seed: int
) -> tuple[Floats, GaussianClasses]:
    """The final axes in the frame, and the classes on them: a function of the record alone."""
    search = AxisSearch(space, recipe.shrinkage)
    if settings.gaussians_only and recipe.start == "search":
        axes = search.optimum(recipe.k, settings.criterion)
    else:
        axes = search.find(recipe, criterion=settings.criterion)
    if densities.n_subclasses == 1:
        (classes,) = space.classifiers(axes, recipe.own_variances)(densities.shrinkage)
    else:
        (mixtures,) = mixtures_of(space, recipe, axes, not settings.gaussians_only)
        axes = mixtures.axes[None]
        classes = mixtures.classes(densities.n_subclasses, densities.shrinkage)
    if densities.training_steps:
        return Training(space, 0, axes[0], classes, seed).after(densities.training_steps)
    return axes[0], classes
