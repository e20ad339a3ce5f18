"""Which class wins at each point, and how much density loses there, without cancellation."""

from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, Indices

_LOG_FLOOR = -300.0  # densities are held above this, so that their products stay normal numbers


class Contest(NamedTuple):
    """The classes at some points, on a scale where the likeliest Gaussian at each has density 1."""

    scores: Floats  # (g, points) log densities
    losers: Floats  # (m, points) densities of the classes, with 0 for the winner
    lost: Floats  # (points,) their sum
    won: Floats  # (points,) the winner's density
    winners: Indices  # (points,)


def contest(scores: Floats, classes: GaussianClasses) -> Contest:
    """From scores (g, points), which it changes, of Gaussians that come in order of class."""
    scores -= scores.max(axis=0)
    losers = np.maximum(scores, _LOG_FLOOR)
    np.exp(losers, out=losers)
    if len(scores) > classes.n_classes:
        losers = np.add.reduceat(losers, np.searchsorted(classes.owners, range(classes.n_classes)))
    winners, points = losers.argmax(axis=0), np.arange(scores.shape[1])
    won = losers[winners, points]
    losers[winners, points] = 0
    return Contest(scores, losers, losers.sum(axis=0), won, winners)


def gaussian_densities(
    found: Contest, classes: GaussianClasses, winners_by: Floats | float = 0.0
) -> Floats:
    """Each Gaussian's density, times `winners_by` where its class wins; (g, points)."""
    if len(classes.means) == classes.n_classes:
        densities = found.losers.copy()
        densities[found.winners, np.arange(len(found.won))] = found.won * winners_by
        return densities
    factors = np.where(classes.owners[:, None] == found.winners, winners_by, 1.0)
    return np.asarray(np.exp(np.maximum(found.scores, _LOG_FLOOR)) * factors)
