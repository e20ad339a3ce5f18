"""A look at a scene that costs little beside reading it all."""

import math

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.scenes.reading.grid import Window, golden_steps
from bayesproj.scenes.reading.reader import PIECE_BYTES, Reader, reading
from bayesproj.scenes.reading.scene import Scene

#: The shares of a scene's blocks that a first look reads, and one that must be sure.
GLANCE, SURVEY = 1 / 25, 1 / 4

_PIXELS = 8192  # of which a look takes the same share


def probes(reader: Reader, share: float) -> list[Window]:
    """About that share of the blocks in the scene's extent, spread evenly; more if they are small.

    A block is decoded whole however little of it is read.
    """
    scene = reader.scene
    blocks = [
        window for window in scene.grid.whole.split(*scene.block) if window.meets(scene.extent)
    ]
    cheap = min(PIECE_BYTES // (math.prod(scene.block) * reader.pixel_bytes), 16)
    count = min(max(len(blocks), max(cheap, 2) / GLANCE), 1000) * share
    chosen = np.unique((golden_steps(round(count)) * len(blocks)).astype(int))
    return [reader.pieces(blocks[at].clipped_to(scene.extent))[0] for at in chosen]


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
