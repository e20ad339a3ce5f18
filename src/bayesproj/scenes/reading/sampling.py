"""A look at a scene that costs little beside reading it all."""

import math

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.reader import PIECE_BYTES, Reader, reading
from bayesproj.scenes.reading.scene import Scene

#: The shares of a scene's blocks that a first look reads, and one that must be sure.
GLANCE, SURVEY = 1 / 25, 1 / 4

_PIXELS = 8192  # of which a look takes the same share
_PLASTIC = 1.324717957244746  # its powers step over a plane as the golden ratio does along a line


def probes(reader: Reader, share: float) -> list[Window]:
    """About that share of the blocks in the scene's extent, spread evenly; more if they are small.

    A block is decoded whole however little of it is read.
    """
    scene = reader.scene
    (rows, columns), (height, width) = scene.extent, scene.block
    tops, lefts = (
        np.unique(
            np.arange(span.start // side * side, span.stop + side, side).clip(span.start, span.stop)
        ).tolist()
        for span, side in ((rows, height), (columns, width))
    )
    shape = len(tops) - 1, len(lefts) - 1
    cheap = min(PIECE_BYTES // (height * width * reader.pixel_bytes), 16)
    count = min(max(shape[0] * shape[1] * share, max(cheap, 2) * share / GLANCE), 1000 * share)
    steps = (0.5 + np.arange(round(count))[:, None] / [_PLASTIC, _PLASTIC**2]) % 1
    cells = np.unique((steps * shape).astype(int), axis=0).tolist()
    windows = [Window(slice(*tops[i : i + 2]), slice(*lefts[j : j + 2])) for i, j in cells]
    return [reader.pieces(window)[0] for window in windows]


def sample_pixels(scene: Scene, share: float = SURVEY) -> Floats:
    """The true values of some usable pixels, from that share of the scene's blocks."""
    rng, found = np.random.default_rng(0), []
    with reading(scene) as reader:
        for window in (windows := probes(reader, share)):
            values, lost = reader.read(window)
            height, width = window.shape
            size = min(math.ceil(_PIXELS * share / len(windows)), height * width)
            at = np.divmod(rng.choice(height * width, size, replace=False, shuffle=False), width)
            found.append(values[at] if lost is None else values[at][lost[at] == 0])
    return scene.calibrated(np.concatenate(found)).astype(np.float64)
