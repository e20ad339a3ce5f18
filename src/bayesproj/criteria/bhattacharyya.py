"""The Bhattacharyya distance between Gaussians, and its bound on the Bayes error."""

from typing import TypeAlias

import numpy as np

from bayesproj.criteria.chain import Criterion, Gradients
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.inverses import half_log_determinants, invert
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.cache import cache_blocks

#: The numbers of the first and of the second Gaussian of each pair.
Pairs: TypeAlias = tuple[Indices, Indices]


def rival_pairs(classes: GaussianClasses) -> Pairs:
    """Every pair i < j of Gaussians that belong to different classes and have positive weights."""
    live = classes.weights > 0
    first, second = np.nonzero((classes.owners[:, None] != classes.owners) & live[:, None] & live)
    return first[first < second], second[first < second]


def closest_pairs(classes: GaussianClasses, most: int) -> Pairs:
    """At most `most` rival pairs: those whose means are nearest, given the pooled covariance."""
    first, second = rival_pairs(classes)
    if len(first) <= most:
        return first, second
    means = classes.means - classes.centre
    products = means @ np.linalg.solve(classes.pooled_covariance, means.T)
    distances = products[first, first] + products[second, second] - 2 * products[first, second]
    closeness = _log_pair_weights(classes, (first, second)) - distances / 8
    kept = np.sort(np.argpartition(-closeness, most)[:most])
    return first[kept], second[kept]


def log_pair_bounds(classes: GaussianClasses, pairs: Pairs) -> Floats:
    """log(√(α_i α_j) exp(−distance_ij)), which bounds each pair's share of the error.

    The distance is ΔᵀS⁻¹Δ / 8 + log(|S| / √(|Σ₁||Σ₂|)) / 2, where Δ is the difference of the
    means and S the average of the two covariances.
    """
    own, distances = half_log_determinants(classes.covariances), np.empty(len(pairs[0]))
    for block in cache_blocks(len(distances), classes.n_features**2):
        first, second = pairs[0][block], pairs[1][block]
        averages = (classes.covariances[first] + classes.covariances[second]) / 2
        logs, inverses = invert(averages)
        differences = classes.means[first] - classes.means[second]
        distances[block] = np.vecdot(differences, np.matvec(inverses, differences)) / 8
        distances[block] += np.maximum(logs - (own[first] + own[second]) / 2, 0)
    return _log_pair_weights(classes, pairs) - distances


def log_bound(
    classes: GaussianClasses, pairs: Pairs | None = None, log_factors: Floats | float = 0.0
) -> Criterion:
    """The log of the bound, summed over `pairs` (all rival pairs by default), as a criterion.

    Only the weights and owners of `classes` are used. In logs the bound has no plateau, and does
    not underflow for classes that lie far apart. `log_factors` weighs a sample of pairs.
    """
    first, second = pairs = rival_pairs(classes) if pairs is None else pairs
    log_weights, g = _log_pair_weights(classes, pairs) + log_factors, len(classes.means)

    def criterion(projected: GaussianClasses) -> Gradients:
        covariances = projected.covariances
        averages = (covariances[first] + covariances[second]) / 2
        logs, inverses = invert(np.concatenate([covariances, averages]))
        differences = projected.means[first] - projected.means[second]
        normals = np.einsum("pij,pj->pi", inverses[g:], differences)
        terms = log_weights - np.einsum("pi,pi->p", differences, normals) / 8
        terms += (logs[first] + logs[second]) / 2 - logs[g:]
        shares = np.exp(terms - terms.max())[:, None]
        value, shares = terms.max() + np.log(shares.sum()), shares / (4 * shares.sum())
        by_average = np.einsum("pi,pj->pij", normals, normals / 4) - inverses[g:]
        by_pair = shares * np.hstack(
            [np.ones_like(shares), normals, by_average.reshape(len(first), -1)]
        )
        ones, others = (_sums_by(side, by_pair, g) for side in pairs)
        both, k = ones + others, projected.n_features
        by_covariance = both[:, k + 1 :].reshape(g, k, k) + both[:, :1, None] * inverses[:g]
        return Gradients(float(value), (others - ones)[:, 1 : k + 1], by_covariance)

    return criterion


def _sums_by(numbers: Indices, rows: Floats, count: int) -> Floats:
    """For each number below `count`, the sum of the rows that have it."""
    cells = numbers[:, None] * rows.shape[1] + np.arange(rows.shape[1])
    return np.bincount(cells.ravel(), rows.ravel(), count * rows.shape[1]).reshape(count, -1) * 1.0


def _log_pair_weights(classes: GaussianClasses, pairs: Pairs) -> Floats:
    weights = classes.weights
    return np.asarray(np.log(weights[pairs[0]]) / 2 + np.log(weights[pairs[1]]) / 2)
