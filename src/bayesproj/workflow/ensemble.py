"""Which members a model has: each is validated, they are weighed, and then fitted to all rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bayesproj.additive.fit import fit_additive, large_model, small_model, validate_additive
from bayesproj.model.additive_member import AdditiveMember
from bayesproj.model.columns.fit import Prepared
from bayesproj.model.ensemble import Ensemble, Member
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.model.record import CurvePoint
from bayesproj.projection.choices import Validated, by_rule, choose_classifier, choose_projection
from bayesproj.projection.fit import fit_member
from bayesproj.projection.penalised import validated_penalised
from bayesproj.projection.problem import Fold, Problem, TrainingPart
from bayesproj.projection.settings import ClassifierSettings, Settings
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.selection.candidates import possible_runs
from bayesproj.selection.fit import Selection, choose_columns
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.summary import Summary
from bayesproj.validation.held_out import (
    Average,
    HeldOut,
    average_of,
    best_average,
    probability_floor,
)
from bayesproj.validation.splits import ENOUGH_ROWS, enough_splits

#: The fewest rows for an additive member, and for a large one, which a single fold validates.
_SMALL_TABLE, _LARGE_TABLE = 50, 8_000


class Members(NamedTuple):
    """Fitted members, and what validation measured of them.

    Attributes
    ----------
    ensemble : the members with their weights
    held_out_error : of their average; None if nothing was validated
    curve : the error by number of axes, if that number was open
    """

    ensemble: Ensemble
    held_out_error: float | None = None
    curve: tuple[CurvePoint, ...] = ()


class _Second(NamedTuple):
    """A second member, its average with the first, and the rows on which that was measured."""

    member: Member
    average: Average
    held_out: HeldOut


def fit_members(problem: Problem, settings: Settings) -> Members:
    """Settle each "auto" by validation, or failing that by rules of thumb, and fit all the rows."""
    penalised = validated_penalised(problem, settings)
    members = None if penalised and penalised.sufficient else _searched(problem, settings)
    error = members and members.held_out_error
    if penalised and (error is None or penalised.held_out_error <= error):
        members = Members(Ensemble((penalised.member,)), penalised.held_out_error)
    assert members
    if not isinstance(settings, ClassifierSettings):
        return members
    floor = probability_floor(problem.summary.n_rows, len(problem.priors))
    return members._replace(ensemble=replace(members.ensemble, floor=floor))


def refit_members(problem: Problem, like: Ensemble) -> Ensemble:
    """Members with the same parameters and weights, fitted to other rows without validation."""

    def refitted(member: Member) -> Member:
        if isinstance(member, AdditiveMember):
            return fit_additive(problem, member.parameters)
        return fit_member(problem.whole, member.parameters, problem.priors, problem.costs)

    return replace(like, members=tuple(map(refitted, like.members)))


def _searched(problem: Problem, settings: Settings) -> Members:
    """The Gaussian member that a search finds, and for a classifier any that is worth adding."""
    fitted = partial(fit_member, problem.whole, priors=problem.priors, costs=problem.costs)
    if not (settings.validates and problem.folds):
        rows = problem.whole.training_set(settings.warp is True, settings.least_width)
        parameters, curve = by_rule(Workspace.of([rows], problem.priors, problem.costs), settings)
        return Members(Ensemble((fitted(parameters),)), None, curve)
    aims_at_error = isinstance(settings, ClassifierSettings)
    chosen = (choose_classifier if aims_at_error else choose_projection)(problem, settings)
    first, second, held_out = fitted(chosen.parameters), None, chosen.held_out
    if other := chosen.alternative:
        average = average_of(held_out, chosen.log_probabilities, other.log_probabilities, 0.5)
        if held_out.log_loss(average.scores) < held_out.log_loss(chosen.log_probabilities):
            second = _Second(fitted(other.parameters), average, held_out)
    elif aims_at_error and settings.n_components == settings.n_subclasses == "auto":
        second = _additive_member(problem, chosen)
    if not second:
        return Members(Ensemble((first,)), chosen.held_out_error, chosen.curve)
    weights, temperature, scores = second.average
    # The average inherits its share of the bias that the first member's many choices gave it.
    bias = chosen.held_out_error - held_out.error(chosen.log_probabilities)
    error = second.held_out.error(scores) + weights[0] * bias
    return Members(Ensemble((first, second.member), weights, temperature), error)


def _additive_member(problem: Problem, first: Validated) -> _Second | None:
    """Try a small model on the sample, and a large one on every row if the small one has a use."""
    summary, held_out, theirs = problem.summary, first.held_out, first.log_probabilities
    n_columns, m = summary.n_features, len(problem.priors)
    parameters = small_model(len(summary.sample), n_columns, m)
    unsupported = held_out.few_groups or len(summary.sample) < max(n_columns, _SMALL_TABLE)
    solved = np.count_nonzero(theirs.argmax(axis=0) != held_out.codes) <= 1
    if unsupported or solved or parameters.n_ramps < 1:
        return None
    small = validate_additive(problem, parameters, held_out, held_out.log_loss(theirs))
    if not small:
        return None
    # Each hundred features slow prediction about as much as a plain Gaussian member does.
    prices = 0.005 * np.array([1, max(len(small[0].curves.sources) / 100, 1)])
    second = _Second(small[0], best_average(held_out, theirs, small[1], prices), held_out)
    # More rows and a larger model may yet pay, unless one Gaussian to a class is still the best.
    curved = first.parameters.n_subclasses > 1 or first.parameters.training_steps
    promising = curved or second.average.weights[1] > 0.5
    still_learning = 2 * small[0].parameters.n_steps > parameters.most_steps
    if promising and (summary.remainder or (still_learning and summary.n_rows >= _LARGE_TABLE)):
        judge = held_out.first_fold()
        tested = np.s_[:, : len(judge.codes)]
        large = validate_additive(problem, large_model(summary.n_rows, n_columns, m), judge)
        if large and judge.log_loss(large[1]) < judge.log_loss(small[1][tested]):
            second = _Second(large[0], best_average(judge, theirs[tested], large[1], prices), judge)
    return second if second.average.weights[1] else None


@dataclass(frozen=True, eq=False, kw_only=True)
class _SelectedProblem(Problem):
    """A problem in which each fold has the columns that its own training rows chose.

    The columns that all the rows chose would flatter the held-out error and the probabilities.
    """

    features: Prepared
    selection: Selection

    @cached_property
    def whole(self) -> TrainingPart:
        columns, summary = list(self.selection.columns), self.features.summary
        narrow = summary.with_columns(np.array(columns)).with_totals()
        return TrainingPart(self.features.columns.narrowed(columns), narrow)

    @cached_property
    def folds(self) -> list[Fold]:
        folds = []
        for split, subset in zip(self.given_splits or (), self.selection.by_split, strict=True):
            narrow = self.summary.with_columns(np.sort(subset))
            training = TrainingPart(self.whole.columns, narrow.subset(split.train))
            if np.ptp(training.features.feature_range, 0).any():
                folds.append(Fold(split, training, narrow.sample.X[split.test]))
        return folds

    def held_out(self) -> HeldOut:
        parts = [self.summary.sample.take(fold.split.test) for fold in self.folds]
        return HeldOut(parts, self.priors, self.costs)


def fit_selection(
    problem: Problem, prepared: Prepared, settings: SelectionSettings, final: bool
) -> tuple[Selection, Members]:
    """Choose among the `prepared` columns, one for each of the problem's, and fit a member."""
    summary = _without_imputation(prepared).sample_alone()
    summary = summary.ungrouped() if problem.groups_ignored else summary
    # The search inside each split is validated on the others, so two is the least of any use.
    n_rows = ENOUGH_ROWS if settings.size == "auto" else ENOUGH_ROWS // 2
    splits = max(enough_splits(problem.splits, summary, n_rows), problem.splits[:2], key=len)
    if settings.width > 1:  # a category is no part of a spectrum
        settings = replace(settings, exclude=(*settings.exclude, *problem.summary.sample.levels))
    priors, costs = problem.priors, problem.costs
    runs = possible_runs(summary.sample, settings, final)
    found = choose_columns(summary.sample, runs, splits, priors, costs, settings)
    selected = _SelectedProblem(summary, priors, costs, splits, features=prepared, selection=found)
    options = Settings(
        len(found.columns),
        solver="spectral",
        n_subclasses=settings.n_subclasses,
        ridge=found.ridge if settings.width == 1 else "auto",
        refinement=0,
        quick=True,
    )
    ensemble, error, _ = fit_members(selected, options)
    member = _on_features(ensemble.first, selected.whole.features.feature_spans)
    error = None if error is None else error + found.bias
    return found, Members(Ensemble((member,)), error, found.curve)


