"""Running a function over every pixel of a scene: in windows, on every core, in bounded memory."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices
from bayesproj.runtime.threads import Progress, in_order
from bayesproj.scenes.labels.pixels import MOST_BYTES
from bayesproj.scenes.mapping.legend import Legend
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import N_CAUSES, account
from bayesproj.scenes.reading.reader import PIECE_BYTES, Pixels, Reader, reading
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Skipped
from bayesproj.workflow.source import Written

#: One array (bands, rows, columns) for each layer.
LayerValues: TypeAlias = list[NDArray[Any]]

_SIDE_PER_HALO = 16  # the overlaps, which are rendered twice, are then an eighth of a window


class Layer(NamedTuple):
    """One output: the names of its bands, their type, and their value at an unusable pixel."""

    bands: Sequence[str]
    dtype: np.dtype[Any] = np.dtype(np.float32)
    nodata: float = np.nan

    def blank(self, *shape: int) -> NDArray[Any]:
        return np.full((len(self.bands), *shape), self.nodata, self.dtype)


class Renderer(NamedTuple):
    """`render` turns a rectangle of pixels into layers. A pixel depends on those within `halo`.

    With a `legend`, the first layer holds indices into its `values`.
    """

    layers: Sequence[Layer]
    render: Callable[[Pixels], LayerValues]
    halo: int = 0
    legend: Legend | None = None


def _plan_windows(reader: Reader, renderer: Renderer) -> list[Window]:
    """Equal windows in reading order, which decode each block of the scene once where they can."""
    grid, (height, width) = reader.scene.grid, reader.scene.block
    least = _SIDE_PER_HALO * renderer.halo
    height, width = (side * max(-(-least // side), 1) for side in (height, width))
    wanted = max(PIECE_BYTES // (height * width * reader.pixel_bytes), 1)
    across = min(wanted, -(-grid.width // width))
    height, width = min(height * (wanted // across), grid.height), min(width * across, grid.width)
    made = sum(len(layer.bands) * layer.dtype.itemsize for layer in renderer.layers)
    most = MOST_BYTES // (reader.pixel_bytes + made)
    parts = -(-height * width // most)
    return grid.whole.split(-(-height // parts), min(width, most))


def render_all(
    scene: Scene,
    renderer: Renderer,
    use: Callable[[Window, LayerValues], None],
    progress: Progress | None = None,
) -> Written:
    """Render every pixel once, hand the parts to `use` in order, and count what became of them."""
    legend = renderer.legend
    lost, tally = np.zeros(N_CAUSES, int), np.zeros(len(legend.values) if legend else 0, int)

    def work(window: Window) -> tuple[Window, LayerValues, Indices, Indices]:
        pixels, held, done = seams.read(window)
        own = done.within(held)
        causes = np.zeros(done.shape, np.uint8) if pixels.lost is None else pixels.lost[own]
        counts = _count(causes, N_CAUSES)
        if counts[0]:
            planes = [plane[:, *own] for plane in renderer.render(pixels)]
        else:
            planes = [layer.blank(*done.shape) for layer in renderer.layers]
        return done, planes, counts, _count(planes[0], len(tally))

    with reading(scene) as reader:
        windows = _plan_windows(reader, renderer)
        seams = _Seams(reader, windows, renderer.halo)
        with in_order(work, windows) as results:
            for done, planes, counts, codes in results:
                lost, tally = lost + counts, tally + codes
                if 0 not in done.shape:
                    use(done, planes)
                if progress is not None:
                    progress(int(lost.sum()), scene.grid.height * scene.grid.width)
    skipped, notes = account(lost)
    written = Written(int(lost.sum()), "pixel", skipped=skipped, notes=scene.notes + notes)
    if legend is None:
        return written
    (*sizes, rejected, nodata), labels = tally.tolist(), legend.labels.tolist()
    skipped += (Skipped(nodata - written.nodata, "pixel", "too few usable bands"),)
    skipped += (Skipped(rejected, "pixel", "unlike every class"),)
    return replace(
        written,
        classes=dict(zip(labels, sizes, strict=True)),
        skipped=tuple(each for each in skipped if each.count),
        ids=dict(zip(labels, legend.ids.tolist(), strict=True)),
        rejected=rejected,
        rejected_id=legend.rejected if rejected else None,
    )


def _count(codes: NDArray[Any], n_codes: int) -> Indices:
    """How often each code occurs. A pass over bytes for each is quicker than `bincount`."""
    counts = np.zeros(n_codes, int)
    for code in range(min(int(codes.max(initial=0)) + 1, n_codes) if n_codes else 0):
        counts[code] = np.count_nonzero(codes == code)
    return counts


class _Seams:
    """Reads windows that overlap by a halo, although no pixel is read twice.

    Reading a margin around each window would decode nine blocks of a file for every one. Instead
    each window hands its last rows and columns on to the next, and finishes a rectangle that lies a
    halo higher and further left than the one that it read. It waits only for earlier windows.
    """

    def __init__(self, reader: Reader, windows: Sequence[Window], halo: int) -> None:
        self._reader, self._halo = reader, halo
        #: By the axis and the corner of the window that they will be joined to.
        self._strips: dict[tuple[int, int, int], Future[list[NDArray[Any]]]] = {
            (axis, window.rows.start, window.columns.start): Future()
            for window in windows
            for axis in (0, 1)
            if halo and window[axis].start
        }

    def read(self, window: Window) -> tuple[Pixels, Window, Window]:
        """Pixels, the rectangle that they fill, and the part of it that is theirs to finish."""
        if not (halo := self._halo):
            return self._reader.read(window), window, window
        (top, bottom), (left, right) = window.ranges
        owed = [self._strips.get(key) for key in ((0, bottom, left), (1, top, right))]
        try:
            values, lost = self._reader.read(window)
            arrays = [values, np.zeros(window.shape, np.uint8) if lost is None else lost]
            for axis, promise in enumerate(owed):
                if window[axis].start:
                    before = self._strips[axis, top, left].result()
                    del self._strips[axis, top, left]
                    arrays = [np.concatenate(two, axis) for two in zip(before, arrays, strict=True)]
                if promise:
                    last = (slice(None),) * axis + (slice(-2 * halo, None),)
                    promise.set_result([array[last].copy("K") for array in arrays])
        except BaseException as error:
            for promise in owed:
                if promise and not promise.done():
                    promise.set_exception(error)
            raise
        held = (slice(max(span.start - 2 * halo, 0), span.stop) for span in window)
        done = (
            slice(max(span.start - halo, 0), max(span.stop - halo, 0) if promise else span.stop)
            for span, promise in zip(window, owed, strict=True)
        )
        pixels = Pixels(arrays[0], arrays[1] if arrays[1].any() else None)
        return pixels, Window(*held), Window(*done)
