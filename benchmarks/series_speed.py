"""The speed and memory of mapping a time series."""

import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import rasterio
from harness import COMMAND, compared, process

from bayesproj import scenes

TITLE = "Mapping a time series"
METHOD = (
    "A generated series has 24 dates of four int16 bands, 2,000 pixels square, and six crops. Each "
    "band of each date is a GeoTIFF. `bayesproj predict` runs in a new process with the default "
    "model, beside a rasterio script that only reads the files."
)

SIDE, DATES, CLASSES, BLOCK = 2000, 24, 6, 500
BANDS = ("B02", "B03", "B04", "B08")

_READ = """
import sys, rasterio
for path in sys.argv[1:]:
    with rasterio.open(path) as file:
        file.read()
"""


def write_series(folder, **options):
    """The files, and labels on plots in the fields of the block that they repeat."""
    rng = np.random.default_rng(0)
    fields = rng.integers(CLASSES, size=(20, 20))
    truth = np.kron(fields, np.ones((BLOCK // 20,) * 2, int))
    peaks = rng.uniform(6, 18, CLASSES)[truth] + rng.normal(0, 0.7, truth.shape)
    heights = rng.uniform(500, 2500, (len(BANDS), CLASSES))
    profile = {"height": SIDE, "width": SIDE, "count": 1, "dtype": "int16", "nodata": -9999}
    profile |= {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 3e5, 0, -10, 59e5)}
    paths = []
    for step in range(DATES):
        growth = np.exp(-(((step - peaks) / 4) ** 2))
        for band, height in zip(BANDS, heights, strict=True):
            block = 1500 + height[truth] * growth + rng.normal(0, 250, truth.shape)
            paths.append(folder / f"{date(2023, 1, 5) + timedelta(15 * step)}_{band}.tif")
            with rasterio.open(paths[-1], "w", **profile, **options) as file:
                file.write(np.tile(block.astype(np.int16), (SIDE // BLOCK,) * 2), 1)
    labels = np.zeros((SIDE, SIDE), np.uint8)
    labels[:BLOCK, :BLOCK] = (truth + 1) * (np.indices(truth.shape) % 25 // 4 == 3).all(axis=0)
    return paths, labels


def run():
    compressed = {"tiled": True, "compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
    for job, options in (("Tiled and compressed", compressed), ("Uncompressed", {})):
        with tempfile.TemporaryDirectory() as name:
            paths, labels = write_series(folder := Path(name), **options)
            scenes.fit(paths, labels).save(model := folder / "model.json")
            ours, peak = process(COMMAND, "predict", model, *paths, "-o", folder / "map.tif")
            yield compared(job, ours, process(_READ, *paths)[0], "rasterio", peak)
