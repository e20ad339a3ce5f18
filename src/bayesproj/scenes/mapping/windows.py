"""Running a function over every pixel of a scene: in windows, on every core, in bounded memory."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices
from bayesproj.scenes.mapping.seams import Seams
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import N_CAUSES
from bayesproj.scenes.reading.reader import PIECE_BYTES, Pixels, Reader
from bayesproj.scenes.reading.workers import in_order

Result = TypeVar("Result")
#: One array (bands, rows, columns) for each layer.
LayerValues: TypeAlias = list[NDArray[Any]]

_LARGEST_WINDOW_BYTES = 64 * 2**20  # of the pixels read and the layers made, together
_SIDE_PER_HALO = 16  # the overlaps, which are rendered twice, are then an eighth of a window


class Layer(NamedTuple):
    """One output: the names of its bands, their type, and their value at an unusable pixel."""

    bands: Sequence[str]
    dtype: np.dtype[Any]
    nodata: float


class Renderer(NamedTuple):
    """`render` turns a rectangle of pixels into layers. A pixel depends on those within `halo`."""

    layers: Sequence[Layer]
    render: Callable[[Pixels], LayerValues]
    halo: int = 0


def plan_windows(reader: Reader, renderer: Renderer) -> list[Window]:
    """Equal windows in reading order, which decode each block of the scene once where they can."""
    grid, (height, width) = reader.scene.grid, reader.scene.block
    least = _SIDE_PER_HALO * renderer.halo
    height, width = (side * max(-(-least // side), 1) for side in (height, width))
    wanted = max(PIECE_BYTES // (height * width * reader.pixel_bytes), 1)
    across = min(wanted, -(-grid.width // width))
    height, width = min(height * (wanted // across), grid.height), min(width * across, grid.width)
    made = sum(len(layer.bands) * layer.dtype.itemsize for layer in renderer.layers)
    most = _LARGEST_WINDOW_BYTES // (reader.pixel_bytes + made)
    parts = -(-height * width // most)
    return grid.whole.split(-(-height // parts), min(width, most))


def render_all(
    reader: Reader,
    renderer: Renderer,
    windows: Sequence[Window],
    finish: Callable[[Window, LayerValues], Result],
    use: Callable[[Result], None] = lambda result: None,
) -> Indices:
    """Render every pixel once, and return how many were lost for each cause.

    Each part of the result goes to `finish` on its own thread, and from there to `use` in order.
    """
    seams = Seams(reader, windows, renderer.halo)

    def work(window: Window) -> tuple[list[Result], Indices]:
        pixels, held, done = seams.read(window)
        counts = np.zeros(N_CAUSES, np.intp)
        if 0 in done.shape:
            return [], counts
        if pixels.lost is not None:
            counts += count_codes(pixels.lost[done.within(held)], N_CAUSES)
        else:
            counts[0] = done.shape[0] * done.shape[1]
        if counts[0]:
            planes = [plane[:, *done.within(held)] for plane in renderer.render(pixels)]
        else:
            planes = [
                np.full((len(layer.bands), *done.shape), layer.nodata, layer.dtype)
                for layer in renderer.layers
            ]
        return [finish(done, planes)], counts

    totals = np.zeros(N_CAUSES, np.intp)
    with in_order(work, windows) as results:
        for finished, counts in results:
            totals += counts
            for result in finished:
                use(result)
    return totals


def count_codes(codes: NDArray[Any], n_codes: int) -> Indices:
    """How often each code occurs. A few passes over bytes beat widening them eightfold."""
    if n_codes > 32:
        return np.bincount(codes.ravel(), minlength=n_codes)
    return np.array([np.count_nonzero(codes == code) for code in range(n_codes)])
