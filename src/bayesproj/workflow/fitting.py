"""The one fit: split the rows, choose and fit the members, and measure novelty beside them.

Estimators, commands, outer folds and scenes all come here.
"""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.model.columns.fit import Prepared, fit_columns
from bayesproj.model.columns.step import Columns
from bayesproj.model.decision import Decision, check_rejection, costs_for, resolve_priors
from bayesproj.model.ensemble import Ensemble
from bayesproj.model.fitted import FittedModel
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.model.importance import column_importances
from bayesproj.model.novelty.record import Novelty
from bayesproj.model.preprocessing import Preprocessing, Spec
from bayesproj.model.record import Features, FitRecord, MemberParameters
from bayesproj.model.step import ColumnChoice
from bayesproj.projection.choices import by_rule
from bayesproj.projection.fit import fit_lda, member_in
from bayesproj.projection.problem import Problem
from bayesproj.projection.settings import ClassifierSettings, Settings
from bayesproj.projection.workspace import TrainingSet, Workspace
from bayesproj.runtime.limits import check_span
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.runtime.wording import warn_of
from bayesproj.selection.fit import ChosenFeature
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.labels import check_learnable, lone_class_notes
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary
from bayesproj.validation.novelty import fit_novelty
from bayesproj.validation.splits import Split
from bayesproj.workflow.ensemble import Members, fit_members, fit_selection, refit_members
from bayesproj.workflow.preprocessing import preprocessed, through

AnySettings: TypeAlias = Settings | SelectionSettings

_STATISTICS_ALONE = (
    "Fitted to statistics alone: no refinement, no validation and no held-out error. "
    "Any error by dimension is the model's own."
)
_NOTHING_HELD_OUT = "No rows could be held out, so nothing was validated."
_ONE_PASS = "The rows could be read only once, so part of the model rests on a sample of {:,}."
_GROUPS_IGNORED = (
    "Every class lies within one group, so settings were chosen on rows of the same groups, "
    "and there is no held-out error."
)


def fit(
    summary: Summary, settings: AnySettings, splits: list[Split] | None = None, final: bool = True
) -> FittedModel:
    """Fit a model, settling each "auto" on `splits` of the sample or on seeded folds.

    Unless `final`, the rows are a training fold, and only the model's labels and probabilities
    matter.
    """
    return fit_with_choices(summary, settings, splits, final)[0]


@single_threaded_blas()
def fit_with_choices(
    summary: Summary, settings: AnySettings, splits: list[Split] | None = None, final: bool = True
) -> tuple[FittedModel, tuple[ChosenFeature, ...]]:
    """As `fit`, with what is known of each column that a selection chose."""
    if isinstance(settings, Settings):
        check_span(*summary.sample.X.shape)
    _check_classes(summary, final)
    rows, step = preprocessed(summary, settings.preprocess)
    problem, found = Problem.of(rows, settings.priors, settings.costs, splits), None
    if isinstance(settings, SelectionSettings):
        prepared = fit_columns(problem.summary, expand=False)
        found, members = fit_selection(problem, prepared, settings, final)
    else:
        prepared, members = problem.prepared, fit_members(problem, settings)
        _check_axes(members.ensemble, settings)
    notes = []
    if isinstance(settings, SelectionSettings) or settings.validates:
        if members.held_out_error is None:
            notes = [_NOTHING_HELD_OUT]
        elif problem.groups_ignored:
            members, notes = members._replace(held_out_error=None), [_GROUPS_IGNORED]
    unread = summary.n_rows < summary.class_rows.sum()
    if unread and (len(members.ensemble.members) > 1 or not prepared.summary.totals):
        notes.append(_ONE_PASS.format(summary.n_rows))
    selected = found.columns if found else None
    model = _assembled(summary, problem, prepared, members, notes, final, step, selected)
    record = replace(model.record, classifier=isinstance(settings, ClassifierSettings))
    return replace(model, record=record), found.choices if found else ()


@single_threaded_blas()
def refit(summary: Summary, model: FittedModel) -> FittedModel:
    """The model's steps and parameters on other rows, such as a training fold, with no tuning."""
    summary = through(model.preprocessing, summary) if model.preprocessing else summary
    if model.selected is not None:
        summary = summary.with_columns(np.array(model.selected))
    _check_classes(summary, final=False)
    problem = Problem.of(summary, model.priors_, model.costs_)
    members = Members(refit_members(problem, model.ensemble))
    refitted = _assembled(summary, problem, problem.prepared, members, [], final=False)
    return replace(refitted, features=model.features, steps=model.steps)


def fit_baseline(
    summary: Summary, priors: Any = None, n_components: int | None = None
) -> FittedModel:
    """Linear discriminant analysis, on the same features as a fit would have."""
    problem = Problem.of(replace(summary, remainder=None), priors, None)
    members = Members(Ensemble((fit_lda(problem.whole, problem.priors, n_components),)))
    return _assembled(summary, problem, problem.prepared, members, [], final=False)


