"""How much each column counts in a model's decisions.

At each of some rows, the model's score for its first class less its score for the runner-up has a
gradient, which is the normal of the nearest decision boundary (Lee and Landgrebe, 1993). The row
shares out one vote among the features, by the squared parts of that gradient. The features are
first standardised and decorrelated, as for the correlation-adjusted scores of Zuber and Strimmer
(2009). Correlated features then share their importance, however the fit has split their weight.
"""

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.model.fitted import FittedModel
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.runtime.arrays import Floats

#: Gradients are taken at about this many rows, and correlations from at least as many.
_ROWS = 128


def column_importances(model: FittedModel, X: Floats) -> Floats:
    """A share for each input column, judged on rows X as `matched` gives them. They sum to 1."""
    most = max(_ROWS, 2**16 // X.shape[1])
    X = model.through_steps(X[np.linspace(0, len(X) - 1, min(len(X), most)).astype(int)])
    ensemble, shares = model.ensemble, np.zeros(model.n_features_in_)
    # Preprocessing keeps each column in its place, so only a selection moves any.
    shares[list(model.selected or range(len(shares)))] = sum(
        weight * _of_gaussian_member(member, X)
        for member, weight in zip(ensemble.members, ensemble.weights, strict=True)
        if weight and isinstance(member, GaussianMember)
    )
    return np.asarray(shares / (shares.sum() or 1))


def _of_gaussian_member(member: GaussianMember, X: Floats) -> Floats:
    features = member.columns(X)
    features = (member.warp(features) if member.warp else features) - member.centre
    normals = _boundary_normals(member.gaussians, features @ member.components.T)
    features -= features.mean(axis=0)
    spreads = np.sqrt(np.einsum("rf,rf->f", features, features))
    features /= np.where(spreads > 0, spreads, 1)
    loadings = _times_root_correlation(member.components * spreads, features)
    # Each row's vote has length 1, so that rows far from any boundary count no more than others.
    lengths = np.einsum("rk,rk->r", normals @ (loadings @ loadings.T), normals)
    outer = (normals.T / np.where(lengths > 0, lengths, np.inf)) @ normals / len(normals)
    votes = np.maximum(np.einsum("kf,kf->f", outer @ loadings, loadings), 0)
    return np.asarray(np.bincount(member.columns.sources, votes, X.shape[1]))


def _boundary_normals(gaussians: GaussianClasses, points: Floats) -> Floats:
    """The gradients (rows, k) of the log odds of the best Gaussian to the best of another class."""
    points, scorer = points[:: -(-len(points) // _ROWS)], Scorer(gaussians)
    scores = scorer.scores(points.T)
    best = scores.argmax(axis=0)
    rival = np.where(gaussians.owners[:, None] == gaussians.owners[best], -np.inf, scores).argmax(0)
    of_best, of_rival = (
        np.einsum("rjk,rk->rj", scorer.precisions[each], gaussians.means[each] - points)
        for each in (best, rival)
    )
    return np.asarray(of_best - of_rival)


def _times_root_correlation(weights: Floats, Z: Floats) -> Floats:
    """`weights` (k, d) times the square root of ZᵀZ, from the smaller of Z's two Gram matrices."""
    wide = len(Z) < Z.shape[1]
    values, vectors = np.linalg.eigh(Z @ Z.T if wide else Z.T @ Z)
    kept = values > 1e-12 * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    if wide:
        return np.asarray(weights @ Z.T @ (vectors / np.sqrt(values)) @ vectors.T @ Z)
    return np.asarray(weights @ (vectors * np.sqrt(values)) @ vectors.T)
