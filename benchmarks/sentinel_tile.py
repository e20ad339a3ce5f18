"""A generated Sentinel-2 tile as it is delivered: two resolutions, and a layer of clouds."""

import numpy as np
import rasterio

from bayesproj.scenes.mapping.geotiff import FORMAT

CLASSES, BLOCK = 8, 1024
STEPS = dict.fromkeys(("B02", "B03", "B04", "B08"), 1)
STEPS |= dict.fromkeys(("B05", "B06", "B07", "B8A", "B11", "B12", "SCL"), 2)

#: Reads the files onto the 10 m grid, and writes a map.
COPY = f"""
import sys, numpy as np, rasterio, rasterio.shutil
from rasterio.windows import Window
output, *paths = sys.argv[1:]
with rasterio.Env(GDAL_CACHEMAX=2**25):
    files = [rasterio.open(path) for path in paths]
    fine = max(files, key=lambda file: file.width)
    draft = fine.profile | dict(dtype="uint8", compress=None)
    with rasterio.open(output + ".tif", "w", **draft) as out:
        for _, window in fine.block_windows(1):
            planes = []
            for file in files:
                own = Window(*(side * file.width / fine.width for side in window.flatten()))
                planes.append(file.read(1, window=own, out_shape=(window.height, window.width)))
            out.write((np.stack(planes)[0] >> 9).astype("uint8"), 1, window=window)
    rasterio.shutil.copy(output + ".tif", output, **{FORMAT})
"""


def write_tile(folder, side):
    """The files of a tile that repeats one block, and the classes of that block."""
    rng = np.random.default_rng(0)
    truth, sky = (
        np.kron(rng.choice(values, (32, 32), p=shares), np.ones((BLOCK // 32,) * 2, np.uint8))
        for values, shares in ((CLASSES, None), ((4, 9, 3), (0.9, 0.07, 0.03)))
    )
    paths = []
    for name, step in STEPS.items():
        own = truth[::step, ::step]
        means, spreads = rng.uniform(1500, 2500, CLASSES), rng.uniform(100, 400, CLASSES)
        block = (means[own] + spreads[own] * rng.standard_normal(own.shape)).clip(1)
        block = sky[::step, ::step].astype(np.uint8) if name == "SCL" else block.astype(np.uint16)
        size, pixel = BLOCK // step, 10 * step
        profile = {"height": side // step, "width": side // step, "count": 1, "nodata": 0}
        profile |= {
            "crs": "EPSG:32633",
            "transform": rasterio.Affine(pixel, 0, 3e5, 0, -pixel, 59e5),
        }
        profile |= {"tiled": True, "blockxsize": size, "blockysize": size, "predictor": 2}
        profile |= {"compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
        paths.append(folder / f"T33UUU_20230501T100031_{name}_{pixel}m.tif")
        with rasterio.open(paths[-1], "w", dtype=block.dtype, **profile) as file:
            for _, window in file.block_windows(1):
                file.write(block[: window.height, : window.width], 1, window=window)
    return paths, truth + 1
