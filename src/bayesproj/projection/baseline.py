"""Linear discriminant analysis, the baseline that every held-out figure stands beside."""

import numpy as np

from bayesproj.gaussians.basis import Basis
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.residuals import class_residuals
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.model.record import MemberParameters
from bayesproj.projection.problem import TrainingPart
from bayesproj.runtime.arrays import Floats
from bayesproj.search.canonical import canonical_basis


def fit_lda(part: TrainingPart, priors: Floats, n_components: int | None) -> GaussianMember:
    """Textbook LDA, unshrunk, on its leading `n_components` axes (by default all of them).

    Like scikit-learn's, it ignores directions in which no class varies, unless there are no others.
    """
    summary = part.features
    if summary.totals is None:
        basis = Basis.of_rows(summary.sample, summary.feature_spans, summary.n_features)
        means = class_residuals(summary.sample).means
    else:
        basis = Basis.of_statistics(summary.totals, summary.n_features)
        means = summary.totals.means
    varies = basis.variances > 0
    scales = np.where(varies, basis.variances, np.inf if varies.any() else 1e-6) ** -0.5
    means = (means - basis.centre) @ basis.vectors.T * scales * (summary.counts > 0)[:, None]
    offsets = (means - priors @ means) * np.sqrt(priors)[:, None]
    m = len(means)
    axes = np.linalg.svd(offsets, full_matrices=False)[2][: m - 1][:n_components]
    identities = np.tile(np.eye(len(axes)), (m, 1, 1))
    classes = GaussianClasses(means @ axes.T, identities, priors)
    turn = canonical_basis(classes)
    components, parameters = (turn @ axes * scales) @ basis.vectors, MemberParameters(len(axes))
    columns = part.columns.with_priors(priors)
    return GaussianMember(
        columns, None, basis.centre, components, classes.project(turn), parameters
    )
