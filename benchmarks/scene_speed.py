"""The speed and memory of mapping scenes."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
import sentinel_tile
from harness import COMMAND, compared, process, race
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

from bayesproj import scenes
from bayesproj.scenes.mapping.geotiff import FORMAT

TITLE = "Mapping scenes"
METHOD = (
    "Scenes are generated, with ten uint16 bands and eight classes, and files are 10,980 pixels "
    "square. `bayesproj predict` runs in a new process, beside a rasterio script that only reads "
    "them onto one grid and writes a map of the same format. The Sentinel-2 tile is eleven "
    "compressed files: four bands at 10 m, six at 20 m, and SCL."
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

    ours = partial(scenes.predict, model, cube, context=3)
    return race("1,024² in memory, with context", ours, "filtered forest", filtered_forest)


def one_file(fitted, block, folder):
    scene, model, output = (folder / file for file in ("in.tif", "model.json", "map.tif"))
    fitted.save(model)
    predict = partial(process, COMMAND, "predict", model, scene, "-o", output, "--context")

    write_scene(scene, block, SIDE, bigtiff="if_safer")
    ours, peak = predict("none", runs=2)
    floor = process(_COPY, scene, output, runs=2)[0]
    yield compared("Uncompressed, without context", ours, floor, "rasterio", peak)
    plain = predict("none", "--reject", "none", runs=2)[0]
    yield compared("The same", ours, plain, "`--reject none`")

    deflate = {"compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
    write_scene(scene, block, SIDE, bigtiff="if_safer", **deflate)
    ours, peak = predict(3)
    floor = process(_COPY, scene, output)[0]
    yield compared("Compressed, with context", ours, floor, "rasterio", peak)


def as_delivered(folder):
    paths, truth = sentinel_tile.write_tile(folder, SIDE)
    labels = np.zeros((SIDE, SIDE), np.uint8)
    plots = (np.indices((512, 512)) % 32 // 8 == 1).all(axis=0)
    labels[:512, :512] = truth[:512, :512] * plots
    model, output = folder / "model.json", folder / "map.tif"
    scenes.fit(paths, labels).save(model)
    ours, peak = process(COMMAND, "predict", model, *paths, "-o", output)
    floor = process(sentinel_tile.COPY, output, *paths)[0]
    return compared("A Sentinel-2 tile", ours, floor, "rasterio", peak)


def run():
    block, truth = fields()
    model = scenes.fit(np.moveaxis(block, 0, 2), truth)
    yield in_memory(model, block, truth)
    with tempfile.TemporaryDirectory() as folder:
        yield from one_file(model, block, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        yield as_delivered(Path(folder))
