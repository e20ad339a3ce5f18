"""Where the runs of neighbouring columns may lie, and how many of them a search passes through."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Indices
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.rows import Rows

#: "auto" tries at most this many runs beyond those that are required.
_MOST_AUTOMATIC = 40


class Runs(NamedTuple):
    """The first column of each run that may be chosen, with the required runs first."""

    starts: Indices
    width: int
    n_required: int
    sizes: range


def possible_runs(rows: Rows, settings: SelectionSettings, strict: bool = True) -> Runs:
    """Refuses options that the rows can't meet.

    A training fold is not held `strict`ly to that, since a column may vary only outside it.
    """
    n, width, required = rows.X.shape[1], settings.width, list[int]()
    window, starts = np.ones(width), np.arange(n - width + 1)
    barred = np.isin(np.arange(n), settings.exclude)
    starts = starts[np.convolve(barred, window, "valid")[starts] == 0]
    for column in settings.include:
        if required and column < required[-1] + width:
            continue
        if not len(covering := starts[(starts <= column) & (column < starts + width)]):
            name = rows.names[column] if rows.names else column
            fault = "ruled out" if width == 1 else f"in no run of {width} that can be chosen"
            raise ValueError(f"the feature {name!r} is both required and {fault}.")
        required.append(covering[np.abs(covering + width // 2 - column).argmin()])
        starts = starts[np.abs(starts - required[-1]) >= width]
    if strict:
        varying = (rows.X[0] != rows.X).any(axis=0)
        starts = starts[np.convolve(varying, window, "valid")[starts] > 0]
    tiles = disjoint(starts.tolist(), width)
    # A run overlaps at most two tiles. Runs can slide as long as that leaves room for the rest.
    n_sliding = len(tiles) if width == 1 else (len(tiles) + 1) // 2
    most = (
        len(required) + min(n_sliding, _MOST_AUTOMATIC)
        if settings.size == "auto"
        else settings.size
    )
    if not 1 <= most <= len(required) + len(tiles):
        what = "" if width == 1 else f" runs of {width}"
        raise ValueError(
            f"can't select {max(most, 1)}{what} of n_features={n}: "
            f"{len(required) + len(tiles)} are neither constant nor ruled out."
        )
    if most < len(required):
        raise ValueError(f"{len(required)} features are required, more than the {most} to select.")
    sliding = starts[:: max(width // 10, 1)] if most - len(required) <= n_sliding else starts[:0]
    starts = np.array([*required, *sorted({*tiles, *sliding.tolist()})])
    return Runs(starts, width, len(required), range(max(len(required), 1), most + 1))


def disjoint(starts: Iterable[int], width: int) -> list[int]:
    """Those of the runs that overlap none that comes before them in the list."""
    kept, blocked = [], set[int]()
    for start in starts:
        if start not in blocked:
            kept.append(start)
            blocked.update(range(start - width + 1, start + width))
    return kept
