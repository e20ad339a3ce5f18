"""Limited-memory BFGS on a callable. It knows nothing about classes.

SciPy's took about as long over a descent, and ended no lower. But importing it takes 0.3 s, which
is longer than most fits, and a descent on sampled points must be watched at every step.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bayesproj.runtime.arrays import Floats

Function: TypeAlias = Callable[[Floats], tuple[float, Floats]]
Stop: TypeAlias = Literal["converged", "step limit"]

_MEMORY = 10
_SUFFICIENT_DECREASE = 1e-4
_CURVATURE = 0.9
_TRIALS = 12


class Step(NamedTuple):
    point: Floats
    value: float
    gradient: Floats


class Descent(NamedTuple):
    point: Floats
    value: float
    n_steps: int
    stop: Stop


def steps(function: Function, start: Floats, first_move: float = 0.1) -> Iterator[Step]:
    """Yield the start, then each better point, until no step lowers the value.

    The first trial moves by `first_move` times the norm of the start.
    """
    current = Step(start, *function(start))
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    while True:
        yield current
        slope = _length(current.gradient)
        if not 1e-150 < slope < np.inf:
            return
        size = _length(current.point)
        if history:
            direction = _newton_direction(current.gradient, history)
            direction *= min(1.0, size / _length(direction))
        else:
            direction = current.gradient * (-first_move * size / slope)
        following = _line_search(function, current, direction)
        if following is None:
            return
        move = (following.point - current.point).ravel()
        change = (following.gradient - current.gradient).ravel()
        if (curvature := float(move @ change)) > 0:
            history.append((move, change, curvature))
        current = following


def descend(
    function: Function, start: Floats, tolerance: float = 1e-9, max_steps: int = 500
) -> Descent:
    """Descend until two steps in a row each gain less than `tolerance`.

    The tolerance is absolute, so on the log of a criterion it is relative to the criterion.
    """
    previous, idle = np.inf, 0
    for count, step in enumerate(steps(function, start)):
        idle = idle + 1 if previous - step.value < tolerance else 0
        previous = step.value
        if idle == 2:
            break
        if count == max_steps:
            return Descent(step.point, step.value, count, "step limit")
    return Descent(step.point, step.value, count, "converged")


def _length(array: Floats) -> float:
    return math.sqrt(np.vdot(array, array))


def _newton_direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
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


def _line_search(function: Function, current: Step, direction: Floats) -> Step | None:
    """A step that meets the weak Wolfe conditions, or else the best that lowers the value."""
    slope = float(np.vdot(current.gradient, direction))
    if not slope < -1e-15 * abs(current.value):
        return None
    best, length, too_long = None, 1.0, False
    for _ in range(_TRIALS):
        point = current.point + length * direction
        try:
            value, gradient = function(point)
        except np.linalg.LinAlgError:  # the step lost rank
            value, gradient = np.inf, current.gradient
        excess = value - current.value - length * slope
        if value <= current.value + _SUFFICIENT_DECREASE * length * slope and (
            best is None or value < best.value
        ):
            best = Step(point, value, gradient)
            if too_long or np.vdot(gradient, direction) >= _CURVATURE * slope:
                break
            length *= 3
        elif best is not None:
            break
        else:
            too_long = True
            parabola = -slope * length / (2 * excess) if 0 < excess < np.inf else 0.0
            length *= min(max(parabola, 0.1), 0.5)
    return best
