"""Rendering a scene as classes or axes: in windows, on every core, and in bounded memory."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesproj.model.context import Context, ContextChoice, overridden
from bayesproj.model.decision import Rejection, check_rejection
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Indices, cache_blocks
from bayesproj.scenes.labels.pixels import MOST_BYTES
from bayesproj.scenes.mapping.legend import Legend, colours_by_label
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import N_CAUSES, account
from bayesproj.scenes.reading.reader import PIECE_BYTES, Pixels, Reader, reading
from bayesproj.scenes.reading.scene import Scene
from bayesproj.scenes.reading.workers import Progress, in_order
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


class _UsablePixels:
    """The pixels of a rectangle that are usable, as rows X, in the order that they lie in memory.

    Results are built as (bands, pixels) over the whole rectangle, in that same order.
    """

    def __init__(self, scene: Scene, pixels: Pixels) -> None:
        values, lost = pixels
        self._by_column = abs(values.strides[0]) < abs(values.strides[1])  # as MATLAB stores
        if self._by_column:
            values, lost = values.swapaxes(0, 1), None if lost is None else lost.T
        self.shape, n_bands = values.shape[:2], values.shape[2]
        self._scene, self._all = scene, values.reshape(-1, n_bands)
        self._kept = None if lost is None else np.flatnonzero(lost == 0)

    def X(self, places: Indices | None = None) -> NDArray[Any]:
        """The true values of the usable pixels, or of those at some places in the rectangle."""
        X, places = self._all, self._kept if places is None else places
        if places is not None:
            X = X.T.take(places, axis=1).T if X.flags.f_contiguous else X.take(places, axis=0)
        return self._scene.calibrated(X)

    def spread(self, layer: Layer, results: NDArray[Any] | None) -> NDArray[Any]:
        """The results of X, (rows,) or (rows, bands), among the layer's nodata."""
        plane = layer.blank(len(self._all))
        if results is not None:
            kept = slice(None) if self._kept is None else self._kept
            for band, column in zip(plane, np.atleast_2d(results.T), strict=True):
                band[kept] = column
        return plane

    def as_images(self, planes: LayerValues) -> LayerValues:
        """Each layer in the shape (bands, rows, columns)."""
        planes = [plane.reshape(-1, *self.shape) for plane in planes]
        return [plane.swapaxes(1, 2) for plane in planes] if self._by_column else planes


def axis_renderer(model: FittedModel, scene: Scene) -> Renderer:
    layer = Layer([f"axis{at + 1}" for at in range(model.n_components_)])

    def render(pixels: Pixels) -> LayerValues:
        usable = _UsablePixels(scene, pixels)
        return usable.as_images([usable.spread(layer, model.transform(usable.X()))])

    return Renderer([layer], render)


def class_renderer(
    model: FittedModel,
    scene: Scene,
    reject: Rejection = "gross",
    context: ContextChoice = "auto",
    extras: Sequence[str] = (),
    colours: Mapping[Any, str] | None = None,
) -> Renderer:
    """Codes, then a layer for each of the `extras`, which are fields of `Decisions`.

    With m classes, the code m stands for a rejected pixel and m + 1 for an unusable one.
    """
    check_rejection(reject)
    m, chosen = len(model.classes_), overridden(model.context, context)
    layers = {"codes": Layer(["class"], np.min_scalar_type(m + 1), m + 1)}
    for name in extras:
        bands = [*map(str, model.classes_.tolist())] if name == "probabilities" else [name]
        layers[name] = Layer(bands)
    from_odds = [name for name in extras if name != "typicality"]
    # With context, this first decision is only a vote, for the most probable class.
    first = model.with_costs(None) if chosen else model
    asked = {name: True for name in extras if not (chosen and name in from_odds)}

    def render(pixels: Pixels) -> LayerValues:
        usable = _UsablePixels(scene, pixels)
        found = first.decide(usable.X(), reject=reject, **asked)
        planes = {name: usable.spread(own, getattr(found, name)) for name, own in layers.items()}
        if chosen:
            _apply_context(model, chosen, usable, planes)
        for name in from_odds:
            planes[name][:, planes["codes"][0] >= m] = np.nan
        return usable.as_images([*planes.values()])

    given = colours_by_label(colours or {}, model.classes_)
    shades = [*map(given.get, model.classes_.tolist(), model.colours or [None] * m)]
    legend = Legend.of(model.classes_, reject is not None, shades, str(chosen or "none"))
    return Renderer([*layers.values()], render, chosen.reach if chosen else 0, legend)


def _apply_context(
    model: FittedModel, context: Context, usable: _UsablePixels, planes: dict[str, NDArray[Any]]
) -> None:
    """Replace each pixel's vote by its class in context, and fill in its probabilities."""
    m, (height, width), reach = len(model.classes_), usable.shape, context.reach
    codes = planes["codes"][0]
    padded = np.pad(codes.reshape(height, width), reach, constant_values=m)
    labels_alone = model.costs_ is None and not {"confidence", "probabilities"} & planes.keys()
    for rows in cache_blocks(height, m * width // 8, least=4 * reach):
        votes, trails = context.votes(padded[rows.start : rows.stop + 2 * reach], m)
        open_to_change = padded[reach:, reach:-reach][rows] < m
        if labels_alone:  # a class that leads among the neighbours too can only gain
            open_to_change &= trails
        if not (places := np.flatnonzero(open_to_change)).size:
            continue
        votes = votes.reshape(m, -1).take(places, axis=1)
        places += rows.start * width
        logs = model.predict_log_proba(usable.X(places)).T
        codes[places], shares = context.decide(logs, votes, model.decision)
        if "confidence" in planes:
            planes["confidence"][0, places] = shares[codes[places], np.arange(len(places))]
        if "probabilities" in planes:
            planes["probabilities"][:, places] = shares
