"""What a criterion is, and the chain rule that turns one into a function of the projection."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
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
