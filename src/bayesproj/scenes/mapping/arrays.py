"""Maps and axes as arrays in memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.scenes.mapping import products
from bayesproj.scenes.mapping.legend import Legend
from bayesproj.scenes.mapping.matching import matched
from bayesproj.scenes.mapping.windows import Layer, Product, fill, in_order, plan
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.reader import Pixels, reading
from bayesproj.scenes.reading.scene import Scene, SceneLike


class QuickLook(NamedTuple):
    """Indices into `classes_` (rows, columns), -1 for nodata, and a stretched RGB picture."""

    codes: NDArray[np.int16]
    picture: NDArray[np.uint8]


def predict(
    model: Any, scene: SceneLike, *, reject: float | None = None, check_units: bool = True
) -> np.ma.MaskedArray[Any, Any]:
    """The label of each pixel, (rows, columns), masked where it is nodata or rejected.

    See `write_map` for the parameters.
    """
    model, scene = matched(model, scene, check_units)
    ((codes,),) = _gather(scene, products.classes(model, scene, reject))
    labels = model.classes_
    blank: Any
    # What lies under the mask is no class either, for those who drop the mask.
    if labels.dtype.kind in "iu":
        legend = Legend.of(labels)
        values, blank = legend.values, legend.nodata
    else:
        blank = {"f": np.nan, "b": False}.get(labels.dtype.kind, "")
        values = np.append(labels, np.array([blank], labels.dtype))
    return np.ma.MaskedArray(
        values.take(codes, mode="clip"), codes >= len(labels), fill_value=blank
    )


def transform(model: Any, scene: SceneLike, *, check_units: bool = True) -> NDArray[np.float32]:
    """Each pixel on the model's axes, (rows, columns, k); NaN where it is nodata."""
    model, scene = matched(model, scene, check_units)
    return np.moveaxis(_gather(scene, products.axes(model, scene))[0], 0, 2)


def quick_look(model: Any, scene: SceneLike, size: int = 700) -> QuickLook:
    """The map and the scene at every nth row and column, with at most `size` of each."""
    if size < 1:
        raise ValueError(f"size must be at least 1 pixel, not {size}.")
    model, scene = matched(model, scene, check_units=False)
    classes, shown = products.classes(model, scene), _red_green_blue(scene)
    both = Product(
        [*classes.layers, Layer(3, np.dtype(np.float64), np.nan)],
        lambda X: [*classes.compute(X), X[:, shown]],
    )
    (codes,), planes = _gather(scene, both, step=-(-max(scene.shape[:2]) // size))
    known = codes < len(model.classes_)
    picture = np.zeros((*codes.shape, 3), np.uint8)
    if known.any():
        values = planes[:, known].T
        low, high = np.percentile(values, [2, 98], axis=0)
        picture[known] = 255 * np.clip((values - low) / np.where(high > low, high - low, 1), 0, 1)
    return QuickLook(np.where(known, codes.astype(np.int16), -1), picture)


def _red_green_blue(scene: Scene) -> list[int]:
    """True colour where the wavelengths allow; else three bands as they come, or a spread."""
    n_bands = len(scene.bands)
    if scene.wavelengths:
        nearest = np.abs(np.subtract.outer([640, 550, 470], scene.wavelengths)).argmin(axis=1)
        if len(set(nearest)) == 3:
            return list(nearest)
    return [0, 1, 2] if n_bands == 3 else [5 * n_bands // 6, (n_bands - 1) // 2, n_bands // 6]


def _gather(scene: Scene, product: Product, step: int = 1) -> list[NDArray[Any]]:
    """A product's layers at every `step`th row and column, each as (bands, rows, columns)."""

    def thinned(span: slice) -> slice:
        return slice(-(-span.start // step), -(-span.stop // step))

    whole = Window(*map(thinned, scene.grid.whole))
    outputs = [np.empty((layer.bands, *whole.shape), layer.dtype) for layer in product.layers]
    with reading(scene) as reader:

        def work(window: Window) -> None:
            for piece in reader.pieces(window):
                parts = [output[:, *map(thinned, piece)] for output in outputs]
                if parts[0].size:
                    kept = tuple(slice(-span.start % step, None, step) for span in piece)
                    values, hidden = reader.read(piece)
                    pixels = Pixels(values[kept], None if hidden is None else hidden[kept])
                    fill(reader, product, pixels, parts)

        with in_order(reader, work, plan(reader, product.layers, tile=1)) as results:
            list(results)
    return outputs
