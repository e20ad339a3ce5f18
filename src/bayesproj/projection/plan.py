"""Everything that is decided before the final search, by validation or by rule of thumb."""

from dataclasses import dataclass

import numpy as np

from bayesproj.criteria.error import bayes_error
from bayesproj.gaussians.shrinkage import Shrinkage, oracle_ridge
from bayesproj.model.record import CurvePoint
from bayesproj.projection.problem import BALANCED, Origin, Problem
from bayesproj.projection.settings import Settings
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.validation.sizes import explore, fewest_within_error


@dataclass(frozen=True, eq=False)
class Plan:
    """How to fit all of the rows.

    Attributes
    ----------
    shrinkage, classifier_shrinkage : of the classes in the search, and on the k axes afterwards
    axes, origin : what validation ended with, in the full frame, and where they came from
    guide : the axes on which rows are clustered into subclasses
    """

    k: int
    shrinkage: Shrinkage
    classifier_shrinkage: Shrinkage
    n_steps: int = 0
    axes: Floats | None = None
    origin: Origin | None = None
    n_subclasses: int = 1
    guide: Floats | None = None
    temperature: float = 1.0
    held_out_error: float | None = None
    curve: tuple[CurvePoint, ...] = ()


def unvalidated_plan(space: Workspace, settings: Settings) -> Plan:
    """The settings as given, with each "auto" settled from the statistics alone."""
    size = float(space.sizes.sum())
    ridge = oracle_ridge(space.frame.variances, size)
    shrinkage = settings.shrinkage(Shrinkage(space.width / 4, ridge))
    problem = Problem(space, shrinkage)

    def point(k: int) -> CurvePoint:
        axes = problem.race(problem.starts(k, settings.origins), 0).axes
        error = bayes_error(space.projected(axes, shrinkage), rtol=0.03, max_points=2**15).value
        return CurvePoint(k, error, float(np.sqrt(max(error * (1 - error), 1 / size) / size)))

    curve = explore(point, space.width) if settings.n_components == "auto" else ()
    k = fewest_within_error(curve) if settings.n_components == "auto" else settings.n_components
    n_subclasses = 1 if settings.n_subclasses == "auto" else settings.n_subclasses
    guide = None
    if n_subclasses > 1:
        guide = problem.guide(problem.start(k, BALANCED).axes)
    return Plan(
        k,
        shrinkage,
        settings.shrinkage(Shrinkage(float(k), ridge)),
        0 if settings.refinement == "auto" else settings.refinement,
        n_subclasses=n_subclasses,
        guide=guide,
        curve=curve,
    )
