"""Stochastic descent by Adam (Kingma and Ba, 2015). It knows nothing about classes."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from bayesproj.runtime.arrays import Floats

_MOMENTUM, _SQUARES_MEMORY = 0.9, 0.99


def adam(gradient: Callable[[Floats], Floats], rates: Floats, noise: float) -> Iterator[Floats]:
    """Descend from 0 without end, yielding a running mean of the points after each step.

    The mean is steadier than the last point. It is one array, which the next step overwrites.

    Parameters
    ----------
    gradient : a noisy gradient at a point, which may be overwritten
    rates : about how far a step may move each parameter
    noise : gradients below this size move a parameter proportionally less
    """
    point, mean, velocity, squares = np.zeros((4, len(rates)), rates.dtype)
    for step in count(1):
        work = gradient(point)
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
        point -= work
        np.subtract(point, mean, out=work)
        work *= 1 - _MOMENTUM
        mean += work
        yield mean
