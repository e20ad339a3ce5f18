"""Codes: numbers that people and programs write in place of a missing one."""

import numpy as np

from bayesproj.runtime.arrays import Floats, Mask

#: Past this, squares overflow.
LARGEST = 1e150
_FLOAT32_LIMIT = (3.4e38, 3.403e38)
_NINES = [10.0**digits - 1 for digits in range(3, 10)]
_TYPE_LIMITS = [-(2.0**31), -32768, -32767, 32767, 65535, 2.0**31 - 1, 2.0**32 - 1]
_LARGE_CODES = [*_NINES, *np.negative(_NINES), *_TYPE_LIMITS]
#: Those that a model expects without having seen them. Values as small as -99 may be true in new
#: rows, as reflectances over water are.
EXPECTED_CODES = np.array([*_LARGE_CODES, -_FLOAT32_LIMIT[0], _FLOAT32_LIMIT[0]])
#: These are codes only where they repeat, and many other values are all above 0.
SMALL_CODES = (-1, -9)


def is_code(values: Floats) -> Mask:
    """Which values are conventional codes, infinity, or the limit of a floating-point type."""
    values = values.astype(np.float64)
    sizes = np.abs(values)
    at_limit = (sizes >= _FLOAT32_LIMIT[0]) & (sizes <= _FLOAT32_LIMIT[1])
    return np.asarray(np.isin(values, [-99, *_LARGE_CODES]) | at_limit | (sizes > LARGEST))


def looks_like_code(value: float) -> bool:
    """Whether a number is negative or, as in questionnaires, written in 7s, 8s and 9s."""
    return value < 0 or set(f"{value:g}") <= set("789.")


def conventional_codes(values: Floats) -> Mask:
    """Those of a column that lie a span beyond its other values, or below 0 when they never do."""
    values, codes = values.astype(np.float64), is_code(values)
    rest = values[~codes & ~np.isnan(values)]
    if not len(rest):
        return codes
    low, high = rest.min(), rest.max()
    beyond = (values < 2 * low - high) | (values > 2 * high - low) | ((values < 0) & (low >= 0))
    return np.asarray(codes & beyond)
