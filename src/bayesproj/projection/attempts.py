"""Carrying out a recipe for the axes in every fold: afresh, or from an earlier trial's axes."""

from collections.abc import Callable

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.projection.axes import AxisSearch, Recipe
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Densities, Folds, Trial
from bayesproj.runtime.arrays import Floats


class Attempts:
    """Makes trials of axes. It keeps the latest searches, which depend on the shrinkage alone."""

    def __init__(self, folds: Folds, settings: Settings) -> None:
        self._folds, self._settings = folds, settings
        self._latest: tuple[Shrinkage, list[AxisSearch]] | None = None

    def found(self, recipe: Recipe, near: Trial | None = None) -> Trial:
        """The whole recipe. A search starts from the axes of the trial `near`, if there is one."""
        return self._scored(
            recipe, lambda search, part: search.find(recipe, near and near.axes[part])
        )

    def refined(self, recipe: Recipe, trial: Trial, first_step: int) -> Trial:
        """The recipe's refinement from `first_step` on, applied to the axes of `trial`."""
        return self._scored(
            recipe, lambda search, part: search.refine(trial.axes[part], first_step, recipe.n_steps)
        )

    def grown(self, recipe: Recipe, smaller: Trial, first_step: int) -> Trial:
        """As `refined`, once axes have been added to those of a `smaller` trial."""
        return self._scored(
            recipe,
            lambda search, part: search.refine(
                search.grow(smaller.axes[part], recipe.k), first_step, recipe.n_steps
            ),
        )

    def _scored(self, recipe: Recipe, find: Callable[[AxisSearch, slice], Floats]) -> Trial:
        folds, searches = self._folds, self._searches(recipe.shrinkage)
        judging = self._settings.shrinkage(self._judging(recipe), True)

        def of_part(at: int) -> tuple[Floats, list[GaussianClasses]]:
            axes = find(searches[at], folds.parts[at])
            return axes, folds.spaces[at].classifiers(axes, recipe.own_variances)(judging)

        axes, parts = zip(*folds.each(of_part, range(len(searches))), strict=True)
        classes = [one for part in parts for one in part]
        return folds.trial(recipe, Densities(judging), np.concatenate(axes), classes)

    def _searches(self, shrinkage: Shrinkage) -> list[AxisSearch]:
        if self._latest is None or self._latest[0] != shrinkage:
            self._latest = shrinkage, [AxisSearch(space, shrinkage) for space in self._folds.spaces]
        return self._latest[1]

    def _judging(self, recipe: Recipe) -> Shrinkage:
        """Axes are judged under light shrinkage: k dimensions need far less than the search."""
        if self._folds.held_out.few_groups:
            return recipe.shrinkage
        return Shrinkage(float(recipe.k), recipe.shrinkage.ridge / 10)
