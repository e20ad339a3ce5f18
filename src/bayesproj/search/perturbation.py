"""Noh, Hamm and Lee's corrections to Fukunaga's and Fisher's axes, and the change between them.

Everything here is on the pair's own axes, where Σ₁ = I + E and Σ₂ = I − E with E diagonal, so
Fukunaga's eigenvectors are the unit vectors and Fisher's axis is the gap Δ itself.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesproj.criteria.bhattacharyya import rival_pairs
from bayesproj.criteria.pair_error import DiagonalPairs, diagonalise
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.search.best import (
    Projection,
    check_criterion,
    checked_problem,
    require_two_gaussians,
)
from bayesproj.search.curve import CriterionName, best_axis, log_criterion
from bayesproj.search.starts import canonical

_REPEATED = 1e-10  # eigenvalues whose ratio is this near 1 count as equal
_N_SCALES = 97
_WIDEST_GAP = 20.0  # in pooled standard deviations
_NARROWEST_GAP = 0.02  # as a share of the largest difference in variance
#: A turn of this many radians within this range of log scale is a jump. The sharpest smooth turn,
#: a pitchfork, goes as the root of the range, and so stays far below it.
_LEAST_JUMP, _RESOLUTION = 5e-3, 1e-8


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
    if around not in ("auto", "fisher", "fukunaga"):
        raise ValueError(f'around must be "auto", "fisher" or "fukunaga", not {around!r}.')
    classes = checked_problem(classes, k)
    require_two_gaussians(
        classes, "the perturbation solver", 'Use solver="auto", or the function best_projection.'
    )
    pair, basis = diagonalise(classes, rival_pairs(classes))
    expansions = {"fisher": around_fisher, "fukunaga": around_fukunaga}
    axes = best_of(
        pair, [expansions[name](pair, k) for name in expansions if around in (name, "auto")]
    )
    bound = float(np.exp(pair.log_weights.mean() - distance(pair, axes)))
    components = canonical(classes, np.linalg.qr(axes.T)[0].T @ basis[0])
    return Projection(components, bound, "expansion", "bhattacharyya")


def distance(pair: DiagonalPairs, axes: Floats) -> float:
    """The Bhattacharyya distance on the span of the axes (k, n)."""
    basis = np.linalg.qr(axes.T)[0].T
    logs = [np.linalg.slogdet((basis * part) @ basis.T)[1] for part in pair[:2]]
    return float(((basis @ pair.differences[0]) ** 2).sum() / 8 - sum(logs) / 4)


def best_of(pair: DiagonalPairs, candidates: list[Floats]) -> Floats:
    """The axes with the largest distance; of equals, the first."""
    return max(candidates, key=lambda axes: distance(pair, axes))


def eigenvector_axes(pair: DiagonalPairs, k: int) -> Floats:
    """The k eigenvectors with the largest distance. With equal means these are Fukunaga's axes."""
    distances = pair.differences[0] ** 2 / 8 - np.log(pair.first[0] * pair.second[0]) / 4
    return np.eye(len(distances))[np.argsort(-distances, kind="stable")[:k]]


def around_fukunaga(pair: DiagonalPairs, k: int) -> Floats:
    """k axes, one at a time: the better extreme eigenvector of those left, corrected among them."""
    excess, differences = np.log(pair.first[0] / pair.second[0]), np.abs(pair.differences[0])
    left, axes = np.ones(len(differences), bool), np.empty((0, len(differences)))
    for _ in range(k):
        options = []
        for extreme in excess[left][[-1, 0]]:
            tied = np.flatnonzero(left & (np.abs(excess - extreme) <= _REPEATED))
            index = tied[differences[tied].argmax()]
            options.append((index, np.vstack([axes, corrected_eigenvector(pair, index, left)])))
        index, axes = max(options, key=lambda option: distance(pair, option[1]))
        left[index] = False
    return best_of(pair, [axes, eigenvector_axes(pair, k)])


def corrected_eigenvector(pair: DiagonalPairs, index: int, among: Mask) -> Floats:
    """Equation 3, with the right factor, for an eigenvector that is extreme `among` the others:

        w = φ_n + (4 λ_n / (λ_n − 1)) Σ_k φ_k (φ_kᵀ S_B φ_n) / (λ_n − λ_k + shift).

    `shift` is the eigenvalue's own first-order move. It changes w only at the order of the error,
    and gives the limits of degenerate perturbation theory when λ_k → λ_n and when λ_n → 1.
    """
    lengths = np.sqrt(pair.second[0])  # the paper has φᵀ Σ₂ φ = 1
    ratios, differences = pair.first[0] / pair.second[0], pair.differences[0] / lengths
    ratio, gap = ratios[index], differences[index]
    divisors = np.abs((ratio - 1) * (ratio - ratios)) + ratio * gap**2
    axis = np.divide(
        ratio * gap * differences,
        divisors,
        out=np.zeros(len(differences)),
        where=among & (divisors > 0),
    )
    axis[index] = 1
    return np.asarray(axis / lengths / np.linalg.norm(axis / lengths))


def around_fisher(pair: DiagonalPairs, k: int) -> Floats:
    """Fisher's axis, corrected, then deflation. Equal means leave only Fukunaga's expansion."""
    size = float(np.linalg.norm(pair.differences[0]))
    if size < 1e-100:
        return around_fukunaga(pair, k)
    fisher = pair.differences / size
    firsts = corrected_fisher_axis(pair)[None], fisher
    return best_of(pair, [completed(pair, first, k) for first in firsts])


def corrected_fisher_axis(pair: DiagonalPairs) -> Floats:
    """w = w₀ + 4e (E − e I) w₀ / (‖Δ‖² (1 − e²)), with w₀ = Δ / ‖Δ‖ and e = w₀ᵀ E w₀."""
    size = np.linalg.norm(pair.differences[0])
    fisher, excess = pair.differences[0] / size, (pair.first[0] - pair.second[0]) / 2
    along = fisher**2 @ excess
    variances = (fisher**2 @ pair.first[0]) * (fisher**2 @ pair.second[0])
    axis = size**2 * variances * fisher + 4 * along * (excess - along) * fisher
    axis /= np.abs(axis).max()
    return np.asarray(axis / np.linalg.norm(axis))


def completed(pair: DiagonalPairs, axes: Floats, k: int) -> Floats:
    """The axes, made up to k by deflation: Fukunaga's expansion in their complement."""
    if len(axes) == k:
        return axes
    complement = np.linalg.qr(axes.T, mode="complete")[0].T[len(axes) :]
    basis = np.linalg.eigh((complement * pair.first) @ complement.T)[1].T @ complement
    first, second = pair.first @ basis.T**2, pair.second @ basis.T**2
    rest = DiagonalPairs(first, second, pair.differences @ basis.T, pair.log_weights)
    return np.vstack([axes, around_fukunaga(rest, k - len(axes)) @ basis])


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
