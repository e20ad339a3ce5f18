"""The Bhattacharyya distance between Gaussians, and its bound on the Bayes error."""

from typing import TypeAlias

import numpy as np

from bayesproj.criteria.chain import Criterion, Slopes
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import slices

#: Two equally long arrays of Gaussians' numbers.
Pairs: TypeAlias = tuple[Indices, Indices]

_BLOCK_VALUES = 2**20


def rival_pairs(classes: GaussianClasses) -> Pairs:
    """Every pair i < j of Gaussians that can be confused: of different classes, with weight."""
    live = classes.weights > 0
    first, second = np.nonzero((classes.owners[:, None] != classes.owners) & live[:, None] & live)
    return first[first < second], second[first < second]


def distance_parts(classes: GaussianClasses, pairs: Pairs) -> tuple[Floats, Floats]:
    """The mean part ΔᵀS⁻¹Δ / 8 and the covariance part log(|S| / √(|Σ₁||Σ₂|)) / 2 of each pair.

    S is the average of the two covariances. The distance is the sum of the parts.
    """
    own = _half_log_determinants(classes.covariances)
    mean_part, covariance_part = np.empty((2, len(pairs[0])))
    for block in slices(len(mean_part), max(1, _BLOCK_VALUES // classes.n_features**2)):
        first, second = pairs[0][block], pairs[1][block]
        factors = np.linalg.cholesky((classes.covariances[first] + classes.covariances[second]) / 2)
        gaps = classes.means[first] - classes.means[second]
        diagonals = factors.diagonal(axis1=1, axis2=2)
        for i in range(classes.n_features):  # NumPy has no batched triangular solve
            gaps[:, i] -= np.einsum("pj,pj->p", factors[:, i, :i], gaps[:, :i])
            gaps[:, i] /= diagonals[:, i]
        mean_part[block] = (gaps**2).sum(axis=1) / 8
        covariance_part[block] = np.log(diagonals).sum(axis=1) - (own[first] + own[second]) / 2
    return mean_part, np.maximum(covariance_part, 0)


def log_pair_bounds(classes: GaussianClasses, pairs: Pairs) -> Floats:
    """log(√(α_i α_j) exp(−distance_ij)), which bounds each pair's share of the error."""
    mean_part, covariance_part = distance_parts(classes, pairs)
    return _log_pair_weights(classes, pairs) - mean_part - covariance_part


def log_bound(classes: GaussianClasses, pairs: Pairs | None = None) -> Criterion:
    """The log of the bound, summed over `pairs` (all rivals by default), as a criterion.

    Only the weights and owners of `classes` are used. In logs the bound has no plateau, and does
    not underflow for classes that lie far apart.
    """
    first, second = pairs = rival_pairs(classes) if pairs is None else pairs
    log_weights = _log_pair_weights(classes, pairs)
    n_gaussians, n_pairs = len(classes.means), len(first)
    signs = np.zeros((n_gaussians, n_pairs))
    signs[first, np.arange(n_pairs)], signs[second, np.arange(n_pairs)] = 1, -1
    members = np.abs(signs)

    def criterion(projected: GaussianClasses) -> Slopes:
        covariances = projected.covariances
        stacked = np.concatenate([covariances, (covariances[first] + covariances[second]) / 2])
        logs, inverses = _half_log_determinants(stacked), np.linalg.inv(stacked)
        gaps = projected.means[first] - projected.means[second]
        pulls = (inverses[n_gaussians:] @ gaps[:, :, None])[:, :, 0]
        terms = log_weights - (gaps * pulls).sum(axis=1) / 8
        terms += (logs[first] + logs[second]) / 2 - logs[n_gaussians:]
        largest = terms.max()
        shares = np.exp(terms - largest)
        total = shares.sum()
        shares /= 4 * total
        shared = pulls[:, :, None] * pulls[:, None, :] / 4 - inverses[n_gaussians:]
        by_covariance = members @ (shared.reshape(n_pairs, -1) * shares[:, None])
        return Slopes(
            float(largest + np.log(total)),
            signs @ (pulls * -shares[:, None]),
            by_covariance.reshape(covariances.shape)
            + (members @ shares)[:, None, None] * inverses[:n_gaussians],
        )

    return criterion


def _log_pair_weights(classes: GaussianClasses, pairs: Pairs) -> Floats:
    weights = classes.weights
    return (np.log(weights[pairs[0]]) + np.log(weights[pairs[1]])) / 2


def _half_log_determinants(matrices: Floats) -> Floats:
    diagonals = np.linalg.cholesky(matrices).diagonal(axis1=1, axis2=2)
    return np.asarray(np.log(diagonals).sum(axis=1))
