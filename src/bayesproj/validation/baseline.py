"""Linear discriminant analysis, the baseline that every held-out figure stands beside."""

from typing import Any

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.frame import Frame
from bayesproj.model.fitted import FittedModel
from bayesproj.model.priors import resolve_priors
from bayesproj.model.record import Features
from bayesproj.search.canonical import canonical_basis
from bayesproj.statistics.summary import Summary


def fit_lda(summary: Summary, priors: Any = None, n_components: int | None = None) -> FittedModel:
    """Textbook LDA, unshrunk, on its leading `n_components` axes (by default all of them).

    Like scikit-learn's, it ignores directions in which no class varies, unless there are no others.
    """
    low, high = summary.feature_range
    if summary.totals is None:
        frame = Frame.of_rows(summary.sample, high - low, summary.n_features)
        rows = frame.place(summary.sample)
        sums = np.zeros((len(summary.labels), len(frame.variances)))
        np.add.at(sums, rows.codes, rows.X * rows.frequencies[:, None])
        means = sums / np.where(summary.counts > 0, summary.counts, 1)[:, None]
    else:
        frame = Frame.of_statistics(summary.totals, summary.n_features)
        means = (summary.totals.means - frame.centre) @ frame.basis.T
    weights = resolve_priors(summary.labels, summary.priors, priors)
    varies = frame.variances > 0
    scales = np.where(varies, frame.variances, np.inf if varies.any() else 1e-6) ** -0.5
    means = means * scales
    gaps = (means - weights @ means) * np.sqrt(weights)[:, None]
    m = len(means)
    axes = np.linalg.svd(gaps, full_matrices=False)[2][: m - 1][:n_components]
    identities = np.tile(np.eye(len(axes)), (m, 1, 1))
    classes = GaussianClasses(means @ axes.T, identities, weights)
    turn = canonical_basis(classes)
    features = Features.of(low, high, summary.sample.names)
    components = (turn @ axes * scales) @ frame.basis
    return FittedModel(summary.labels, components, frame.centre, classes.project(turn), features)
