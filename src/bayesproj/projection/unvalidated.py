"""Each "auto" settled without validation: by rules of thumb, and by the model's own error."""

import numpy as np

from bayesproj.criteria.error import bayes_error
from bayesproj.gaussians.shrinkage import Shrinkage, oracle_ridge
from bayesproj.model.record import CurvePoint, MemberParameters
from bayesproj.projection.axes import AxisSearch
from bayesproj.projection.settings import Settings
from bayesproj.projection.workspace import Workspace
from bayesproj.validation.sizes import explore


def by_rule(
    space: Workspace, settings: Settings
) -> tuple[MemberParameters, tuple[CurvePoint, ...]]:
    """How to fit the workspace's one training set, and the error by size if the size was open."""
    n_rows = float(space.sizes.sum())
    ridge = oracle_ridge(space.variances[0], n_rows)
    shrinkage = settings.shrinkage(Shrinkage(space.width / 4, ridge))
    parameters, search = (
        MemberParameters(0, *shrinkage, settings.start),
        AxisSearch(space, shrinkage),
    )
    points: list[CurvePoint] = []

    def point(k: int) -> CurvePoint:
        (classes,) = space.classifiers(search.find(parameters._replace(n_axes=k)))(shrinkage)
        error = bayes_error(classes, rtol=0.03, max_points=2**15).value
        spread = np.sqrt(max(error * (1 - error), 1 / n_rows) / n_rows)
        points.append(CurvePoint(k, error, float(spread)))
        return points[-1]

    def fewest() -> int:
        """With no rows to pair, a gain must exceed the error's own uncertainty."""
        best = min(points, key=lambda point: point.error)
        return min(p.size for p in points if p.error <= best.error + best.standard_error)

    curve = explore(point, fewest, space.width) if settings.n_components == "auto" else ()
    k = fewest() if settings.n_components == "auto" else settings.n_components
    parameters = parameters.with_classifier_shrinkage(
        settings.shrinkage(Shrinkage(float(k), ridge), classifier=True)
    )
    n_subclasses = 1 if settings.n_subclasses == "auto" else settings.n_subclasses
    parameters = parameters._replace(
        n_axes=k, n_subclasses=n_subclasses, warp=settings.warp is True
    )
    return settings.imposed_on(parameters), curve