def _without_imputation(prepared: Prepared) -> Summary:
    """The rows with each missing value at its column's mean.

    Imputed from the other columns, a column that is often missing would get credit for them.
    """
    summary, missing = prepared.summary, prepared.imputed
    if missing is None or not missing.any():
        return summary
    X = summary.sample.X
    means = X.sum(axis=0, where=~missing) / np.maximum((~missing).sum(axis=0), 1)
    return summary.with_sample(replace(summary.sample, X=np.where(missing, means, X)))


def _on_features(member: GaussianMember, spans: Floats) -> GaussianMember:
    """The same classifier, with its features themselves as its axes.

    If its axes span fewer directions, every Gaussian gets the same variance in the others.
    """
    (k, d), classes = member.components.shape, member.gaussians
    scales = np.where(spans > 0, spans, 1)
    others = np.linalg.qr((member.components * scales).T, mode="complete")[0].T[k:]
    to_features = scales[:, None] * np.linalg.inv(np.vstack([member.components * scales, others]))
    moved, rest = classes.project(to_features[:, :k]), to_features[:, k:]
    gaussians = moved.with_moments(moved.means + member.centre, moved.covariances + rest @ rest.T)
    return replace(member, centre=np.zeros(d), components=np.eye(d), gaussians=gaussians)