def fit_statistics(statistics: ClassStatistics, settings: Settings) -> FittedModel:
    """Fit without rows, and so without validation or refinement."""
    labels, counts = statistics.labels, statistics.counts
    settings.check_without_rows()
    check_learnable(labels, statistics.sizes)
    warn_of(notes := lone_class_notes(labels, statistics.sizes))
    priors = resolve_priors(labels, counts / counts.sum(), settings.priors)
    costs = costs_for(labels, settings.costs)
    with single_threaded_blas():
        space = Workspace.of([TrainingSet.of(statistics, settings.least_width)], priors, costs)
        parameters, curve = by_rule(space, settings)
        member = member_in(space, parameters, Columns.plain(statistics.minimum, statistics.maximum))
    _check_axes(ensemble := Ensemble((member,)), settings)
    return FittedModel(
        labels,
        Features(statistics.n_features, statistics.feature_names),
        (),
        ensemble,
        Decision(priors, priors, costs),
        FitRecord(
            member.parameters, tuple(counts.tolist()), None, curve, (*notes, _STATISTICS_ALONE)
        ),
        _novelty_on_axes(member),
    )


def _assembled(
    given: Summary,
    problem: Problem,
    prepared: Prepared,
    members: Members,
    notes: list[str],
    final: bool,
    preprocessing: Preprocessing | None = None,
    selected: tuple[int, ...] | None = None,
) -> FittedModel:
    """The members as a model of the columns given. Only if `final` is its novelty calibrated."""
    rows, imputed = prepared.summary, prepared.imputed
    notes = [*prepared.notes, *lone_class_notes(rows.labels, rows.sizes), *notes]
    if selected is not None:
        rows = rows.with_columns(np.array(selected))
        imputed = None if imputed is None else imputed[:, selected]
    if final:
        warn_of(notes)
        novelty = fit_novelty(rows, problem.splits, imputed)
    else:
        novelty = _novelty_on_axes(members.ensemble.first)
    ensemble, error, curve = members
    counts = tuple(given.counts.tolist())
    model = FittedModel(
        given.labels,
        Features(given.n_features, given.sample.names, None, tuple(sorted(given.sample.levels))),
        tuple(step for step in (preprocessing, selected and ColumnChoice(selected)) if step),
        ensemble,
        Decision(problem.priors, problem.priors, problem.costs),
        FitRecord(ensemble.first.parameters, counts, error, curve, tuple(notes)),
        novelty,
    )
    if not final:
        return model
    return replace(model, feature_importances_=column_importances(model, given.sample.X))


def _novelty_on_axes(member: GaussianMember) -> Novelty:
    limits = member.columns.limits
    spans = (limits.maximum - limits.minimum)[member.columns.sources]
    return Novelty.on_axes(member.components, member.centre, member.gaussians, spans)


def _check_classes(summary: Summary, final: bool) -> None:
    """A training fold's classes are counted in rows, since merged weights make them seem small."""
    rows = 1.0 * summary.class_rows * (summary.sizes > 0)
    check_learnable(summary.labels, summary.sizes if final else rows)


def _check_axes(ensemble: Ensemble, settings: Settings) -> None:
    k, n_features = ensemble.first.components.shape
    if settings.n_components != "auto" and settings.n_components > k:
        raise ValueError(
            f"{settings.n_components} axes were asked for, but the rows span only {k} "
            f"dimensions of their {n_features} feature(s). Ask for at most {k}."
        )


def fit_one_class(
    summary: Summary, preprocess: Spec | None, reject: float, splits: list[Split] | None = None
) -> FittedModel:
    """Fit to rows that all have one label. The model's axes are their first principal components.

    By default it rejects the rows whose typicality is below `reject`.
    """
    check_rejection(reject)
    if len(summary.labels) > 1 or len(summary.sample) < 3:
        raise ValueError(
            f"a one-class model needs 3 or more samples of a single class, but there are "
            f"{len(summary.sample)} sample(s) of {len(summary.labels)} class(es)."
        )
    with single_threaded_blas():
        rows, step = preprocessed(summary, preprocess)
        problem = Problem.of(rows, None, None, splits)
        columns = problem.prepared.columns
        assert columns.imputer is not None
        gaussian = columns.imputer.gaussian
        axes = (gaussian.directions * gaussian.inverse_scales)[::-1][:2]
        covariance = np.diag(gaussian.variances[::-1][:2] + gaussian.noise)
        classes = GaussianClasses.single(np.zeros((1, len(axes))), covariance[None], np.ones(1))
        parameters = MemberParameters(len(axes))
        member = GaussianMember(columns, None, gaussian.centre, axes, classes, parameters)
        members = Members(Ensemble((member,)))
        model = _assembled(summary, problem, problem.prepared, members, [], True, step)
    return replace(model, decision=replace(model.decision, reject=reject))
