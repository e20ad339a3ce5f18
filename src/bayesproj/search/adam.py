"""Stochastic descent by Adam (Kingma and Ba, 2015). It knows nothing about classes."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from bayesproj.runtime.arrays import Floats

_MOMENTUM, _SQUARES_MEMORY = 0.9, 0.99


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
