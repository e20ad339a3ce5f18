"""The conventional eigenvector approximations to the best axes, for comparison."""

import numpy as np

from bayesproj.criteria.bhattacharyya import rival_pairs
from bayesproj.criteria.pair_error import diagonalise
from bayesproj.gaussians.classes import GaussianClasses, whiten
from bayesproj.runtime.arrays import Floats
from bayesproj.search.best import checked_problem, require_two_gaussians
from bayesproj.search.perturbation import eigenvector_axes
from bayesproj.search.starts import leading_axes, separation_matrices


def fisher_axes(classes: GaussianClasses, k: int) -> Floats:
    """The axes of linear discriminant analysis, (k, n): best if the covariances are equal."""
    white, whitener = whiten(checked_problem(classes, k))
    between, spread = separation_matrices(white)
    return leading_axes(between + 1e-10 * spread, k) @ whitener


def fukunaga_axes(classes: GaussianClasses, k: int) -> Floats:
    """The solutions of Σ₁φ = λΣ₂φ with the largest λ + 1/λ, (k, n): best if the means are equal."""
    classes = checked_problem(classes, k)
    require_two_gaussians(classes, "Fukunaga's solution", "Use best_projection.")
    pair, basis = diagonalise(classes, rival_pairs(classes))
    return np.asarray(
        eigenvector_axes(pair._replace(differences=0 * pair.differences), k) @ basis[0]
    )


def chernoff_axes(classes: GaussianClasses, k: int) -> Floats:
    """Loog and Duin's heteroscedastic LDA, (k, n). It costs an eigenproblem for each pair.

    In white coordinates, with π the pair's relative priors and S = π_i Σ_i + π_j Σ_j, the axes lead
    Σ α_i α_j S⁻¹ᐟ² Δ Δᵀ S⁻¹ᐟ² + α_i α_j (log S − π_i log Σ_i − π_j log Σ_j) / (π_i π_j).
    """
    white, whitener = whiten(checked_problem(classes, k))
    values, vectors = np.linalg.eigh(white.covariances)
    logs = (vectors * np.log(values)[:, None, :]) @ vectors.mT
    total = np.zeros_like(whitener)
    for pair in np.column_stack(rival_pairs(white)):
        weights = white.weights[pair]
        shares = weights / weights.sum()
        values, vectors = np.linalg.eigh(np.tensordot(shares, white.covariances[pair], 1))
        gap = vectors @ ((white.means[pair[0]] - white.means[pair[1]]) @ vectors / np.sqrt(values))
        spread = (vectors * np.log(values)) @ vectors.T - np.tensordot(shares, logs[pair], 1)
        total += weights.prod() * np.outer(gap, gap) + weights.sum() ** 2 * spread
    return leading_axes(total, k) @ whitener
