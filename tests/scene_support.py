"""Small generated scenes, and the files that people keep them in."""

import warnings
from functools import cache

import numpy as np
import pyogrio
import rasterio
import shapely

from bayesproj import scenes
from bayesproj.scenes.reading.missing import Cause
from bayesproj.scenes.reading.reader import reading

CRS = "EPSG:32633"
TRANSFORM = rasterio.Affine(30, 0, 400_000, 0, -30, 5_800_000)
NAMES = ("crop", "forest", "water")
QUICK = {"n_components": 2, "pooling": 0, "ridge": 0, "refinement": 0, "criterion": "bhattacharyya"}
QUICK["context"] = None


def landscape(height=48, width=60, bands=5, seed=0, noise=40):
    """A uint16 cube of square fields, 12 pixels a side, and each pixel's class from 1 to 3."""
    rows, columns = np.indices((height, width)) // 12
    truth = (rows + 2 * columns) % 3 + 1
    means = np.random.default_rng(0).uniform(1000, 3000, (4, bands))
    errors = np.random.default_rng(seed).normal(size=(height, width, bands)) * truth[:, :, None]
    return (means[truth] + noise * errors).clip(1).astype(np.uint16), truth.astype(np.uint8)


def plots(truth):
    """Labels on the middle 8 × 8 pixels of each field, and 0 elsewhere."""
    rows, columns = (np.indices(truth.shape) - 2) % 12
    return np.where((rows < 8) & (columns < 8), truth, 0)


@cache
def model(noise=40):
    cube, truth = landscape(noise=noise)
    return scenes.fit(cube, truth, **QUICK)


def box(top, left, height, width, transform=TRANSFORM):
    """The polygon around a rectangle of pixels."""
    a, _, x, _, e, y = transform[:6]
    return shapely.box(x + a * left, y + e * (top + height), x + a * (left + width), y + e * top)


def plot_shapes(truth, transform=TRANSFORM):
    """The polygons of `plots`, and their class names."""
    corners = [(r, c) for r in range(2, truth.shape[0], 12) for c in range(2, truth.shape[1], 12)]
    return [box(*at, 8, 8, transform) for at in corners], [NAMES[truth[at] - 1] for at in corners]


def write_raster(path, cube, names=None, scales=None, offsets=None, mask=None, **options):
    planes = np.moveaxis(np.atleast_3d(cube), 2, 0)
    count, height, width = planes.shape
    profile = {"crs": CRS, "transform": TRANSFORM, "dtype": planes.dtype, **options}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path, "w", count=count, height=height, width=width, **profile) as file:
            file.write(planes)
            for key, value in {"descriptions": names, "scales": scales, "offsets": offsets}.items():
                if value is not None:
                    setattr(file, key, value)
            if mask is not None:
                file.write_mask(mask)
    return path


def write_bands(folder, cube, pattern="scene_B{}.tif", numbers=None, **options):
    numbers = numbers or range(1, cube.shape[2] + 1)
    return [
        write_raster(folder / pattern.format(number), cube[:, :, at], **options)
        for at, number in enumerate(numbers)
    ]


def write_envi(path, cube, header=""):
    height, width, count = cube.shape
    path.write_bytes(np.moveaxis(cube, 2, 0).astype("<u2").tobytes())
    path.with_suffix(".hdr").write_text(
        f"ENVI\nsamples = {width}\nlines = {height}\nbands = {count}\nheader offset = 0\n"
        f"data type = 12\ninterleave = bsq\nbyte order = 0\n{header}"
    )
    return path


def write_shapes(path, shapes, labels, crs=CRS, field="class", **options):
    labels = np.array(labels, object if any(isinstance(item, str) for item in labels) else None)
    fields = [np.arange(len(labels)), labels]
    kind = "Polygon" if path.suffix == ".shp" else "Unknown"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(
            path,
            shapely.to_wkb(shapes),
            fields,
            ["n", field],
            crs=crs,
            geometry_type=kind,
            **options,
        )
    return path


def read(path):
    """A raster's values (bands, rows, columns), and its profile."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path) as dataset:
            return dataset.read(), dataset.profile


def whole(source, window=(1000, 1000), **options):
    """A scene's true values, read in windows of this size, and the cause of each pixel's loss."""
    scene = scenes.open_scene(source, **options)
    values, codes = np.empty(scene.shape), np.zeros(scene.shape[:2], int)
    with reading(scene) as reader:
        for part in scene.grid.whole.split(*window):
            stored, lost = reader.read(part)
            values[part], codes[part] = scene.calibrated(stored), 0 if lost is None else lost
    return values, np.array(["", *(cause.name for cause in [*Cause, *Cause])])[codes]


def counts(dataset):
    return dict(zip(dataset.summary.labels.tolist(), dataset.summary.class_rows, strict=True))


def losses(dataset):
    return {(loss.count, loss.unit, loss.cause, loss.label) for loss in dataset.skipped}
