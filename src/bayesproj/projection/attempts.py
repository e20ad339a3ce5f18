"""Finding axes in every fold: afresh, or from an earlier trial's axes."""

from collections.abc import Callable

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.record import MemberParameters
from bayesproj.projection.axes import AxisSearch
from bayesproj.projection.settings import Settings
from bayesproj.projection.trials import Folds, Trial
from bayesproj.runtime.arrays import Floats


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
        """The refinement from `first_step` on, applied to the axes of `trial`."""
        return self._scored(
            parameters,
            lambda search, part: search.refine(
                trial.axes[part], first_step, parameters.refinement_steps
            ),
        )

    def grown(self, parameters: MemberParameters, smaller: Trial, first_step: int) -> Trial:
        """As `refined`, once axes have been added to those of a `smaller` trial."""
        return self._scored(
            parameters,
            lambda search, part: search.refine(
                search.grow(smaller.axes[part], parameters.n_axes),
                first_step,
                parameters.refinement_steps,
            ),
        )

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
