"""Reading scattered pixels of a scene, and the pixels around them, without reading the rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices
from bayesproj.runtime.threads import slices
from bayesproj.scenes.labels.placed import PlacedLabels, Stripe, concatenated, stripe_rows
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import Losses
from bayesproj.scenes.reading.reader import Reader, reading
from bayesproj.scenes.reading.scene import Scene
from bayesproj.scenes.reading.workers import in_order

_BATCH_BYTES = 32 * 2**20
_SMALLEST_READ = 64, 256  # a smaller window takes longer to ask for than to read


def labelled_batches(reader: Reader, labels: PlacedLabels) -> Iterator[tuple[int, Stripe]]:
    """The labelled pixels in batches of bounded size, each with the number of rows done so far.

    Sparse stripes are joined up to the height of the scene's blocks, so that no block is decoded
    twice.
    """
    grid, block_height = reader.scene.grid, reader.scene.block[0]
    most = max(_BATCH_BYTES // (reader.pixel_bytes + 32), 1)  # with four indices for each pixel
    held: list[Stripe] = []
    for rows in stripe_rows(grid):
        held.append(labels.stripe(rows))
        count = sum(len(stripe.positions) for stripe in held)
        ends_a_block = rows.stop // block_height > rows.start // block_height
        if ends_a_block or rows.stop == grid.height or 2 * count > most:
            (positions, groups, contested), held = concatenated(held), []
            for part in slices(max(count, 1), most):
                yield rows.stop, Stripe(positions[part], groups[part], contested * (not part.start))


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
                (rows >= 0) & (rows < piece.shape[0]) & (columns >= 0) & (columns < piece.shape[1])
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
