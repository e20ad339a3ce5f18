"""Reading scattered pixels of a scene, and the pixels around them, without reading the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Floats, Indices, slices
from bayesproj.scenes.reading.grid import Grid, Window
from bayesproj.scenes.reading.missing import Losses
from bayesproj.scenes.reading.reader import Reader, reading
from bayesproj.scenes.reading.scene import Scene
from bayesproj.scenes.reading.workers import in_order

MOST_BYTES = 64 * 2**20  # of the pixels that are worked on at once
_STRIPE_PIXELS = 2**21
_SMALLEST_READ = 64, 256  # a smaller window takes longer to ask for than to read


def stripe_rows(grid: Grid) -> list[slice]:
    """The rows of stripes that cover a grid. Like tiles, they are a power of two high."""
    return slices(grid.height, 2 ** max((_STRIPE_PIXELS // grid.width).bit_length() - 1, 0))


def pixel_centres(positions: Indices, grid: Grid) -> Floats:
    """(x, y) of the centres of some pixels."""
    return grid.to_ground(np.column_stack(np.divmod(positions, grid.width)[::-1]) + 0.5)


def pixels_at(reader: Reader, positions: Indices) -> tuple[NDArray[Any], Losses]:
    """The stored values at some pixels, given in reading order, and why any is unusable."""
    down, across = np.divmod(positions, reader.scene.grid.width)
    X = np.empty((len(positions), len(reader.scene.bands)), reader.dtype)
    lost = np.zeros(len(positions), np.uint8)
    height, width = (
        -(-least // side) * side
        for least, side in zip(_SMALLEST_READ, reader.scene.block, strict=True)
    )
    cells = (down // height - down[0] // height) * (across.max() // width + 1) + across // width
    order = np.argsort(cells.astype(np.min_scalar_type(cells.max())), kind="stable")

    def fetch(own: Indices) -> None:
        ys, xs = down[own], across[own]
        box = Window(slice(int(ys[0]), int(ys[-1]) + 1), slice(int(xs.min()), int(xs.max()) + 1))
        for piece in reader.pieces(box):
            rows, columns = ys - piece.rows.start, xs - piece.columns.start
            inside = (
                (np.minimum(rows, columns) >= 0)
                & (ys < piece.rows.stop)
                & (xs < piece.columns.stop)
            )
            if inside.any():
                values, causes = reader.read(piece)
                X[own[inside]] = values[rows[inside], columns[inside]]
                if causes is not None:
                    lost[own[inside]] = causes[rows[inside], columns[inside]]

    with in_order(fetch, np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)) as done:
        list(done)
    return X, lost


def neighbourhoods(
    scene: Scene, positions: Indices, radius: int
) -> tuple[Indices, NDArray[Any], Indices]:
    """The usable pixels within `radius` of some pixels: their positions, values and an index.

    The index, of shape (pixels, 2 × radius + 1, 2 × radius + 1), points into the first two. It is
    -1 where a neighbour is unusable or beyond the scene.
    """
    height, width, _ = scene.shape
    steps = np.arange(-radius, radius + 1)
    down, across = np.divmod(positions[:, None, None], width)
    down, across = down + steps[:, None], across + steps
    inside = (down >= 0) & (down < height) & (across >= 0) & (across < width)
    wanted, found = np.unique((down * width + across)[inside], return_inverse=True)
    with reading(scene) as reader:
        values, lost = pixels_at(reader, wanted)
    usable = lost == 0
    index = np.full(inside.shape, -1)
    index[inside] = np.where(usable, usable.cumsum() - 1, -1)[found]
    return wanted[usable], scene.calibrated(values[usable]), index
