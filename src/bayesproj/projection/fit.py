"""Fitting a Gaussian member from rows and one record of parameters, and LDA beside it."""

from dataclasses import replace

import numpy as np

from bayesproj.gaussians.basis import Basis, class_residuals
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.low_rank import DECIMALS
from bayesproj.model.columns.step import Columns
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.model.record import MemberParameters
from bayesproj.model.step import Warp
from bayesproj.projection.axes import AxisSearch
from bayesproj.projection.mixtures import Training, mixtures_of
from bayesproj.projection.penalised import PENALISED_FOLDS, fit_penalised
from bayesproj.projection.problem import TrainingPart
from bayesproj.projection.workspace import Workspace, least_width
from bayesproj.runtime.arrays import BLOCK_VALUES, Floats
from bayesproj.search.starts import canonical_basis
from bayesproj.validation.splits import make_splits


def fit_member(
    part: TrainingPart, parameters: MemberParameters, priors: Floats, costs: Floats | None
) -> GaussianMember:
    """The member that the parameters describe. It has fewer axes if the rows span fewer."""
    if parameters.start == "penalised":
        member, _ = fit_penalised(part, priors, make_splits(part.features, PENALISED_FOLDS))
        return replace(member, parameters=parameters)
    rows = part.training_set(parameters.warp, least_width(parameters.n_axes, parameters.ridge))
    space, warp = Workspace.of([rows], priors, costs), part.warp if parameters.warp else None
    return member_in(space, parameters, part.columns, warp, part.features.seed)


def member_in(
    space: Workspace,
    parameters: MemberParameters,
    columns: Columns,
    warp: Warp | None = None,
    seed: int = 0,
) -> GaussianMember:
    """As `fit_member`, for a workspace's one training set, which has been through these steps."""
    parameters = parameters._replace(
        n_axes=int(min(parameters.n_axes, space.width)), warp=warp is not None
    )
    axes, classes = _axes_and_classes(space, parameters, seed)
    turn, basis = canonical_basis(classes.with_priors(space.search_priors[0])), space.sets[0].basis
    components, classes = turn @ axes @ basis.vectors, classes.project(turn)
    if classes.covariances.size > BLOCK_VALUES // 8:
        # Fewer digits keep a large model's file small, and the added variance outweighs their loss.
        covariances = classes.covariances + np.eye(len(turn)) * 10.0 ** (1 - DECIMALS)
        classes = classes.with_moments(classes.means, covariances.round(DECIMALS))
    columns = columns.with_priors(classes.priors)
    return GaussianMember(columns, warp, basis.centre, components, classes, parameters)


def _axes_and_classes(
    space: Workspace, parameters: MemberParameters, seed: int
) -> tuple[Floats, GaussianClasses]:
    """The axes in the training set's basis, and the classes on them."""
    search, shrinkage = AxisSearch(space, parameters.shrinkage), parameters.classifier_shrinkage
    if parameters.moments_only and parameters.start == "search":
        axes = search.optimum(parameters.n_axes, parameters.criterion)
    else:
        axes = search.find(parameters, criterion=parameters.criterion)
    if parameters.n_subclasses == 1:
        (classes,) = space.classifiers(axes, parameters.own_variances)(shrinkage)
    else:
        (mixtures,) = mixtures_of(space, parameters, axes, not parameters.moments_only)
        axes, classes = mixtures.axes[None], mixtures.classes(parameters.n_subclasses, shrinkage)
    if parameters.training_steps:
        return Training(space, 0, axes[0], classes, seed).after(parameters.training_steps)
    return axes[0], classes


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
