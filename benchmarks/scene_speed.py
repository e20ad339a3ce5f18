"""The speed and memory of mapping scenes."""

import tempfile
from pathlib import Path

import numpy as np
import rasterio
from harness import COMMAND, Figure, process, seconds, show
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

from bayesproj import scenes
from bayesproj.scenes.mapping.geotiff import FORMAT

TITLE = "Mapping scenes"
METHOD = (
    "A generated scene of ten uint16 bands and eight classes, and the default model. Files are "
    "tiled GeoTIFFs in the page cache. Each is mapped by `bayesproj predict` in a new process, "
    "start-up included, beside a script that reads it with rasterio block by block and writes a "
    "map of the same format, overviews included; the faster of two runs counts. Memory is the "
    "process's peak resident size. The forest is fitted to 5,000 pixels, and uses every core."
)

SIDE, BANDS, CLASSES, BLOCK = 10_980, 10, 8, 512

_COPY = f"""
import sys, rasterio, rasterio.shutil
_, source, target = sys.argv
with rasterio.Env(GDAL_CACHEMAX=2**25, COG_TMP_COMPRESSION="NONE"), rasterio.open(source) as scene:
    grid = dict(height=scene.height, width=scene.width, crs=scene.crs, transform=scene.transform)
    with rasterio.open(target + "f", "w", count=1, dtype="uint8", tiled=True, **grid) as draft:
        for _, window in scene.block_windows(1):
            draft.write((scene.read(window=window)[0] >> 9).astype("uint8"), 1, window=window)
    rasterio.shutil.copy(target + "f", target, **{FORMAT})
"""


def fields(seed=0):
    """A block of noisy square fields, (bands, rows, columns), and the class of each pixel."""
    rng = np.random.default_rng(seed)
    truth = np.kron(rng.integers(CLASSES, size=(16, 16)), np.ones((BLOCK // 16,) * 2, int))
    means = rng.uniform(1500, 2500, (CLASSES, BANDS))
    spreads = rng.uniform(100, 400, (CLASSES, BANDS))
    values = means[truth] + spreads[truth] * rng.standard_normal((BLOCK, BLOCK, BANDS))
    return np.moveaxis(values.clip(1).astype(np.uint16), 2, 0), truth + 1


def write_scene(path, block, side, **options):
    profile = {"height": side, "width": side, "count": BANDS, "dtype": "uint16", "nodata": 0}
    profile |= {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 3e5, 0, -10, 59e5)}
    profile |= {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, **options}
    with rasterio.Env(GDAL_CACHEMAX=2**25), rasterio.open(path, "w", **profile) as scene:
        for _, window in scene.block_windows(1):
            scene.write(block[:, : window.height, : window.width], window=window)


def in_memory(model, block, truth):
    cube = np.ascontiguousarray(np.tile(np.moveaxis(block, 0, 2), (2, 2, 1)))
    rows = np.random.default_rng(0).choice(truth.size, 5_000, replace=False)
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    forest.fit(block.reshape(BANDS, -1).T[rows], truth.ravel()[rows] - 1)

    def filtered_forest():
        codes = forest.predict(cube.reshape(-1, BANDS)).reshape(cube.shape[:2])
        return ndimage.uniform_filter(np.eye(CLASSES, dtype="f")[codes], (5, 5, 1)).argmax(axis=2)

    ours, theirs = seconds(lambda: scenes.predict(model, cube, context=3)), seconds(filtered_forest)
    yield Figure(
        f"{len(cube):,} × {len(cube):,} × {BANDS} in memory, with context",
        show(ours),
        f"{show(theirs)} (100 trees and a 5 × 5 majority filter)",
        f"{theirs / ours:.3g}× as fast",
    )


def file_to_file(fitted, block):
    deflate = {"compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
    with tempfile.TemporaryDirectory() as name:
        scene, model, output = (Path(name, file) for file in ("in.tif", "model.json", "map.tif"))
        fitted.save(model)
        for job, options, context in (
            ("uncompressed, without context", {}, "none"),
            ("deflate, with context", deflate, 3),
        ):
            write_scene(scene, block, SIDE, bigtiff="if_safer", **options)
            arguments = "predict", model, scene, "-o", output, "--context", context
            ours, peak = process(COMMAND, *arguments, runs=2)
            floor, _ = process(_COPY, scene, output, runs=2)
            yield Figure(
                f"{SIDE:,} × {SIDE:,} × {BANDS}, {job}",
                f"{show(ours)}, {peak:.0f} MB",
                f"{show(floor)} (rasterio, read and write alone)",
                f"{ours / floor:.2f}× as long",
            )


def run():
    block, truth = fields()
    model = scenes.fit(np.moveaxis(block, 0, 2), truth)
    yield from in_memory(model, block, truth)
    yield from file_to_file(model, block)


if __name__ == "__main__":
    for figure in run():
        print(*figure, sep=" | ", flush=True)
