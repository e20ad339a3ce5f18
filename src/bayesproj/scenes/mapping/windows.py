"""Running a function over every pixel of a scene: in windows, on every core, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.threads import mark_worker, single_threaded_blas
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.reader import PIECE_BYTES, Pixels, Reader

Task = TypeVar("Task")
Result = TypeVar("Result")
#: Called with the pixels done and the pixels in all.
Progress: TypeAlias = Callable[[int, int], None]

_WINDOW_OUTPUT_BYTES = 32 * 2**20
_MOST_WORKERS = 12  # each holds a window, and one thread writes for them all
_MOST_HANDLES = 200  # macOS lets a process open 256 files


class Layer(NamedTuple):
    """One output: how many bands it has, their type, and their value at a missing pixel."""

    bands: int
    dtype: np.dtype[Any]
    nodata: float


class Product(NamedTuple):
    """`compute` turns complete pixels (pixels, bands) into (pixels, bands) of each layer."""

    layers: Sequence[Layer]
    compute: Callable[[NDArray[Any]], Sequence[NDArray[Any]]]


def plan(reader: Reader, layers: Sequence[Layer], tile: int) -> list[Window]:
    """Windows of whole output tiles, which decode each block of the scene once where they can."""
    grid = reader.scene.grid
    height, width = (-(-side // tile) * tile for side in reader.scene.block)
    wanted = max(PIECE_BYTES // (height * width * reader.pixel_bytes), 1)
    across = min(wanted, -(-grid.width // width))
    height, width = height * (wanted // across), width * across
    most = _WINDOW_OUTPUT_BYTES // sum(layer.bands * layer.dtype.itemsize for layer in layers)
    height = max(min(height, most // width // tile * tile), tile)
    width = max(min(width, most // height // tile * tile), tile)
    return grid.whole.split(height, width)


def render(reader: Reader, product: Product, window: Window) -> tuple[list[NDArray[Any]], int]:
    """Each layer over a window, as (bands, rows, columns), and how many pixels are missing."""
    outputs = [np.empty((layer.bands, *window.shape), layer.dtype) for layer in product.layers]
    n_missing = 0
    for piece in reader.pieces(window):
        parts = [output[:, *piece.within(window)] for output in outputs]
        n_missing += fill(reader, product, reader.read(piece), parts)
    return outputs, n_missing


def fill(reader: Reader, product: Product, pixels: Pixels, outputs: list[NDArray[Any]]) -> int:
    """Compute into `outputs`, each (bands, rows, columns), and count the missing pixels."""
    values, hidden = pixels
    if abs(values.strides[0]) < abs(values.strides[1]):  # column after column, as MATLAB stores
        values, outputs = values.swapaxes(0, 1), [output.swapaxes(1, 2) for output in outputs]
        hidden = None if hidden is None else hidden.T
    shape, n_bands = values.shape[:2], values.shape[2]
    by_band = values.strides[2] > values.strides[1]
    X = np.moveaxis(values, 2, 0).reshape(n_bands, -1).T if by_band else values.reshape(-1, n_bands)
    missing = reader.missing(X, None if hidden is None else hidden.ravel())
    if missing is None:
        for output, result in zip(outputs, product.compute(X), strict=True):
            output[...] = result.T.reshape(-1, *shape)
        return 0
    for output, layer in zip(outputs, product.layers, strict=True):
        output[...] = layer.nodata
    if not missing.all():
        kept = ~missing
        X = X.T.compress(kept, axis=1).T if by_band else X.compress(kept, axis=0)
        for output, result in zip(outputs, product.compute(X), strict=True):
            for plane, column in zip(output, result.T, strict=True):
                plane[kept.reshape(shape)] = column
    return int(np.count_nonzero(missing))


@contextmanager
def in_order(
    reader: Reader, function: Callable[[Task], Result], windows: Sequence[Task]
) -> Iterator[Iterator[Result]]:
    """The function's result for each window, worked out only a little ahead of its use.

    Leaving the block, for whatever reason, drops the windows not begun and waits for the rest.
    """
    with single_threaded_blas() as cores:
        workers = min(
            cores, len(windows), _MOST_WORKERS, max(_MOST_HANDLES // len(reader.sources), 1)
        )
        if workers <= 1:
            yield map(function, windows)
            return
        pool = ThreadPoolExecutor(workers, initializer=mark_worker)

        def results() -> Iterator[Result]:
            ahead: deque[Future[Result]] = deque()
            for window in windows:
                ahead.append(pool.submit(function, window))
                if len(ahead) > 2 * workers:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

        try:
            yield results()
        finally:
            pool.shutdown(cancel_futures=True)
