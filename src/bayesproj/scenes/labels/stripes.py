"""Going down a scene in stripes of whole rows, and reading only its labelled pixels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices, Mask
from bayesproj.runtime.threads import slices
from bayesproj.scenes.labels.source import Labelled, LabelSource
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import Losses
from bayesproj.scenes.reading.reader import Reader
from bayesproj.scenes.reading.workers import in_order

_STRIPE_PIXELS, _STRIPE_BYTES = 2**21, 64 * 2**20
_SMALLEST_CELL = 64, 256  # fewer pixels than this cost less to read than to ask for


def stripes(
    reader: Reader, labels: LabelSource, excluded: LabelSource | None
) -> Iterator[tuple[int, Labelled, Mask]]:
    """The rows done so far, a stripe's labels, and which of its pixels `excluded` labels too.

    Where labels are sparse, stripes are joined up to the height of the scene's blocks, so that
    no block is decoded twice.
    """
    height, width, _ = reader.scene.shape
    block_height = reader.scene.block[0]
    most = min(_STRIPE_PIXELS, _STRIPE_BYTES // reader.pixel_bytes)
    held: list[Labelled] = []
    shared: list[Mask] = []
    # Tiles are a power of two high, so stripes that are too end where they do.
    for rows in slices(height, 2 ** max((most // width).bit_length() - 1, 0)):
        held.append(stripe := labels.stripe(rows))
        if excluded is not None and stripe.positions.size:
            shared.append(np.isin(stripe.positions, excluded.stripe(rows).positions))
        else:
            shared.append(np.zeros(len(stripe.positions), bool))
        at_an_edge = rows.stop == height or rows.stop // block_height > rows.start // block_height
        if at_an_edge or sum(map(len, shared)) > most // 4:
            yield rows.stop, _joined(held), np.concatenate(shared)
            held, shared = [], []


def _joined(stripes: Sequence[Labelled]) -> Labelled:
    contested = sum(stripe.contested for stripe in stripes)
    full = [stripe for stripe in stripes if stripe.positions.size] or stripes[:1]
    if len(full) == 1:
        return full[0]._replace(contested=contested)
    labels = np.unique(np.concatenate([stripe.labels for stripe in full]))
    polygons = [stripe.polygons for stripe in full if stripe.polygons is not None]
    return Labelled(
        np.concatenate([stripe.positions for stripe in full]),
        labels,
        np.concatenate([np.searchsorted(labels, stripe.labels)[stripe.codes] for stripe in full]),
        np.concatenate(polygons) if polygons else None,
        contested,
    )


def pixels_at(reader: Reader, positions: Indices) -> tuple[NDArray[Any], Losses]:
    """The stored values at some pixels, given in reading order, and why any is lost."""
    down, across = np.divmod(positions, reader.scene.grid.width)
    X = np.empty((len(positions), len(reader.scene.bands)), reader.dtype)
    lost = np.zeros(len(positions), np.uint8)
    height, width = (
        -(-least // side) * side
        for least, side in zip(_SMALLEST_CELL, reader.scene.block, strict=True)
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
