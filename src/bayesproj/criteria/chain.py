"""What a criterion is, and the chain rule that turns one into a function of the projection."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats


class Gradients(NamedTuple):
    """A criterion's value, and its derivatives in the projected moments."""

    value: float
    means: Floats  # (g, k)
    covariances: Floats  # (g, k, k), symmetric


#: Sees only the projected classes, and is smaller where they separate better.
Criterion: TypeAlias = Callable[[GaussianClasses], Gradients]
#: From a (k, n) projection to a value and its (k, n) gradient.
Objective: TypeAlias = Callable[[Floats], tuple[float, Floats]]


def objective(classes: GaussianClasses, criterion: Criterion) -> Objective:
    """The criterion as a function of B, with the gradient Σ_i (∂m_i μ_iᵀ + 2 ∂S_i B Σ_i).

    B may be a stack (f, k, n), each of which projects the next g / f Gaussians. That lets the
    folds of a validation share every call.
    """

    def value_and_gradient(projection: Floats) -> tuple[float, Floats]:
        *lead, k, n = projection.shape
        means, each = classes.means.reshape(*lead, -1, n), projection[..., None, :, :]
        halves = each.astype(classes.covariances.dtype, copy=False) @ classes.covariances.reshape(
            *lead, -1, n, n
        )
        gradients = criterion(
            classes.with_moments(
                (means @ projection.mT).reshape(-1, k), (halves @ each.mT).reshape(-1, k, k)
            )
        )
        gradient = gradients.means.reshape(*lead, -1, k).mT @ means
        stacked = gradients.covariances.reshape(*lead, -1, k)
        gradient += 2 * stacked.mT @ halves.reshape(*lead, -1, n)
        return gradients.value, gradient

    return value_and_gradient
