"""Minimisation of a smooth function by limited-memory BFGS. It knows nothing about classes."""

import math
from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bayesproj.runtime.arrays import Floats

Function: TypeAlias = Callable[[Floats], tuple[float, Floats]]
#: For each recent step: the move, the change in the gradient, and their inner product.
History: TypeAlias = deque[tuple[Floats, Floats, float]]

_MEMORY = 10
#: The constants of the two Wolfe conditions, and the most points that a line search tries.
_SUFFICIENT_DECREASE, _CURVATURE, _TRIALS = 1e-4, 0.9, 12


class Descent(NamedTuple):
    """Where a descent ended, the function's value there, and why it stopped."""

    point: Floats
    value: float
    n_steps: int
    stop: Literal["converged", "step limit"]


class _Iterate(NamedTuple):
    point: Floats
    value: float
    gradient: Floats


def descend(
    function: Function, start: Floats, tolerance: float = 1e-9, max_steps: int = 500
) -> Descent:
    """Descend until two steps in a row each gain less than `tolerance`, or no step gains at all.

    The tolerance is absolute, so on the log of a criterion it is relative to the criterion. The
    first trial moves by a tenth of the length of the start, and none by more than the whole.
    """
    current, n_small_gains = _Iterate(start, *function(start)), 0
    history: History = deque(maxlen=_MEMORY)
    for count in range(max_steps):
        slope, size = _length(current.gradient), _length(current.point)
        if not 1e-150 < slope < np.inf:
            return Descent(current.point, current.value, count, "converged")
        if history:
            direction = _newton_direction(current.gradient, history)
            direction *= min(1.0, size / _length(direction))
        else:
            direction = current.gradient * (-0.1 * size / slope)
        following = _line_search(function, current, direction, tolerance)
        n_small_gains = n_small_gains + 1 if current.value - following.value < tolerance else 0
        if following is current or n_small_gains == 2:
            return Descent(following.point, following.value, count + 1, "converged")
        move = (following.point - current.point).ravel()
        change = (following.gradient - current.gradient).ravel()
        if (curvature := float(move @ change)) > 0:
            history.append((move, change, curvature))
        current = following
    return Descent(current.point, current.value, max_steps, "step limit")


def _length(array: Floats) -> float:
    return math.sqrt(np.vdot(array, array))


def _newton_direction(gradient: Floats, history: History) -> Floats:
    """The quasi-Newton direction, by the two-loop recursion."""
    direction = -gradient.ravel()
    amounts = []
    for move, change, curvature in reversed(history):
        amounts.append(move.dot(direction) / curvature)
        direction -= amounts[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / change.dot(change)
    for move, change, curvature in history:
        direction += (amounts.pop() - change.dot(direction) / curvature) * move
    return direction.reshape(gradient.shape)


def _line_search(
    function: Function, current: _Iterate, direction: Floats, tolerance: float
) -> _Iterate:
    """A point that meets the weak Wolfe conditions; else the lowest found, perhaps `current`."""
    slope = float(np.vdot(current.gradient, direction))
    best, length, too_long = current, 1.0, False
    for _ in range(_TRIALS):
        if not -length * slope > tolerance / 100:  # no shorter step can gain enough to matter
            break
        point = current.point + length * direction
        try:
            value, gradient = function(point)
        except np.linalg.LinAlgError:  # the step lost rank
            value, gradient = np.inf, current.gradient
        if value <= current.value + _SUFFICIENT_DECREASE * length * slope and value < best.value:
            best = _Iterate(point, value, gradient)
            if too_long or np.vdot(gradient, direction) >= _CURVATURE * slope:
                break
            length *= 3
        elif best is not current:
            break
        else:
            too_long, excess = True, value - current.value - length * slope
            parabola = -slope * length / (2 * excess) if 0 < excess < np.inf else 0.0
            length *= min(max(parabola, 0.1), 0.5)
    return best
