"""How large a test statistic may grow by chance alone."""

import numpy as np


def chi_square_bound(freedom: float, surprise: float) -> float:
    """What χ² exceeds with a chance of at most exp(−surprise): Laurent and Massart (2000)."""
    return float(freedom + 2 * np.sqrt(freedom * surprise) + 2 * surprise)
