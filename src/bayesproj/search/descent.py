"""Minimisation by limited-memory BFGS or by Adam. It knows nothing about Gaussians."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from bayesproj.criteria.chain import Objective
from bayesproj.runtime.arrays import Floats

_MEMORY = 10
#: Descents that end closer together than this have reached the same optimum.
_SAME_VALUE = 1e-6
_MOMENTUM, _SQUARES_MEMORY = 0.9, 0.99


class Descent(NamedTuple):
    """Where a descent ended, the function's value there, and why it stopped."""

    point: Floats
    value: float
    n_steps: int = 0
    stop: Literal["converged", "step limit"] = "converged"


def descend(
    function: Objective,
    point: Floats,
    tolerance: float = 1e-9,
    max_steps: int = 500,
) -> Descent:
    """Descend until two steps in a row each gain less than `tolerance`, or no step can gain.

    The tolerance is absolute, so on the log of a criterion it is relative to the criterion. The
    first trial moves by a tenth of the length of the point, and none by more than all of it. A
    trial that does not lower the value is shortened.
    """
    (value, gradient), n_small_gains = function(point), 0
    history = deque[tuple[Floats, Floats, float]](maxlen=_MEMORY)
    for n_steps in range(max_steps):
        move = _newton_step(gradient, history)
        reach = np.sqrt(np.vdot(point, point) / (np.vdot(move, move) + 1e-300))
        move *= min(reach, 1) if history else reach / 10
        while (slope := np.vdot(gradient, move)) < -tolerance / 100:
            try:
                new_value, new_gradient = function(point + move)
            except np.linalg.LinAlgError:  # the trial lost rank
                new_value = np.inf
            if (gain := value - new_value) > 0:
                break
            move *= max(slope / (2 * (slope + gain)), 0.1)  # to the bottom of a parabola
        else:
            return Descent(point, value, n_steps)
        if (curvature := np.vdot(move, change := new_gradient - gradient)) > 0:
            history.append((move, change, float(curvature)))
        point, value, gradient = point + move, new_value, new_gradient
        if (n_small_gains := n_small_gains + 1 if gain < tolerance else 0) == 2:
            return Descent(point, value, n_steps + 1)
    return Descent(point, value, max_steps, "step limit")


def best_basins(
    function: Objective,
    starts: list[Floats],
    finalists: int,
    max_steps: int = 300,
    warm_up_steps: int = 12,
    tolerance: float = 1e-10,
) -> list[Descent]:
    """The multi-start search: the distinct optima of the most promising starts, best first.

    Every start takes the warm-up steps, and the best `finalists` go on for up to `max_steps`.
    """
    if len(starts) > finalists:
        rough = max(tolerance, 1e-5)
        warm = distinct([descend(function, start, rough, warm_up_steps) for start in starts])
        starts = [orthonormal(found.point) for found in warm[:finalists]]
    else:
        max_steps += warm_up_steps
    return distinct([descend(function, start, tolerance, max_steps) for start in starts])


def distinct(descents: list[Descent]) -> list[Descent]:
    """The descents in order of value, without those that reached the same optimum as another."""
    kept: list[Descent] = []
    for found in sorted(descents, key=lambda found: found.value):
        if not kept or found.value > kept[-1].value + _SAME_VALUE:
            kept.append(found)
    return kept


def orthonormal(axes: Floats) -> Floats:
    """The orthonormal rows nearest to the given ones."""
    left, _, right = np.linalg.svd(axes, full_matrices=False)
    return np.asarray(left @ right)


def _newton_step(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """By the two-loop recursion, from recent moves, changes of gradient and their products."""
    step, amounts = -gradient, []
    for move, change, curvature in reversed(history):
        amounts.append(np.vdot(move, step) / curvature)
        step -= amounts[-1] * change
    if history:
        step *= history[-1][2] / np.vdot(history[-1][1], history[-1][1])
    for move, change, curvature in history:
        step += (amounts.pop() - np.vdot(change, step) / curvature) * move
    return step


def adam(gradient: Callable[[], Floats], rates: Floats, noise: float) -> Iterator[Floats]:
    """Yield steps without end. The caller subtracts each from its point before asking for the next.

    Parameters
    ----------
    gradient : gives a noisy gradient at the caller's point, in an array that becomes the step
    rates : about how far a step may move each parameter
    noise : gradients below this size move a parameter proportionally less
    """
    velocity, squares = np.zeros((2, len(rates)), rates.dtype)
    for step in count(1):
        work = gradient()
        velocity *= _MOMENTUM
        velocity += work
        work *= work
        work += 1e-30  # keeps `squares` from decaying into subnormal numbers, which are slow
        squares *= _SQUARES_MEMORY
        squares += work
        np.sqrt(squares, out=work)
        correction = ((1 - _SQUARES_MEMORY**step) / (1 - _SQUARES_MEMORY)) ** 0.5
        work += noise * correction
        np.divide(velocity, work, out=work)
        work *= rates
        work *= correction * (1 - _MOMENTUM) / (1 - _MOMENTUM**step)
        yield work
