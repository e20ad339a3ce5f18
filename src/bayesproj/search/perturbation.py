"""The Bhattacharyya optimum of two classes, approximated at the cost of an eigenproblem."""

from typing import Literal

import numpy as np

from bayesproj.criteria.bhattacharyya import rival_pairs
from bayesproj.criteria.diagonal_pairs import diagonalise
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.search.canonical import canonical
from bayesproj.search.expansions import around_fisher, around_fukunaga, best_of, distance
from bayesproj.search.result import Projection, checked_problem, require_two_gaussians

_EXPANSIONS = {
    "auto": (around_fisher, around_fukunaga),
    "fisher": (around_fisher,),
    "fukunaga": (around_fukunaga,),
}


def perturbation_projection(
    classes: GaussianClasses, k: int, around: Literal["auto", "fisher", "fukunaga"] = "auto"
) -> Projection:
    """Noh, Hamm and Lee's axes for two classes: a solvable case, corrected to first order.

    The result is never worse than the uncorrected axes. Its value is the Bhattacharyya bound.

    Parameters
    ----------
    classes : two Gaussians
    k : the number of axes; they are found one at a time, each among the directions left
    around : "fukunaga" expands around equal means, and its error falls as the fourth power of the
        gap; "fisher" expands around equal covariances, and its error falls as the fourth power of
        their difference; "auto" takes whichever gives the lower bound.

    Returns
    -------
    Projection

    References
    ----------
    Y.-K. Noh, J. Hamm and D. D. Lee, *Perturbation Methods for Discriminant Analysis*.
    """
    if around not in tuple(_EXPANSIONS):
        raise ValueError(f'around must be "auto", "fisher" or "fukunaga", not {around!r}.')
    classes = checked_problem(classes, k)
    require_two_gaussians(
        classes, "the perturbation solver", 'Use solver="auto", or the function best_projection.'
    )
    pair, basis = diagonalise(classes, rival_pairs(classes))
    axes = best_of(pair, [expansion(pair, k) for expansion in _EXPANSIONS[around]])
    bound = float(np.exp(pair.log_weights.mean() - distance(pair, axes)))
    components = canonical(classes, np.linalg.qr(axes.T)[0].T @ basis[0])
    return Projection(components, bound, "expansion", "bhattacharyya")
