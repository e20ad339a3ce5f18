"""The size of window in which a scene's files are cheapest to read."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.scenes.reading.bands import Band, BandSource
from bayesproj.scenes.reading.grid import Grid
from bayesproj.scenes.reading.resampling import Resampling


class Blocking(NamedTuple):
    """The rows and columns to read together, and what GDAL must cache to decode nothing twice.

    `row_bytes` is 0 if such windows cut through no source's blocks. Otherwise it is the size of
    all the blocks that a row of windows touches.
    """

    block: tuple[int, int]
    row_bytes: int


def blocking(
    bands: Iterable[Band], resampling: Mapping[BandSource, Resampling], grid: Grid
) -> Blocking:
    """Windows that hold whole blocks of every file if possible, or else of most of the data."""
    pixel_bytes: Counter[BandSource] = Counter()
    for tile in (tile for band in bands for tile in band.tiles):
        pixel_bytes[tile.source] += tile.dtype.itemsize
    sources, whole = list(pixel_bytes), np.array(grid.whole.shape)
    own = np.array([source.block for source in sources])
    blocks = (own * [resampling[source].steps for source in sources]).round().clip(1, whole)
    corners = np.array([[span.start for span in resampling[each].extent] for each in sources])

    def cut_by(window: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(((window % blocks != 0) | (corners % blocks != 0)) & (window < whole))

    line_bytes = np.array([pixel_bytes[source] * source.grid.width for source in sources])
    if cut_by(window := blocks.max(axis=0)).any():
        sizes = line_bytes * [source.grid.height for source in sources]
        bulk = max(blocks, key=lambda one: sizes[(blocks == one).all(axis=1)].sum())
        window = bulk if bulk[1] < grid.width else window  # strips would cut every tile many times
    # Each read has a fixed cost, so a scene of many files needs taller windows.
    window = window * (np.ceil(1000 * (len(sources) - 1) / window.prod()).clip(1), 1)
    rows = (np.ceil(window[0] / blocks[:, 0]) + cut_by(window)[:, 0]) * own[:, 0]
    cached = int(rows @ line_bytes) if cut_by(window).any() else 0
    return Blocking((int(min(window[0], grid.height)), int(window[1])), cached)
