"""The Bhattacharyya distance between Gaussians, and its bound on the Bayes error."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from bayesproj.criteria.chain import Criterion, Gradients
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.inverses import half_log_determinants, invert
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import slices, thread_map

#: Two equally long arrays of Gaussians' numbers.
Pairs: TypeAlias = tuple[Indices, Indices]

_BLOCK_VALUES = 2**16
_FEW_GAUSSIANS = 64  # up to here, a product with a matrix of members is the quickest sum


def rival_pairs(classes: GaussianClasses) -> Pairs:
    """Every pair i < j of Gaussians that can be confused: of different classes, with weight."""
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


def distance_parts(classes: GaussianClasses, pairs: Pairs) -> tuple[Floats, Floats]:
    """The mean part ΔᵀS⁻¹Δ / 8 and the covariance part log(|S| / √(|Σ₁||Σ₂|)) / 2 of each pair.

    S is the average of the two covariances. The distance is the sum of the parts.
    """
    own = half_log_determinants(classes.covariances)
    mean_part, covariance_part = np.empty((2, len(pairs[0])))

    def fill(block: slice) -> None:
        first, second = pairs[0][block], pairs[1][block]
        factors = np.linalg.cholesky((classes.covariances[first] + classes.covariances[second]) / 2)
        gaps = classes.means[first] - classes.means[second]
        diagonals = factors.diagonal(axis1=1, axis2=2)
        for i in range(classes.n_features):  # NumPy has no batched triangular solve
            gaps[:, i] -= np.einsum("pj,pj->p", factors[:, i, :i], gaps[:, :i])
            gaps[:, i] /= diagonals[:, i]
        mean_part[block] = (gaps**2).sum(axis=1) / 8
        covariance_part[block] = np.log(diagonals).sum(axis=1) - (own[first] + own[second]) / 2

    # Large matrices go a few at a time, so that the loop over their rows is shared.
    size = max(_BLOCK_VALUES // classes.n_features**2, min(32, 2**21 // classes.n_features**2), 1)
    thread_map(fill, slices(len(mean_part), size))
    return mean_part, np.maximum(covariance_part, 0)


def log_pair_bounds(classes: GaussianClasses, pairs: Pairs) -> Floats:
    """log(√(α_i α_j) exp(−distance_ij)), which bounds each pair's share of the error."""
    mean_part, covariance_part = distance_parts(classes, pairs)
    return _log_pair_weights(classes, pairs) - mean_part - covariance_part


def log_bound(
    classes: GaussianClasses, pairs: Pairs | None = None, log_factors: Floats | float = 0.0
) -> Criterion:
    """The log of the bound, summed over `pairs` (all rivals by default), as a criterion.

    Only the weights and owners of `classes` are used. In logs the bound has no plateau, and does
    not underflow for classes that lie far apart. `log_factors` weighs a sample of pairs.
    """
    first, second = pairs = rival_pairs(classes) if pairs is None else pairs
    log_weights = _log_pair_weights(classes, pairs) + log_factors
    n_gaussians, n_pairs = len(classes.means), len(first)
    gather = _gatherer(pairs, n_gaussians)

    def criterion(projected: GaussianClasses) -> Gradients:
        covariances = projected.covariances
        logs, inverses = invert(
            np.concatenate([covariances, (covariances[first] + covariances[second]) / 2])
        )
        gaps = projected.means[first] - projected.means[second]
        precise_gaps = np.einsum("pij,pj->pi", inverses[n_gaussians:], gaps)
        terms = log_weights - np.einsum("pi,pi->p", gaps, precise_gaps) / 8
        terms += (logs[first] + logs[second]) / 2 - logs[n_gaussians:]
        largest = terms.max()
        shares = np.exp(terms - largest)
        total = shares.sum()
        shares = shares[:, None] / (4 * total)
        shared = np.einsum("pi,pj->pij", precise_gaps, precise_gaps / 4)
        shared -= inverses[n_gaussians:]
        shared *= shares[:, None]
        return Gradients(
            float(largest + np.log(total)),
            gather(precise_gaps * -shares, True),
            gather(shared.reshape(n_pairs, -1), False).reshape(covariances.shape)
            + gather(shares, False)[:, None] * inverses[:n_gaussians],
        )

    return criterion


def _gatherer(pairs: Pairs, n_gaussians: int) -> Callable[[Floats, bool], Floats]:
    """Sums rows (pairs, w) into both of each pair's Gaussians; if signed, negated in the second."""
    if n_gaussians <= _FEW_GAUSSIANS:
        ones, others = (np.eye(n_gaussians)[:, side] for side in pairs)
        members, signs = ones + others, ones - others
        return lambda rows, signed: (signs if signed else members) @ rows

    def gather(rows: Floats, signed: bool) -> Floats:
        width = rows.shape[1]
        cells = ((side[:, None] * width + np.arange(width)).ravel() for side in pairs)
        ones, others = (np.bincount(cell, rows.ravel(), n_gaussians * width) for cell in cells)
        return np.reshape(ones - others if signed else ones + others, (n_gaussians, width))

    return gather


def _log_pair_weights(classes: GaussianClasses, pairs: Pairs) -> Floats:
    weights = classes.weights
    return np.asarray(np.log(weights[pairs[0]]) / 2 + np.log(weights[pairs[1]]) / 2)
