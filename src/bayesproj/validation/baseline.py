"""Linear discriminant analysis, the baseline that every held-out figure stands beside."""

from typing import Any

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.frame import Frame
from bayesproj.gaussians.residuals import class_residuals
from bayesproj.model.fitted import FittedModel
from bayesproj.model.priors import resolve_priors
from bayesproj.model.record import Features
from bayesproj.search.canonical import canonical_basis
from bayesproj.statistics.summary import Summary


def fit_lda(summary: Summary, priors: Any = None, n_components: int | None = None) -> FittedModel:
    """Textbook LDA, unshrunk, on its leading `n_components` axes (by default all of them).

    Like scikit-learn's, it ignores directions in which no class varies, unless there are no others.
    """
    if summary.totals is None:
        frame = Frame.of_rows(summary.sample, summary.feature_spans, summary.n_features)
        means = class_residuals(summary.sample).means
    else:
        frame = Frame.of_statistics(summary.totals, summary.n_features)
        means = summary.totals.means
    weights = resolve_priors(summary.labels, summary.priors, priors)
    varies = frame.variances > 0
    scales = np.where(varies, frame.variances, np.inf if varies.any() else 1e-6) ** -0.5
    means = (means - frame.centre) @ frame.basis.T * scales * (summary.counts > 0)[:, None]
    gaps = (means - weights @ means) * np.sqrt(weights)[:, None]
    m = len(means)
    axes = np.linalg.svd(gaps, full_matrices=False)[2][: m - 1][:n_components]
    identities = np.tile(np.eye(len(axes)), (m, 1, 1))
    classes = GaussianClasses(means @ axes.T, identities, weights)
    turn = canonical_basis(classes)
    features = Features.of(*summary.feature_range, summary.sample.names)
    components = (turn @ axes * scales) @ frame.basis
    return FittedModel(summary.labels, components, frame.centre, classes.project(turn), features)
