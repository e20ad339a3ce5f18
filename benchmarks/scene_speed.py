"""The speed and memory of mapping scenes."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from harness import COMMAND, REAL_DATA, Figure, process, race, seconds, show

from bayesproj import scenes
from bayesproj.scenes.mapping.geotiff import FORMAT

TITLE = "Mapping scenes"
METHOD = (
    "Models are fitted with default settings. Spectral Python classifies one 145 × 145 tile, and "
    "its time is scaled by the 49 tiles. Files are tiled GeoTIFFs of ten uint16 bands and eight "
    "classes, in the page cache. Each is mapped by `bayesproj predict` in a new process, start-up "
    "included, beside a script that reads it with rasterio block by block and writes a map of the "
    "same format; the faster of two runs counts. Memory is the process's peak resident size."
)

SIDE, BANDS, CLASSES, BLOCK = 10_980, 10, 8, 512

_COPY = f"""
import sys, rasterio
with rasterio.Env(GDAL_CACHEMAX=2**25), rasterio.open(sys.argv[1]) as scene:
    grid = dict(height=scene.height, width=scene.width, crs=scene.crs, transform=scene.transform)
    with rasterio.open(sys.argv[2], "w", count=1, dtype="uint8", **grid, **{FORMAT}) as out:
        for _, window in scene.block_windows(1):
            out.write((scene.read(window=window)[0] >> 9).astype("uint8"), 1, window=window)
"""


def in_memory():
    import spectral

    logging.getLogger("spectral").setLevel(logging.ERROR)
    spectral.settings.show_progress = False
    folder = REAL_DATA / "rasters" / "indian_pines"
    cube, truth = (np.load(folder / f"Indian_pines_{name}.npy") for name in ("corrected", "gt"))
    cube = np.ascontiguousarray(cube)
    model = scenes.fit(cube, truth)
    peer = spectral.GaussianClassifier(spectral.create_training_classes(cube, truth))
    theirs = 49 * seconds(lambda: peer.classify_image(cube))
    for dtype in ("uint16", "float32"):
        tiled = np.tile(cube.astype(dtype), (7, 7, 1))
        ours = seconds(lambda tiled=tiled: scenes.predict(model, tiled))
        yield Figure(
            f"Indian Pines tiled to 1,015 × 1,015 × 200, {dtype}, {model.n_components_} axes",
            show(ours),
            f"{show(theirs)} (Spectral Python, which keeps {len(peer.classes)} of 16 classes)",
            f"{theirs / ours:.3g}× as fast",
            "50×",
        )
    yield race(
        "Indian Pines itself, 145 × 145 × 200",
        lambda: scenes.predict(model, cube),
        {"Spectral Python": lambda: peer.classify_image(cube)},
    )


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


def file_to_file():
    block, truth = fields()
    tenth = round(SIDE / 10**0.5)
    with tempfile.TemporaryDirectory() as name:
        scene, model, output = (Path(name, file) for file in ("in.tif", "model.json", "map.tif"))
        fitted = scenes.fit(np.moveaxis(block, 0, 2), truth)
        fitted.save(model)
        memory = []
        for side, storage, options in (
            (SIDE, "uncompressed", {}),
            (tenth, "uncompressed", {}),
            (SIDE, "deflate", {"compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}),
        ):
            write_scene(scene, block, side, bigtiff="if_safer", **options)
            ours, peak = process(COMMAND, "predict", model, scene, "-o", output, runs=2)
            floor, _ = process(_COPY, scene, output, runs=2)
            memory.append(peak)
            yield Figure(
                f"{side:,} × {side:,} × {BANDS}, {storage}, {fitted.n_components_} axes",
                show(ours),
                f"{show(floor)} (rasterio, read and write alone)",
                f"{ours / floor:.2f}× as long",
                "at most 2×" if side == SIDE else "",
            )
    yield Figure("Memory at full size", f"{max(memory[::2]):.0f} MB", target="under 600 MB")
    yield Figure("Memory at a tenth of the size", f"{memory[1]:.0f} MB", target="the same")


def run():
    yield from in_memory()
    yield from file_to_file()


if __name__ == "__main__":
    for figure in run():
        print(*figure, sep=" | ", flush=True)
