"""The Bayes error of projected Gaussian classes: value, gradient, confusion matrix and bound."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesproj.criteria import sampling
from bayesproj.criteria.bhattacharyya import log_pair_bounds, rival_pairs
from bayesproj.criteria.chain import Criterion, Gradients, objective
from bayesproj.criteria.line import line_confusion, line_error, plane_error, suits_plane
from bayesproj.criteria.pair_error import diagonalise, integrate, log_pair_error_sum
from bayesproj.criteria.prepare import coinciding_classes, project
from bayesproj.criteria.sampling import Proposal
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import single_threaded_blas

Seed: TypeAlias = int | np.random.Generator | None

#: Gradients and confusions have jumps in their integrands, and need more points than the value.
_LEAST_POINTS = 2**17


@dataclass(frozen=True)
class BayesError:
    """The probability that the best classifier is wrong.

    Attributes
    ----------
    value : the error
    standard_error : two of these cover the truth 95% of the time or more; 0 if the value is exact
    converged : whether the tolerance was met. If not, `standard_error` says what was reached.
    n_points : how many points were drawn; 0 if the method is deterministic
    """

    value: float
    standard_error: float = 0.0
    converged: bool = True
    n_points: int = 0

    def __float__(self) -> float:
        return self.value


class CoincidingClassesError(ValueError):
    """The error has a kink at this projection. `groups` holds the numbers of the classes."""

    def __init__(self, groups: tuple[tuple[int, ...], ...]) -> None:
        super().__init__(groups)
        self.groups = groups

    def __str__(self) -> str:
        names = "; ".join(" and ".join(map(str, group)) for group in self.groups)
        return (
            f"the error has no gradient here: classes {names} coincide under this projection "
            "(same prior, mean and covariance) and win somewhere. Make their priors slightly "
            "unequal, or move the projection."
        )


def bayes_error(
    classes: GaussianClasses,
    projection: ArrayLike | None = None,
    rtol: float = 1e-3,
    *,
    max_points: int | None = None,
    random_state: Seed = 0,
) -> BayesError:
    """The least error of any classifier that sees only B x: 1 − ∫ max_i α_i p_i(y, B) dy.

    It is exact on one axis, and good to about nine digits for two Gaussians on any number of axes.
    On two axes it is integrated to a thousandth of `rtol`, where that is quicker than sampling.
    Otherwise it is sampled. Relative accuracy holds however small the error is.

    Parameters
    ----------
    classes : the model
    projection : B, (k, n) of full rank; None for all the features
    rtol : sampling stops when three standard errors are within `rtol` times the value
    max_points : about the most points to draw; by default as many as take some seconds
    random_state : seeds the points

    Returns
    -------
    BayesError
        The `value`, with its `standard_error` if it was sampled.

    References
    ----------
    B. C. Peters, *On Differentiating the Probability of Error in the Multipopulation Feature
    Selection Problem*, NASA CR-134217, 1974.

    Examples
    --------
    >>> from bayesproj import GaussianClasses
    >>> classes = GaussianClasses([[0, 0], [2, 0]], [np.eye(2), np.eye(2)])
    >>> round(bayes_error(classes).value, 4), round(bayes_error(classes, [[0, 1]]).value, 4)
    (0.1587, 0.5)
    """
    _check_effort(rtol, max_points)
    with single_threaded_blas():
        return white_error(project(classes, projection).white, rtol, max_points, random_state)


def white_error(
    white: GaussianClasses, rtol: float, max_points: int | None, random_state: Seed
) -> BayesError:
    """`bayes_error` of classes that are already projected, `present` and well scaled."""
    if white.n_classes == 1:
        return BayesError(0.0)
    if white.n_features == 1:
        return BayesError(line_error(white).value)
    if len(white.means) == 2:
        found = integrate(diagonalise(white, rival_pairs(white))[0])
        value = min(float(np.exp(found.log_errors[0])), float(white.priors.min()))
        return BayesError(value, converged=bool(found.uncertainty[0] ** 1.5 <= rtol))
    if suits_plane(white, rtol):
        (value, standard_error), n_points = plane_error(white, rtol), 0
    else:
        rng = np.random.default_rng(random_state)
        value, standard_error, n_points, _ = sampling.sampled_error(white, rtol, max_points, rng)
    return BayesError(
        value, standard_error, sampling.MARGIN * standard_error <= rtol * value, n_points
    )


def bayes_error_gradient(
    classes: GaussianClasses,
    projection: ArrayLike | None = None,
    rtol: float = 2e-3,
    *,
    max_points: int | None = None,
    random_state: Seed = 0,
) -> Floats:
    """The derivative of `bayes_error` in each entry of the projection, (k, n).

    It is exact on one axis and for two Gaussians. Otherwise it is taken on as many points as the
    value needs for `rtol`; at the default, it is good to a few percent away from an optimum.

    Parameters
    ----------
    classes, projection, rtol, max_points, random_state
        As for `bayes_error`.

    Returns
    -------
    (k, n)

    Raises
    ------
    CoincidingClassesError
        A ValueError, where classes that differ coincide under the projection and win somewhere.

    References
    ----------
    B. C. Peters, *On Differentiating the Probability of Error in the Multipopulation Feature
    Selection Problem*, NASA CR-134217, 1974.
    """
    _check_effort(rtol, max_points)
    with single_threaded_blas():
        original, white, axes, mixing = project(classes, projection)
        if white.n_classes == 1 or len(axes) == classes.n_features:
            return np.zeros(axes.shape)
        if groups := coinciding_classes(white):
            # Classes that still coincide when B moves a little leave the error smooth.
            move = np.random.default_rng(0).normal(size=axes.shape)
            move *= 1e-8 / np.sqrt(original.pooled_covariance.diagonal())
            lasting = coinciding_classes(project(original, axes + move).white)
            numbers = np.flatnonzero(classes.priors).tolist()
            if kinks := [tuple(numbers[i] for i in each) for each in groups if each not in lasting]:
                raise CoincidingClassesError(tuple(kinks))
        if exact := exact_criterion(white, len(axes)):
            logs = exact(white)
            value = float(np.exp(logs.value))
            gradients = Gradients(value, value * logs.means, value * logs.covariances)
        else:
            gradients = sampling.sampled_gradients(*_design(white, rtol, max_points, random_state))
        gradient = objective(original, lambda _: gradients)(axes)[1]
        # Mixing the axes changes nothing, so any slope in that direction is noise.
        gradient -= (gradient @ axes.T) @ (axes @ original.pooled_covariance)
        return mixing.T @ gradient


def bayes_confusion(
    classes: GaussianClasses,
    projection: ArrayLike | None = None,
    rtol: float = 2e-3,
    *,
    max_points: int | None = None,
    random_state: Seed = 0,
) -> Floats:
    """The model's confusion matrix: the probability of class i being drawn and j decided, (m, m).

    Rows sum to the priors, and what lies off the diagonal sums to the Bayes error. It is exact on
    one axis; on more, it is taken on as many points as `bayes_error` needs for `rtol`.

    Parameters
    ----------
    classes, projection, rtol, max_points, random_state
        As for `bayes_error`.

    Returns
    -------
    (m, m)
        A row for each true class.
    """
    _check_effort(rtol, max_points)
    with single_threaded_blas():
        white = project(classes, projection).white
        if white.n_classes == 1:
            return np.diag(classes.priors)
        if white.n_features == 1:
            found = line_confusion(white)
        else:
            found = sampling.sampled_mistakes(*_design(white, rtol, max_points, random_state))
            # Noise can make a class that never wins seem to lose more than its whole prior.
            found *= (white.priors / np.maximum(found.sum(axis=1), white.priors))[:, None]
            np.fill_diagonal(found, np.maximum(white.priors - found.sum(axis=1), 0))
    confusion = np.zeros((classes.n_classes, classes.n_classes))
    confusion[np.ix_(classes.priors > 0, classes.priors > 0)] = found
    return confusion


def bhattacharyya_bound(classes: GaussianClasses, projection: ArrayLike | None = None) -> float:
    """Σ_{i<j} √(α_i α_j) exp(−distance_ij) over Gaussians of different classes, under B.

    It is never below the Bayes error, and with many classes it can exceed 1.

    Parameters
    ----------
    classes : the model
    projection : B, (k, n) of full rank; None for all the features

    Returns
    -------
    float
    """
    with single_threaded_blas():
        white = project(classes, projection).white
        return float(np.exp(log_pair_bounds(white, rival_pairs(white))).sum())


def exact_criterion(classes: GaussianClasses, k: int) -> Criterion | None:
    """The log of the error of `present` classes on k axes, where it needs no sampling."""
    if k == 1:
        return lambda projected: line_error(projected).in_logs()
    return log_pair_error_sum(rival_pairs(classes)) if len(classes.means) == 2 else None


def _design(
    white: GaussianClasses, rtol: float, max_points: int | None, random_state: Seed
) -> tuple[Proposal, int, np.random.Generator]:
    """The proposal, number of points and generator for a gradient or a confusion matrix."""
    rng = np.random.default_rng(random_state)
    found = sampling.sampled_error(white, rtol, max_points, rng)
    return found.proposal, max(found.n_points, min(_LEAST_POINTS, max_points or _LEAST_POINTS)), rng


def _check_effort(rtol: object, max_points: object) -> None:
    if not (isinstance(rtol, Real) and 0 < float(rtol) < np.inf):
        raise ValueError(f"rtol must be a positive number, such as 1e-3, but is {rtol!r}.")
    if max_points is not None and not (isinstance(max_points, Integral) and int(max_points) >= 256):
        raise ValueError(f"max_points must be None or an integer from 256 up, not {max_points!r}.")
