"""How the best axis of two classes leaves Fisher's regime as their means draw together."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesproj.criteria.bhattacharyya import rival_pairs
from bayesproj.criteria.pair_error import diagonalise
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.search.best import check_criterion, checked_problem, require_two_gaussians
from bayesproj.search.curve import CriterionName, best_axis, log_criterion

_N_SCALES = 97
_WIDEST_GAP = 20.0  # in pooled standard deviations
_NARROWEST_GAP = 0.02  # as a share of the largest difference in variance
#: A turn of this many radians within this range of log scale is a jump. The sharpest smooth turn,
#: a pitchfork, goes as the root of the range, and so stays far below it.
_LEAST_JUMP, _RESOLUTION = 5e-3, 1e-8


@dataclass(frozen=True, eq=False)
class Transition:
    """The best axis as the gap between the means is multiplied by each of `scales`.

    Attributes
    ----------
    kind : "jump" if the axis moves at once, "smooth" if it turns, "none" if it stays where it is
    scale : where it jumps or else turns fastest; None if it does neither. Above it the means
        decide the axis, and below it the covariances. The given classes are at scale 1.
    jump : the angle of the jump in radians, or 0
    scales : (s,) decreasing
    axes : (s, n) the best axis at each scale, with unit variance under the average covariance
    angles : (s,) from Fisher's axis, in radians, measured where the average covariance is I
    values : (s,) the criterion on each axis
    """

    kind: Literal["smooth", "jump", "none"]
    scale: float | None
    jump: float
    scales: Floats
    axes: Floats
    angles: Floats
    values: Floats


def transition(classes: GaussianClasses, criterion: CriterionName = "bhattacharyya") -> Transition:
    """Follow the globally best single axis of two Gaussians from far apart to equal means.

    Parameters
    ----------
    classes : two Gaussians
    criterion : "bhattacharyya" or "bayes"

    Returns
    -------
    Transition
        The axis at each scale of the gap, and whether and where it jumps.

    References
    ----------
    Y.-K. Noh, J. Hamm and D. D. Lee, *Perturbation Methods for Discriminant Analysis*.
    """
    check_criterion(criterion)
    classes = checked_problem(classes, 1)
    require_two_gaussians(classes, "the transition", "Pass one pair of classes at a time.")
    pair, (basis,) = diagonalise(classes, rival_pairs(classes))
    if not (gap := float(np.linalg.norm(pair.differences))):
        raise ValueError("the two means are equal, so there is no gap to scale.")

    def optima(scales: Floats) -> tuple[Floats, Floats, Floats]:
        """The best axis and its log criterion at each scale, and the turn to the next axis."""
        pairs = [pair._replace(differences=pair.differences * scale) for scale in scales]
        axes = np.array([best_axis(each, criterion) for each in pairs])
        logs = [
            log_criterion(one, x[None], criterion)[0] for one, x in zip(pairs, axes, strict=True)
        ]
        return axes, np.array(logs), _angles(axes[:-1], axes[1:])

    narrowest = _NARROWEST_GAP * max(np.abs(pair.first - 1).max(), 1e-3)
    scales = np.geomspace(_WIDEST_GAP, narrowest, _N_SCALES) / gap
    axes, logs, turns = optima(scales)
    # On a plateau the curve's value stands above the error.
    values = np.minimum(np.exp(logs), classes.priors.min() if criterion == "bayes" else np.inf)
    path = scales, axes @ basis, _angles(axes, pair.differences / gap), values
    if turns.sum() < _LEAST_JUMP:
        return Transition("none", None, 0.0, *path)

    def steepest(at: int) -> tuple[float, float]:
        """Close in on the turn after this scale. A jump is one whose angle does not shrink."""
        ends, turn = scales[at : at + 2], np.inf
        while turn >= _LEAST_JUMP and ends[0] / ends[1] > 1 + _RESOLUTION:
            angles = optima(finer := np.geomspace(ends[0], ends[1], 5))[2]
            ends, turn = finer[angles.argmax() :][:2], float(angles.max())
        return float(ends.mean()), turn

    peaks = np.flatnonzero((turns >= np.roll(turns, 1)) & (turns >= np.roll(turns, -1)))
    found = list(map(steepest, peaks[np.argsort(-turns[peaks], kind="stable")[:3]]))
    if jumps := [(scale, turn) for scale, turn in found if turn >= _LEAST_JUMP]:
        return Transition("jump", *max(jumps), *path)
    return Transition("smooth", found[0][0], 0.0, *path)


def _angles(first: Floats, second: Floats) -> Floats:
    """Between unit axes, whatever their signs; by the chord, which is accurate for small angles."""
    chords = np.minimum(*(np.linalg.norm(first + sign * second, axis=1) for sign in (1, -1)))
    return np.asarray(2 * np.arcsin(chords / 2))
