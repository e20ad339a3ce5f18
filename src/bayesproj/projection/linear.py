"""Choosing the axes by validation, each trial starting from the best so far."""

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.record import CurvePoint
from bayesproj.projection.axes import SOFT_STEPS, AxisSearch, Recipe
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Densities, Folds, Trial
from bayesproj.runtime.arrays import Floats
from bayesproj.validation.held_out import CLEAR, LIKELY, SLIGHT
from bayesproj.validation.ladders import RIDGES, climb, poolings, search_shrinkage
from bayesproj.validation.sizes import MOST_AXES, explore

_LONGER_STEPS = (36, 56, 90)


class AxisChooser:
    """Settles the start, the shrinkage, the number of axes and the length of refinement."""

    def __init__(self, folds: Folds, settings: Settings) -> None:
        self._folds, self._settings, self._width = folds, settings, folds.space.width
        self._n_classes = len(folds.space.priors)
        self._few_groups = folds.held_out.few_groups
        self._class_size = folds.n_rows / self._n_classes
        self._last: tuple[Shrinkage, AxisSearch] | None = None

    def begin(self, k: int, refine: bool = True) -> Trial:
        """The first trial: light pooling, and a ridge that grows as rows run short.

        Unless it is to `refine` them, the axes come from one eigenproblem. With few groups to a
        class, the first trial is shrunk LDA: their rows say little of a class's own covariance.
        """
        settings, shortage = self._settings, 5 * self._width / self._folds.n_rows
        ridge = min(RIDGES[2:7], key=lambda rung: abs(np.log(rung / shortage)))
        shrinkage = settings.shrinkage(Shrinkage(self._poolings(self._width)[1], ridge))
        if self._few_groups:
            shrinkage = settings.shrinkage(Shrinkage(self._poolings(self._width)[-1], RIDGES[2]))
            refine = settings.solver != "auto" or settings.refinement != "auto"
        if not refine:
            return self.trial(Recipe(k, shrinkage, "spectral"))
        n_steps = SOFT_STEPS if settings.refinement == "auto" else settings.refinement
        return self.trial(Recipe(k, shrinkage, settings.start, min(n_steps, SOFT_STEPS)))

    def trial(self, recipe: Recipe, given: Trial | None = None) -> Trial:
        axes = self._search(recipe.shrinkage).find(recipe, given and given.axes)
        return self._scored(recipe, axes)

    def best_start(self, best: Trial, any_size: bool = False) -> Trial:
        """Set no refinement and LDA against a search, and single features against any start."""
        (k, shrinkage, start, n_steps), sets = best.recipe, self._folds.space.sets
        if self._settings.solver != "auto" or k >= self._width or self._few_groups:
            return best
        if n_steps and self._settings.refinement == "auto":
            best = self._better(self.trial(Recipe(k, shrinkage)), best, 2 * CLEAR)
        if start == "search" and 2 * self._width < self._folds.n_rows:
            plain = self._settings.shrinkage(Shrinkage(self._poolings(self._width)[-1], RIDGES[0]))
            best = self._better(self.trial(Recipe(k, plain, "spectral", n_steps)), best, SLIGHT)
        n_unequal = min(len(one.frame.unequal) for one in sets)
        if n_unequal and 10 * self._width > self._class_size:
            size = min(self._n_classes - 1 + n_unequal, self._width) if any_size else k
            n_steps = 0 if self._settings.refinement == "auto" else n_steps
            best = self._better(
                self.trial(Recipe(size, shrinkage, "features", n_steps)), best, CLEAR
            )
        return best

    def best_shrinkage(self, best: Trial) -> Trial:
        """The shrinkage under which the axes are sought."""

        def attempt(trial: Trial, shrinkage: Shrinkage) -> Trial:
            recipe = trial.recipe._replace(shrinkage=shrinkage)
            if not recipe.n_steps:
                return self.trial(recipe, trial)
            return self._refined(trial, recipe, recipe.n_steps // 2)

        if best.recipe.k >= self._width:
            return best
        ladders = self._settings.ladders(RIDGES, self._poolings(self._width))
        return search_shrinkage(best, best.recipe.shrinkage, attempt, self._folds.beats, *ladders)[
            0
        ]

    def best_size(self, best: Trial, beyond: int = 0) -> tuple[Trial, tuple[CurvePoint, ...]]:
        """The fewest axes that will do, and the error by size, which goes past `beyond`."""
        held_out, tried, errors = self._folds.held_out, {best.recipe.k: best}, dict[int, Floats]()

        def point(k: int) -> CurvePoint:
            if k not in tried:
                below = tried.get(max((size for size in tried if size < k), default=0))
                tried[k] = self.trial(best.recipe._replace(k=k), below)
            errors[k] = tried[k].losses.error
            return held_out.point(k, errors[k])

        def fewest() -> int:
            return held_out.fewest({k: errors[k] for k in errors if k >= min(least, max(errors))})

        # So few groups can't show that an axis of LDA's is needed.
        least = min(self._n_classes - 1, MOST_AXES, self._width) if self._few_groups else 1
        curve = explore(point, fewest, self._width, max(beyond, least if least > 1 else 0))
        return tried[fewest()], curve

    def best_length(self, best: Trial) -> Trial:
        """Refine further while that helps, or not at all if that is better."""
        if best.recipe.k >= self._width or not best.recipe.n_steps:
            return best._replace(recipe=best.recipe._replace(n_steps=0))

        def longer(trial: Trial, n_steps: int) -> Trial:
            return self._refined(
                trial, trial.recipe._replace(n_steps=n_steps), trial.recipe.n_steps
            )

        def sharply(challenger: Trial, holder: Trial) -> bool:
            return self._folds.held_out.beats(challenger.losses, holder.losses, LIKELY, "sharp")

        unrefined = self.trial(best.recipe._replace(n_steps=0), best)
        return self._better(unrefined, climb(best, 0, _LONGER_STEPS, longer, sharply)[0], LIKELY)

    def best_classifier(self, best: Trial) -> Trial:
        """The shrinkage of the Gaussians on the axes."""
        return search_shrinkage(
            best,
            best.densities.shrinkage,
            lambda _, shrinkage: self._folds.trial(best.recipe, Densities(shrinkage), best.axes),
            self._folds.beats,
            *self._settings.ladders(RIDGES, self._poolings(4 * best.recipe.k)),
        )[0]

    def _better(self, challenger: Trial, holder: Trial, margin: float) -> Trial:
        return challenger if self._folds.beats(challenger, holder, margin) else holder

    def _refined(self, trial: Trial, recipe: Recipe, first_step: int) -> Trial:
        axes = self._search(recipe.shrinkage).refine(trial.axes, first_step, recipe.n_steps)
        return self._scored(recipe, axes)

    def _scored(self, recipe: Recipe, axes: Floats) -> Trial:
        """Axes are judged under light shrinkage: k dimensions need far less than the search."""
        light = Shrinkage(float(recipe.k), recipe.shrinkage.ridge / 10)
        light = recipe.shrinkage if self._few_groups else light
        return self._folds.trial(recipe, Densities(self._settings.shrinkage(light, True)), axes)

    def _search(self, shrinkage: Shrinkage) -> AxisSearch:
        if self._last is None or self._last[0] != shrinkage:
            self._last = shrinkage, AxisSearch(self._folds.space, shrinkage)
        return self._last[1]

    def _poolings(self, n_dimensions: int) -> tuple[float, ...]:
        return poolings(n_dimensions, self._class_size)
