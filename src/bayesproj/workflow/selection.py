"""A selection as a model: the chosen columns, and a Gaussian member that has them as its axes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesproj.model.columns.fit import Prepared
from bayesproj.model.ensemble import Ensemble
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.projection.problem import Fold, Problem, TrainingPart
from bayesproj.projection.settings import Settings
from bayesproj.runtime.arrays import Floats
from bayesproj.selection.candidates import possible_runs
from bayesproj.selection.fit import Selection, choose_columns
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.summary import Summary
from bayesproj.validation.held_out import HeldOut
from bayesproj.validation.splits import ENOUGH_ROWS, enough_splits
from bayesproj.workflow.ensemble import Members, fit_members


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
