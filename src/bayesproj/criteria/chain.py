"""What a criterion is, and the chain rule from log densities to moments to the projection."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import invert
from bayesproj.runtime.arrays import Floats


class Gradients(NamedTuple):
    """A criterion's value, and its derivatives in the projected moments."""

    value: float
    means: Floats  # (g, k)
    covariances: Floats  # (g, k, k), symmetric

    def in_logs(self) -> "Gradients":
        """Those of the log of the criterion, on which a descent's tolerance is relative."""
        value = max(self.value, 1e-300)
        return Gradients(float(np.log(value)), self.means / value, self.covariances / value)


#: A function of the projected classes alone, which is smaller where they separate better.
Criterion: TypeAlias = Callable[[GaussianClasses], Gradients]
#: A function from a (k, n) projection to a value and its (k, n) gradient.
Objective: TypeAlias = Callable[[Floats], tuple[float, Floats]]


def objective(classes: GaussianClasses, criterion: Criterion) -> Objective:
    """The criterion as a function of B, with the gradient Σ_i (∂m_i μ_iᵀ + 2 ∂S_i B Σ_i).

    B may be a stack (f, k, n), each of which projects the next g / f Gaussians. That lets the
    folds of a validation share every call.
    """

    def value_and_gradient(projection: Floats) -> tuple[float, Floats]:
        *lead, k, n = projection.shape
        means, each = classes.means.reshape(*lead, -1, n), projection[..., None, :, :]
        covariances = classes.covariances.reshape(*lead, -1, n, n)
        halves = each.astype(covariances.dtype, copy=False) @ covariances
        moments = (means @ projection.mT).reshape(-1, k), (halves @ each.mT).reshape(-1, k, k)
        gradients = criterion(classes.with_moments(*moments))
        gradient = gradients.means.reshape(*lead, -1, k).mT @ means
        stacked = gradients.covariances.reshape(*lead, -1, k)
        gradient += 2 * stacked.mT @ halves.reshape(*lead, -1, n)
        return gradients.value, gradient

    return value_and_gradient


def quadratic_forms(classes: GaussianClasses) -> Floats:
    """For each Gaussian, the matrix Q for which its log weighted density at z is −xᵀQx / 2.

    Here x is (1, z), so the result is (g, k + 1, k + 1). The constant (k/2) log 2π is left out.
    """
    (g, k), (half_logs, precisions) = classes.means.shape, invert(classes.covariances)
    forms, linear = np.empty((g, k + 1, k + 1)), np.matvec(precisions, classes.means)
    forms[:, 1:, 1:], forms[:, 0, 1:], forms[:, 1:, 0] = precisions, -linear, -linear
    log_weights = np.log(np.maximum(classes.weights, 1e-300))
    forms[:, 0, 0] = np.vecdot(linear, classes.means) + 2 * (half_logs - log_weights)
    return forms


def moment_gradients(forms: Floats, sums: Floats) -> tuple[Floats, Floats]:
    """The gradients of Σ w log density in the means and covariances, given `sums`, Σ w x xᵀ.

    At one point they are Σ⁻¹(z − μ) and (Σ⁻¹(z − μ)(z − μ)ᵀΣ⁻¹ − Σ⁻¹) / 2.
    """
    halves = forms[:, 1:] @ sums
    return halves[:, :, 0], (halves @ forms[:, :, 1:] - sums[:, :1, :1] * forms[:, 1:, 1:]) / 2
