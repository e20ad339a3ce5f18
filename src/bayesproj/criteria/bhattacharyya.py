"""The Bhattacharyya distance between Gaussians, and its bound on the Bayes error."""

from typing import TypeAlias

import numpy as np

from bayesproj.criteria.chain import Criterion, Gradients
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import invert
from bayesproj.runtime.arrays import Floats, Indices, cache_blocks

#: The numbers of the first and of the second Gaussian of each pair.
Pairs: TypeAlias = tuple[Indices, Indices]


def rival_pairs(classes: GaussianClasses) -> Pairs:
    """Every pair i < j of Gaussians that belong to different classes and have positive weights."""
    live = classes.weights > 0
    first, second = np.nonzero((classes.owners[:, None] != classes.owners) & live[:, None] & live)
    return first[first < second], second[first < second]


def sampled_pairs(classes: GaussianClasses, most: int) -> tuple[Pairs, Floats]:
    """At most `most` rival pairs, and the log of the number of pairs that each stands for.

    This is priority sampling: the pairs whose means are nearest are certain to be taken.
    """
    first, second = pairs = rival_pairs(classes)
    if len(first) <= most:
        return pairs, np.zeros(len(first))
    means = classes.means - classes.centre
    products = means @ np.linalg.solve(classes.pooled_covariance, means.T)
    distances = products[first, first] + products[second, second] - 2 * products[first, second]
    # The root of each pair's bound is used, since a minor pair may matter once the axes move.
    closeness = (_log_pair_weights(classes, pairs) - distances / 8) / 2
    priorities = closeness - np.log(1 - np.random.default_rng(0).random(len(first)))
    kept, others = np.split(np.argpartition(-priorities, most), [most])
    return (first[kept], second[kept]), np.maximum(priorities[others[0]] - closeness[kept], 0)


def log_pair_bounds(classes: GaussianClasses, pairs: Pairs) -> Floats:
    """log(√(α_i α_j) exp(−distance_ij)), which bounds each pair's share of the error.

    The distance is ΔᵀS⁻¹Δ / 8 + log(|S| / √(|Σ₁||Σ₂|)) / 2, where Δ is the difference of the
    means and S the average of the two covariances.
    """
    own, distances = invert(classes.covariances)[0], np.empty(len(pairs[0]))
    for block in cache_blocks(len(distances), classes.n_features**2):
        first, second = pairs[0][block], pairs[1][block]
        averages = (classes.covariances[first] + classes.covariances[second]) / 2
        logs, inverses = invert(averages)
        differences = classes.means[first] - classes.means[second]
        distances[block] = np.vecdot(differences, np.matvec(inverses, differences)) / 8
        distances[block] += np.maximum(logs - (own[first] + own[second]) / 2, 0)
    return _log_pair_weights(classes, pairs) - distances


def log_bound(classes: GaussianClasses, pairs: Pairs, log_counts: Floats | float = 0) -> Criterion:
    """The log of the bound, summed over the pairs as `sampled_pairs` weighs them, as a criterion.

    Only the weights of `classes` are used. In logs the bound has no plateau, and does not
    underflow for classes that lie far apart.
    """
    (first, second), g = pairs, len(classes.means)
    log_weights = _log_pair_weights(classes, pairs) + log_counts

    def criterion(projected: GaussianClasses) -> Gradients:
        covariances = projected.covariances
        averages = (covariances[first] + covariances[second]) / 2
        logs, inverses = invert(np.concatenate([covariances, averages]))
        differences = projected.means[first] - projected.means[second]
        normals = np.einsum("pij,pj->pi", inverses[g:], differences)
        terms = log_weights - np.einsum("pi,pi->p", differences, normals) / 8
        terms += (logs[first] + logs[second]) / 2 - logs[g:]
        value = float(np.logaddexp.reduce(terms))
        by_pair = np.empty((len(first), projected.n_features + 1, projected.n_features + 1))
        by_pair[:, 1:, 1:] = np.einsum("pi,pj->pij", normals, normals / 4) - inverses[g:]
        by_pair[:, 0], by_pair[:, 1:, 0] = 1, normals
        by_pair *= np.exp(terms - value)[:, None, None] / 4
        ones, others = (_sums_by(side, by_pair, g) for side in pairs)
        by_covariance = (ones + others)[:, 1:, 1:] + (ones + others)[:, :1, :1] * inverses[:g]
        return Gradients(value, (others - ones)[:, 1:, 0], by_covariance)

    return criterion


def _sums_by(numbers: Indices, matrices: Floats, count: int) -> Floats:
    """For each number below `count`, the sum of the matrices that have it."""
    cells = numbers[:, None] * (size := matrices[0].size) + np.arange(size)
    sums = np.bincount(cells.ravel(), matrices.ravel(), count * size)
    return np.asarray(sums.reshape(count, *matrices.shape[1:]), np.float64)


def _log_pair_weights(classes: GaussianClasses, pairs: Pairs) -> Floats:
    weights = classes.weights
    return np.asarray(np.log(weights[pairs[0]]) / 2 + np.log(weights[pairs[1]]) / 2)
