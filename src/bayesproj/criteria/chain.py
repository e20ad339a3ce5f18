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
    """The criterion as a function of B, with the gradient Σ_i (∂m_i μ_iᵀ + 2 ∂S_i B Σ_i)."""
    n_features = classes.n_features

    def value_and_gradient(projection: Floats) -> tuple[float, Floats]:
        halves = projection @ classes.covariances
        gradients = criterion(
            classes.with_moments(classes.means @ projection.T, halves @ projection.T)
        )
        stacked = gradients.covariances.reshape(-1, len(projection))
        gradient = gradients.means.T @ classes.means + 2 * stacked.T @ halves.reshape(
            -1, n_features
        )
        return gradients.value, gradient

    return value_and_gradient
