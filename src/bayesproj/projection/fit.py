"""From summarised rows, or statistics alone, to a fitted model."""

from dataclasses import replace

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.model.priors import resolve_priors
from bayesproj.model.record import CurvePoint, Features, FitRecord
from bayesproj.projection.choices import Chooser
from bayesproj.projection.plan import Plan, unvalidated_plan
from bayesproj.projection.problem import Candidate, Problem
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Trials
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.runtime.wording import warn_of
from bayesproj.search.bayes_descent import descend_error
from bayesproj.search.best import best_projection
from bayesproj.search.canonical import canonical_basis
from bayesproj.statistics.labels import check_learnable, lone_class_notes
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split, tuning_splits, usable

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
    check_learnable(summary.labels, summary.sizes)
    notes = lone_class_notes(summary.labels, summary.sizes)
    priors = resolve_priors(summary.labels, summary.priors, settings.priors)
    with single_threaded_blas():
        space = _checked(
            Workspace.of(summary, *_scope(priors, summary.n_features, settings)), settings
        )
        chooser = _chooser(summary, space, settings, splits) if settings.validates else None
        if chooser:
            plan = chooser.plan()
        elif not settings.validates:
            plan = unvalidated_plan(space, settings)
        elif splits is None and (chooser := _chooser(summary.ungrouped(), space, settings)):
            plan = replace(chooser.plan(), held_out_error=None)
            notes.append(_GROUPS_IGNORED)
        else:
            plan = unvalidated_plan(space, settings)
            notes.append(_NOTHING_HELD_OUT)
        if summary.proportions is None:  # what is true only of a training fold is no news
            warn_of(notes)
        features = Features.of(*summary.feature_range, summary.sample.names)
        return _model(
            space, plan, settings, summary.labels, summary.counts, priors, features, notes
        )


def fit_statistics(statistics: ClassStatistics, settings: Settings) -> FittedModel:
    """Fit without rows, and so without validation or refinement."""
    settings.check_without_rows()
    labels, counts = statistics.labels, statistics.counts
    check_learnable(labels, statistics.sizes)
    notes = lone_class_notes(labels, statistics.sizes)
    warn_of(notes)
    priors = resolve_priors(labels, counts / counts.sum(), settings.priors)
    features = Features.of(statistics.minimum, statistics.maximum, statistics.feature_names)
    with single_threaded_blas():
        scope = _scope(priors, statistics.n_features, settings)
        space = _checked(Workspace.of_statistics(statistics, *scope), settings)
        plan = unvalidated_plan(space, settings)
        notes.append(_STATISTICS_ALONE)
        return _model(space, plan, settings, labels, counts, priors, features, notes)


def dimension_curve(summary: Summary, settings: Settings) -> tuple[CurvePoint, ...]:
    """The validation error by number of axes, past `settings.n_components`; empty without folds."""
    priors = resolve_priors(summary.labels, summary.priors, settings.priors)
    with single_threaded_blas():
        space = Workspace.of(summary, *_scope(priors, summary.n_features, settings))
        chooser = _chooser(summary, space, settings)
        beyond = 0 if settings.n_components == "auto" else settings.n_components
        return chooser.curve(beyond) if chooser else ()


def _scope(priors: Floats, n_features: int, settings: Settings) -> tuple[Floats, int]:
    """The priors and the width of a search. If one class has all the prior, any axes will do."""
    contested = np.count_nonzero(priors) > 1
    even = np.full(len(priors), 1 / len(priors))
    return priors if contested else even, settings.least_width(n_features)


def _checked(space: Workspace, settings: Settings) -> Workspace:
    if settings.n_components != "auto" and settings.n_components > space.width:
        raise ValueError(
            f"n_components={settings.n_components}, but the rows span only {space.width} "
            f"dimensions of their {len(space.frame.centre)} feature(s). Ask for at most "
            f"{space.width} axes."
        )
    return space


def _chooser(
    summary: Summary, space: Workspace, settings: Settings, splits: list[Split] | None = None
) -> Chooser | None:
    priors = space.classes.priors
    if splits is None:
        splits = tuning_splits(summary, space.classes.covariances.size)
    else:
        summary = summary.sample_alone()
    splits = [split for split in splits if usable(split, summary, priors)]
    return Chooser(Trials(summary, splits, priors, settings), space, settings) if splits else None


def _model(
    space: Workspace,
    plan: Plan,
    settings: Settings,
    labels: Labels,
    counts: Floats,
    priors: Floats,
    features: Features,
    notes: list[str],
) -> FittedModel:
    if plan.guide is not None and plan.n_subclasses > 1:
        space = space.divided(plan.guide, plan.n_subclasses)
    axes = _final_axes(Problem(space, plan.shrinkage), plan, settings)
    axes = canonical_basis(space.projected(axes, plan.classifier_shrinkage)) @ axes
    gaussians = space.projected(axes, plan.classifier_shrinkage).with_priors(priors)
    record = FitRecord(
        class_counts=tuple(counts.tolist()),
        held_out_error=plan.held_out_error,
        pooling=float(plan.shrinkage.pooling),
        ridge=float(plan.shrinkage.ridge),
        refinement_steps=int(plan.n_steps),
        error_by_dimension=plan.curve,
        notes=tuple(notes),
    )
    components = axes @ space.frame.basis
    return FittedModel(
        labels, components, space.frame.centre, gaussians, features, record, plan.temperature
    )


def _final_axes(problem: Problem, plan: Plan, settings: Settings) -> Floats:
    """Search all of the rows, with the axes that validation ended on among the starts."""
    k, n_steps = plan.k, plan.n_steps
    if settings.solver == "perturbation":
        return problem.race([problem.start(k, "perturbation")], n_steps).axes
    if k == problem.space.width:
        return np.diag(problem.scales)
    if settings.refinement == 0:
        return best_projection(problem.white, k, settings.criterion).components * problem.scales
    if not n_steps and plan.origin == "fisher":
        return problem.start(k, "fisher").axes
    given = [] if plan.axes is None else [problem.grown(plan.axes, k)]
    if given and not n_steps:  # another basin might suit the Gaussians, but is not validated
        starts = [problem.descend_bound(given[0])]
    else:
        starts = problem.starts(k, settings.origins) + problem.two_class_starts(k)
    if settings.criterion == "bayes":
        best = min(starts, key=lambda start: start.value)
        found = descend_error(problem.white, problem.whitened(best.axes))
        least = Candidate(-np.inf, found.point * problem.scales, best.origin)
        starts = [start for start in starts if start is not best or start.origin == "fisher"]
        starts.append(least)
    return problem.race(starts + given, n_steps).axes
