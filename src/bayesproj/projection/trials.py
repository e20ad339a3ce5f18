"""A trial is one way of fitting, carried out in every fold and scored on the rows held out."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.record import MemberParameters
from bayesproj.projection.axes import AxisSearch
from bayesproj.projection.problem import Fold, Problem, warped
from bayesproj.projection.settings import Settings
from bayesproj.projection.workspace import TrainingSet, Workspace
from bayesproj.runtime.arrays import Floats, cache_blocks, slices
from bayesproj.runtime.threads import Result, Task, thread_map
from bayesproj.validation.held_out import HeldOut, Losses

#: Enough for a refinement to tell settings apart. The final one has the whole sample.
_TRIAL_ROWS = 6_000
#: With fewer values than this in a fold, threads would only queue for the interpreter.
_THREADED_VALUES = 2**16


class Trial(NamedTuple):
    """Parameters, with each fold's axes and its classes on them, and how they scored."""

    parameters: MemberParameters
    axes: Floats
    classes: list[GaussianClasses]
    losses: Losses

    @property
    def n_axes(self) -> int:
        return self.parameters.n_axes


class Folds:
    """The training part of each split, and the rows held out of it, in that part's own basis.

    With `warp`, each part warps its features. Trials that are to be compared share a `held_out`.
    """

    def __init__(self, problem: Problem, warp: bool, least_width: int, held_out: HeldOut) -> None:
        def prepare(fold: Fold) -> tuple[TrainingSet, Floats]:
            training, test = fold.training.features, fold.test
            if warp and (own := fold.training.warp):
                training, test = warped(training, own), own(test)
            one = TrainingSet.of(training, least_width)
            return one, one.basis.vectors @ (test - one.basis.centre).T

        self.warp, self.held_out = warp, held_out
        self.threaded = problem.folds[0].training.features.sample.X.size >= _THREADED_VALUES
        sets, self._columns = zip(*self.each(prepare, problem.folds), strict=True)
        self.space = Workspace.of(list(sets), problem.priors, problem.costs, _TRIAL_ROWS)
        #: The runs of folds that are searched as one problem: all, or half on each of two cores.
        self.parts = slices(len(sets), -(-len(sets) // (2 if self.threaded else 1)))
        self.spaces = [self.space.part(part) for part in self.parts]
        #: How many observations a training set is worth.
        self.n_rows = float(sets[0].sizes.sum())

    def trial(
        self, parameters: MemberParameters, axes: Floats, classes: list[GaussianClasses]
    ) -> Trial:
        return Trial(parameters, axes, classes, self.held_out.losses(self.scores(axes, classes)))

    def scores(self, axes: Floats, classes: list[GaussianClasses]) -> Floats:
        """Each class's score of every held-out row, (m, rows)."""

        def of_fold(fold: int) -> Floats:
            scorer, columns = Scorer(classes[fold]), self._columns[fold]
            points = axes[fold, :, : len(columns)] @ columns
            score = scorer.rough_class_scores if mixed else scorer.class_scores
            blocks = cache_blocks(points.shape[1], scorer.width, least=512)
            return np.concatenate([score(points[:, block]) for block in blocks], axis=1)

        mixed = len(classes[0].means) > classes[0].n_classes
        return np.concatenate(self.each(of_fold, range(len(classes))), axis=1)

    def beats(self, challenger: Trial, holder: Trial, margin: float = 0.0) -> bool:
        return self.held_out.beats(challenger.losses, holder.losses, margin)

    def settled(self, trial: Trial) -> bool:
        """Whether validation could not tell a better trial, so that none is worth making."""
        return self.held_out.unbeatable(trial.losses)

    def each(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        return thread_map(function, tasks) if self.threaded else list(map(function, tasks))


class Attempts:
    """Makes trials of axes. It keeps the latest searches, which depend on the shrinkage alone."""

    def __init__(self, folds: Folds, settings: Settings) -> None:
        self._folds, self._settings = folds, settings
        self._latest: tuple[Shrinkage, list[AxisSearch]] | None = None

    def found(self, parameters: MemberParameters, near: Trial | None = None) -> Trial:
        """Find axes afresh. A search starts from the axes of the trial `near`, if there is one."""
        return self._scored(
            parameters, lambda search, part: search.find(parameters, near and near.axes[part])
        )

    def refined(self, parameters: MemberParameters, trial: Trial, first_step: int) -> Trial:
        """The refinement from `first_step` on, of the axes of `trial` and any more it needs."""

        def find(search: AxisSearch, part: slice) -> Floats:
            axes, k = trial.axes[part], parameters.n_axes
            axes = search.grow(axes, k) if k > trial.n_axes else axes
            return search.refine(axes, first_step, parameters.refinement_steps)

        return self._scored(parameters, find)

    def _scored(
        self, parameters: MemberParameters, find: Callable[[AxisSearch, slice], Floats]
    ) -> Trial:
        folds, searches = self._folds, self._searches(parameters.shrinkage)
        shrinkage = self._settings.shrinkage(self._comparison_shrinkage(parameters), True)

        def of_part(at: int) -> tuple[Floats, list[GaussianClasses]]:
            axes = find(searches[at], folds.parts[at])
            return axes, folds.spaces[at].classifiers(axes, parameters.own_variances)(shrinkage)

        axes, parts = zip(*folds.each(of_part, range(len(searches))), strict=True)
        classes = [one for part in parts for one in part]
        tried = parameters.with_classifier_shrinkage(shrinkage)
        return folds.trial(tried, np.concatenate(axes), classes)

    def _searches(self, shrinkage: Shrinkage) -> list[AxisSearch]:
        if self._latest is None or self._latest[0] != shrinkage:
            self._latest = shrinkage, [AxisSearch(space, shrinkage) for space in self._folds.spaces]
        return self._latest[1]

    def _comparison_shrinkage(self, parameters: MemberParameters) -> Shrinkage:
        """Axes are compared under light shrinkage: k dimensions need far less than the search."""
        if self._folds.held_out.few_groups:
            return parameters.shrinkage
        return Shrinkage(float(parameters.n_axes), parameters.shrinkage.ridge / 10)
