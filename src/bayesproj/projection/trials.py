"""A trial is one way of fitting, carried out in every fold and scored on the rows held out."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.projection.axes import Recipe
from bayesproj.projection.workspace import TrainingSet, Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import Result, Task, slices, thread_map
from bayesproj.statistics.summary import Summary
from bayesproj.validation.held_out import HeldOut, Losses
from bayesproj.validation.splits import Split

_BLOCK_VALUES = 2**19
#: Enough for a refinement to tell settings apart. The final one has the whole sample.
_TRIAL_ROWS = 6_000
#: With fewer values than this in a fold, threads would only queue for the interpreter.
_THREADED_VALUES = 2**16


class Densities(NamedTuple):
    """How the classes are modelled on the axes."""

    shrinkage: Shrinkage
    n_subclasses: int = 1
    training_steps: int = 0


class Trial(NamedTuple):
    """A way of fitting, with each fold's axes and its classes on them, and how they scored."""

    recipe: Recipe
    densities: Densities
    axes: Floats
    classes: list[GaussianClasses]
    losses: Losses


class Folds:
    """The training sets of some splits, and the rows held out of each, in its frame."""

    def __init__(
        self,
        summary: Summary,
        splits: list[Split],
        priors: Floats,
        costs: Floats | None,
        least_width: int,
        held_out: HeldOut | None = None,
    ) -> None:
        def prepare(split: Split) -> tuple[TrainingSet, Floats]:
            one = TrainingSet.of(summary.subset(split.train), least_width)
            return one, one.frame.basis @ (summary.sample.X[split.test] - one.frame.centre).T

        self.threaded = len(splits[0].train) * summary.n_features >= _THREADED_VALUES
        sets, self._columns = zip(*self.each(prepare, splits), strict=True)
        self.space = Workspace.of(list(sets), priors, costs, _TRIAL_ROWS)
        #: The runs of folds that are searched as one problem: all, or half on each of two cores.
        self.parts = slices(len(sets), -(-len(sets) // (2 if self.threaded else 1)))
        self.spaces = [self.space.part(part) for part in self.parts]
        #: How many observations a training set is worth.
        self.n_rows = float(sets[0].sizes.sum())
        tested = [summary.sample.take(split.test) for split in splits]
        self.held_out = held_out or HeldOut(tested, priors, costs)

    def trial(
        self,
        recipe: Recipe,
        densities: Densities,
        axes: Floats,
        classes: list[GaussianClasses],
    ) -> Trial:
        return Trial(
            recipe, densities, axes, classes, self.held_out.losses(self.scores(axes, classes))
        )

    def scores(self, axes: Floats, classes: list[GaussianClasses]) -> Floats:
        """Each class's score of every held-out row, (m, rows)."""

        def of_fold(fold: int) -> Floats:
            scorer, columns = Scorer(classes[fold]), self._columns[fold]
            points = axes[fold, :, : len(columns)] @ columns
            score = scorer.rough_class_scores if mixed else scorer.class_scores
            blocks = slices(points.shape[1], max(64, _BLOCK_VALUES // scorer.width))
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
