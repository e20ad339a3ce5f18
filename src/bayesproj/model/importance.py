"""How much each column counts in a model's decisions.

At a row, the log odds of the best class to the runner-up have a gradient, which is the normal of
the nearest decision boundary (Lee and Landgrebe, 1993). The row shares out one vote among the
columns, by how much each of them varies along that normal. In a Gaussian member, the features are
first decorrelated, as for the correlation-adjusted scores of Zuber and Strimmer (2009). Correlated
features then share their importance, however the fit has split their weight.
"""

from typing import Any

import numpy as np

from bayesproj.model.additive_member import AdditiveMember
from bayesproj.model.fitted import FittedModel
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.runtime.arrays import Floats, Indices

#: Gradients are taken at about this many rows, and correlations from at least as many.
JUDGED_ROWS = 128


def column_importances(model: FittedModel, X: Floats) -> Floats:
    """A share for each input column, judged on rows X as `matched` gives them. They sum to 1."""
    most = int(np.clip(2**16 // X.shape[1], JUDGED_ROWS, 16 * JUDGED_ROWS))
    X = model.through_steps(X[np.linspace(0, len(X) - 1, min(len(X), most)).astype(int)])
    X, shares = model.columns.limits(X), np.zeros(model.n_features_in_)
    # Preprocessing keeps each column in its place, so only a selection moves any.
    columns = list(model.selected or range(len(shares)))
    for member, weight in zip(model.ensemble.members, model.ensemble.weights, strict=True):
        if weight:
            variances_of: Any = _additive if isinstance(member, AdditiveMember) else _gaussian
            variances, sources = variances_of(member, X)
            votes = (1 / np.maximum(variances.sum(axis=1), 1e-100)) @ variances / len(variances)
            shares[columns] += weight * np.bincount(sources, votes, len(columns))
    return np.asarray(shares / (shares.sum() or 1))


def _gaussian(member: GaussianMember, X: Floats) -> tuple[Floats, Indices]:
    """The variance (rows, d) that each feature gives to each row's log odds, and its column."""
    features, scorer, classes = member.columns(X), member.scorer, member.gaussians
    points = member.points(features[:: -(-len(X) // JUDGED_ROWS)])
    of_best, of_rival = (
        np.einsum("rjk,rk->rj", scorer.precisions[each], classes.means[each] - points.T)
        for each in _best_and_rival(scorer.scores(points), classes.owners)
    )
    features = member.warp(features) if member.warp else features
    features = features - features.mean(axis=0, dtype=np.float64)
    spreads = np.sqrt(np.einsum("rf,rf->f", features, features))
    features /= np.where(spreads > 0, spreads, 1)
    loadings = _times_root_correlation(member.components * spreads, features)
    return ((of_best - of_rival) @ loadings) ** 2, member.columns.sources


def _additive(member: AdditiveMember, X: Floats) -> tuple[Floats, Indices]:
    """As `_gaussian`, for the whole curve of each column."""
    curves, (m, n_subclasses, k) = member.curves, member.means.shape
    features, means = curves.features(curves.cells(X)), member.means.reshape(-1, k)
    points = member.components @ features[:, :: -(-len(X) // JUDGED_ROWS)]
    scores = means @ points + member.offsets.reshape(-1, 1)
    best, rival = _best_and_rival(scores, np.repeat(np.arange(m), n_subclasses))
    sources, normals = curves.columns[curves.sources], means[best] - means[rival]
    variances = np.zeros((len(normals), X.shape[1]))
    for column in np.unique(sources):
        curve = member.components[:, sources == column] @ features[sources == column]
        variances[:, column] = np.vecdot(normals @ np.atleast_2d(np.cov(curve)), normals)
    return variances, np.arange(X.shape[1])


def _best_and_rival(scores: Floats, owners: Indices) -> tuple[Indices, Indices]:
    """From scores (Gaussians, rows), each row's best Gaussian and the best of any other class."""
    best = scores.argmax(axis=0)
    return best, np.where(owners[:, None] == owners[best], -np.inf, scores).argmax(axis=0)


def _times_root_correlation(weights: Floats, Z: Floats) -> Floats:
    """`weights` (k, d) times the square root of ZᵀZ, from the smaller of Z's two Gram matrices."""
    wide = len(Z) < Z.shape[1]
    values, vectors = np.linalg.eigh(Z @ Z.T if wide else Z.T @ Z)
    kept = values > 1e-12 * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    if wide:
        return np.asarray(weights @ Z.T @ (vectors / np.sqrt(values)) @ vectors.T @ Z)
    return np.asarray(weights @ (vectors * np.sqrt(values)) @ vectors.T)
