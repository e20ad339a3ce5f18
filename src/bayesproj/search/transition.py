"""How the best axis of two classes leaves Fisher's regime as their means draw together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from bayesproj.criteria.bhattacharyya import rival_pairs
from bayesproj.criteria.diagonal_pairs import diagonalise
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.search.curve import CriterionName, best_axis, log_criterion
from bayesproj.search.result import check_criterion, checked_problem, require_two_gaussians

Kind: TypeAlias = Literal["smooth", "jump", "none"]

_N_SCALES = 97
_WIDEST_GAP = 20.0  # in pooled standard deviations
_NARROWEST_GAP = 0.02  # as a share of the largest difference in variance
#: A turn of this many radians within this range of log scale is a jump. The sharpest smooth turn,
#: a pitchfork, goes as the root of the range, and so stays far below it.
_LEAST_JUMP, _RESOLUTION = 5e-3, 1e-8
#: The fastest turns are narrowed down, each by so many subdivisions at a time.
_SUBDIVISIONS, _PEAKS = 4, 3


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

    kind: Kind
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
    with single_threaded_blas():
        pair, basis = diagonalise(classes, rival_pairs(classes))
        gap = float(np.linalg.norm(pair.differences))
        if not gap:
            raise ValueError("the two means are equal, so there is no gap to scale.")

        def axes_at(logs: Floats) -> Floats:
            pairs = (pair._replace(differences=pair.differences * scale) for scale in np.exp(logs))
            return np.array([best_axis(scaled, criterion) for scaled in pairs])

        narrowest = _NARROWEST_GAP * max(np.abs(pair.first - 1).max(), 1e-3)
        logs = np.linspace(np.log(_WIDEST_GAP / gap), np.log(narrowest / gap), _N_SCALES)
        scales, axes = np.exp(logs), axes_at(logs)
        kind, scale, jump = _classify(axes_at, logs, _angles(axes[:-1], axes[1:]))
        values = np.exp(
            [
                log_criterion(
                    pair._replace(differences=pair.differences * times), axis[None], criterion
                )[0]
                for times, axis in zip(scales, axes, strict=True)
            ]
        )
        if criterion == "bayes":  # on a plateau the curve's value stands above the error
            values = np.minimum(values, classes.priors.min())
        angles = _angles(axes, pair.differences / gap)
        return Transition(kind, scale, jump, scales, axes @ basis[0], angles, values)


def _classify(
    axes_at: Callable[[Floats], Floats], logs: Floats, turns: Floats
) -> tuple[Kind, float | None, float]:
    if turns.sum() < _LEAST_JUMP:
        return "none", None, 0.0
    padded = np.pad(turns, 1)
    peaks = np.flatnonzero((turns >= padded[:-2]) & (turns >= padded[2:]))
    peaks = peaks[np.argsort(-turns[peaks], kind="stable")[:_PEAKS]]
    found = [_steepest(axes_at, logs[peak], logs[peak + 1]) for peak in peaks]
    if jumps := [(scale, turn) for scale, turn in found if turn >= _LEAST_JUMP]:
        return "jump", *max(jumps)
    return "smooth", found[0][0], 0.0


def _steepest(axes_at: Callable[[Floats], Floats], high: float, low: float) -> tuple[float, float]:
    """Close in on the fastest turn: its scale, and the angle that is left at the end."""
    while True:
        logs = np.linspace(high, low, _SUBDIVISIONS + 1)
        axes = axes_at(logs)
        turns = _angles(axes[:-1], axes[1:])
        high, low = logs[turns.argmax()], logs[turns.argmax() + 1]
        if high - low < _RESOLUTION or turns.max() < _LEAST_JUMP / 2:
            return float(np.exp((high + low) / 2)), float(turns.max())


def _angles(first: Floats, second: Floats) -> Floats:
    """Between unit axes, whatever their signs; by the chord, which is accurate for small angles."""
    chords = np.minimum(*(np.linalg.norm(first + sign * second, axis=1) for sign in (1, -1)))
    return np.asarray(2 * np.arcsin(chords / 2))
