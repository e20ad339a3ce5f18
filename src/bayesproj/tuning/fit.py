"""From summarised rows to a fitted model."""

import numpy as np

from bayesproj.criteria.bhattacharyya import log_bound
from bayesproj.criteria.chain import objective
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint, Features, FitRecord
from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.search.canonical import canonical_basis
from bayesproj.search.descent import descend
from bayesproj.search.starts import spectral_starts
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary
from bayesproj.tuning.settings import Settings
from bayesproj.tuning.splits import Split, make_splits
from bayesproj.tuning.workspace import Workspace, resolve_priors


def fit_model(
    summary: Summary, settings: Settings, splits: list[Split] | None = None
) -> FittedModel:
    priors = resolve_priors(summary.labels, summary.priors, settings.priors)
    low, high = summary.feature_range
    features = Features(tuple(low.tolist()), tuple(high.tolist()), summary.sample.names)
    with single_threaded_blas():
        return _fit(
            Workspace.of(summary, priors), summary.labels, summary.counts, features, settings
        )


def fit_statistics(statistics: ClassStatistics, settings: Settings) -> FittedModel:
    counts = statistics.counts
    priors = resolve_priors(statistics.labels, counts / counts.sum(), settings.priors)
    low, high = statistics.minimum, statistics.maximum
    features = Features(tuple(low.tolist()), tuple(high.tolist()), statistics.feature_names)
    return _fit(
        Workspace.of_statistics(statistics, priors), statistics.labels, counts, features, settings
    )


def dimension_curve(summary: Summary, settings: Settings) -> tuple[CurvePoint, ...]:
    """The validation error with each number of axes."""
    train, test = make_splits(summary)[0]
    points = []
    for k in range(1, min(summary.n_features, 6) + 1):
        model = fit_model(summary.subset(train), Settings(k, priors=settings.priors))
        error = float(
            np.mean(model.predict_codes(summary.sample.X[test]) != summary.sample.codes[test])
        )
        points.append(CurvePoint(k, error, (error * (1 - error) / len(test)) ** 0.5))
    return tuple(points)


def _fit(
    space: Workspace, labels: Labels, counts: Floats, features: Features, settings: Settings
) -> FittedModel:
    if (counts > 0).sum() < 2:
        raise ValueError("the labels hold 1 class; at least 2 are needed.")
    k = min(space.width, len(labels)) if settings.n_components == "auto" else settings.n_components
    if k > space.width:
        raise ValueError(f"n_components={k}, but the features span only {space.width} dimensions.")
    shrinkage = Shrinkage(space.width / 2, 1e-3)
    white = space.white(shrinkage)
    function = objective(white, log_bound(white))
    best = min(
        (descend(function, start, 1e-4, 40) for start in spectral_starts(white, k)),
        key=lambda d: d.value,
    )
    axes = best.point * space.whitening(shrinkage)
    axes = canonical_basis(space.projected(axes, shrinkage)) @ axes
    record = FitRecord(tuple(counts.tolist()), None, *shrinkage)
    return FittedModel(
        labels,
        axes @ space.frame.basis,
        space.frame.centre,
        space.projected(axes, shrinkage),
        features,
        record,
    )
