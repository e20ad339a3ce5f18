"""The pixels around labelled ones, from which their context is worked out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices
from bayesproj.scenes.labels.stripes import pixels_at
from bayesproj.scenes.reading.reader import reading
from bayesproj.scenes.reading.scene import Scene


def surroundings(
    scene: Scene, positions: Indices, rows: Indices, radius: int
) -> tuple[NDArray[Any], Indices]:
    """The true values of the pixels within `radius` of `positions[rows]`, and where each lies.

    That is an index into the values, (rows, 2 × radius + 1, 2 × radius + 1), which is -1 at a
    pixel that is lost or beyond the scene.
    """
    height, width, _ = scene.shape
    steps = np.arange(-radius, radius + 1)
    down, across = np.divmod(positions[rows][:, None, None], width)
    down, across = down + steps[:, None], across + steps
    inside = (down >= 0) & (down < height) & (across >= 0) & (across < width)
    wanted, found = np.unique((down * width + across)[inside], return_inverse=True)
    with reading(scene) as reader:
        values, lost = pixels_at(reader, wanted)
    usable = lost == 0
    index = np.full(inside.shape, -1)
    index[inside] = np.where(usable, usable.cumsum() - 1, -1)[found]
    return scene.calibrated(values[usable]), index
